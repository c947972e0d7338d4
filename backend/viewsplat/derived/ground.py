"""A coarse mesh of a scene's surfaces: its depth maps, fused as signed distances on a grid."""

import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from ..errors import ViewSplatError
from ..render.request import Instance
from ..scene.viewpoints import subject_of
from .depths import depth_maps

CELLS, SIDE, ZOOM = 96, 320, 0.8
REACH = 1.88  # Of the grid, in radii. It is even out to 1, and then ever coarser: 2 would be infinitely far.
BAND = 3  # Cells on each side of a surface in which a depth map has a say


def _expand(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points, in radii, and how much larger than the middle ones their cells are."""
    extent = np.maximum(np.abs(grid).max(1, keepdims=True), 1)
    return grid / (extent * (2 - extent)), (2 - extent[:, 0]) ** -2


def ground_mesh(instance: Instance) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in the scene's frame, and triangles that face the cameras. It honours the instance's regions."""
    depths, step = depth_maps(instance, SIDE, ZOOM), 2 * REACH / (CELLS - 1)
    middle = subject_of(instance.scene, list(depths))
    radius = np.median([np.linalg.norm(camera.centre - middle) for camera in depths]) / 2
    points, growth = _expand(np.indices([CELLS] * 3).reshape(3, -1).T * step - REACH)
    points, sums, votes = middle + radius * points, np.zeros(len(points)), np.zeros(len(points))
    for camera, depth in depths.items():
        pixel, z, inside = camera.project(points)
        surface = depth.ravel()[pixel]
        ahead = (surface - z) / (BAND * step * radius * growth)
        counts = inside & (surface > 0) & (ahead > -1)
        sums, votes = sums + counts * np.minimum(ahead, 1), votes + counts
    field, known = (values.reshape([CELLS] * 3) for values in (sums / np.maximum(votes, 1), votes > 0))
    whole_cubes = ndimage.minimum_filter(known, 2)  # Those that end at a cell, which is how marching_cubes counts them
    try:
        vertices, triangles = marching_cubes(field, 0, allow_degenerate=False, mask=whole_cubes)[:2]
    except (RuntimeError, ValueError) as error:
        raise ViewSplatError("This splat shows no solid surface to make a ground from.") from error
    return middle + radius * _expand(vertices * step - REACH)[0], triangles
