"""A few thousand points just under a scene's visible surface. Blender selects and frames a splat by them."""

import numpy as np

from ..render.request import Instance
from ..scene.camera import Camera
from ..scene.scene import Scene
from .depths import depth_maps

POINTS, SIDE = 2500, 128
SINK = 1.08  # Of the depth. Any nearer, and points would show through the splat as specks.
_FEWEST = 50


def _unproject(camera: Camera, depth: np.ndarray) -> np.ndarray:
    y, x = np.nonzero(depth)
    rays = np.column_stack([x + 0.5, y + 0.5, np.ones(len(x))]) @ np.linalg.inv(camera.intrinsics).T
    return (rays * depth[y, x, None]) @ camera.camera_to_world[:3, :3].T + camera.centre


def _shows(points: np.ndarray, camera: Camera, depth: np.ndarray) -> np.ndarray:
    pixel, z, inside = camera.project(points)
    surface = depth.ravel()[pixel]
    return inside & ((surface == 0) | (z < surface * (1 + SINK) / 2))


def outline(scene: Scene) -> np.ndarray:
    depths = depth_maps(Instance(scene), SIDE)
    points = np.vstack([_unproject(camera, depth * SINK) for camera, depth in depths.items()])
    points = points[~np.any([_shows(points, *view) for view in depths.items()], axis=0)]
    if len(points) < _FEWEST:
        return scene.gaussians.sample_means(POINTS)
    reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return np.random.default_rng(0).permutation(points[reach < 3 * np.median(reach)])[:POINTS]  # Leaves out the sky.
