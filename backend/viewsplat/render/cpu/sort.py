"""Stage 2: a list for each tile, front to back."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from ...kernels.compiler import kernel, shared
from ...kernels.rows import rows
from ..maths.layout import DEPTH
from ..maths.order import entry_for
from .tiles import tiles_under

DIGITS = 2048


@kernel
def file_splats(records: np.ndarray, first: int, count: int, cursors: np.ndarray, entries: np.ndarray) -> None:
    splats = rows(records, 0)
    for splat in range(first, first + count):
        entry = entry_for(splats[splat, DEPTH], splat)
        tile_rows, tile_columns = tiles_under(splats, splat)
        for y in tile_rows:
            for x in tile_columns:
                entries[cursors[y, x]] = entry
                cursors[y, x] += 1


@shared
def sort_entries(entries: np.ndarray, spare: np.ndarray, counts: np.ndarray) -> None:
    """A stable radix sort, over only those bits of the key that vary in this tile."""
    lowest = highest = entries[0] >> 32
    for entry in entries:
        lowest, highest = min(lowest, entry >> 32), max(highest, entry >> 32)
    bits = 64 - leading_zeros(highest - lowest)
    widest = min(11, max(4, 63 - leading_zeros(len(entries))))
    passes = (bits + widest - 1) // widest
    source, target = entries, spare
    for done in range(passes):
        width = (bits + passes - 1) // passes
        shift, mask = done * width, (1 << width) - 1
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(len(entries)):
            counts[np.uint64(((source[i] >> 32) - lowest) >> shift & mask)] += 1
        start = 0
        for digit in range(mask + 1):
            counts[digit], start = start, start + counts[digit]
        for i in range(len(entries)):
            bucket = np.uint64(((source[i] >> 32) - lowest) >> shift & mask)
            target[counts[bucket]] = source[i]
            counts[bucket] += 1
        source, target = target, source
    if passes & 1:
        for i in range(len(entries)):
            entries[i] = spare[i]


@kernel
def sort_tiles(
    task: int, tasks: int, starts: np.ndarray, entries: np.ndarray, spare: np.ndarray, counts: np.ndarray
) -> None:
    for tile in range(task, len(starts) - 1, tasks):
        if starts[tile + 1] > starts[tile]:
            sort_entries(entries[starts[tile] : starts[tile + 1]], spare[task], counts[task])
