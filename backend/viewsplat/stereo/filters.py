"""Filters on (channels, height, width) maps. SciPy's square ones take the same time at any radius; torch's do not."""

import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad


def blur(maps: Tensor, radius: int) -> Tensor:
    return torch.from_numpy(ndimage.uniform_filter(maps.numpy(), 2 * radius + 1, axes=(1, 2)))


def highest(maps: Tensor, radius: int) -> Tensor:
    return torch.from_numpy(ndimage.maximum_filter(maps.numpy(), 2 * radius + 1, axes=(1, 2)))


def inpaint(values: Tensor, known: Tensor) -> Tensor:
    """Continue the known values, more blurred the farther they are carried."""
    if max(known.shape) == 1:
        return values
    weight = avg_pool2d(known[None], 3, 2, 1)
    coarse = inpaint(avg_pool2d(values * known, 3, 2, 1) / (weight + 1e-9), (3 * weight[0]).clamp(max=1))
    size = [2 * side - 1 for side in coarse.shape[1:]]
    fine = pad(interpolate(coarse[None], size, mode="bilinear", align_corners=True)[0], (0, 1, 0, 1), "replicate")
    return torch.lerp(fine[:, : known.shape[0], : known.shape[1]], values, known)
