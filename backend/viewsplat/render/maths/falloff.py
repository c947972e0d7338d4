"""How much of a splat reaches a pixel, by the usual rules of 3DGS."""

import math

from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real, where
from .vectors import HALF, ZERO, Vector

FAINTEST, DENSEST = float32(1 / 255), float32(0.99)
OPAQUE = float32(1e-4)  # A pixel that lets less than this through is finished.
_FAR_OUT = float32(32)  # Well past the faintest, and short of denormals, which are slow.


@shared
def whiten(shape: Vector, x: Real, y: Real) -> tuple[Real, Real]:
    """An offset from the splat's centre, in standard deviations."""
    return shape[0] * x + shape[1] * y, shape[2] * y


@shared
def coverage(alpha: Real, offset: tuple[Real, Real]) -> Real:
    value = alpha * math.exp(-HALF * min(offset[0] * offset[0] + offset[1] * offset[1], _FAR_OUT))
    return where(value >= FAINTEST, min(value, DENSEST), ZERO)
