"""The renderer that every machine has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..recycling import Frames, Scratch
from ..renderer import Batch, Renderer
from ..request import FrameRequest
from .frame_pass import FramePass


class CpuRenderer(Renderer):
    device = memory = "cpu"

    def __init__(self) -> None:
        super().__init__()
        self._scratch, self._frames = Scratch(), Frames()

    def put(self, array: Any) -> np.ndarray:
        return np.asarray(array, order="C")

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def draw(self, request: FrameRequest, batches: Sequence[Batch]) -> FramePass:
        frame = self._frames.take(request.camera.height, request.camera.width)
        return FramePass(batches, request.occluder, self._scratch, frame)
