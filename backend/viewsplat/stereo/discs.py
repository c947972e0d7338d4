"""Turn cells into Gaussians: discs that lie in the surface and just cover their pixels."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..scene.camera import Camera
from ..scene.gaussians import SH_CONSTANT
from .cells import Cells
from .sheets import unproject

SPREAD = 0.62  # A disc's standard deviation over its cell's side
THICKNESS, LONGEST_STRETCH = 0.35, 4.0
OPACITY_LOGIT = 2.0
SETBACK = 1.0  # A large disc sits this many of its sides back, so that its small neighbours draw over it.


class Discs(NamedTuple):
    """Like the maps that they come from, these have their components first."""

    raw: Tensor  # (14, discs)
    towards: Tensor  # (3, discs): unit vectors to their own camera
    distance: Tensor
    footprint: Tensor  # The side of a disc's cell, in scene units
    normal: Tensor  # (3, discs)
    turn: Tensor  # (4, discs): the change of quaternion that turns a disc to face its camera


def unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(0) + 1e-20).rsqrt()


def _quaternions(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    """From a rotation's columns: of four formulas, the one that divides by the most."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = first, second, third
    forms = [
        (1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        (zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        (xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        (yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    ]
    best, size = torch.stack(forms[0]), forms[0][0]
    for i, form in enumerate(forms[1:], start=1):
        best, size = torch.where(form[i] > size, torch.stack(form), best), torch.maximum(form[i], size)
    return unit(best)


def make_discs(camera: Camera, cells: Cells) -> Discs:
    nearness, slope_x, slope_y = cells.planes
    right, down, _, centre = torch.tensor(camera.camera_to_world[:3].T, dtype=torch.float32)[..., None]
    offset = unproject(camera, cells.x, cells.y, nearness) - centre
    distance, pixel = offset.square().sum(0).sqrt(), 1 / (nearness * camera.fx)
    towards = -offset / distance
    normal = unit(torch.cross(down / camera.fy - offset * slope_y, right / camera.fx - offset * slope_x, dim=0))
    facing = (normal * towards).sum(0)
    tilt = unit(normal - facing * towards + 1e-4 * torch.cross(towards, down.expand_as(towards), dim=0))
    facing = facing.clamp(1 / LONGEST_STRETCH, 1)
    normal = facing * towards + (1 - facing**2).sqrt() * tilt
    across = unit(torch.cross(towards, tilt, dim=0))
    rotation = _quaternions(across, torch.cross(normal, across, dim=0), normal)

    spread = SPREAD * cells.size * pixel
    scales = torch.stack([spread, spread / facing, spread * THICKNESS])
    means = centre + offset - towards * SETBACK * (cells.size - 1) * pixel * facing
    opacity, harmonics = torch.full_like(scales[:1], OPACITY_LOGIT), (cells.colour - 0.5) / SH_CONSTANT
    w, x, y, z = rotation
    turn = torch.stack([x, -w, -z, y]) * facing.acos() / 2  # About its first axis, which is `across`.
    raw = torch.cat([means, opacity, scales.log(), rotation, harmonics])
    return Discs(raw, towards, distance, pixel * cells.size, normal, turn)
