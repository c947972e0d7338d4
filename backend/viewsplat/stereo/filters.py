"""Square filters on (channels, height, width) maps. SciPy's take the same time at any radius; torch's do not."""

import torch
from scipy import ndimage
from torch import Tensor


def blur(maps: Tensor, radius: int) -> Tensor:
    return torch.from_numpy(ndimage.uniform_filter(maps.numpy(), 2 * radius + 1, axes=(1, 2)))


def highest(maps: Tensor, radius: int) -> Tensor:
    return torch.from_numpy(ndimage.maximum_filter(maps.numpy(), 2 * radius + 1, axes=(1, 2)))
