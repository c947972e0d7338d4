"""Stage 4: a tile's threads fetch a batch of splats into shared memory together, and each blends its own pixel.

Most splats cover few of a tile's pixels. So each column and each row of the tile gets a mask, with a bit for each splat
of the batch, and a pixel visits only the splats that both of its masks have.
"""

import numba
import numpy as np
from numba import cuda
from numpy import float32, uint32

from ...kernels.compiler import shared
from ...kernels.gpu import THREADS, WARP, gpu_kernel
from ..maths.falloff import OPAQUE, add_pixel, cover_slope, coverage, gradient_row, room, whiten
from ..maths.layout import BLENDED_ROWS, BOTTOM, COLOUR, DEPTH, LEFT, REACH, RIGHT, SHAPE, TOP, U, V
from ..maths.order import SPLAT_BITS
from ..maths.vectors import UNIT, ZERO, dot, plus, read
from .binning import RECORD, TILE

_INFINITY = float32(np.inf)
_WORDS = THREADS // WARP  # Of 32 bits, for a bit for each splat of a batch
_BATCH_ROW = 12  # BLENDED_ROWS, padded so that a splat is read in three wide loads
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


@shared
def _span_bits(low: float32, high: float32, origin: int) -> int:
    """Which of the 16 pixels from `origin` lie in one side of a splat's box."""
    return (1 << min(int(high) - origin, TILE)) - (1 << max(int(low) - origin, 0))


@shared
def _box_bits(splat: np.ndarray, left: int, top: int) -> int:
    """A bit for each column of a tile that a splat's box covers, and then one for each row."""
    return _span_bits(splat[LEFT], splat[RIGHT], left) | (_span_bits(splat[TOP], splat[BOTTOM], top) << TILE)


@shared
def _splats_on_line(boxes: np.ndarray, line: int) -> uint32:
    """A bit for each of 32 boxes that covers this column or row."""
    mask = uint32(0)
    for i in range(WARP):
        mask = uint32(mask | (((boxes[i] >> line) & 1) << i))
    return mask


@gpu_kernel
def blend_tiles(
    records: np.ndarray,
    bounds: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    width: int,
    height: int,
    pixels: np.ndarray,
) -> None:
    """`pixels` gets the colours, and then the depths."""
    batch = cuda.shared.array((THREADS, _BATCH_ROW), numba.float32)
    boxes = cuda.shared.array(THREADS, numba.uint32)
    masks = cuda.shared.array((_WORDS, WARP), numba.uint32)
    tile = cuda.blockIdx.x
    thread = cuda.threadIdx.x
    x, y = _pixel(tile, thread, width)
    end = bounds[2 * tile + 1]
    limit = _limit(occluder, x, y, width, height)
    tint = ZERO, ZERO, ZERO
    z = ZERO
    clear = UNIT
    is_open = limit > -_INFINITY
    for first in range(bounds[2 * tile], end, THREADS):
        boxes[thread] = 0
        if first + thread < end:
            entry = entries[first + thread]
            _fetch(records, entry, batch[thread])
            boxes[thread] = _box_bits(records[(entry & SPLAT_BITS) * RECORD :], x & -TILE, y & -TILE)
        cuda.syncthreads()
        masks[thread // WARP, thread % WARP] = _splats_on_line(boxes[thread & -WARP :], thread % WARP)
        cuda.syncthreads()
        for word in range(_WORDS):
            hits = uint32(masks[word, x % TILE] & masks[word, TILE + y % TILE])
            while hits and is_open:
                splat = batch[word * WARP + cuda.ffs(hits) - 1]
                hits = uint32(hits & (hits - 1))
                is_open = splat[DEPTH] < limit
                if is_open:
                    weight = clear * coverage(room(splat[REACH], _offset(splat, float32(x), float32(y))))
                    tint = plus(tint, read(splat, COLOUR), weight)
                    z += weight * splat[DEPTH]
                    clear -= weight
                    is_open = clear > OPAQUE
        if not cuda.syncthreads_or(np.int32(is_open)):
            break
    if x < width and y < height:
        at = y * width + x
        pixels[4 * at], pixels[4 * at + 1], pixels[4 * at + 2] = tint
        pixels[4 * at + 3] = UNIT - clear
        pixels[4 * width * height + at] = z / (UNIT - clear) if clear < UNIT else ZERO


@gpu_kernel
def blend_tiles_backward(
    records: np.ndarray,
    bounds: np.ndarray,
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
    x, y = _pixel(tile, thread, width)
    end = bounds[2 * tile + 1]
    limit, clear, behind = _limit(occluder, x, y, width, height), UNIT, ZERO
    for_tint, for_alpha, for_z = (ZERO, ZERO, ZERO), ZERO, ZERO
    if x < width and y < height:
        for_tint, alpha = read(for_colour[y, x], 0), colour[y, x, 3]
        behind = dot(for_tint, read(colour[y, x], 0)) + for_colour[y, x, 3] * alpha
        for_z = for_depth[y, x] / alpha if alpha > ZERO else ZERO
        for_alpha = for_colour[y, x, 3] - for_z * depth[y, x]
    given[thread, 0], given[thread, 1], given[thread, 2] = for_tint
    given[thread, 3] = for_z
    for first in range(bounds[2 * tile], end, TILE):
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
