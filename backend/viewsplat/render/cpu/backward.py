"""The CPU pass in reverse. No two threads add to one value, so gradients are the same on every run."""

import numpy as np

from ...kernels.compiler import kernel, shared
from ...kernels.lanes import LANES, anywhere, lanes, total, where
from ...kernels.rows import Rows, rows, stack_rows
from ..blocks import block_rows
from ..maths.backward import adapt_backward, project_backward
from ..maths.falloff import OPAQUE, add_pixel, cover_slope, coverage, gradient_row, room, whiten
from ..maths.layout import BLENDED_ROWS, DEPTH, REACH, WORK_ROWS, U, V
from ..maths.order import SPLAT_BITS
from ..maths.vectors import UNIT, ZERO, dot, read
from ..maths.view_mlp import adapt
from ..view import View
from .blend import colour_of, fetch_splat
from .project import SOURCE
from .tiles import (
    ALL_CELLS,
    CELLS,
    TILE,
    cell_and_lane,
    cells_under,
    open_tile,
    pixel_centres,
    pop_lowest,
    shape_of,
    tile_count,
)

# For each cell: the gradients for the sums of red, green, blue, alpha and depth, then what the splats that
# are still to come add to the loss.
_FOR_ALPHA, _FOR_DEPTH, _BEHIND, _STRIDE = 3, 4, 5, 6
_PIXEL_ROWS = _STRIDE * CELLS


@shared
def _load_pixels(
    pixels: Rows, left: int, top: int, colour: np.ndarray, depth: np.ndarray, given: tuple[np.ndarray, np.ndarray]
) -> None:
    for row in range(_PIXEL_ROWS):
        pixels[row] = ZERO
    for y in range(top, min(top + TILE, depth.shape[0])):
        for x in range(left, min(left + TILE, depth.shape[1])):
            cell, lane = cell_and_lane(x - left, y - top)
            for channel in range(4):
                pixels[_STRIDE * cell + channel, lane] = given[0][y, x, channel]
                pixels[_STRIDE * cell + _BEHIND, lane] += given[0][y, x, channel] * colour[y, x, channel]
            if colour[y, x, 3] > 0:
                pixels[_STRIDE * cell + _FOR_DEPTH, lane] = given[1][y, x] / colour[y, x, 3]
                pixels[_STRIDE * cell + _FOR_ALPHA, lane] -= given[1][y, x] / colour[y, x, 3] * depth[y, x]


@kernel
def blend_tiles_backward(
    task: int,
    tasks: int,
    records: np.ndarray,
    starts: np.ndarray,
    entries: np.ndarray,
    occluder: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
    given: tuple[np.ndarray, np.ndarray],
    for_entries: np.ndarray,
) -> None:
    """Replay the blend, and write to the zeroed `for_entries` each entry's share of its splat's gradient."""
    splats, shares, (height, width) = rows(records, 0), rows(for_entries, 0), depth.shape
    clear, limit, pixels = stack_rows(CELLS), stack_rows(CELLS), stack_rows(_PIXEL_ROWS)
    for tile in range(task, len(starts) - 1, tasks):
        left, top = tile % tile_count(width) * TILE, tile // tile_count(width) * TILE
        open_tile(clear, limit, occluder, left, top, width, height)
        _load_pixels(pixels, left, top, colour, depth, given)
        unfinished = ALL_CELLS
        for entry in range(starts[tile], starts[tile + 1]):
            splat = fetch_splat(splats, entries, entry)
            cells = cells_under(splats, splat, left, top) & unfinished
            if not cells:
                continue
            shape, tint, z = shape_of(splats, splat), colour_of(splats, splat), splats[splat, DEPTH]
            zeros = lanes(0), lanes(0), lanes(0)
            sums = zeros, zeros, zeros, lanes(0)
            while cells:
                cell, cells = pop_lowest(cells)
                xs, ys = pixel_centres(cell, left, top)
                at, offset = _STRIDE * cell, whiten(shape, xs - splats[splat, U], ys - splats[splat, V])
                open_pixels = (clear[cell] > OPAQUE) & (z < limit[cell])
                cover = where(open_pixels, coverage(room(splats[splat, REACH], offset)), ZERO)
                weight = cover * clear[cell]
                worth = weight * (dot(tint, read(pixels, at)) + pixels[at + _FOR_ALPHA] + z * pixels[at + _FOR_DEPTH])
                clear[cell] -= weight
                pixels[at + _BEHIND] -= worth
                slope = cover_slope(cover, worth, pixels[at + _BEHIND])
                sums = add_pixel(sums, shape, offset, slope, weight, read(pixels, at), pixels[at + _FOR_DEPTH])
                unfinished &= ~(int(not anywhere(open_pixels)) << cell)
            for row in range(BLENDED_ROWS):
                shares[entry, row] = total(gradient_row(sums, row))


@kernel
def collect_shares(first: int, entries: np.ndarray, for_entries: np.ndarray, for_splats: np.ndarray) -> None:
    """Sum the shares of the splats numbered from `first` into the zeroed `for_splats`."""
    shares, sums = rows(for_entries, 0), rows(for_splats, 0)
    for entry in range(len(entries)):
        splat = (entries[entry] & SPLAT_BITS) - first
        if 0 <= splat < len(for_splats):
            sums[splat] += shares[entry]


@kernel
def project_blocks_backward(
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
    work, slopes, given, shown = stack_rows(WORK_ROWS), stack_rows(WORK_ROWS), stack_rows(BLENDED_ROWS), stack_rows(1)
    integers, splat = records.view(np.int32), 0
    while splat < len(for_splats):
        block = integers[splat, SOURCE] // LANES
        shown[0] = ZERO
        for row in range(BLENDED_ROWS):
            given[row] = ZERO
        while splat < len(for_splats) and integers[splat, SOURCE] // LANES == block:
            lane = integers[splat, SOURCE] % LANES
            shown[0, lane] = UNIT
            for row in range(BLENDED_ROWS):
                given[row, lane] = for_splats[splat, row]
            splat += 1
        gaussians, mlps = block_rows(base, block), block_rows(weights, block)
        for_gaussians, for_mlps = block_rows(for_base, block), block_rows(for_weights, block)
        adapt(view, links, gaussians, mlps, work)
        project_backward(view, work, given, slopes)
        adapt_backward(view, links, gaussians, mlps, work, slopes, for_mlps, for_weights.shape[1] > 0)
        # The lanes of hidden Gaussians may hold anything, NaN too.
        for column in range(view.columns):
            for_gaussians[column] = where(shown[0] > ZERO, slopes[column], ZERO)
        for column in range(for_weights.shape[1]):
            for_mlps[column] = where(shown[0] > ZERO, for_mlps[column], ZERO)
