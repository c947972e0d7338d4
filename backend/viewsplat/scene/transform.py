"""Move static Gaussians, and cameras, into another frame."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y

from .camera import Camera, nearest_rotation
from .gaussians import HARMONICS, MEAN, OPACITY, ROTATION, SCALE, Gaussians


def _basis(directions: np.ndarray, degree: int) -> np.ndarray:
    """The real harmonics of 3DGS, as (directions, harmonics)."""
    x, y, z = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
    n, m = np.array([(n, m) for n in range(degree + 1) for m in range(-n, n + 1)]).T
    waves = sph_harm_y(n, abs(m), np.arccos(z)[:, None], np.arctan2(y, x)[:, None])
    return np.where(m < 0, waves.imag, waves.real) * np.where(m == 0, 1, np.sqrt(2))


def _harmonics(gaussians: Gaussians, linear: np.ndarray) -> np.ndarray:
    """Exact for a rotation or a mirror. An uneven scale bends directions, and gets the closest fit."""
    directions, degree = np.random.default_rng(0).normal(size=(4000, 3)), gaussians.degree
    mixing = np.linalg.lstsq(_basis(directions, degree), _basis(directions @ np.linalg.inv(linear).T, degree))[0]
    return gaussians.raw[:, HARMONICS:] @ np.kron(mixing, np.eye(3)).T.astype(np.float32)


def _shapes(gaussians: Gaussians, linear: np.ndarray) -> tuple[np.ndarray, Rotation]:
    """Log scales and rotations. An ellipsoid is its own mirror image, so a mirror only turns it."""
    quaternions = gaussians.raw[:, ROTATION:HARMONICS]
    quaternions = np.where(np.square(quaternions).sum(1, keepdims=True) > 0, quaternions, (1, 0, 0, 0))
    rotations, size = Rotation.from_quat(quaternions, scalar_first=True), np.cbrt(np.linalg.det(linear))
    if np.allclose(linear.T @ linear / size**2, np.eye(3), atol=1e-5):
        return gaussians.log_scales + np.log(abs(size)), Rotation.from_matrix(linear / size) * rotations
    lengths = np.exp(gaussians.log_scales.clip(-40, 40))
    axes, lengths, _ = np.linalg.svd(linear @ rotations.as_matrix() * lengths[:, None])
    return np.log(lengths + 1e-30), Rotation.from_matrix(axes * np.linalg.det(axes)[:, None, None])


def transform_gaussians(gaussians: Gaussians, matrix: np.ndarray) -> Gaussians:
    """Apply an invertible affine matrix. Gaussians that hold a NaN, which never show, are dropped."""
    if not len(gaussians) or np.allclose(matrix, np.eye(4), atol=1e-7):
        return gaussians
    whole = ~np.isnan(gaussians.raw).any(1)
    gaussians = replace(gaussians, raw=np.nan_to_num(gaussians.raw[whole], posinf=40, neginf=-40))
    raw, linear = gaussians.raw.copy(), matrix[:3, :3]
    raw[:, MEAN:OPACITY] = gaussians.means @ linear.T + matrix[:3, 3]
    raw[:, SCALE:ROTATION], rotations = _shapes(gaussians, linear)
    raw[:, ROTATION:HARMONICS] = rotations.as_quat(scalar_first=True)
    raw[:, HARMONICS:] = _harmonics(gaussians, linear)
    return replace(gaussians, raw=raw, scale_activation="exp")


def transform_camera(camera: Camera, matrix: np.ndarray) -> Camera:
    """The pose stays rigid. Under a mirror the camera sees its photo mirrored."""
    pose = matrix @ camera.camera_to_world
    pose[:3, :3] = nearest_rotation(pose[:3, :3]) * (np.sign(np.linalg.det(pose)), 1, 1)
    return replace(camera, camera_to_world=pose)
