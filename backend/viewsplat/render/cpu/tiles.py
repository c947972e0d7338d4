"""The screen as tiles of 8 by 8 cells. A cell is 4 by 4 pixels, one to a lane; a tile's cells are 64 bits."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import LANES, Real, lane_bits, lane_numbers
from ...kernels.rows import Rows
from ..maths.falloff import room, whiten
from ..maths.layout import BOTTOM, LEFT, REACH, RIGHT, SHAPE, TOP, U, V
from ..maths.vectors import Vector

TILE, CELLS = 32, 64
ALL_CELLS = -1


@shared
def tile_count(pixels: int) -> int:
    return (pixels + TILE - 1) // TILE


@shared
def tiles_under(splats: Rows, splat: int) -> tuple[range, range]:
    """The rows and columns of tiles that a splat's box touches."""
    return (
        range(int(splats[splat, TOP]) >> 5, tile_count(int(splats[splat, BOTTOM]))),
        range(int(splats[splat, LEFT]) >> 5, tile_count(int(splats[splat, RIGHT]))),
    )


@shared
def shape_of(splats: Rows, splat: int) -> Vector:
    return splats[splat, SHAPE], splats[splat, SHAPE + 1], splats[splat, SHAPE + 2]


@shared
def cells_under(splats: Rows, splat: int, left: int, top: int) -> int:
    """The cells, of the tile with this corner, that a splat's ellipse may touch. Each lane tests one."""
    shape, row = shape_of(splats, splat), math.floor(lane_numbers() * 0.125)
    x = 4.0 * lane_numbers() - 32.0 * row + (float32(left + 2) - splats[splat, U])
    y = 4.0 * row + (float32(top + 2) - splats[splat, V])
    half_a, half_b, cells = 1.5 * (shape[0] + abs(shape[1])), 1.5 * shape[2], 0
    for quarter in range(4):
        a, b = whiten(shape, x, y + float32(8 * quarter))
        nearest = max(abs(a) - half_a, 0.0), max(abs(b) - half_b, 0.0)
        cells |= lane_bits(room(splats[splat, REACH], nearest) >= 0.0) << LANES * quarter
    return cells


@shared
def pop_lowest(bits: int) -> tuple[int, int]:
    """The lowest set bit's number, and the remaining bits."""
    return trailing_zeros(bits), bits & (bits - 1)


@shared
def pixel_centres(cell: int, left: int, top: int) -> tuple[Real, Real]:
    row = math.floor(lane_numbers() * 0.25)
    return lane_numbers() - 4.0 * row + 0.5 + float32(left + 4 * (cell & 7)), row + 0.5 + float32(top + 4 * (cell >> 3))


@shared
def cell_and_lane(x: int, y: int) -> tuple[int, int]:
    return (y >> 2) * 8 + (x >> 2), (y & 3) * 4 + (x & 3)


@shared
def open_tile(clear: Rows, limit: Rows, occluder: np.ndarray, left: int, top: int, width: int, height: int) -> None:
    """Set how much light each pixel lets through, and the depth past which splats are hidden."""
    for cell in range(CELLS):
        clear[cell], limit[cell] = 1.0, np.inf
    if occluder.size == 0 and left + TILE <= width and top + TILE <= height:
        return
    for y in range(TILE):
        for x in range(TILE):
            if left + x >= width or top + y >= height:
                limit[cell_and_lane(x, y)] = -np.inf
            elif occluder.size:
                limit[cell_and_lane(x, y)] = occluder[(top + y) * width + left + x]
