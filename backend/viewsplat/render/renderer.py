"""What a device offers: frames, their gradients, and the arrays that kernels work on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ..scene.scene import Scene
from .blocks import to_blocks
from .request import Frame, FrameRequest, Instance
from .tables import Wiring, mlp_table
from .view import View, make_view, region_table

Array: TypeAlias = Any  # In the device's memory: a NumPy array on the CPU, a torch tensor on CUDA
Result = TypeVar("Result")


class Batch(NamedTuple):
    """Gaussians that share a view. `base` and `weights` are laid out by `to_blocks`."""

    view: View
    links: Array
    base: Array
    weights: Array
    regions: np.ndarray


class Tables(NamedTuple):
    """A scene in a device's memory."""

    wiring: Wiring
    links: Array
    base: Array
    weights: Array

    def batch(self, request: FrameRequest, instance: Instance) -> Batch:
        return Batch(make_view(request, instance, self.wiring), *self[1:], region_table(instance))


class Pass(Protocol):
    """A drawn frame. On CUDA its pixels, and on both devices `backward`, last until the renderer next draws."""

    colour: Array
    depth: Array

    def frame(self) -> Frame: ...

    def backward(self, for_colour: Array, for_depth: Array, with_weights: bool) -> tuple[Array, Array]:
        """For a pass of one batch: the gradients for its base and for its weights, with no columns unless asked."""


class Renderer(ABC):
    device: str
    memory: str  # The torch device that holds its arrays

    def __init__(self) -> None:
        self._resident: WeakKeyDictionary[Scene, Tables] = WeakKeyDictionary()
        self._lock = Lock()

    @abstractmethod
    def put(self, array: Any) -> Array:
        """A NumPy array, or a tensor in `memory`, as kernels take it. The two may share their data."""

    @abstractmethod
    def get(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def draw(self, request: FrameRequest, batches: Sequence[Batch]) -> Pass: ...

    def attempt(self, job: Callable[["Renderer"], Result]) -> Result:
        """Run `job` with this renderer, or again from its start with the CPU's if the GPU is full."""
        return job(self)

    def load(self, scene: Scene) -> Tables:
        wiring, weights = mlp_table(scene)
        return Tables(wiring, *map(self.put, (wiring.links, to_blocks(scene.gaussians.raw), weights)))

    def render(self, request: FrameRequest) -> Frame:
        return self.attempt(lambda renderer: renderer._render(request))

    def _render(self, request: FrameRequest) -> Frame:
        with self._lock:
            batches = []
            for instance in request.visible_instances:
                if instance.scene not in self._resident:
                    self._resident[instance.scene] = self.load(instance.scene)
                batches.append(self._resident[instance.scene].batch(request, instance))
            return self.draw(request, batches).frame()
