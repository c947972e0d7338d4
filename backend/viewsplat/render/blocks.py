"""Tables as kernels read them on either device: blocks of 16 Gaussians, column by column."""

import numpy as np

from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES
from ..kernels.rows import Rows, rows
from ..kernels.threads import spread


@kernel
def _interleave(task: int, tasks: int, table: np.ndarray, blocks: np.ndarray) -> None:
    for block in range(task * len(blocks) // tasks, (task + 1) * len(blocks) // tasks):
        for lane in range(min(LANES, len(table) - block * LANES)):
            for column in range(table.shape[1]):
                blocks[block, column, lane] = table[block * LANES + lane, column]


def to_blocks(table: np.ndarray) -> np.ndarray:
    """Rearrange (Gaussians, columns) as (blocks, columns, 16). The padding is NaN, which never shows.

    Halves come back as uint16, as Numba has no float16 on the CPU.
    """
    kind, carrier = (np.float16, np.uint16) if table.dtype == np.float16 else (np.float32, np.float32)
    blocks = np.empty((-(-len(table) // LANES), table.shape[1], LANES), kind)
    blocks[-1:] = np.nan
    spread(_interleave, np.require(table, kind, ["C", "A", "W"]).view(carrier), blocks.view(carrier))
    return blocks.view(carrier)


def from_blocks(blocks: np.ndarray, count: int) -> np.ndarray:
    return blocks.swapaxes(1, 2).reshape(-1, blocks.shape[1])[:count]


@shared
def block_rows(blocks: np.ndarray, block: int) -> Rows:
    """For CPU kernels. A GPU thread takes `blocks[block, :, lane]`."""
    return rows(blocks, block * blocks.shape[1] * LANES)
