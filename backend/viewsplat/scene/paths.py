"""Cameras that the photos support: between the source cameras, or around a scene that has none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from .camera import Camera, nearest_rotation
from .scene import Scene

VIDEO_PIXELS = 1920 * 1080
_SWAY = 0.5  # How much of the hand-held wobble from one photo to the next a fly-through keeps


def between(cameras: Sequence[Camera], weights: Sequence[float]) -> Camera:
    """The first camera's lens, at a weighted mean of the poses."""
    return _posed(cameras[0], np.tensordot(weights, [camera.camera_to_world for camera in cameras], 1))


def _posed(camera: Camera, rough_pose: np.ndarray) -> Camera:
    pose = np.eye(4)
    pose[:3] = np.column_stack([nearest_rotation(rough_pose[:3, :3]), rough_pose[:3, 3]])
    return replace(camera, camera_to_world=pose)


def distances(cameras: Sequence[Camera]) -> np.ndarray:
    centres = np.array([camera.centre for camera in cameras])
    return np.linalg.norm(centres[:, None] - centres, axis=2)


def _walking_order(cameras: Sequence[Camera]) -> list[Camera]:
    """The shortest of the walks that always go to the nearest unvisited camera."""
    table = distances(cameras)

    def walk(start: int) -> list[int]:
        order, left = [start], set(range(len(cameras))) - {start}
        while left:
            order.append(min(left, key=table[order[-1]].__getitem__))
            left.remove(order[-1])
        return order

    return [cameras[i] for i in min(map(walk, range(len(cameras))), key=lambda o: table[o[:-1], o[1:]].sum())]


def _through(cameras: Sequence[Camera], phases: np.ndarray) -> list[Camera]:
    """There and back, easing at both ends, so that the clip loops."""
    ordered = _walking_order(cameras)
    ordered = [camera for camera in ordered if (camera.width > camera.height) == (ordered[0].width > ordered[0].height)]
    poses = np.array([camera.camera_to_world for camera in ordered * (2 if len(ordered) == 1 else 1)])
    poses[1:-1] = _SWAY * poses[1:-1] + (1 - _SWAY) * (poses[:-2] + poses[2:]) / 2
    along = np.append(0, (np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1) + 1e-6).cumsum())
    lens = ordered[0]
    half = min(1.0, (VIDEO_PIXELS / (lens.width * lens.height)) ** 0.5) / 2
    lens = lens.resized(2 * max(1, round(lens.width * half)), 2 * max(1, round(lens.height * half)))
    spline = CubicSpline(along, poses, bc_type="natural")
    return [_posed(lens, pose) for pose in spline(along[-1] * (1 - np.cos(phases)) / 2)]


def _around(scene: Scene, phases: np.ndarray) -> list[Camera]:
    means = scene.gaussians.sample_means(10_000)
    means = means if len(means) else np.zeros((1, 3))
    middle = np.median(means, axis=0)
    radius = 3 * np.percentile(np.linalg.norm(means - middle, axis=1), 90) or 1.0
    east, north, up = nearest_rotation(scene.scene_to_upright[:3, :3])
    cameras = []
    for phase in phases:
        right = np.cos(phase) * east + np.sin(phase) * north
        forward = 0.96 * np.cross(up, right) - 0.28 * up
        pose = np.column_stack([right, np.cross(forward, right), forward, middle - radius * forward])
        cameras.append(_posed(Camera(1280, 720, 900, 900, 640, 360), pose))
    return cameras


def fly_through(scene: Scene, frames: int) -> list[Camera]:
    """A loop along the source cameras, or an orbit if there are none."""
    phases = np.arange(frames) / frames * 2 * np.pi
    cameras = _through(scene.cameras, phases) if scene.cameras else _around(scene, phases)
    return [replace(camera, name=f"{number:04}.png") for number, camera in enumerate(cameras)]
