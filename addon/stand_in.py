"""A splat's mesh: loose vertices that give Blender something to select and frame. No engine renders them."""

from typing import Any

import bpy
import numpy as np

from ..backend.viewsplat.protocol import RegionMessage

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


def scene_to_object(splat: Any) -> np.ndarray:
    return upright_to_object(splat) @ np.array(splat.viewsplat.scene_to_upright)


def _points(mesh: Any) -> np.ndarray:
    """As they were made, in the upright frame, with a 1 appended."""
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.attributes[_UNCROPPED].data.foreach_get("vector", points.ravel())
    return np.column_stack([points, np.ones(len(points))])


def usual_box(splat: Any) -> tuple[np.ndarray, np.ndarray]:
    """The centre and size, in the upright frame, of a box round most of it."""
    points = _points(splat.data)[len(_ANCHORS) :, :3] if _UNCROPPED in splat.data.attributes else ()
    low, high = np.percentile(points, (3, 97), axis=0) if len(points) else (-np.ones(3), np.ones(3))
    return (low + high) / 2, np.maximum((high - low) * 1.1, 1e-3)


def follow_regions(splat: Any, regions: list[RegionMessage]) -> None:
    """Move the vertices that are hidden onto others, as the splat no longer covers them."""
    mesh = splat.data
    if not mesh.is_editable or mesh.is_editmode or _UNCROPPED not in mesh.attributes:
        return
    points, keeps = _points(mesh), [region for region in regions if region["keep"]]
    loose, to_scene = points[len(_ANCHORS) :], np.linalg.pinv(np.array(splat.viewsplat.scene_to_upright))
    shown = np.full(len(loose), not keeps)
    for region in sorted(regions, key=lambda region: not region["keep"]):
        unit = loose @ (region["scene_to_unit"] @ to_scene)[:3].T
        inside = np.linalg.norm(unit, 2 if region["shape"] == "sphere" else np.inf, axis=1) <= 1
        shown = shown | inside if region["keep"] else shown & ~inside
    loose[:] = np.resize(loose[shown] if shown.any() else points[0], loose.shape)
    wanted, current = (
        (points @ upright_to_object(splat)[:3].T).astype(np.float32),
        np.empty(3 * len(points), np.float32),
    )
    mesh.vertices.foreach_get("co", current)
    if not np.allclose(wanted.ravel(), current, atol=1e-4 * np.abs(wanted).max()):
        mesh.vertices.foreach_set("co", wanted.ravel())
        mesh.update()
