"""Give a depth to the pixels that no other photo confirms."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch.nn.functional import avg_pool2d

from .depth import depth_range
from .poses import Shot
from .planes import fit_planes
from .sheets import Sheet, sight

REACH, EDGE = 0.15, 1.0  # A share of the picture's width, and a sum of colour steps
ROUNDS = 2
BIAS = 0.03


def _fill(sheet: Sheet, depth_range: tuple[float, float]) -> Sheet:
    """Continue the trusted surfaces. Where two meet, the farther wins: it is the one that the nearer hid."""
    nearest, farthest = depth_range
    nearness, trusted = sheet.planes[0], sheet.trust > 0
    guide = avg_pool2d(sheet.colour, 3, 1, 1, count_include_pad=False)
    weights, reach = sheet.trust, REACH * sheet.camera.width
    planes, _ = fit_planes(nearness, weights, guide, reach, EDGE)
    for _ in range(ROUNDS):
        ahead = (nearness - planes[0]) / (BIAS * nearness)
        weights = weights / (1 + ahead.clamp(min=0) ** 2)
        planes, _ = fit_planes(nearness, weights, guide, reach, EDGE)
    planes[0].clamp_(farthest, nearest)
    return replace(sheet, planes=torch.where(trusted, sheet.planes, planes))


def fill_depth(shots: Sequence[Shot], sheets: Sequence[Sheet]) -> list[Sheet]:
    return [_fill(sheet, depth_range(shot)) for shot, sheet in zip(shots, sheets, strict=True)]
