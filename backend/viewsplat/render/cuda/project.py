"""Stage 1: from Gaussians to splats, and the other way for gradients."""

import numba
import numpy as np
from numba import cuda

from ...kernels.gpu import THREADS, gpu_kernel, group_and_lane
from ...kernels.lanes import LANES
from ..maths.backward import adapt_backward, project_backward
from ..maths.layout import BOTTOM, LEFT, RIGHT, TOP, WORK_ROWS
from ..maths.projection import project
from ..maths.regions import confine
from ..maths.vectors import ZERO
from ..maths.view_mlp import adapt
from ..view import View
from .binning import RECORD, count_splat

_PADDED_RECORD = RECORD + 1  # Neighbouring threads then write to different banks of shared memory.


@gpu_kernel
def project_gaussians(
    view: View,
    links: np.ndarray,
    base: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    first: int,
    records: np.ndarray,
    columns: int,
    tiles: int,
    counters: np.ndarray,
) -> None:
    """Write the splats numbered from `first`, and count them for each tile. A hidden one gets an empty box."""
    block, lane = group_and_lane()
    thread = cuda.threadIdx.x
    work = cuda.local.array(WORK_ROWS, numba.float32)
    splats = cuda.shared.array((THREADS, _PADDED_RECORD), numba.float32)
    if block < len(base):
        splat = splats[thread]
        adapt(view, links, base[block, :, lane], weights[block, :, lane], work)
        confine(view, regions, base[block, :, lane], work)
        if not project(view, work, splat):
            splat[LEFT] = splat[RIGHT] = splat[TOP] = splat[BOTTOM] = ZERO
        count_splat(splat, first + cuda.grid(1), columns, tiles, counters)
    cuda.syncthreads()
    # The threads write the block's records together, so that each store fills whole sectors.
    before = cuda.blockIdx.x * THREADS
    for i in range(thread, min(THREADS, LANES * len(base) - before) * RECORD, THREADS):
        records[(first + before) * RECORD + i] = splats[i // RECORD, i % RECORD]


@gpu_kernel
def project_gaussians_backward(
    view: View,
    links: np.ndarray,
    base: np.ndarray,
    weights: np.ndarray,
    records: np.ndarray,
    for_splats: np.ndarray,
    for_base: np.ndarray,
    for_weights: np.ndarray,
) -> None:
    """Fill the zeroed `for_base` and `for_weights`. If the latter has no columns, it is left out."""
    block, lane = group_and_lane()
    work, slopes = cuda.local.array(WORK_ROWS, numba.float32), cuda.local.array(WORK_ROWS, numba.float32)
    at = (block * LANES + lane) * RECORD
    if block >= len(base) or records[at + RIGHT] == ZERO:
        return
    gaussian, mlp = base[block, :, lane], weights[block, :, lane]
    adapt(view, links, gaussian, mlp, work)
    project_backward(view, work, for_splats[at:], slopes)
    wanted = for_weights.shape[1] > 0
    adapt_backward(view, links, gaussian, mlp, work, slopes, for_weights[block, :, lane], wanted)
    for column in range(view.columns):
        for_base[block, column, lane] = slopes[column]
