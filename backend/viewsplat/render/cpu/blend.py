"""Stage 3: blend each tile's splats, front to back, until every cell is opaque.

A round of splats is first dealt out to the cells that they touch. Each cell then blends its hand with its sums in
registers, in a loop that has no branch to mispredict.
"""

import numpy as np
from numpy import uint64

from ...kernels.compiler import kernel, shared
from ...kernels.lanes import Real, anywhere, where
from ...kernels.rows import Rows, prefetch, rows, stack_rows
from ..maths.falloff import OPAQUE, coverage, room, whiten
from ..maths.layout import COLOUR, DEPTH, REACH, U, V
from ..maths.order import SPLAT_BITS
from ..maths.vectors import Vector, plus, read, write
from .tiles import (
    ALL_CELLS,
    CELLS,
    TILE,
    cell_and_lane,
    cells_under,
    open_tile,
    pixel_centres,
    pop_lowest,
    shape_of,
    tile_count,
)

ROUND = 256  # A splat's place in a round fits a byte.
_SUMS = 4 * CELLS  # Red, green, blue and depth for each cell
_LOOKAHEAD, _DEALS = 24, 4


def card_tables(tasks: int) -> tuple[np.ndarray, np.ndarray]:
    """For each task: the hands, padded to spread them over the cache; then each splat's cells and each hand's size."""
    hands = CELLS + 1  # The last takes the deals that have no cell.
    return np.empty((tasks, hands, ROUND + 16), np.uint8), np.zeros((tasks, ROUND + 2 * hands), np.int64)


@shared
def fetch_splat(splats: Rows, entries: np.ndarray, entry: int) -> int:
    """An entry's splat. Depth order jumps about in memory, so this also asks for one that is needed soon."""
    prefetch(splats, entries[min(entry + _LOOKAHEAD, len(entries) - 1)] & SPLAT_BITS)
    return entries[entry] & SPLAT_BITS


@shared
def colour_of(splats: Rows, splat: int) -> Vector:
    return splats[splat, COLOUR], splats[splat, COLOUR + 1], splats[splat, COLOUR + 2]


@shared
def _deal(place: int, cells: int, hands: np.ndarray, held: np.ndarray) -> None:
    while cells:
        held[CELLS] = 0
        for _ in range(_DEALS):
            cell, cells = pop_lowest(cells)
            count = uint64(held[uint64(cell)])
            hands[uint64(cell), count], held[uint64(cell)] = place, count + uint64(1)


@shared
def _room(splats: Rows, splat: int, xs: Real, ys: Real) -> Real:
    return room(splats[splat, REACH], whiten(shape_of(splats, splat), xs - splats[splat, U], ys - splats[splat, V]))


@shared
def _blend_hand(splats: Rows, hand: np.ndarray, cell: int, left: int, top: int, state: tuple[Rows, Rows, Rows]) -> None:
    clears, limits, sums = state
    xs, ys = pixel_centres(cell, left, top)
    clear, limit, tint, depth = clears[cell], limits[cell], read(sums, 4 * cell), sums[4 * cell + 3]
    last = len(hand) - 1
    cover, next_room = coverage(_room(splats, hand[0], xs, ys)), _room(splats, hand[min(1, last)], xs, ys)
    for i in range(len(hand)):  # Three splats are under way at once, as one alone would wait on each of its steps.
        splat, z = hand[i], splats[hand[i], DEPTH]
        weight = where((clear > OPAQUE) & (z < limit), cover * clear, 0.0)
        clear, tint, depth = clear - weight, plus(tint, colour_of(splats, splat), weight), depth + weight * z
        cover, next_room = coverage(next_room), _room(splats, hand[uint64(min(i + 2, last))], xs, ys)
    write(sums, 4 * cell, tint)
    clears[cell], sums[4 * cell + 3] = clear, depth


@shared
def _write_tile(clear: Rows, sums: Rows, left: int, top: int, colour: np.ndarray, depth: np.ndarray) -> None:
    height, width = depth.shape
    for cell in range(CELLS):
        sums[4 * cell + 3] = where(clear[cell] < 1.0, sums[4 * cell + 3] / (1.0 - clear[cell]), 0.0)
    for y in range(min(TILE, height - top)):
        pixels, depths = rows(colour, 4 * ((top + y) * width + left)), rows(depth, (top + y) * width + left)
        for x in range(min(TILE, width - left)):
            cell, lane = cell_and_lane(x, y)
            for channel in range(3):
                pixels[0, 4 * x + channel] = sums[4 * cell + channel, lane]
            pixels[0, 4 * x + 3] = 1.0 - clear[cell, lane]
            depths[0, x] = sums[4 * cell + 3, lane]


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
    tables: tuple[np.ndarray, np.ndarray],
) -> None:
    splats, (height, width), hands = rows(records, 0), depth.shape, tables[0][task]
    touched, held = tables[1][task, :ROUND], tables[1][task, ROUND:]
    clear, limit, sums, dealt = stack_rows(CELLS), stack_rows(CELLS), stack_rows(_SUMS), stack_rows(ROUND)
    for tile in range(task, len(starts) - 1, tasks):
        left, top = tile % tile_count(width) * TILE, tile // tile_count(width) * TILE
        open_tile(clear, limit, occluder, left, top, width, height)
        for row in range(_SUMS):
            sums[row] = 0
        unfinished, first = ALL_CELLS, starts[tile]
        while unfinished and first < starts[tile + 1]:
            count = min(ROUND, starts[tile + 1] - first)
            for place in range(count):
                splat = fetch_splat(splats, entries, first + place)
                dealt[place] = splats[splat]
                touched[place] = cells_under(splats, splat, left, top) & unfinished
            for place in range(count):
                _deal(place, touched[place], hands, held)
            for cell in range(CELLS):
                if held[cell]:
                    _blend_hand(dealt, hands[cell, : held[cell]], cell, left, top, (clear, limit, sums))
                    is_open = anywhere((clear[cell] > OPAQUE) & (dealt[0, DEPTH] < limit[cell]))
                    unfinished, held[cell] = unfinished & ~(int(not is_open) << cell), 0
            first += ROUND
        _write_tile(clear, sums, left, top, colour, depth)
