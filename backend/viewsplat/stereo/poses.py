"""From photos to shots: distortion-free pictures with their cameras, upright and at a sensible size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import grid_sample

from ..errors import ViewSplatError
from ..files.photos import Photo, fit
from ..progress import Progress
from ..scene.camera import Camera
from .mapping import solve
from .matching import extract_features, match_features

USUAL_DISTANCE = 3.0  # The scene is scaled so that the cameras stand this far from what they see.
FEWEST_POINTS = 8  # A photo that sees fewer is not really placed.
LEAST_PARALLAX = np.radians(0.6)
ADVICE = "Take sharp photos of one still subject, a step apart, so that each overlaps the next by two thirds."


@dataclass(frozen=True, eq=False)
class Shot:
    """A placed photo."""

    camera: Camera  # At the size of the original photo
    image: Image.Image
    points: np.ndarray  # (points, 3): the sparse points that it sees
    tracks: np.ndarray  # Their numbers, which other shots share

    def at(self, pixels: float) -> tuple[Camera, torch.Tensor]:
        """Its camera and its (3, height, width) sRGB values, reduced to about this many pixels."""
        size = fit(self.image.size, pixels)
        image = torch.tensor(np.asarray(self.image.resize(size, Image.Resampling.LANCZOS)))
        return self.camera.resized(*size), image.permute(2, 0, 1).contiguous() / 255

    @property
    def depths(self) -> np.ndarray:
        return (self.points - self.camera.centre) @ self.camera.camera_to_world[:3, 2]


def _undistort(image: Image.Image, camera: Camera, bend: float) -> Image.Image:
    """Undo COLMAP's SIMPLE_RADIAL distortion, keeping the focal length."""
    if bend == 0:
        return image
    camera = camera.resized(*image.size)
    x = (torch.arange(camera.width) + 0.5 - camera.cx) / camera.fx
    y = (torch.arange(camera.height)[:, None] + 0.5 - camera.cy) / camera.fy
    factor = 2 * (1 + bend * (x * x + y * y))
    grid = torch.dstack([x * factor * camera.fx / camera.width, y * factor * camera.fy / camera.height])
    pixels = torch.tensor(np.asarray(image)).permute(2, 0, 1)[None].float()
    straight = grid_sample(pixels, grid[None], "bicubic", "border", align_corners=False)[0]
    return Image.fromarray(straight.permute(1, 2, 0).round().clamp(0, 255).byte().numpy())


def _shot(photo: Photo, model: Any, image: Any) -> Shot:
    focal, cx, cy, bend = image.camera.params
    pose = np.vstack([image.cam_from_world().inverse().matrix(), [0, 0, 0, 1]])
    camera = Camera(image.camera.width, image.camera.height, focal, focal, cx, cy, pose, name=photo.name)
    tracks = np.unique([point.point3D_id for point in image.get_observation_points2D()])
    points = np.array([model.point3D(track).xyz for track in tracks]).reshape(-1, 3)
    return Shot(camera.resized(*photo.size), _undistort(photo.image, camera, bend), points, tracks)


def parallax(shot: Shot, other: Shot) -> np.ndarray:
    """The angle between the two cameras at each of the first one's points."""
    a, b = shot.camera.centre - shot.points, other.camera.centre - shot.points
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(1))


def among_themselves(shots: Sequence[Shot]) -> list[Shot]:
    """Forget the sparse points that only held-out photos helped to place."""
    tracks, counts = np.unique(np.concatenate([shot.tracks for shot in shots]), return_counts=True)
    masks = [np.isin(shot.tracks, tracks[counts > 1]) for shot in shots]
    return [replace(s, points=s.points[m], tracks=s.tracks[m]) for s, m in zip(shots, masks, strict=True)]


def _stand_upright(shots: list[Shot]) -> list[Shot]:
    """Put the subject at the origin, with y down and z away from the cameras."""
    right, down, forward = np.stack([shot.camera.camera_to_world[:3, :3] for shot in shots]).transpose(2, 0, 1)
    # People tilt a camera but seldom roll it, so "down" is square to each camera's x axis.
    vertical = np.linalg.solve(right.T @ right / len(shots) + 0.01 * np.eye(3), down.mean(0))
    vertical = vertical / np.linalg.norm(vertical) if np.linalg.norm(vertical) > 1e-6 else down[0]
    side = np.cross(vertical, forward.mean(0) + 1e-3 * forward[0] + 1e-6 * down[0])
    side /= np.linalg.norm(side)
    rotation = np.stack([side, vertical, np.cross(side, vertical)])
    depths = np.array([np.median(shot.depths) for shot in shots])
    middle = np.mean([shot.camera.centre for shot in shots] + forward * depths[:, None], axis=0)

    def move(points: np.ndarray) -> np.ndarray:
        return (points - middle) @ rotation.T * (USUAL_DISTANCE / np.median(depths))

    def move_camera(camera: Camera) -> Camera:
        pose = np.eye(4)
        pose[:3] = np.column_stack([rotation @ camera.camera_to_world[:3, :3], move(camera.centre)])
        return replace(camera, camera_to_world=pose)

    return [replace(shot, camera=move_camera(shot.camera), points=move(shot.points)) for shot in shots]


def place_photos(photos: Sequence[Photo], pixels: float, seed: int, progress: Progress) -> list[Shot]:
    """The photos that fit together, in their given order. Features are found at about this many pixels."""
    features = extract_features(photos, pixels, progress)
    model = solve(photos, features, match_features(features, progress), seed, progress)
    shots = [_shot(photos[i - 1], model, model.image(i)) for i in sorted(model.reg_image_ids())] if model else []
    shots = [shot for shot in shots if len(shot.points) >= FEWEST_POINTS]
    if len(shots) < 2 or max(np.median(parallax(shots[0], other)) for other in shots) < LEAST_PARALLAX:
        raise ViewSplatError(f"These photos do not show one subject from different places. {ADVICE}")
    return _stand_upright(shots)
