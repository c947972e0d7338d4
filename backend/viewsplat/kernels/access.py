"""Memory access for maths that both devices run.

A CPU kernel works on all 16 lanes of a group, and passes None for `lane`. A GPU thread works on the one lane that it
names. Each function's body is what the GPU does, and the overload after it chooses the CPU's form by type.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload
from numpy import float32

from .lanes import Real, lane_numbers, lanes_type
from .rows import gather_floats, gather_quads, rows

Lane: TypeAlias = Any
_OPTIONS = {"target": "generic", "strict": False, "jit_options": {"forceinline": True}}


def lane_number(lane: Lane) -> Real:
    return float32(lane)


@overload(lane_number, **_OPTIONS)
def _lane_number(lane: Any) -> Any:
    return (lambda lane: lane_numbers()) if lane == types.none else lane_number


def load_row(line: np.ndarray, start: int, lane: Lane) -> Real:
    """The 16 items of a contiguous 1-D array from `start` on."""
    return line[start + lane]


@overload(load_row, **_OPTIONS)
def _load_row(line: Any, start: Any, lane: Any) -> Any:
    return (lambda line, start, lane: rows(line, start)[0]) if lane == types.none else load_row


def store_row(line: np.ndarray, start: int, lane: Lane, value: Real) -> None:
    line[start + lane] = value


@overload(store_row, **_OPTIONS)
def _store_row(line: Any, start: Any, lane: Any, value: Any) -> Any:
    def whole(line: Any, start: Any, lane: Any, value: Any) -> None:
        rows(line, start)[0] = value

    return whole if lane == types.none else store_row


def gather(line: np.ndarray, offset: Real) -> Real:
    """The item at an offset, which must be below 2^24 to be exact."""
    return line[int(offset)]


@overload(gather, **_OPTIONS)
def _gather(line: Any, offset: Any) -> Any:
    return (lambda line, offset: gather_floats(rows(line, 0), offset)) if offset == lanes_type else gather


def gather_bytes(line: np.ndarray, offset: Real) -> tuple[Real, Real, Real, Real]:
    """The four bytes of the item at an offset, lowest first."""
    item = line[int(offset)]
    return float32(item & 255), float32(item >> 8 & 255), float32(item >> 16 & 255), float32(item >> 24 & 255)


@overload(gather_bytes, **_OPTIONS)
def _gather_bytes(line: Any, offset: Any) -> Any:
    return (lambda line, offset: gather_quads(rows(line, 0), offset)) if offset == lanes_type else gather_bytes
