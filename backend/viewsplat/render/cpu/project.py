"""Stage 1: from blocks of 16 Gaussians to the splats that show."""

import numpy as np

from ...kernels.compiler import kernel
from ...kernels.lanes import LANES, lane_bits
from ...kernels.rows import rows, stack_rows, transpose
from ..blocks import block_rows
from ..maths.layout import SPLAT_ROWS, WORK_ROWS
from ..maths.projection import project
from ..maths.regions import confine
from ..maths.view_mlp import adapt
from ..view import View
from .tiles import pop_lowest, tiles_under

SOURCE = SPLAT_ROWS  # A splat's record is one row of 16 floats; this spare one holds its Gaussian's number.


@kernel
def project_blocks(
    view: View,
    links: np.ndarray,
    base: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    records: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Write the visible splats to the start of `records`, count them for each tile, and return their number."""
    work, group = stack_rows(WORK_ROWS), stack_rows(LANES)
    splats, integers = rows(records, 0), records.view(np.int32)
    written = 0
    for block in range(len(base)):
        adapt(view, links, block_rows(base, block), block_rows(weights, block), work)
        confine(view, regions, block_rows(base, block), work)
        visible = lane_bits(project(view, work, group))
        if visible:
            transpose(group)
        while visible:
            lane, visible = pop_lowest(visible)
            splats[written] = group[lane]
            integers[written, SOURCE] = block * LANES + lane
            tile_rows, tile_columns = tiles_under(group, lane)
            for y in tile_rows:
                for x in tile_columns:
                    counts[y, x] += 1
            written += 1
    return written
