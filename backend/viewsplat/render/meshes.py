"""The depth of Blender's meshes, which tells the Gaussians in front of them from those behind."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..kernels.compiler import kernel
from ..kernels.threads import spread
from .request import FrameRequest

_FILL_STRIDE = 4


class Mesh(NamedTuple):
    vertices: np.ndarray  # (vertices, 3)
    triangles: np.ndarray  # (triangles, 3)
    placements: np.ndarray  # (copies, 4, 4): mesh to world


def read_meshes(path: Path) -> list[Mesh]:
    """An .npz file that holds each mesh's three arrays in turn."""
    with np.load(path) as file:
        arrays = [file[f"arr_{number}"] for number in range(len(file))]
    return [Mesh(*arrays[first : first + 3]) for first in range(0, len(arrays), 3)]


@kernel
def _rasterize(
    task: int, tasks: int, points: np.ndarray, triangles: np.ndarray, near: float, far: float, depth: np.ndarray
) -> None:
    """`points` are homogeneous pixels (x, y, w), then depth. Edge tests in that form need no clipping."""
    height, width = depth.shape
    for i, j, k in triangles:
        ax, ay, aw, az = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        bx, by, bw, bz = points[j, 0], points[j, 1], points[j, 2], points[j, 3]
        cx, cy, cw, cz = points[k, 0], points[k, 1], points[k, 2], points[k, 3]
        if not max(az, bz, cz) > near:
            continue
        left, right, top, bottom = 0.0, float(width), float(task * height // tasks), float((task + 1) * height // tasks)
        if min(aw, bw, cw) > 0:
            left, right = max(left, min(ax / aw, bx / bw, cx / cw)), min(right, max(ax / aw, bx / bw, cx / cw) + 1)
            top, bottom = max(top, min(ay / aw, by / bw, cy / cw)), min(bottom, max(ay / aw, by / bw, cy / cw) + 1)
        if not (left < right and top < bottom):
            continue
        a = by * cw - bw * cy, bw * cx - bx * cw, bx * cy - by * cx
        b = cy * aw - cw * ay, cw * ax - cx * aw, cx * ay - cy * ax
        c = ay * bw - aw * by, aw * bx - ax * bw, ax * by - ay * bx
        side = np.sign(ax * a[0] + ay * a[1] + aw * a[2])
        for y in range(int(top), int(bottom)):
            for x in range(int(left), int(right)):
                u = side * (a[0] * (x + 0.5) + a[1] * (y + 0.5) + a[2])
                v = side * (b[0] * (x + 0.5) + b[1] * (y + 0.5) + b[2])
                w = side * (c[0] * (x + 0.5) + c[1] * (y + 0.5) + c[2])
                z = (u * az + v * bz + w * cz) / (u + v + w)
                if u >= 0 and v >= 0 and w >= 0 and z > near and z < far:
                    depth[y, x] = min(depth[y, x], z)


def mesh_depth(meshes: list[Mesh], request: FrameRequest) -> np.ndarray:
    """The nearest surface's depth at each pixel's centre, and infinity where there is none."""
    camera = request.camera
    lens = np.zeros((4, 4))
    lens[:3, [0, 1, 3 if camera.orthographic else 2]], lens[3, 2] = camera.intrinsics, 1
    depth, to_pixels = np.full((camera.height, camera.width), np.inf, np.float32), lens @ camera.world_to_camera
    for mesh in meshes:
        for matrix in to_pixels @ mesh.placements:
            points = mesh.vertices @ matrix[:, :3].T + matrix[:, 3]
            spread(_rasterize, points, mesh.triangles, float(request.near), float(request.far), depth)
    return depth


def dividing_depth(meshes: list[Mesh], request: FrameRequest) -> np.ndarray:
    """Mesh depth for compositing against another engine's soft edges.

    Past a mesh's outline its depth goes on, so that the mesh's own alpha draws the edge. Where it stands before another
    mesh it shrinks by a pixel, so that a splat between the two covers the pixels that mix them.
    """
    from scipy import ndimage

    depth = mesh_depth(meshes, request)
    if (empty := np.isinf(depth)).all():
        return depth
    step, (height, width) = _FILL_STRIDE, depth.shape
    coarse = ndimage.minimum_filter(np.pad(depth, (0, step), "edge"), step)[step // 2 :: step, step // 2 :: step]
    nearest = ndimage.distance_transform_edt(np.isinf(coarse), return_distances=False, return_indices=True)
    filled = coarse[tuple(nearest)].repeat(step, 0).repeat(step, 1)[:height, :width]
    return np.where(empty, filled, ndimage.maximum_filter(np.where(empty, -np.inf, depth), 3))
