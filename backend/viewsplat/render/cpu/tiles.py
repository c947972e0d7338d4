"""The screen as tiles of 8 by 8 cells. A cell is 4 by 4 pixels, one to a lane; a tile's cells are 64 bits."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32

from ...kernels.compiler import shared
from ...kernels.lanes import Real, lane_numbers
from ...kernels.rows import Rows
from ..maths.layout import BOTTOM, LEFT, RIGHT, TOP

TILE, CELLS = 32, 64
ALL_CELLS = -1
_FIRST_COLUMN = 0x0101010101010101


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
def cells_under(splats: Rows, splat: int, left: int, top: int) -> int:
    """The cells, of the tile with this corner, that a splat's box touches. The box must touch the tile."""
    first_column = max(int(splats[splat, LEFT]) - left, 0) >> 2
    last_column = min(int(splats[splat, RIGHT]) - left - 1, TILE - 1) >> 2
    first_row = max(int(splats[splat, TOP]) - top, 0) >> 2
    last_row = min(int(splats[splat, BOTTOM]) - top - 1, TILE - 1) >> 2
    columns = ((2 << last_column) - (1 << first_column)) * _FIRST_COLUMN
    return columns & ((256 << 8 * last_row) - (1 << 8 * first_row))


@shared
def pop_lowest(bits: int) -> tuple[int, int]:
    """The lowest set bit's number, and the remaining bits."""
    return trailing_zeros(bits), bits & (bits - 1)


@shared
def pixel_centres(cell: int) -> tuple[Real, Real]:
    """Relative to the tile's corner."""
    row = math.floor(lane_numbers() * 0.25)
    return lane_numbers() - 4 * row + 0.5 + float32(4 * (cell & 7)), row + 0.5 + float32(4 * (cell >> 3))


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
                limit[cell_and_lane(x, y)] = occluder[top + y, left + x]
