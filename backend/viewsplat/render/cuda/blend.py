"""Stage 3: a tile's threads fetch a batch of splats into shared memory together, and each blends its own pixel."""

import numba
import numpy as np
from numba import cuda
from numpy import float32

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, gpu_kernel
from ...kernels.lanes import Truth
from ..maths.falloff import OPAQUE, add_pixel, cover_slope, coverage, gradient_row, room, whiten
from ..maths.layout import BLENDED_ROWS, COLOUR, DEPTH, REACH, SHAPE, U, V
from ..maths.order import SPLAT_BITS
from ..maths.vectors import UNIT, ZERO, dot, plus, read
from .project import RECORD, TILE

_INFINITY = float32(np.inf)
_SHARE_ROW = THREADS + TILE  # The padding puts two splats' columns in different banks.


@shared
def _pixel(tile: int, thread: int, width: int) -> tuple[int, int]:
    columns = (width + TILE - 1) // TILE
    return tile % columns * TILE + thread % TILE, tile // columns * TILE + thread // TILE


@shared
def _limit(occluder: np.ndarray, x: int, y: int, width: int, height: int) -> float32:
    """The depth past which splats are hidden."""
    if x >= width or y >= height:
        return -_INFINITY
    return occluder[y * width + x] if len(occluder) else _INFINITY


@shared
def _offset(splat: np.ndarray, x: float32, y: float32) -> tuple[float32, float32]:
    return whiten(read(splat, SHAPE), x + 0.5 - splat[U], y + 0.5 - splat[V])


@shared
def _fetch(records: np.ndarray, entry: int, splat: np.ndarray) -> None:
    for row in range(BLENDED_ROWS):
        splat[row] = records[(entry & SPLAT_BITS) * RECORD + row]


@gpu_kernel
def blend_tiles(
    records: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    width: int,
    height: int,
    pixels: np.ndarray,
) -> None:
    """`pixels` gets the colours, and then the depths."""
    batch = cuda.shared.array((THREADS, BLENDED_ROWS), numba.float32)
    tile, thread = cuda.blockIdx.x, cuda.threadIdx.x
    (x, y), end = _pixel(tile, thread, width), ends[tile]
    limit, tint, z, clear = _limit(occluder, x, y, width, height), (ZERO, ZERO, ZERO), ZERO, UNIT
    is_open: Truth = True
    for first in range(end - counts[tile], end, THREADS):
        if not cuda.syncthreads_or(np.int32(is_open)):
            break
        if first + thread < end:
            _fetch(records, entries[first + thread], batch[thread])
        cuda.syncthreads()
        for i in range(np.int32(min(THREADS, end - first) * is_open)):
            splat = batch[i]
            room_left = room(splat[REACH], _offset(splat, float32(x), float32(y)))
            if room_left >= ZERO:
                is_open = clear > OPAQUE and splat[DEPTH] < limit
                if not is_open:
                    break
                weight = clear * coverage(room_left)
                tint, z, clear = plus(tint, read(splat, COLOUR), weight), z + weight * splat[DEPTH], clear - weight
        is_open = is_open and clear > OPAQUE and limit > -_INFINITY
    if x < width and y < height:
        at = y * width + x
        pixels[4 * at], pixels[4 * at + 1], pixels[4 * at + 2] = tint
        pixels[4 * at + 3] = UNIT - clear
        pixels[4 * width * height + at] = z / (UNIT - clear) if clear < UNIT else ZERO


@gpu_kernel
def blend_tiles_backward(
    records: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
    for_colour: np.ndarray,
    for_depth: np.ndarray,
    for_splats: np.ndarray,
) -> None:
    """Replay the blend, 16 splats at a time, and add to the zeroed `for_splats`.

    Each thread first follows its pixel through those splats. It then sums one column of pixels for one splat, so that
    a splat takes an atomic addition for each column that it shows in, not for each pixel.
    """
    batch = cuda.shared.array((TILE, BLENDED_ROWS), numba.float32)
    shares = cuda.shared.array((2, TILE, _SHARE_ROW), numba.float32)
    given = cuda.shared.array((THREADS, 5), numba.float32)
    tile, thread, (height, width) = cuda.blockIdx.x, cuda.threadIdx.x, depth.shape
    (x, y), end = _pixel(tile, thread, width), ends[tile]
    limit, clear, behind = _limit(occluder, x, y, width, height), UNIT, ZERO
    for_tint, for_alpha, for_z = (ZERO, ZERO, ZERO), ZERO, ZERO
    if x < width and y < height:
        for_tint, alpha = read(for_colour[y, x], 0), colour[y, x, 3]
        behind = dot(for_tint, read(colour[y, x], 0)) + for_colour[y, x, 3] * alpha
        for_z = for_depth[y, x] / alpha if alpha > ZERO else ZERO
        for_alpha = for_colour[y, x, 3] - for_z * depth[y, x]
    given[thread, 0], given[thread, 1], given[thread, 2] = for_tint
    given[thread, 3] = for_z
    for first in range(end - counts[tile], end, TILE):
        if not cuda.syncthreads_or(np.int32(clear > OPAQUE and limit > -_INFINITY)):
            break
        count = min(TILE, end - first)
        if thread < count:
            _fetch(records, entries[first + thread], batch[thread])
        cuda.syncthreads()
        for i in range(count):
            splat, cover = batch[i], ZERO
            if clear > OPAQUE and splat[DEPTH] < limit:
                cover = coverage(room(splat[REACH], _offset(splat, float32(x), float32(y))))
            weight = cover * clear
            worth = weight * (dot(for_tint, read(splat, COLOUR)) + for_alpha + splat[DEPTH] * for_z)
            clear, behind = clear - weight, behind - worth
            shares[0, i, thread], shares[1, i, thread] = weight, cover_slope(cover, worth, behind)
        cuda.syncthreads()
        i = thread // TILE
        if i < count:
            zeros, splat, shows = (ZERO, ZERO, ZERO), batch[i], False
            sums = zeros, zeros, zeros, ZERO
            for row in range(TILE):
                other = row * TILE + thread % TILE
                if shares[0, i, other] > ZERO:
                    offset, shows = _offset(splat, float32(x), float32(y - i + row)), True
                    slope, weight = shares[1, i, other], shares[0, i, other]
                    sums = add_pixel(
                        sums, read(splat, SHAPE), offset, slope, weight, read(given[other], 0), given[other, 3]
                    )
            for row in range(BLENDED_ROWS * shows):
                cuda.atomic.add(for_splats, (entries[first + i] & SPLAT_BITS) * RECORD + row, gradient_row(sums, row))
