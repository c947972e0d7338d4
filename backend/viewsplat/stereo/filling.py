"""Keep the depth that other photos confirm, and give the rest of each photo a depth that continues it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import pad

from .depth import depth_range
from .filters import blur
from .masks import Hull
from .neighbours import stereo_partners
from .planes import fit_planes
from .sheets import Sheet, pixel_centres, sight, unproject
from .shots import Shot

WITNESSES = 6
# A match of at least this quality is believed in an unbroken patch of this share of the picture.
PATCHES = ((0.3, 1.2e-3), (0.75, 4e-4))
BREAK = 0.015  # The relative step in depth that ends a patch
REACH, EDGE = 0.15, 0.6  # Of the fill: a share of the picture's width, and a sum of colour steps
IN_FRONT = 0.03  # The relative depth by which a surface must be nearer than the fill to stop steering it
PUSHES, PUSH = 8, 0.95


def _in_large_patches(nearness: Tensor, mask: Tensor, share: float) -> Tensor:
    depth = nearness.log()
    broken = pad(depth.diff(dim=0).abs() > BREAK, (0, 0, 1, 0)) | pad(depth.diff(dim=1).abs() > BREAK, (1, 0))
    labels = ndimage.label((mask & ~broken).numpy())[0]
    large = (np.bincount(labels.ravel()) > share * labels.size)[labels] & (labels > 0)
    return mask & torch.from_numpy(ndimage.binary_dilation(large))


def _confirm(sheet: Sheet, witnesses: Sequence[Sheet]) -> Sheet:
    """Two photos can agree by chance, but only in specks."""
    points = sheet.points()
    votes = torch.stack([sight(points, sheet.camera, witness).agrees for witness in witnesses]).sum(0)
    confirmed = votes >= 3
    for quality, share in PATCHES:
        confirmed |= _in_large_patches(sheet.planes[0], (votes >= 1) & (sheet.trust > quality), share)
    return replace(sheet, trust=(confirmed & sheet.subject).float())


def _continue_surfaces(sheet: Sheet) -> Tensor:
    """Where two surfaces meet, the farther wins: it is the one that the nearer hid."""
    nearness, guide, reach = sheet.planes[0], blur(sheet.colour, 1), REACH * sheet.camera.width
    weights = sheet.trust * blur(sheet.trust[None], 4)[0] ** 2
    planes = fit_planes(nearness, weights, guide, reach, EDGE)
    for _ in range(3):
        weights = weights / (1 + ((nearness - planes[0]) / (IN_FRONT * nearness)).clamp(min=0) ** 2)
        planes = fit_planes(nearness, weights, guide, reach, EDGE)
    return planes


def _out_of_empty_space(sheet: Sheet, witnesses: Sequence[Sheet]) -> Tensor:
    """Push guesses back for as long as another photo sees through them."""
    nearness, (x, y) = sheet.planes[0].flatten().clone(), (c.flatten() for c in pixel_centres(sheet.camera))
    (suspects,) = (sheet.trust.flatten() == 0).nonzero().T
    for _ in range(PUSHES):
        points = unproject(sheet.camera, x[suspects], y[suspects], nearness[suspects])
        sightings = (sight(points, sheet.camera, witness) for witness in witnesses)
        suspects = suspects[torch.stack([s.inside & (s.ahead > 3) & (s.trust > 0) for s in sightings]).any(0)]
        nearness[suspects] *= PUSH
    return nearness.view_as(sheet.trust)


def fill_depth(shots: Sequence[Shot], sheets: Sequence[Sheet]) -> list[Sheet]:
    partners = [stereo_partners(shots, own, WITNESSES) for own in range(len(shots))]
    confirmed = [_confirm(sheet, [sheets[i] for i in others]) for sheet, others in zip(sheets, partners, strict=True)]
    filled, hull = [], Hull(sheets)
    for shot, sheet, others in zip(shots, confirmed, partners, strict=True):
        (nearest, farthest), planes = depth_range(shot), _continue_surfaces(sheet)
        planes[0].clamp_(farthest, nearest)
        sheet = replace(sheet, planes=torch.where(sheet.trust > 0, sheet.planes, planes))
        sheet.planes[0] = _out_of_empty_space(sheet, [confirmed[i] for i in others])
        sheet.planes[0] = hull.snap(sheet)
        filled.append(sheet)
    return filled
