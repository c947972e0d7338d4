"""Adam that touches only the Gaussians a picture showed, so a step costs what is visible, not what exists."""

import math

import numpy as np

from ..kernels.compiler import kernel
from ..kernels.lanes import anywhere, where
from ..kernels.rows import rows
from ..render.cpu.project import block_rows
from ..scene.gaussians import OPACITY

MOMENTUM, MEMORY = 0.7, 0.98


def empty_state(base: np.ndarray) -> np.ndarray:
    """Both moments of each column, then the total weight of each moment so far."""
    return np.zeros((len(base), 2 * base.shape[1] + 2, base.shape[2]), np.float32)


@kernel
def adam_step(
    task: int,
    tasks: int,
    base: np.ndarray,
    gradient: np.ndarray,
    state: np.ndarray,
    sizes: np.ndarray,
    rates: np.ndarray,
    floors: np.ndarray,
) -> None:
    """Means move in units of each Gaussian's size. A gradient below its column's floor earns a shorter step."""
    columns = base.shape[1]
    for block in range(task * len(base) // tasks, (task + 1) * len(base) // tasks):
        values, slopes, moments = block_rows(base, block), block_rows(gradient, block), block_rows(state, block)
        shown = abs(slopes[OPACITY]) > 1e-12
        if not anywhere(shown):
            continue
        first_share, second_share = where(shown, 1 - MOMENTUM, 0), where(shown, 1 - MEMORY, 0)
        moments[2 * columns] += (1 - moments[2 * columns]) * first_share
        moments[2 * columns + 1] += (1 - moments[2 * columns + 1]) * second_share
        first_scale, second_scale = 1 / moments[2 * columns], 1 / moments[2 * columns + 1]
        size = rows(sizes, block * base.shape[2])[0]
        for column in range(columns):
            unit = where(shown, size, 0) if column < OPACITY else where(shown, 1, 0)
            slope = slopes[column] * unit
            moments[2 * column] += (slope - moments[2 * column]) * first_share
            moments[2 * column + 1] += (slope * slope + 1e-20 - moments[2 * column + 1]) * second_share
            step = (
                moments[2 * column] * first_scale / (math.sqrt(moments[2 * column + 1] * second_scale) + floors[column])
            )
            values[column] -= where(shown, step * unit * rates[column], 0)
