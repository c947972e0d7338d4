"""The renderer that every machine has."""

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from ...scene.scene import Scene
from ..request import Frame, FrameRequest
from ..tables import Wiring, mlp_table
from ..view import make_view
from .frame_pass import Batch, FramePass, Scratch
from .project import to_blocks


class CpuRenderer:
    device = "cpu"

    def __init__(self) -> None:
        self._resident: WeakKeyDictionary[Scene, tuple[Wiring, np.ndarray, np.ndarray]] = WeakKeyDictionary()
        self._scratch, self._lock = Scratch(), Lock()

    def render(self, request: FrameRequest) -> Frame:
        batches = []
        for instance in request.visible_instances:
            scene = instance.scene
            if scene not in self._resident:
                wiring, weights = mlp_table(scene)
                self._resident[scene] = wiring, to_blocks(scene.gaussians.raw), to_blocks(weights)
            wiring, base, weights = self._resident[scene]
            batches.append(Batch(make_view(request, instance, wiring), wiring.links, base, weights))
        with self._lock:
            return FramePass(request, batches, self._scratch).frame
