"""Pinhole and orthographic cameras."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import ViewSplatError
from ..limits import MAX_SIDE

OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])  # Multiply a camera_to_world on the right. Its own inverse.


@dataclass(frozen=True, eq=False)
class Camera:
    """Axes are OpenCV's: x right, y down, z forward. The top-left pixel's centre is at (0.5, 0.5).

    `fx` and `fy` are focal lengths in pixels, or pixels per world unit if `orthographic`.
    Lens shift is a principal point (`cx`, `cy`) away from the middle.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    camera_to_world: np.ndarray = field(default_factory=lambda: np.eye(4))
    orthographic: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        if not (0 < self.width <= MAX_SIDE and 0 < self.height <= MAX_SIDE):
            raise ViewSplatError(f"A picture takes 1 to {MAX_SIDE} pixels a side, not {self.width} by {self.height}.")
        if not (np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() and self.fx > 0 and self.fy > 0):
            raise ViewSplatError("A camera needs positive focal lengths and a finite principal point.")
        pose = self.camera_to_world
        if pose.shape != (4, 4) or not np.isfinite(pose).all() or np.linalg.det(pose) == 0:
            raise ViewSplatError("A camera's pose must be an invertible 4 by 4 matrix.")

    @property
    def centre(self) -> np.ndarray:
        return self.camera_to_world[:3, 3]

    @property
    def world_to_camera(self) -> np.ndarray:
        return np.linalg.inv(self.camera_to_world)

    @property
    def intrinsics(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For (points, 3) under perspective: each one's pixel as an index into the flat picture, its depth, and
        whether it is in the picture at all. If not, the index is 0.
        """
        x, y, z = self.intrinsics @ self.camera_to_world[:3, :3].T @ (points - self.centre).T
        x, y = x / np.maximum(z, 1e-9), y / np.maximum(z, 1e-9)
        inside = (z > 0) & (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        return (y * inside).astype(int) * self.width + (x * inside).astype(int), z, inside

    def resized(self, width: int, height: int) -> "Camera":
        """The same view with another number of pixels."""
        x, y = width / self.width, height / self.height
        return replace(self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=self.cx * x, cy=self.cy * y)


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The orthonormal matrix closest to `matrix`. It keeps a mirroring."""
    u, _, vt = np.linalg.svd(matrix)
    return u @ vt
