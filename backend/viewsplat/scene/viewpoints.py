"""Where a scene is meant to be seen from, and what is seen from there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .camera import Camera, nearest_rotation
from .scene import Scene

USUAL_DISTANCE = 3.0  # A reconstruction is scaled so that the cameras stand this far from what they see.
_SAMPLE = 20_000


def looking_at(eye: np.ndarray, target: np.ndarray, up: np.ndarray) -> np.ndarray:
    """A camera_to_world with no roll."""
    forward = (target - eye) / (np.linalg.norm(target - eye) + 1e-30)
    right = np.cross(forward, up)
    right /= np.linalg.norm(right) + 1e-30
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = nearest_rotation(np.column_stack([right, np.cross(forward, right), forward])), eye
    return pose


def between(cameras: Sequence[Camera], weights: Sequence[float]) -> Camera:
    """The first camera's lens, at a weighted mean of the poses."""
    pose = np.tensordot(weights, [camera.camera_to_world for camera in cameras], 1)
    pose[:3, :3] = nearest_rotation(pose[:3, :3])
    return replace(cameras[0], camera_to_world=pose)


def distances(cameras: Sequence[Camera]) -> np.ndarray:
    centres = np.array([camera.centre for camera in cameras])
    return np.linalg.norm(centres[:, None] - centres, axis=2)


def standing(cameras: Sequence[Camera], depths: Sequence[float]) -> np.ndarray:
    """A matrix that puts the subject, seen at these depths, at the origin, with y down and z away from the cameras."""
    right, down, forward = np.stack([camera.camera_to_world[:3, :3] for camera in cameras]).transpose(2, 0, 1)
    # People tilt a camera but seldom roll it, so "down" is square to each camera's x axis.
    vertical = np.linalg.solve(right.T @ right / len(cameras) + 0.01 * np.eye(3), down.mean(0))
    vertical = vertical / np.linalg.norm(vertical) if np.linalg.norm(vertical) > 1e-6 else down[0]
    side = np.cross(vertical, forward.mean(0) + 1e-3 * forward[0] + 1e-6 * down[0])
    side /= np.linalg.norm(side)
    middle = np.mean([camera.centre for camera in cameras] + forward * np.array(depths)[:, None], axis=0)
    matrix = np.eye(4)
    matrix[:3, :3] = np.stack([side, vertical, np.cross(side, vertical)]) * (USUAL_DISTANCE / np.median(depths))
    matrix[:3, 3] = -matrix[:3, :3] @ middle
    return matrix


def viewpoints(scene: Scene) -> list[Camera]:
    """The source cameras, or a ring around a scene that has none."""
    if scene.cameras:
        return list(scene.cameras)
    means = scene.gaussians.sample_means(_SAMPLE)
    means = means if len(means) else np.zeros((1, 3))
    middle = np.median(means, axis=0)
    radius = 3 * np.percentile(np.linalg.norm(means - middle, axis=1), 90) or 1.0
    to_upright, angles = nearest_rotation(scene.scene_to_upright[:3, :3]), np.arange(12) * np.pi / 6
    eyes = middle + radius * np.column_stack([np.sin(angles), -np.cos(angles), np.full(12, 0.3)]) @ to_upright
    return [Camera(1280, 720, 900, 900, 640, 360, looking_at(eye, middle, to_upright[2])) for eye in eyes]


def targets_of(scene: Scene, cameras: Sequence[Camera]) -> np.ndarray:
    """The point on each camera's axis at the usual depth of what is in the middle of its picture."""
    means, targets = scene.gaussians.sample_means(_SAMPLE), []
    for camera in cameras:
        x, y, z = ((means - camera.centre) @ camera.camera_to_world[:3, :3]).T
        depths = z[(np.abs(x) * camera.fx < z * camera.width / 4) & (np.abs(y) * camera.fy < z * camera.height / 4)]
        targets.append(camera.centre + camera.camera_to_world[:3, 2] * (np.median(depths) if len(depths) else 1))
    return np.array(targets)


def subject_of(scene: Scene, cameras: Sequence[Camera]) -> np.ndarray:
    """Where the cameras' axes come closest to meeting. Parallel axes leave the depth to the scene."""
    targets, axes = targets_of(scene, cameras), np.array([camera.camera_to_world[:3, 2] for camera in cameras])
    pulls = 1.02 * np.eye(3) - axes[:, :, None] * axes[:, None]
    return np.linalg.solve(pulls.sum(0), np.einsum("nij,nj->i", pulls, targets))
