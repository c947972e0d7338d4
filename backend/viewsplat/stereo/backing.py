"""A coarse guess at what a photo does not show: past its border, and behind the edges of near things."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from .filters import inpaint
from .planes import fit_planes
from .sheets import Sheet

COARSENESS = 4
BORDER = 0.3  # How far past the frame it reaches, as a share of the long side
STEP = 0.04  # A surface this much farther away, in proportion, is another surface.
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_DISTANCES = (2, 4, 7, 11)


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
    wanted = (inside == 0) | widen(is_behind)
    if sheet.mask is not None:
        wanted &= widen(interpolate(sheet.mask[None, None], size, mode="area")[0, 0]) > 0.99
    return Sheet(wide, maps[:3], maps[3:], torch.zeros_like(inside)), wanted
