"""Stage 2: each block of threads sorts one tile's list, by ranks.

A thread finds where its entry belongs by counting the smaller ones: first within a run held in shared memory, then
within the neighbouring run, as runs merge. Most lists are one or two runs long.
"""

import numba
import numpy as np
from numba import cuda

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, gpu_kernel


@shared
def _smaller(entries: np.ndarray, first: int, last: int, entry: int) -> int:
    """How many of a sorted run are less than `entry`."""
    low, high = first, last
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if entries[middle] < entry else (low, middle)
    return low - first


@gpu_kernel
def sort_tiles(counts: np.ndarray, ends: np.ndarray, entries: np.ndarray, spare: np.ndarray) -> None:
    run = cuda.shared.array(THREADS, numba.int64)
    thread, count, end = cuda.threadIdx.x, counts[cuda.blockIdx.x], ends[cuda.blockIdx.x]
    source, target, length = entries[end - count : end], spare[end - count : end], THREADS
    while length < count:  # Start in whichever array makes the last merge end in `entries`.
        source, target, length = target, source, 2 * length
    for first in range(0, count, THREADS):
        length = min(THREADS, count - first)
        if thread < length:
            run[thread] = entries[end - count + first + thread]
        cuda.syncthreads()
        if thread < length:
            entry, rank = run[thread], 0
            for other in range(length):
                rank += run[other] < entry
            source[first + rank] = entry
        cuda.syncthreads()
    length = THREADS
    while length < count:
        for i in range(thread, count, THREADS):
            own = i & -length
            other = min(own ^ length, count)
            rank = i - own + _smaller(source, other, min(other + length, count), source[i])
            target[min(own, other) + rank] = source[i]
        cuda.syncthreads()
        source, target, length = target, source, 2 * length
