"""A Gaussian's View MLP, and its residuals."""

import math

import numpy as np
from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real
from ...kernels.rows import Rows
from ...scene.gaussians import MEAN
from ...scene.view_mlps import DISTANCE_EPSILON
from ..tables import CONSTANT
from ..view import View
from .layout import HIDDEN, INPUT, ONE, STRENGTH
from .vectors import TINY, UNIT, ZERO, Vector, dot, plus, read, times, write

EPSILON = float32(DISTANCE_EPSILON)


@shared
def towards(view: View, eye: Vector, gaussian: Rows) -> tuple[Vector, Real]:
    """The vector from a Gaussian to an eye, and its length."""
    offset = plus(eye, read(gaussian, MEAN), -view.perspective)
    return offset, math.sqrt(dot(offset, offset) + TINY)


@shared
def _follow(links: np.ndarray, first: int, last: int, weights: Rows, work: Rows) -> None:
    for i in range(first, last):
        link = links[i]
        signal = link["factor"] * work[link["source"]]
        work[link["target"]] += signal if link["column"] == CONSTANT else signal * weights[link["column"]]


@shared
def adapt(view: View, links: np.ndarray, base: Rows, weights: Rows, work: Rows) -> None:
    """Fill `work` with the base Gaussian plus its residuals."""
    for column in range(view.columns):
        work[column] = base[column]
    if view.links == 0:
        return
    offset, length = towards(view, view.mlp_eye, base)
    write(work, INPUT, times(offset, UNIT / (length + EPSILON)))
    work[INPUT + 3] = math.log(length + EPSILON)
    work[ONE] = UNIT
    work[STRENGTH] = view.adaptation
    for unit in range(HIDDEN, HIDDEN + view.hidden):
        work[unit] = ZERO
    _follow(links, 0, view.first_layer, weights, work)
    for unit in range(HIDDEN, HIDDEN + view.hidden):
        work[unit] = max(work[unit], ZERO) * view.adaptation
    _follow(links, view.first_layer, view.links, weights, work)
