"""Convert a blended frame, once, to what its consumer wants."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import float32

from ..kernels.access import gather
from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES, Real, where
from ..kernels.rows import Rows, rows, stack_rows
from ..kernels.threads import spread
from ..protocol import COMPENSATED_PEAK, OPAQUE_LEVEL
from .compensation import SIDE
from .request import Frame

NO_TABLE = np.empty(0, float32)
_PLAIN, _FOR_TEXTURE, _LINEAR = range(3)
_SMALLEST_NORMAL = np.finfo(float32).smallest_normal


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


@shared
def _look_up(table: np.ndarray, planes: Rows) -> None:
    """Replace red, green and blue by their trilinear blend of the table's."""
    last = float32(SIDE - 1.001)
    r, g, b = min(planes[0], 1.0) * last, min(planes[1], 1.0) * last, min(planes[2], 1.0) * last
    first = (math.floor(r) * SIDE + math.floor(g)) * SIDE + math.floor(b)
    r, g, b = r - math.floor(r), g - math.floor(g), b - math.floor(b)
    for channel in range(3):
        planes[channel] = 0
        for corner in range(8):
            weight = (r if corner & 4 else 1.0 - r) * (g if corner & 2 else 1.0 - g) * (b if corner & 1 else 1.0 - b)
            step = ((corner >> 2) * SIDE + (corner >> 1 & 1)) * SIDE + (corner & 1)
            planes[channel] += weight * gather(table[channel * SIDE**3 + step :], max(first, 0.0))


@shared
def _skipping_byte(alpha: Real) -> Real:
    """As `protocol.OPAQUE_LEVEL` describes."""
    level = math.floor(min(max(alpha, 0.0), 1.0) * OPAQUE_LEVEL + 0.5)
    return where(level + level > OPAQUE_LEVEL, level + 3.0, level + 1.0)


@kernel
def _copy_normal(task: int, tasks: int, values: np.ndarray, out: np.ndarray) -> None:
    first = task * len(values) // tasks
    last = (task + 1) * len(values) // tasks
    source = values[first:last]
    target = out[first:last]
    for i in range(len(source)):
        target[i] = source[i] if _SMALLEST_NORMAL <= abs(source[i]) < math.inf else float32(0)


@kernel
def _encode(
    task: int, tasks: int, colour: np.ndarray, form: int, backdrop: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    planes = stack_rows(4)
    for row in range(4):
        planes[row] = 0
    for y in range(task * len(colour) // tasks, (task + 1) * len(colour) // tasks):
        for x in range(0, colour.shape[1], LANES):
            count = min(LANES, colour.shape[1] - x)
            _straight(colour, y, x, count, planes)
            if len(table):
                _look_up(table, planes)
            if form == _LINEAR:
                for channel in range(3):
                    value = planes[channel]
                    value = COMPENSATED_PEAK * value * value * value * value if len(table) else _srgb_to_linear(value)
                    planes[channel] = value * planes[3]
                clear = 1 - planes[3]
                for channel in range(4):
                    planes[channel] += clear * backdrop[channel]
            else:
                alpha = _skipping_byte(planes[3]) if form == _FOR_TEXTURE else min(planes[3], 1) * 255 + 0.5
                for channel in range(3):
                    planes[channel] = min(planes[channel], 1) * 255 + 0.5
                planes[3] = alpha
            for lane in range(count):
                for channel in range(4):
                    out[y, x + lane, channel] = planes[channel, lane]


def to_srgb8(frame: Frame) -> np.ndarray:
    """8-bit sRGB with straight alpha, as in a PNG."""
    out = np.empty(frame.colour.shape, np.uint8)
    spread(_encode, frame.colour, _PLAIN, np.zeros(4, np.float32), NO_TABLE, out)
    return out


def to_textures(frame: Frame, colour: np.ndarray, depth: np.ndarray, table: np.ndarray = NO_TABLE) -> None:
    """The protocol's `srgb8`. Read as float32, neither array holds a NaN, an infinity or a denormal.

    With a `compensation` table, the colours are its values.
    """
    spread(_encode, frame.colour, _FOR_TEXTURE, np.zeros(4, np.float32), table, colour)
    spread(_copy_normal, frame.depth.ravel(), depth.reshape(-1))


def to_linear(
    frame: Frame, out: np.ndarray, backdrop: Sequence[float] = (0, 0, 0, 0), table: np.ndarray = NO_TABLE
) -> np.ndarray:
    """Premultiplied scene-linear float32, as in Blender, over a colour of that kind."""
    spread(_encode, frame.colour, _LINEAR, np.array(backdrop, np.float32), table, out)
    return out
