"""Stage 3: blend each tile's splats, front to back, until every cell is opaque."""

import numpy as np
from numpy import float32

from ...kernels.compiler import kernel, shared
from ...kernels.lanes import Real, anywhere, where
from ...kernels.rows import Rows, prefetch, rows, stack_rows
from ..maths.falloff import OPAQUE, coverage, whiten
from ..maths.layout import ALPHA, COLOUR, DEPTH, SHAPE, U, V
from ..maths.vectors import UNIT, ZERO, Vector
from .sort import SPLAT_BITS
from .tiles import ALL_CELLS, CELLS, TILE, cell_and_lane, cells_under, open_tile, pixel_centres, pop_lowest, tile_count

SUMS = 4 * CELLS  # Red, green, blue and depth for each cell
_LOOKAHEAD = 12


@shared
def fetch_splat(splats: Rows, entries: np.ndarray, entry: int) -> int:
    """An entry's splat. Depth order jumps about in memory, so this also asks for one that is needed soon."""
    prefetch(splats, entries[min(entry + _LOOKAHEAD, len(entries) - 1)] & SPLAT_BITS)
    return entries[entry] & SPLAT_BITS


@shared
def read_splat(splats: Rows, splat: int, left: int, top: int) -> tuple[Real, Real, Vector, Real, Vector, Real]:
    """Its centre relative to the tile, then its shape, alpha, colour and depth."""
    return (
        splats[splat, U] - float32(left),
        splats[splat, V] - float32(top),
        (splats[splat, SHAPE], splats[splat, SHAPE + 1], splats[splat, SHAPE + 2]),
        splats[splat, ALPHA],
        (splats[splat, COLOUR], splats[splat, COLOUR + 1], splats[splat, COLOUR + 2]),
        splats[splat, DEPTH],
    )


@kernel
def blend_tiles(
    task: int,
    tasks: int,
    records: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
) -> None:
    splats, (height, width) = rows(records, 0), depth.shape
    clear, limit, sums = stack_rows(CELLS), stack_rows(CELLS), stack_rows(SUMS)
    for tile in range(task, len(starts) - 1, tasks):
        left, top = tile % tile_count(width) * TILE, tile // tile_count(width) * TILE
        open_tile(clear, limit, occluder, left, top, width, height)
        for row in range(SUMS):
            sums[row] = ZERO
        unfinished = ALL_CELLS
        for entry in range(starts[tile], starts[tile + 1]):
            splat = fetch_splat(splats, entries, entry)
            cells = cells_under(splats, splat, left, top) & unfinished
            u, v, shape, alpha, (red, green, blue), z = read_splat(splats, splat, left, top)
            while cells:
                cell, cells = pop_lowest(cells)
                xs, ys = pixel_centres(cell)
                open_pixels = (clear[cell] > OPAQUE) & (z < limit[cell])
                weight = where(open_pixels, coverage(alpha, whiten(shape, xs - u, ys - v)) * clear[cell], ZERO)
                clear[cell] -= weight
                sums[4 * cell] += weight * red
                sums[4 * cell + 1] += weight * green
                sums[4 * cell + 2] += weight * blue
                sums[4 * cell + 3] += weight * z
                unfinished &= ~(int(not anywhere(open_pixels)) << cell)
            if not unfinished:
                break
        for cell in range(CELLS):
            sums[4 * cell + 3] = where(clear[cell] < UNIT, sums[4 * cell + 3] / (UNIT - clear[cell]), ZERO)
        for y in range(min(TILE, height - top)):
            pixels, depths = rows(colour, 4 * ((top + y) * width + left)), rows(depth, (top + y) * width + left)
            for x in range(min(TILE, width - left)):
                cell, lane = cell_and_lane(x, y)
                for channel in range(3):
                    pixels[0, 4 * x + channel] = sums[4 * cell + channel, lane]
                pixels[0, 4 * x + 3] = UNIT - clear[cell, lane]
                depths[0, x] = sums[4 * cell + 3, lane]
