"""A splat's mesh: loose vertices that give Blender something to select and frame. No engine renders them."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

# The mesh starts with these four hidden vertices. Apply Transform and Set Origin move them, and the splat follows.
_ANCHORS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
_UNCROPPED = "viewsplat_uncropped"


def new_stand_in(name: str, points: np.ndarray) -> Any:
    mesh: Any = bpy.data.meshes.new(name)
    vertices = np.vstack([_ANCHORS, points]).astype(np.float32)
    mesh.vertices.add(len(vertices))
    mesh.vertices.foreach_set("co", vertices.ravel())
    mesh.vertices.foreach_set("hide", np.arange(len(vertices)) < len(_ANCHORS))
    mesh.attributes.new(_UNCROPPED, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", vertices.ravel())
    return mesh


def upright_to_object(splat: Any) -> np.ndarray:
    vertices, matrix = splat.original.data.vertices, np.eye(4)
    if len(vertices) >= len(_ANCHORS):
        origin, *tips = np.array([vertices[number].co for number in range(len(_ANCHORS))])
        matrix[:3] = np.column_stack([*(tips - origin), origin])
    return matrix


def crop_to_upright(settings: Any) -> np.ndarray:
    """From the cube that reaches to ±1."""
    return np.array(Matrix.LocRotScale(settings.crop_centre, settings.crop_rotation, settings.crop_size / 2))


def follow_crop(splat: Any) -> None:
    """Move the vertices that are cropped away onto others, as the splat no longer hides them."""
    mesh, settings = splat.data, splat.viewsplat
    if splat.type != "MESH" or mesh.is_editmode or _UNCROPPED not in mesh.attributes:
        return
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.attributes[_UNCROPPED].data.foreach_get("vector", points.ravel())
    points = np.column_stack([points, np.ones(len(points))])
    if settings.use_crop:
        loose, crop = points[len(_ANCHORS) :], crop_to_upright(settings)
        kept = loose[np.abs(loose @ np.linalg.inv(crop)[:3].T).max(1) <= 1]
        loose[:] = np.resize(kept if len(kept) else crop[:, 3], loose.shape)
    mesh.vertices.foreach_set("co", (points @ upright_to_object(splat)[:3].T).astype(np.float32).ravel())
    mesh.update()
