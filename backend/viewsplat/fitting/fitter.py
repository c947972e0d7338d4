"""Gradient steps on one scene's base Gaussians, under its frozen View MLPs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernels.threads import spread
from ..render.cpu.frame_pass import Batch, FramePass, Scratch
from ..render.cpu.project import from_blocks, to_blocks
from ..render.request import FrameRequest, Instance
from ..render.tables import mlp_table
from ..render.view import make_view
from ..scene.camera import Camera
from ..scene.gaussians import HARMONICS, SH_CONSTANT
from ..scene.scene import Scene
from .adam import adam_step, empty_state

HUBER = 0.1  # A larger error in a pixel pulls no harder.


class Rates(NamedTuple):
    """The longest step for each attribute. `floor` is the gradient that earns half of it."""

    mean: float
    opacity: float
    scale: float
    rotation: float
    colour: float
    floor: float

    def by_column(self, columns: int) -> tuple[np.ndarray, np.ndarray]:
        rates = np.array([*self[:4], self.colour / SH_CONSTANT, self.colour], np.float32)
        floors = self.floor * np.array([1, 0.3, 1, 1, 1, 1], np.float32)
        counts = (3, 1, 3, 4, 3, columns - HARMONICS - 3)
        return rates.repeat(counts), floors.repeat(counts)


class Fitter:
    def __init__(self, instance: Instance) -> None:
        self._instance, self._scene = instance, (scene := instance.scene)
        self._wiring, weights = mlp_table(scene)
        self.base, self.weights = to_blocks(scene.gaussians.raw), to_blocks(weights)
        self._sizes = to_blocks(np.exp(np.median(scene.gaussians.log_scales, axis=1, keepdims=True)))
        self._state, self._scratch = empty_state(self.base), Scratch()

    def render(self, camera: Camera, adapted_to: np.ndarray | None = None) -> FramePass:
        """With `adapted_to`, the View MLPs take that point for the camera's centre."""
        request = FrameRequest(camera, [self._instance])
        view = make_view(request, self._instance, self._wiring)
        if adapted_to is not None:
            view = view._replace(mlp_eye=tuple(adapted_to.astype(np.float32)))
        return FramePass(request, [Batch(view, self._wiring.links, self.base, self.weights)], self._scratch)

    def gradient(self, frame_pass: FramePass, for_colour: np.ndarray) -> np.ndarray:
        return frame_pass.backward(for_colour, np.zeros_like(frame_pass.frame.depth), [False])[0][0]

    def step(self, frame_pass: FramePass, target: np.ndarray, rates: Rates, pace: float) -> None:
        """Move toward `target`, a premultiplied RGBA picture."""
        gradient = self.gradient(frame_pass, (frame_pass.frame.colour - target).clip(-HUBER, HUBER))
        steps, floors = rates.by_column(self.base.shape[1])
        spread(adam_step, self.base, gradient, self._state, self._sizes, steps * np.float32(pace), floors)

    def unblock(self, blocks: np.ndarray) -> np.ndarray:
        return from_blocks(blocks, len(self._scene.gaussians))

    def result(self) -> Scene:
        return replace(self._scene, gaussians=replace(self._scene.gaussians, raw=self.unblock(self.base)))
