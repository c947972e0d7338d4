"""A coarse guess at what a photo does not show: past its border, and behind the edges of near things."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad

from .planes import fit_planes
from .sheets import Sheet

COARSENESS = 4
BORDER = 0.3  # How far past the frame it reaches, as a share of the long side
STEP = 0.04  # A surface this much farther away, in proportion, is another surface.
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_DISTANCES = (2, 4, 7, 11)


def inpaint(values: Tensor, known: Tensor) -> Tensor:
    """Continue the known values, more blurred the farther they are carried."""
    if max(known.shape) == 1:
        return values
    weight = avg_pool2d(known[None], 3, 2, 1)
    coarse = inpaint(avg_pool2d(values * known, 3, 2, 1) / (weight + 1e-9), (3 * weight[0]).clamp(max=1))
    size = [2 * side - 1 for side in coarse.shape[1:]]
    fine = pad(interpolate(coarse[None], size, mode="bilinear", align_corners=True)[0], (0, 1, 0, 1), "replicate")
    return torch.lerp(fine[:, : known.shape[0], : known.shape[1]], values, known)


def _hidden(colour: Tensor, planes: Tensor) -> tuple[Tensor, Tensor]:
    """At each pixel, the colour and plane of the closest farther surface that could pass behind it, if any."""
    reach, (height, width) = max(_DISTANCES), planes.shape[1:]
    maps = torch.cat([colour, planes])
    around, found = pad(maps, [reach] * 4, "replicate"), torch.zeros(height, width)
    sums = torch.zeros_like(maps)
    for distance in _DISTANCES:
        for dx, dy in (torch.tensor(_DIRECTIONS) * distance).tolist():
            other = around[:, reach + dy : reach + dy + height, reach + dx : reach + dx + width].clone()
            farther = other[3] < planes[0] * (1 - STEP)
            other[3] -= other[4] * dx + other[5] * dy
            weight = (farther & (other[3] < planes[0] * (1 - STEP)) & (other[3] > 0)) / (dx * dx + dy * dy)
            sums, found = sums + weight * other, found + weight
    return torch.where(found > 0, sums / found, maps), found > 0


def make_backing(sheet: Sheet, depth_range: tuple[float, float]) -> tuple[Sheet, Tensor]:
    """The guessed sheet, and which of its pixels add something to the photo's own."""
    small = sheet.camera.resized(max(1, sheet.camera.width // COARSENESS), max(1, sheet.camera.height // COARSENESS))
    size, margin = (small.height, small.width), round(BORDER * max(small.width, small.height))
    colour = interpolate(sheet.colour[None], size, mode="area")[0]
    nearness, trust = interpolate(torch.stack([sheet.planes[0], sheet.trust])[None], size, mode="nearest-exact")[0]
    local = fit_planes(nearness, torch.ones(size), nearness.log()[None], 4, 0.15)
    behind, is_behind = _hidden(colour, torch.cat([nearness[None], local[1:]]))

    def widen(maps: Tensor) -> Tensor:
        return pad(maps, [margin] * 4)

    wide = replace(small, width=size[1] + 2 * margin, height=size[0] + 2 * margin)
    wide = replace(wide, cx=small.cx + margin, cy=small.cy + margin)
    inside = widen(torch.ones(size))
    beyond = inpaint(widen(colour), inside)
    guide = pad(nearness.log()[None], [margin] * 4, "replicate")
    planes = fit_planes(widen(nearness), widen(trust + 0.2), guide, 0.1 * size[1], 1.0)
    maps = torch.where(inside > 0, widen(behind), torch.cat([beyond, planes]))
    maps[3].clamp_(depth_range[1], depth_range[0])
    return Sheet(wide, maps[:3], maps[3:], torch.zeros_like(inside)), (inside == 0) | widen(is_behind)
