"""Spend a budget of Gaussians where the detail is: a quadtree that merges pixels that look and lie alike."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from .filters import blur
from .sheets import Sheet

LEVELS = 5
UNNOTICED = 2e-4  # Cells whose summed squared error is lower merge even when the budget has room.
DEPTH_WEIGHT = 0.3  # Sets a relative error in depth against an error in colour.


class Cells(NamedTuple):
    x: Tensor  # Centre and side in the sheet's pixels
    y: Tensor
    size: Tensor
    colour: Tensor  # (3, cells)
    planes: Tensor  # (3, cells)
    detail: Tensor  # (3, cells): the colour less its surroundings'


def _halve(maps: Tensor) -> Tensor:
    return avg_pool2d(maps, 2, ceil_mode=True)


def _double(maps: Tensor, like: Tensor) -> Tensor:
    return maps.repeat_interleave(2, -2).repeat_interleave(2, -1)[..., : like.shape[-2], : like.shape[-1]]


def choose_cells(sheet: Sheet, budget: int, wanted: Tensor | None = None) -> Cells:
    """At most about `budget` cells that tile the sheet, or the `wanted` part of it."""
    height, width = sheet.trust.shape
    y, x = torch.meshgrid(torch.arange(height) + 0.5, torch.arange(width) + 0.5, indexing="ij")
    wanted = torch.ones(height, width) if wanted is None else wanted.float()
    pyramid, errors = (
        [torch.cat([sheet.colour, sheet.planes, torch.stack([x, y, wanted])])],
        [torch.zeros(height, width)],
    )
    for level in range(1, LEVELS):
        fine, coarse = pyramid[-1], _halve(pyramid[-1])
        parent = _double(coarse, fine)
        change = fine - parent
        bump = (change[3] - parent[4] * change[6] - parent[5] * change[7]) / parent[3]
        error = (change[:3].square().mean(0) + DEPTH_WEIGHT * bump.square() + change[8].square()) * 4 ** (level - 1)
        pyramid.append(coarse)
        errors.append(4 * _halve(((error + errors[-1]) * (parent[8] > 0))[None])[0])

    # Each split adds three cells, and a cell's error is at least its children's, so the worst errors split first.
    ranked = torch.cat([error.flatten() for error in errors[1:]])
    splits = min(max(0, budget - errors[-1].numel()) // 3, len(ranked) - 1)
    threshold = max(float(ranked.kthvalue(len(ranked) - splits).values), UNNOTICED)
    found, covered = [], torch.zeros_like(errors[-1], dtype=torch.bool)
    for level in reversed(range(LEVELS)):
        maps, whole = pyramid[level], errors[level] <= threshold
        detail = maps[:3] - blur(maps[:3], 1)
        table = torch.cat([maps[:8], detail, torch.full_like(maps[:1], 2**level)])
        found.append(table[:, whole & ~covered & (maps[8] > 0.5)])
        covered = _double(whole, errors[level - 1]) if level else whole
    table = torch.cat(found, dim=1)
    # Neighbours in the picture become neighbours in memory, and so show and fade together in the kernels' blocks.
    table = table[:, ((table[7] // 16) * width + table[6] // 4).argsort(stable=True)]
    return Cells(table[6], table[7], table[11], table[:3], table[3:6], table[8:11])
