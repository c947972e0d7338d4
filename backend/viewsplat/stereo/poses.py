"""From photos to shots: distortion-free pictures with their cameras, upright and at a sensible size."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import grid_sample

from ..files.photos import Photo
from ..progress import Progress
from ..scene.camera import Camera
from ..scene.transform import transform_camera
from ..scene.viewpoints import standing
from . import diagnosis
from .mapping import solve
from .matching import extract_features, match_features
from .shots import FEWEST_POINTS, Shot, parallax

LEAST_PARALLAX = np.radians(0.6)
_log = logging.getLogger(__name__)


def _undistort(image: Image.Image, camera: Camera, bend: float) -> Image.Image:
    """Undo COLMAP's SIMPLE_RADIAL distortion, keeping the focal length."""
    if bend == 0:
        return image
    camera = camera.resized(*image.size)
    x = (torch.arange(camera.width) + 0.5 - camera.cx) / camera.fx
    y = (torch.arange(camera.height)[:, None] + 0.5 - camera.cy) / camera.fy
    factor = 2 * (1 + bend * (x * x + y * y))
    grid = torch.dstack([x * factor * camera.fx / camera.width, y * factor * camera.fy / camera.height])
    pixels = torch.tensor(np.atleast_3d(np.asarray(image))).permute(2, 0, 1)[None].float()
    straight = grid_sample(pixels, grid[None], "bicubic", "border", align_corners=False)[0]
    return Image.fromarray(straight.permute(1, 2, 0).round().clamp(0, 255).byte().squeeze(2).numpy())


def _shot(photo: Photo, model: Any, image: Any) -> Shot:
    focal, cx, cy, bend = image.camera.params
    pose = np.vstack([image.cam_from_world().inverse().matrix(), [0, 0, 0, 1]])
    camera = Camera(image.camera.width, image.camera.height, focal, focal, cx, cy, pose, name=photo.name)
    tracks = np.unique([point.point3D_id for point in image.get_observation_points2D()])
    points = np.array([model.point3D(track).xyz for track in tracks]).reshape(-1, 3)
    mask = photo.mask and _undistort(photo.mask, camera, bend)
    if mask:  # The subject's own points set the range of depth, and the scene's centre.
        pixel, _, inside = camera.resized(*mask.size).project(points)
        inside &= np.asarray(mask).ravel()[pixel] > 127
        points, tracks = (points[inside], tracks[inside]) if inside.sum() >= FEWEST_POINTS else (points, tracks)
    return Shot(camera.resized(*photo.size), _undistort(photo.image, camera, bend), points, tracks, mask)


def _stand_upright(shots: list[Shot]) -> list[Shot]:
    move = standing([shot.camera for shot in shots], [float(np.median(shot.depths)) for shot in shots])
    return [
        replace(shot, camera=transform_camera(shot.camera, move), points=shot.points @ move[:3, :3].T + move[:3, 3])
        for shot in shots
    ]


def place_photos(photos: Sequence[Photo], pixels: float, seed: int, progress: Progress) -> list[Shot]:
    """The photos that fit together, in their given order. Features are found at about this many pixels."""
    photos = diagnosis.screen(photos)
    features = extract_features(photos, pixels, progress)
    diagnosis.check_texture(features)
    matches = match_features(features, progress)
    matches = diagnosis.on_turntable(photos, features, matches) or matches
    diagnosis.check_parallax(photos, features, matches)
    model = solve(photos, features, matches, seed, progress)
    shots = [_shot(photos[i - 1], model, model.image(i)) for i in sorted(model.reg_image_ids())] if model else []
    shots = [shot for shot in shots if len(shot.points) >= FEWEST_POINTS]
    if len(shots) < 2:
        raise diagnosis.unrelated()
    if max(np.median(parallax(shots[0], other)) for other in shots) < LEAST_PARALLAX:
        raise diagnosis.only_turned()
    if missing := [photo.name for photo in photos if photo.name not in {shot.camera.name for shot in shots}]:
        _log.warning("Left out, as they could not be placed: %s. %s", ", ".join(missing), diagnosis.ADVICE)
    return _stand_upright(shots)
