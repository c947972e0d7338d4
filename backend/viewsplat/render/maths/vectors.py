"""Three-component vectors as tuples, which live in registers."""

from typing import TypeAlias

from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real
from ...kernels.rows import Rows

Vector: TypeAlias = tuple[Real, Real, Real]

ZERO, HALF, UNIT, TWO = float32(0), float32(0.5), float32(1), float32(2)
TINY = float32(1e-24)  # Keeps a squared length away from zero.


@shared
def read(values: Rows, first: int) -> Vector:
    return values[first], values[first + 1], values[first + 2]


@shared
def write(values: Rows, first: int, a: Vector) -> None:
    values[first], values[first + 1], values[first + 2] = a


@shared
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@shared
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@shared
def times(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@shared
def product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@shared
def plus(a: Vector, b: Vector, factor: Real) -> Vector:
    """a + factor b"""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor
