"""How much of a splat reaches a pixel, by the usual rules of 3DGS, and the gradient of that."""

import math
from typing import TypeAlias

from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real, where
from .layout import DEPTH
from .vectors import Vector, plus

FAINTEST, DENSEST = float32(1 / 255), float32(0.99)
OPAQUE = float32(1e-4)  # A pixel that lets less than this through is finished.
_TWOS_PER_ROOM, _FAINTEST_TWOS = float32(0.5 / math.log(2)), float32(math.log2(FAINTEST))

SplatGradient: TypeAlias = tuple[Vector, Vector, Vector, Real]  # In the order of a splat's rows


@shared
def whiten(shape: Vector, x: Real, y: Real) -> tuple[Real, Real]:
    """An offset from the splat's centre, in standard deviations."""
    return shape[0] * x + shape[1] * y, shape[2] * y


@shared
def room(reach: Real, offset: tuple[Real, Real]) -> Real:
    """Negative where the splat is too faint to show."""
    return reach - offset[0] * offset[0] - offset[1] * offset[1]


@shared
def coverage(room_left: Real) -> Real:
    return where(room_left >= 0.0, min(math.exp2(max(room_left, 0.0) * _TWOS_PER_ROOM + _FAINTEST_TWOS), DENSEST), 0.0)


@shared
def cover_slope(cover: Real, worth: Real, behind: Real) -> Real:
    """The gradient for log coverage, from what a splat adds to the loss at a pixel and what those behind it add."""
    return where(cover < DENSEST, worth - behind * cover / (1.0 - cover), 0.0)


@shared
def gradient_row(sums: SplatGradient, row: int) -> Real:
    return sums[3] if row == DEPTH else sums[:3][row // 3][row % 3]


@shared
def add_pixel(
    sums: SplatGradient,
    shape: Vector,
    offset: tuple[Real, Real],
    slope: Real,
    weight: Real,
    for_colour: Vector,
    for_depth: Real,
) -> SplatGradient:
    """`slope` is the pixel's `cover_slope`, and `weight` the splat's share of it."""
    x, y = shape[0] * offset[0], shape[1] * offset[0] + shape[2] * offset[1]  # The inverse covariance times the offset
    return (
        plus(sums[0], (x * slope, y * slope, slope), 1.0),
        plus(sums[1], (0.5 * x * x, x * y, 0.5 * y * y), slope),
        plus(sums[2], for_colour, weight),
        sums[3] + weight * for_depth,
    )
