"""The GPU kernels. They keep to numba-cuda's plain API."""

import numba
import numpy as np
from numba import cuda

from ...kernels.compiler import shared
from ..maths.falloff import OPAQUE, coverage, whiten
from ..maths.layout import ALPHA, BLENDED_ROWS, BOTTOM, COLOUR, DEPTH, LEFT, RIGHT, SHAPE, TOP, WORK_ROWS, U, V
from ..maths.projection import project
from ..maths.vectors import HALF, UNIT, ZERO, plus, read
from ..maths.view_mlp import adapt
from ..view import View

TILE = 16
THREADS = TILE * TILE
_NO_LIMIT = np.float32(np.inf)


@shared
def _tile_box(splat: np.ndarray) -> tuple[int, int, int, int]:
    """The first column and row of tiles that a splat touches, each with the one past its last."""
    left, right = int(splat[LEFT]) // TILE, (int(splat[RIGHT]) + TILE - 1) // TILE
    return left, right, int(splat[TOP]) // TILE, (int(splat[BOTTOM]) + TILE - 1) // TILE


@cuda.jit
def project_gaussians(
    view: View, links: np.ndarray, base: np.ndarray, weights: np.ndarray, splats: np.ndarray, touched: np.ndarray
) -> None:
    """`base` and `weights` are (columns, Gaussians), so that neighbouring threads read neighbouring values."""
    i = cuda.grid(1)
    work = cuda.local.array(WORK_ROWS, numba.float32)
    if i < len(touched):
        adapt(view, links, base[:, i], weights[:, i], work)
        touched[i] = 0
        if project(view, work, splats[i]):
            left, right, top, bottom = _tile_box(splats[i])
            touched[i] = (right - left) * (bottom - top)


@cuda.jit
def file_splats(
    splats: np.ndarray, order: np.ndarray, ends: np.ndarray, columns: int, tiles: np.ndarray, entries: np.ndarray
) -> None:
    """Write a (tile, splat) pair for each tile that each splat of `order` touches."""
    i = cuda.grid(1)
    if i < len(order):
        left, right, top, bottom = _tile_box(splats[order[i]])
        entry = ends[i]
        for y in range(top, bottom):
            for x in range(left, right):
                entry -= 1
                tiles[entry], entries[entry] = y * columns + x, order[i]


@cuda.jit
def blend_tiles(
    splats: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
) -> None:
    """A tile's threads fetch a batch of splats into shared memory together; each then blends its own pixel."""
    batch = cuda.shared.array((THREADS, BLENDED_ROWS), numba.float32)
    x, y = cuda.grid(2)
    tile, thread = cuda.blockIdx.y * cuda.gridDim.x + cuda.blockIdx.x, cuda.threadIdx.y * TILE + cuda.threadIdx.x
    inside = y < depth.shape[0] and x < depth.shape[1]
    limit = occluder[y, x] if inside and occluder.size else _NO_LIMIT
    centre_x, centre_y = np.float32(x) + HALF, np.float32(y) + HALF
    tint, z, clear, is_open = (ZERO, ZERO, ZERO), ZERO, UNIT, inside
    for first in range(starts[tile], starts[tile + 1], THREADS):
        if not cuda.syncthreads_or(np.int32(is_open)):
            break
        count = min(THREADS, starts[tile + 1] - first)
        if thread < count:
            for row in range(BLENDED_ROWS):
                batch[thread, row] = splats[entries[first + thread], row]
        cuda.syncthreads()
        for i in range(count):
            splat = batch[i]
            is_open = is_open and clear > OPAQUE and splat[DEPTH] < limit
            if not is_open:
                break
            weight = clear * coverage(
                splat[ALPHA], whiten(read(splat, SHAPE), centre_x - splat[U], centre_y - splat[V])
            )
            tint, z, clear = plus(tint, read(splat, COLOUR), weight), z + weight * splat[DEPTH], clear - weight
    if inside:
        colour[y, x, 0], colour[y, x, 1], colour[y, x, 2] = tint
        colour[y, x, 3] = UNIT - clear
        depth[y, x] = z / (UNIT - clear) if clear < UNIT else ZERO
