"""Fit a plane at every pixel to the trusted depths nearby, without crossing the picture's edges."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.compiler import kernel, shared
from ..kernels.lanes import LANES
from ..kernels.rows import Rows, rows
from ..kernels.threads import spread


@shared
def _smear(values: Rows, passes: np.ndarray, first: int, stride: int, count: int) -> None:
    for i in range(first + stride, first + count * stride, stride):
        values[i] += (values[i - stride] - values[i]) * passes[i]
    for i in range(first + (count - 1) * stride, first, -stride):
        values[i - stride] += (values[i] - values[i - stride]) * passes[i]


@kernel
def _filter_lines(task: int, tasks: int, moments: np.ndarray, passes: np.ndarray, vertical: bool) -> None:
    """A recursive filter along each row or column. `passes` is the share that crosses into each pixel."""
    height, width = moments.shape[:2]
    lines, step, stride, count = (width, 1, width, height) if vertical else (height, width, 1, width)
    for line in range(task * lines // tasks, (task + 1) * lines // tasks):
        _smear(rows(moments, 0), passes, line * step, stride, count)


def smooth_within_edges(maps: Tensor, guide: Tensor, reach: float, edge: float) -> Tensor:
    """Gastal and Oliveira's domain transform, of up to 16 maps. A colour step of `edge` counts as `reach` pixels."""
    moments = torch.zeros(*maps.shape[1:], LANES)
    moments[..., : len(maps)] = maps.permute(1, 2, 0)
    steps = pad(guide.diff(dim=2).abs().sum(0), (1, 0)), pad(guide.diff(dim=1).abs().sum(0), (0, 0, 1, 0))
    for share in (0.87, 0.44, 0.22):
        for vertical, step in enumerate(steps):
            passes = torch.exp(-(1.41 / share * (1 / reach + step / edge)).clamp(max=3))
            spread(_filter_lines, moments.numpy(), passes.flatten().numpy(), bool(vertical))
    return moments[..., : len(maps)].permute(2, 0, 1)


def fit_planes(nearness: Tensor, weights: Tensor, guide: Tensor, reach: float, edge: float) -> Tensor:
    """Weighted least-squares planes, laid out as in a `Sheet`."""
    height, width = nearness.shape
    y, x = torch.meshgrid(torch.arange(height) - height / 2, torch.arange(width) - width / 2, indexing="ij")
    terms = torch.stack([torch.ones_like(x), x, y, nearness, x * x, x * y, y * y, x * nearness, y * nearness])
    # The floor stops sums from fading into denormals, and gives an area with no support an answer at all.
    sums = smooth_within_edges(terms * (weights + 1e-12), guide, reach, edge)
    mean_x, mean_y, mean, xx, xy, yy, xw, yw = sums[1:] / sums[0]
    xx, yy = (xx - mean_x**2).clamp(min=0), (yy - mean_y**2).clamp(min=0)
    # A slope from a small patch is noise, and is damped more the farther it would be carried.
    damping = 0.5 + 0.004 * ((x - mean_x) ** 2 + (y - mean_y) ** 2) + 0.002 * (xx + yy)
    xy = (xy - mean_x * mean_y).clamp(-(xx * yy).sqrt(), (xx * yy).sqrt())
    xx, yy, xw, yw = xx + damping, yy + damping, xw - mean_x * mean, yw - mean_y * mean
    slope_x, slope_y = (yy * xw - xy * yw) / (xx * yy - xy**2), (xx * yw - xy * xw) / (xx * yy - xy**2)
    return torch.stack([mean + slope_x * (x - mean_x) + slope_y * (y - mean_y), slope_x, slope_y])
