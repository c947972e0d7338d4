"""Stage 1: from Gaussians to splats, each filed under the tiles that it touches. The other way for gradients."""

import numba
import numpy as np
from numba import cuda

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, gpu_kernel, group_and_lane
from ...kernels.lanes import LANES
from ..maths.backward import adapt_backward, project_backward
from ..maths.layout import BOTTOM, DEPTH, LEFT, RIGHT, TOP, WORK_ROWS
from ..maths.order import entry_for
from ..maths.projection import project
from ..maths.regions import confine
from ..maths.vectors import ZERO
from ..maths.view_mlp import adapt
from ..view import View

TILE = 16  # One thread a pixel
RECORD = 16  # Floats for each splat, which makes two whole sectors of memory
_FEW_TILES = 24  # A larger splat is filed by its whole block of threads, or one thread would hold up the frame.


@shared
def _tile_box(splat: np.ndarray) -> tuple[int, int, int, int]:
    """The first column and row of tiles that a splat touches, then how many of each."""
    left, top = int(splat[LEFT]) // TILE, int(splat[TOP]) // TILE
    return left, top, (int(splat[RIGHT]) + TILE - 1) // TILE - left, (int(splat[BOTTOM]) + TILE - 1) // TILE - top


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
    counts: np.ndarray,
) -> None:
    """Write the splats numbered from `first`, and count them for each tile. A hidden one gets an empty box."""
    block, lane = group_and_lane()
    work = cuda.local.array(WORK_ROWS, numba.float32)
    if block >= len(base):
        return
    splat = records[(first + cuda.grid(1)) * RECORD :]
    adapt(view, links, base[block, :, lane], weights[block, :, lane], work)
    confine(view, regions, base[block, :, lane], work)
    if not project(view, work, splat):
        splat[LEFT] = splat[RIGHT] = splat[TOP] = splat[BOTTOM] = ZERO
    left, top, wide, high = _tile_box(splat)
    for y in range(top, top + high):
        for x in range(left, left + wide):
            cuda.atomic.add(counts, y * columns + x, 1)


@gpu_kernel
def reserve_lists(tiles: int, counts: np.ndarray, cursors: np.ndarray) -> None:
    """Give each tile a stretch of the entries, in any order. `counts[tiles]` ends as their total."""
    tile = cuda.grid(1)
    if tile < tiles:
        cursors[tile] = cuda.atomic.add(counts, tiles, counts[tile])


@cuda.jit(device=True)
def _file(records: np.ndarray, number: int, start: int, step: int, columns: int, lists: tuple) -> None:
    splat, (cursors, entries) = records[number * RECORD :], lists
    left, top, wide, high = _tile_box(splat)
    for i in range(start, wide * high, step):
        tile = (top + i // wide) * columns + left + i % wide
        entries[cuda.atomic.add(cursors, tile, 1)] = entry_for(splat[DEPTH], number)


@gpu_kernel
def file_splats(count: int, records: np.ndarray, columns: int, cursors: np.ndarray, entries: np.ndarray) -> None:
    """Each tile's cursor ends just past its list."""
    large = cuda.shared.array(THREADS, numba.int32)
    number, thread = cuda.grid(1), cuda.threadIdx.x
    large[thread] = 0
    if number < count:
        _, _, wide, high = _tile_box(records[number * RECORD :])
        if wide * high > _FEW_TILES:
            large[thread] = 1
        else:
            _file(records, number, 0, 1, columns, (cursors, entries))
    if cuda.syncthreads_or(large[thread]):
        for other in range(THREADS):
            if large[other]:
                _file(records, number - thread + other, thread, THREADS, columns, (cursors, entries))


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
