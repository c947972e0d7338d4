"""Stage 1: from blocks of 16 Gaussians to the splats that show."""

import numpy as np

from ...kernels.compiler import kernel, shared
from ...kernels.lanes import LANES, lane_bits
from ...kernels.rows import Rows, rows, stack_rows
from ..maths.layout import SPLAT_ROWS, WORK_ROWS
from ..maths.projection import project
from ..maths.view_mlp import adapt
from ..view import View
from .tiles import pop_lowest, tiles_under

SOURCE = SPLAT_ROWS  # A splat's record is one row of 16 floats; this spare one holds its Gaussian's number.


def to_blocks(table: np.ndarray) -> np.ndarray:
    """Rearrange (Gaussians, columns) as (blocks, columns, 16). The padding is NaN, which never shows."""
    (whole, rest), halves = divmod(len(table), LANES), table.dtype == np.float16
    blocks = np.empty((whole + (rest > 0), table.shape[1], LANES), np.float16 if halves else np.float32)
    blocks[:whole] = table[: whole * LANES].reshape(whole, LANES, table.shape[1]).swapaxes(1, 2)
    blocks[whole:] = np.nan
    blocks[whole:, :, :rest] = table[whole * LANES :].T
    return blocks.view(np.uint16) if halves else blocks


def from_blocks(blocks: np.ndarray, count: int) -> np.ndarray:
    return blocks.swapaxes(1, 2).reshape(-1, blocks.shape[1])[:count]


@shared
def block_rows(blocks: np.ndarray, block: int) -> Rows:
    return rows(blocks, block * blocks.shape[1] * LANES)


@kernel
def project_blocks(
    view: View, links: np.ndarray, base: np.ndarray, weights: np.ndarray, records: np.ndarray, counts: np.ndarray
) -> int:
    """Write the visible splats to the start of `records`, count them for each tile, and return their number."""
    work, splat = stack_rows(WORK_ROWS), stack_rows(SPLAT_ROWS)
    splats, integers = rows(records, 0), records.view(np.int32)
    written = 0
    for block in range(len(base)):
        adapt(view, links, block_rows(base, block), block_rows(weights, block), work)
        visible = lane_bits(project(view, work, splat))
        while visible:
            lane, visible = pop_lowest(visible)
            for row in range(SPLAT_ROWS):
                splats[written, row] = splat[row, lane]
            integers[written, SOURCE] = block * LANES + lane
            tile_rows, tile_columns = tiles_under(splats, written)
            for y in tile_rows:
                for x in tile_columns:
                    counts[y, x] += 1
            written += 1
    return written
