"""From placed photos to shots: distortion-free pictures with their cameras, upright and at a sensible size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import grid_sample

from ..files.photos import Photo
from ..scene.camera import Camera
from ..scene.transform import transform_camera
from ..scene.viewpoints import standing
from ..sfm.advice import only_turned
from ..sfm.exchange import FEWEST_POINTS, Placement
from .shots import Shot, parallax

LEAST_PARALLAX = np.radians(0.6)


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


def _shot(photo: Photo, placement: Placement) -> Shot:
    width, height = placement.size.tolist()
    focal, cx, cy, bend = placement.lens
    camera = Camera(width, height, focal, focal, cx, cy, placement.camera_to_world, name=photo.name)
    points = placement.points
    tracks = placement.tracks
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


def make_shots(photos: Sequence[Photo], placements: Sequence[Placement]) -> list[Shot]:
    shots = [_shot(photos[placement.photo], placement) for placement in placements]
    if max(np.median(parallax(shots[0], other)) for other in shots) < LEAST_PARALLAX:
        raise only_turned()
    return _stand_upright(shots)
