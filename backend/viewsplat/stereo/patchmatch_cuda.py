"""A PatchMatch sweep with one thread a pixel."""

import numba
from numba import cuda

from ..kernels.gpu import gpu_kernel, group_and_lane
from ..kernels.lanes import LANES
from .patchmatch import MARGIN, NEIGHBOUR_ROWS, SAMPLES, Settings, Sources, Sweep, improve


@gpu_kernel
def sweep_pixels(settings: Settings, sweep: Sweep, sources: Sources, groups_in_row: int) -> None:
    weights = cuda.local.array(SAMPLES, numba.float32)
    centred = cuda.local.array(SAMPLES, numba.float32)
    neighbours = cuda.local.array(NEIGHBOUR_ROWS, numba.float32)
    group, lane = group_and_lane()
    x, y = group % groups_in_row * LANES, group // groups_in_row
    if y < sweep.image.shape[1] - 2 * MARGIN:
        improve(settings, sweep, sources, x, y, lane, (weights, centred, neighbours))
