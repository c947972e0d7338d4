"""Adam that touches only the Gaussians a picture showed, so a step costs what is visible, not what exists."""

import math

import numpy as np

from ..kernels.compiler import kernel, shared
from ..kernels.lanes import Real, anywhere, where
from ..kernels.rows import Rows
from ..render.blocks import block_rows
from ..scene.gaussians import OPACITY

FIRST_SHARE, SECOND_SHARE = np.float32(1 - 0.7), np.float32(1 - 0.98)


def empty_state(shape: tuple[int, ...]) -> np.ndarray:
    """Both moments of each column, then the total weight of each moment so far."""
    return np.zeros((shape[0], 2 * shape[1] + 2, shape[2]), np.float32)


@shared
def update(values: Rows, slopes: Rows, moments: Rows, size: Real, rates: np.ndarray) -> None:
    """`rates` has each column's longest step, then its floor: a gradient below that earns a shorter step.

    Means move in units of each Gaussian's size.
    """
    shown, columns = abs(slopes[OPACITY]) > 1e-12, rates.shape[1]
    if not anywhere(shown):
        return
    first_share, second_share = where(shown, FIRST_SHARE, 0.0), where(shown, SECOND_SHARE, 0.0)
    moments[2 * columns] += (1.0 - moments[2 * columns]) * first_share
    moments[2 * columns + 1] += (1.0 - moments[2 * columns + 1]) * second_share
    first_scale, second_scale = 1.0 / moments[2 * columns], 1.0 / moments[2 * columns + 1]
    for column in range(columns):
        unit = where(shown, size, 0.0) if column < OPACITY else where(shown, 1.0, 0.0)
        slope = slopes[column] * unit
        moments[2 * column] += (slope - moments[2 * column]) * first_share
        moments[2 * column + 1] += (slope * slope + 1e-20 - moments[2 * column + 1]) * second_share
        step = (
            moments[2 * column] * first_scale / (math.sqrt(moments[2 * column + 1] * second_scale) + rates[1, column])
        )
        values[column] -= where(shown, step * unit * rates[0, column], 0.0)


@kernel
def update_blocks(
    task: int,
    tasks: int,
    base: np.ndarray,
    gradient: np.ndarray,
    state: np.ndarray,
    sizes: np.ndarray,
    rates: np.ndarray,
) -> None:
    for block in range(task * len(base) // tasks, (task + 1) * len(base) // tasks):
        size = block_rows(sizes, block)[0]
        update(block_rows(base, block), block_rows(gradient, block), block_rows(state, block), size, rates)
