"""Convert a blended frame, once, to what its consumer wants."""

import math
from collections.abc import Sequence

import numpy as np

from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES, Real, where
from ..kernels.rows import Rows, rows, stack_rows
from ..kernels.threads import spread
from .request import Frame


@shared
def _straight(colour: np.ndarray, y: int, x: int, count: int, planes: Rows) -> None:
    """Load up to 16 pixels as planes of straight red, green, blue and alpha."""
    pixels = rows(colour, 4 * (y * colour.shape[1] + x))
    for lane in range(count):
        for channel in range(4):
            planes[channel, lane] = pixels[0, 4 * lane + channel]
    for channel in range(3):
        planes[channel] = where(planes[3] > 0, planes[channel] / planes[3], 0)


@shared
def _srgb_to_linear(value: Real) -> Real:
    return where(value > 0.04045, math.exp(2.4 * math.log((value + 0.055) / 1.055)), value / 12.92)


@kernel
def _encode(task: int, tasks: int, colour: np.ndarray, linear: bool, backdrop: np.ndarray, out: np.ndarray) -> None:
    planes = stack_rows(4)
    for y in range(task * len(colour) // tasks, (task + 1) * len(colour) // tasks):
        for x in range(0, colour.shape[1], LANES):
            count = min(LANES, colour.shape[1] - x)
            _straight(colour, y, x, count, planes)
            if linear:
                for channel in range(3):
                    planes[channel] = _srgb_to_linear(planes[channel]) * planes[3]
                clear = 1 - planes[3]
                for channel in range(4):
                    planes[channel] += clear * backdrop[channel]
            else:
                for channel in range(4):
                    planes[channel] = min(planes[channel], 1) * 255 + 0.5
            for lane in range(count):
                for channel in range(4):
                    out[y, x + lane, channel] = planes[channel, lane]


def to_srgb8(frame: Frame, out: np.ndarray | None = None) -> np.ndarray:
    """8-bit sRGB with straight alpha, as in a PNG."""
    out = np.empty(frame.colour.shape, np.uint8) if out is None else out
    spread(_encode, frame.colour, False, np.zeros(4, np.float32), out)
    return out


def to_linear(frame: Frame, out: np.ndarray, backdrop: Sequence[float] = (0, 0, 0, 0)) -> np.ndarray:
    """Premultiplied scene-linear float32, as in Blender, over a colour of that kind."""
    spread(_encode, frame.colour, True, np.array(backdrop, np.float32), out)
    return out
