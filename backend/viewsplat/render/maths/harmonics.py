"""Colour from real spherical harmonics up to degree 3, with the signs of 3DGS."""

import math

from numpy import float32

from ...kernels.compiler import shared
from ...kernels.rows import Rows
from ...scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, SH_CONSTANT
from ..view import View
from .layout import BASIS
from .vectors import HALF, TWO, UNIT, Vector, plus, read, times
from .view_mlp import towards


def _norm(fraction: float) -> float32:
    return float32(math.sqrt(fraction / math.pi))


C0, C1 = float32(SH_CONSTANT), _norm(3 / 4)
C2A, C2B, C2C = _norm(15 / 4), _norm(5 / 16), _norm(15 / 16)
C3A, C3B, C3C, C3D, C3E = _norm(35 / 32), _norm(105 / 4), _norm(21 / 32), _norm(7 / 16), _norm(105 / 16)
THREE, FIVE = float32(3), float32(5)
DEGREE_0, DEGREE_1, DEGREE_2 = COLUMNS_BY_DEGREE[:3]


@shared
def shade(view: View, work: Rows) -> Vector:
    """The unclamped colour. Leaves the basis functions in `work`."""
    colour = plus((HALF, HALF, HALF), read(work, HARMONICS), C0)
    if view.columns == DEGREE_0:
        return colour
    offset, length = towards(view, view.eye, work)
    x, y, z = times(offset, -UNIT / length)
    xx, yy, zz = x * x, y * y, z * z
    work[BASIS + 1] = -C1 * y
    work[BASIS + 2] = C1 * z
    work[BASIS + 3] = -C1 * x
    if view.columns > DEGREE_1:
        work[BASIS + 4] = C2A * x * y
        work[BASIS + 5] = -C2A * y * z
        work[BASIS + 6] = C2B * (THREE * zz - UNIT)
        work[BASIS + 7] = -C2A * x * z
        work[BASIS + 8] = C2C * (xx - yy)
    if view.columns > DEGREE_2:
        work[BASIS + 9] = -C3A * y * (THREE * xx - yy)
        work[BASIS + 10] = C3B * x * y * z
        work[BASIS + 11] = -C3C * y * (FIVE * zz - UNIT)
        work[BASIS + 12] = C3D * z * (FIVE * zz - THREE)
        work[BASIS + 13] = -C3C * x * (FIVE * zz - UNIT)
        work[BASIS + 14] = C3E * z * (xx - yy)
        work[BASIS + 15] = -C3A * x * (xx - THREE * yy)
    for k in range(1, (view.columns - HARMONICS) // 3):
        colour = plus(colour, read(work, HARMONICS + 3 * k), work[BASIS + k])
    return colour


@shared
def direction_gradient(view: View, direction: Vector, slopes: Rows) -> Vector:
    """The gradient for `direction`, given the one for each basis function in `slopes`."""
    x, y, z = direction
    xx, yy, zz = x * x, y * y, z * z
    gx, gy, gz = -C1 * slopes[BASIS + 3], -C1 * slopes[BASIS + 1], C1 * slopes[BASIS + 2]
    if view.columns > DEGREE_1:
        g4, g5, g7 = C2A * slopes[BASIS + 4], -C2A * slopes[BASIS + 5], -C2A * slopes[BASIS + 7]
        g6, g8 = TWO * THREE * C2B * slopes[BASIS + 6], TWO * C2C * slopes[BASIS + 8]
        gx += g4 * y + g7 * z + g8 * x
        gy += g4 * x + g5 * z - g8 * y
        gz += g5 * y + g6 * z + g7 * x
    if view.columns > DEGREE_2:
        g9, g15 = -THREE * C3A * slopes[BASIS + 9], -THREE * C3A * slopes[BASIS + 15]
        g10, g14 = C3B * slopes[BASIS + 10], C3E * slopes[BASIS + 14]
        g11, g12, g13 = -C3C * slopes[BASIS + 11], THREE * C3D * slopes[BASIS + 12], -C3C * slopes[BASIS + 13]
        ring = FIVE * zz - UNIT
        gx += TWO * x * (g9 * y + g14 * z) + g10 * y * z + g13 * ring + g15 * (xx - yy)
        gy += g9 * (xx - yy) + g10 * x * z + g11 * ring - TWO * y * (g14 * z + g15 * x)
        gz += g10 * x * y + TWO * FIVE * z * (g11 * y + g13 * x) + g12 * ring + g14 * (xx - yy)
    return gx, gy, gz
