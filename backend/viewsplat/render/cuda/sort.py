"""Stage 3: merge sort each tile's list, by ranks. A thread finds where its entry belongs by counting the smaller ones.

A sorter is a block of threads. It sorts one run of a list in shared memory, and most lists are a single run. A longer
list has a sorter for each run, up to SORTERS, and every further launch merges its runs in pairs.
"""

import numba
import numpy as np
from numba import cuda

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, WARP, gpu_kernel

RUN = 1024
SORTERS = 64
_TWO_RUNS = 2 * RUN


def run_lengths(longest: int) -> list[int]:
    """One for each launch that a list this long needs."""
    lengths = [RUN]
    while lengths[-1] < longest:
        lengths.append(2 * lengths[-1])
    return lengths


@shared
def _merged_rank(runs: np.ndarray, index: int, length: int) -> int:
    """Where an entry goes when its sorted run, of this length, merges with the neighbouring one."""
    entry = runs[index]
    own = index & -length
    other = min(own ^ length, len(runs))
    low = other
    high = min(other + length, len(runs))
    while low < high:
        middle = (low + high) >> 1
        if runs[middle] < entry:
            low = middle + 1
        else:
            high = middle
    return min(own, other) + index - own + low - other


@shared
def _offset_of_runs(count: int, length: int, spare: int) -> int:
    """Where runs of this length lie. Merges go back and forth between 0 and `spare`, and the last one ends at 0."""
    offset = 0
    while length < count:
        offset = spare - offset
        length *= 2
    return offset


@cuda.jit(device=True)
def _sort_run(unsorted: np.ndarray, result: np.ndarray) -> None:
    """The two may be one array."""
    count = len(unsorted)
    thread = cuda.threadIdx.x
    memory = cuda.shared.array(_TWO_RUNS, numba.int64)
    source = _offset_of_runs(count, WARP, RUN)
    target = RUN - source
    for i in range(thread, count, THREADS):
        memory[target + i] = unsorted[i]
    cuda.syncthreads()
    for i in range(thread, count, THREADS):
        entry = memory[target + i]
        first = rank = i & -WARP
        for other in range(first, min(first + WARP, count)):
            rank += memory[target + other] < entry
        memory[source + rank] = entry
    cuda.syncthreads()
    length = WARP
    while length < count:
        for i in range(thread, count, THREADS):
            memory[target + _merged_rank(memory[source : source + count], i, length)] = memory[source + i]
        cuda.syncthreads()
        source, target = target, source
        length *= 2
    for i in range(thread, count, THREADS):
        result[i] = memory[i]


@gpu_kernel
def sort_tiles(sorters: np.ndarray, bounds: np.ndarray, entries: np.ndarray, spare: int, length: int) -> None:
    """Leave sorted runs of this length: RUN in the first launch, and twice as long in each that follows.

    `entries` has room for a second copy of the lists, from the offset `spare`.
    """
    tile = sorters[cuda.blockIdx.x] // SORTERS
    start = bounds[2 * tile]
    count = bounds[2 * tile + 1] - start
    target = _offset_of_runs(count, length, spare)
    source = spare - target
    for first in range(sorters[cuda.blockIdx.x] % SORTERS * RUN, count, SORTERS * RUN):
        last = min(first + RUN, count)
        if length == RUN:
            _sort_run(entries[start + first : start + last], entries[target + start + first :])
        elif length < 2 * count:
            runs = entries[source + start : source + start + count]
            for i in range(first + cuda.threadIdx.x, last, THREADS):
                entries[target + start + _merged_rank(runs, i, length // 2)] = runs[i]
