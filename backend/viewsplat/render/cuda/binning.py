"""Stage 2: list each splat under the tiles that it touches.

Atomic additions to one address take turns, and a tile may get a hundred thousand. So each tile has SHARDS counters, in
rows that lie apart, and each of them owns a part of the tile's list.
"""

import numba
import numpy as np
from numba import cuda

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, WARP, gpu_kernel
from ..maths.layout import BOTTOM, DEPTH, LEFT, RIGHT, TOP
from ..maths.order import entry_for
from .sort import RUN, SORTERS

TILE = 16  # One thread a pixel
RECORD = 16  # Floats for each splat, which makes two whole sectors of memory
SHARDS = 16
TOTALS = 3  # The counters end with the number of entries, of sorters past each tile's first, and the longest list.
_FEW_TILES = 24  # A larger splat is binned by its whole block of threads, or one thread would hold up the frame.


@shared
def _tile_box(splat: np.ndarray) -> tuple[int, int, int, int]:
    """The first column and row of tiles that a splat touches, then how many of each."""
    left = int(splat[LEFT]) // TILE
    top = int(splat[TOP]) // TILE
    return left, top, (int(splat[RIGHT]) + TILE - 1) // TILE - left, (int(splat[BOTTOM]) + TILE - 1) // TILE - top


@shared
def _shard(number: int) -> int:
    return number // WARP % SHARDS


@cuda.jit(device=True)
def count_splat(splat: np.ndarray, number: int, columns: int, tiles: int, counters: np.ndarray) -> None:
    counts = counters[_shard(number) * tiles :]
    left, top, wide, high = _tile_box(splat)
    for y in range(top, top + high):
        for x in range(left, left + wide):
            cuda.atomic.add(counts, y * columns + x, 1)


@gpu_kernel
def reserve_lists(tiles: int, counters: np.ndarray, bounds: np.ndarray, sorters: np.ndarray) -> None:
    """Give each tile a stretch of the entries and its sorters, in any order. Its counts become cursors."""
    tile = cuda.grid(1)
    if tile >= tiles:
        return
    totals = counters[SHARDS * tiles :]
    count = 0
    for shard in range(SHARDS):
        count += counters[shard * tiles + tile]
    cursor = cuda.atomic.add(totals, 0, count)
    bounds[2 * tile] = cursor
    bounds[2 * tile + 1] = cursor + count
    for shard in range(SHARDS):
        start = cursor
        cursor += counters[shard * tiles + tile]
        counters[shard * tiles + tile] = start
    sorters[tile] = tile * SORTERS
    extra = min(count // RUN, SORTERS - 1)
    first = tiles + cuda.atomic.add(totals, 1, extra)
    for i in range(extra):
        sorters[first + i] = tile * SORTERS + 1 + i
    cuda.atomic.max(totals, 2, count)


@cuda.jit(device=True)
def _bin(records: np.ndarray, number: int, start: int, step: int, lists: tuple) -> None:
    columns, tiles, counters, entries = lists
    splat = records[number * RECORD :]
    cursors = counters[_shard(number) * tiles :]
    left, top, wide, high = _tile_box(splat)
    for i in range(start, wide * high, step):
        tile = (top + i // wide) * columns + left + i % wide
        entries[cuda.atomic.add(cursors, tile, 1)] = entry_for(splat[DEPTH], number)


@gpu_kernel
def bin_splats(
    count: int, records: np.ndarray, columns: int, tiles: int, counters: np.ndarray, entries: np.ndarray
) -> None:
    large = cuda.shared.array(THREADS, numba.int32)
    number = cuda.grid(1)
    thread = cuda.threadIdx.x
    lists = columns, tiles, counters, entries
    large[thread] = 0
    if number < count:
        _, _, wide, high = _tile_box(records[number * RECORD :])
        if wide * high > _FEW_TILES:
            large[thread] = 1
        else:
            _bin(records, number, 0, 1, lists)
    if cuda.syncthreads_or(large[thread]):
        for other in range(THREADS):
            if large[other]:
                _bin(records, number - thread + other, thread, THREADS, lists)
