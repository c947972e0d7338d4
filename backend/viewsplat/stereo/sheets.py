"""Pictures with depth, and the geometry of looking from one into another."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from ..scene.camera import Camera

AGREEMENT_PIXELS, AGREEMENT_SHARE = 0.8, 0.004  # Two depths agree within this parallax plus this share of depth.


@dataclass(frozen=True, eq=False)
class Sheet:
    camera: Camera
    colour: Tensor  # (3, height, width) sRGB values
    planes: Tensor  # (3, height, width): inverse depth, and its change for a pixel right and a pixel down
    trust: Tensor  # (height, width): 1 where other photos confirm the depth, 0 where it is a guess
    mask: Tensor | None = None  # (height, width): 1 on the subject

    @property
    def subject(self) -> Tensor:
        return torch.ones_like(self.trust, dtype=torch.bool) if self.mask is None else self.mask > 0.5

    def points(self) -> Tensor:
        """(3, height, width) positions in the scene."""
        return unproject(self.camera, *pixel_centres(self.camera), self.planes[0])


def pixel_centres(camera: Camera) -> tuple[Tensor, Tensor]:
    x, y = torch.meshgrid(torch.arange(camera.width) + 0.5, torch.arange(camera.height) + 0.5, indexing="xy")
    return x, y


def _apply(matrix: np.ndarray, points: Tensor) -> Tensor:
    affine = torch.tensor(matrix[:3], dtype=torch.float32)
    return torch.addmm(affine[:, 3:], affine[:, :3], points.flatten(1)).view(points.shape)


def unproject(camera: Camera, x: Tensor, y: Tensor, nearness: Tensor) -> Tensor:
    rays = torch.stack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, torch.ones_like(x)])
    return _apply(camera.camera_to_world, rays / nearness)


def project(camera: Camera, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Pixel coordinates and inverse depth of (3, ...) points. Those behind the camera land far outside its frame."""
    x, y, z = _apply(camera.intrinsics @ camera.world_to_camera[:3], points)
    nearness = 1 / z.clamp(min=1e-6)
    return torch.where(z > 1e-6, x * nearness, -1e9), y * nearness, nearness


def inset(camera: Camera, x: Tensor, y: Tensor) -> Tensor:
    """How many pixels inside the frame each position is. Negative outside it."""
    return torch.minimum(torch.minimum(x, camera.width - x), torch.minimum(y, camera.height - y))


def sample(maps: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear") -> Tensor:
    """(channels, height, width) maps at these pixel coordinates."""
    grid = torch.stack([x * (2 / maps.shape[2]) - 1, y * (2 / maps.shape[1]) - 1], dim=-1).view(1, 1, -1, 2)
    return grid_sample(maps[None], grid, mode, "border", align_corners=False).view(len(maps), *x.shape)


@dataclass(frozen=True, eq=False)
class Sighting:
    """How points, from a sheet of another photo, appear in a witness's sheet."""

    x: Tensor
    y: Tensor
    inside: Tensor
    ahead: Tensor  # How far in front of the witness's surface, in tolerances: from -1 to 1 they agree.
    trust: Tensor  # The witness's, there

    @property
    def agrees(self) -> Tensor:
        return self.inside & (self.ahead.abs() < 1)


def sight(points: Tensor, owner: Camera, witness: Sheet) -> Sighting:
    camera = witness.camera
    x, y, nearness = project(camera, points)
    inside = inset(camera, x, y) > 0
    x, y = x.clamp(0, camera.width - 1e-2), y.clamp(0, camera.height - 1e-2)
    pixel = (y.int() * camera.width + x.int()).flatten()
    own, slope_x, slope_y, trust = (
        m.flatten().index_select(0, pixel).view(x.shape) for m in (*witness.planes, witness.trust)
    )
    surface = own + slope_x * (x.frac() - 0.5) + slope_y * (y.frac() - 0.5)
    parallax = camera.fx * max(float(np.linalg.norm(camera.centre - owner.centre)), 1e-6)
    return Sighting(x, y, inside, (nearness - surface) / (AGREEMENT_PIXELS / parallax + AGREEMENT_SHARE * own), trust)
