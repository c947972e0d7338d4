"""Adam's step with one thread a Gaussian."""

import numpy as np

from ..kernels.gpu import gpu_kernel, group_and_lane
from .adam import update


@gpu_kernel
def update_gaussians(
    base: np.ndarray, gradient: np.ndarray, state: np.ndarray, sizes: np.ndarray, rates: np.ndarray
) -> None:
    block, lane = group_and_lane()
    if block < len(base):
        update(base[block, :, lane], gradient[block, :, lane], state[block, :, lane], sizes[block, 0, lane], rates)
