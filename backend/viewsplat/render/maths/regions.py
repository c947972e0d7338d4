"""Hide the Gaussians that keep and erase regions rule out."""

import numpy as np
from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real, where
from ...kernels.rows import Rows
from ...scene.gaussians import MEAN, OPACITY
from ..view import KEEPS, REGION_FLOATS, ROUND, View
from .vectors import Vector, dot, plus, read

_INFINITY = float32(np.inf)


@shared
def _extent(regions: np.ndarray, at: int, mean: Vector) -> Real:
    """At most 1 inside the region."""
    x, y, z = mean
    unit = plus(
        plus(plus(read(regions, at + 9), read(regions, at), x), read(regions, at + 3), y), read(regions, at + 6), z
    )
    return dot(unit, unit) if regions[at + ROUND] > 0.0 else max(max(abs(unit[0]), abs(unit[1])), abs(unit[2]))


@shared
def confine(view: View, regions: np.ndarray, base: Rows, work: Rows) -> None:
    """It goes by the base mean, so that a Gaussian is in or out from every viewpoint."""
    if view.regions == 0:
        return
    mean = read(base, MEAN)
    kept, erased = mean[0] * 0.0 + (_INFINITY if view.keeps else 0.0), mean[0] * 0.0 + _INFINITY
    for at in range(0, view.regions * REGION_FLOATS, REGION_FLOATS):
        if regions[at + KEEPS] > 0.0:
            kept = min(kept, _extent(regions, at, mean))
        else:
            erased = min(erased, _extent(regions, at, mean))
    work[OPACITY] = where((kept <= 1.0) & (erased > 1.0), work[OPACITY], -_INFINITY)
