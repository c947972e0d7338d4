"""A splat's mesh: loose vertices that give Blender something to select and frame. No engine renders them.

Apply Transform and Set Origin move a mesh within its object, and the splat must follow. So each vertex records where
it last rested. If all have since moved as one, the splat has moved with them, unless Edit Mode or a modifier did it.
"""

from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.protocol import RegionMessage
from .properties import is_splat

# A mesh starts with these four, hidden, so that it shows a move along every axis even if the splat is flat.
_ANCHORS = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)], np.float32)
_UNCROPPED = "viewsplat_uncropped"
_REST = "viewsplat_rest"
_MARK = "viewsplat_mark"
_TOLERANCE = 1e-5  # Of the largest coordinate. It covers float32's rounding.


def _vectors(mesh: Any, attribute: str) -> np.ndarray:
    values = np.zeros((len(mesh.vertices), 3), np.float32)
    if attribute in mesh.attributes:
        mesh.attributes[attribute].data.foreach_get("vector", values.ravel())
    return values


def _attribute(mesh: Any, name: str, kind: str) -> Any:
    return (mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")).data


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _spans_space(points: np.ndarray) -> bool:
    if len(points) < len(_ANCHORS) or not np.isfinite(points).all():
        return False
    rounding = _TOLERANCE * np.abs(points).max() * np.sqrt(len(points))
    return np.linalg.matrix_rank(points - points.mean(0, dtype=float), rounding) == 3


def _add_anchors(mesh: Any) -> None:
    mesh.vertices.add(len(_ANCHORS))
    for vertex, anchor in zip(mesh.vertices[-len(_ANCHORS) :], _ANCHORS, strict=True):
        vertex.co = anchor
        vertex.hide = True


def new_stand_in(name: str, points: np.ndarray) -> Any:
    mesh: Any = bpy.data.meshes.new(name)
    _add_anchors(mesh)
    vertices = np.vstack([_ANCHORS, points]).astype(np.float32).ravel()
    mesh.vertices.add(len(points))
    mesh.vertices.foreach_set("co", vertices)
    _attribute(mesh, _UNCROPPED, "FLOAT_VECTOR").foreach_set("vector", vertices)
    return mesh


def _move_since_rest(mesh: Any) -> np.ndarray:
    """The affine map that took every vertex from its rest to where it is, or the identity if there is none."""
    rest = _vectors(mesh, _REST)
    now = _vectors(mesh, "position")
    move = np.eye(4)
    if np.array_equal(rest, now) or not np.isfinite([rest, now]).all():
        return move
    solution, _, rank, _ = np.linalg.lstsq(_homogeneous(rest), now.astype(float), rcond=None)
    move[:3] = solution.T
    misses = np.abs(_homogeneous(rest) @ move[:3].T - now)
    sizes = np.abs(_homogeneous(rest)) @ np.abs(move[:3].T)
    return move if rank == 4 and misses.max() <= _TOLERANCE * sizes.max() else np.eye(4)


def _from_anchors(mesh: Any) -> np.ndarray:
    """Version 0.2 stored no matrix. Its anchors were the origin and the axes of the upright frame."""
    matrix = np.eye(4)
    if len(mesh.vertices) >= len(_ANCHORS):
        origin, *tips = np.array([vertex.co for vertex in mesh.vertices[: len(_ANCHORS)]])
        matrix[:3] = np.column_stack([*(tips - origin), origin])
    return matrix


def _was_edited(splat: Any) -> bool:
    settings = splat.viewsplat
    return splat.data.is_editmode or bool(settings.edited_as) or len(splat.modifiers) < settings.modifier_count


def upright_to_object(splat: Any) -> np.ndarray:
    splat = splat.original
    if not splat.viewsplat.vertex_count:
        return _from_anchors(splat.data)
    settled = np.array(splat.viewsplat.upright_to_object)
    return settled if _was_edited(splat) else _move_since_rest(splat.data) @ settled


def scene_to_object(splat: Any) -> np.ndarray:
    return upright_to_object(splat) @ np.array(splat.viewsplat.scene_to_upright)


def _is_local(block: Any) -> bool:
    return not block.library and not block.override_library


def _come_to_rest(mesh: Any) -> None:
    """Take the mesh as it is now for the start of the next move."""
    if not _spans_space(_vectors(mesh, "position")):
        _add_anchors(mesh)
    _attribute(mesh, _REST, "FLOAT_VECTOR").foreach_set("vector", _vectors(mesh, "position").ravel())
    _attribute(mesh, _MARK, "BOOLEAN").foreach_set("value", np.ones(len(mesh.vertices), bool))


def _users(mesh: Any) -> list[Any]:
    objects: Any = bpy.data.objects
    return [obj for obj in objects if obj.data == mesh and is_splat(obj) and _is_local(obj)]


def _set(settings: Any, **values: Any) -> None:
    """Only what differs, as each change makes Blender evaluate the object again."""
    for name, value in values.items():
        if getattr(settings, name) != value:
            setattr(settings, name, value)


def settle(splat: Any) -> None:
    """Record where the splat is within its object. This must follow every change to the mesh or the modifiers."""
    mesh = splat.data
    settings = splat.viewsplat
    if not (_is_local(splat) and _is_local(mesh)):
        return
    if mesh.is_editmode:
        if not settings.vertex_count:
            _set(settings, upright_to_object=Matrix(_from_anchors(mesh).tolist()), vertex_count=len(mesh.vertices))
        _set(settings, edited_as=splat.name)
        return
    at_rest = _REST in mesh.attributes and np.array_equal(_vectors(mesh, _REST), _vectors(mesh, "position"))
    if not at_rest or not settings.vertex_count or settings.vertex_count != len(mesh.vertices):
        users = _users(mesh) if mesh.users > 1 else [splat]
        edited = any(map(_was_edited, users))
        for user in users:
            if not (edited and user.viewsplat.vertex_count):
                user.viewsplat.upright_to_object = Matrix(upright_to_object(user).tolist())
        _come_to_rest(mesh)
        for user in users:
            _set(user.viewsplat, vertex_count=len(mesh.vertices))
    _set(settings, edited_as="", modifier_count=len(splat.modifiers))


def was_separated(splat: Any) -> bool:
    """Whether Edit Mode's Separate made this object, by copying a splat's."""
    source: Any = bpy.data.objects.get(splat.viewsplat.edited_as)
    return is_splat(source) and source.data != splat.data and source.data.is_editmode and not splat.data.is_editmode


def disown(mesh: Any) -> None:
    """Make it an ordinary mesh."""
    for name in (_UNCROPPED, _REST, _MARK):
        if name in mesh.attributes:
            mesh.attributes.remove(mesh.attributes[name])


def joined_vertices(obj: Any) -> list[int]:
    """Those that came from another object's stand-in. Join puts them after the object's own."""
    if obj.type != "MESH" or obj.data.is_editmode or _MARK not in obj.data.attributes:
        return []
    marked = np.empty(len(obj.data.vertices), bool)
    obj.data.attributes[_MARK].data.foreach_get("value", marked)
    marked[: obj.viewsplat.vertex_count if is_splat(obj) else 0] = False
    return np.flatnonzero(marked).tolist()


def remove_joined(obj: Any) -> None:
    editable: Any = bmesh.new()
    editable.from_mesh(obj.data)
    editable.verts.ensure_lookup_table()
    bmesh.ops.delete(editable, geom=[editable.verts[number] for number in joined_vertices(obj)])
    editable.to_mesh(obj.data)
    editable.free()
    if not is_splat(obj):
        disown(obj.data)


def _outline(mesh: Any) -> tuple[np.ndarray, np.ndarray]:
    """Which vertices outline the splat, and where they were made, in the upright frame. The rest are the user's."""
    points = _vectors(mesh, _UNCROPPED)
    own = ~(points[:, None] == _ANCHORS).all(2).any(1)
    return own, points[own]


def usual_box(splat: Any) -> tuple[np.ndarray, np.ndarray]:
    """The centre and size, in the upright frame, of a box round most of it."""
    points = _outline(splat.data)[1]
    low, high = np.percentile(points, (3, 97), axis=0) if len(points) else (-np.ones(3), np.ones(3))
    return (low + high) / 2, np.maximum((high - low) * 1.1, 1e-3)


def follow_regions(splat: Any, regions: list[RegionMessage]) -> None:
    """Move the vertices that are hidden onto others, as the splat no longer covers them."""
    mesh = splat.data
    if not (_is_local(splat) and _is_local(mesh)) or mesh.is_editmode:
        return
    settle(splat)
    own, points = _outline(mesh)
    loose = _homogeneous(points)
    to_scene = np.linalg.pinv(np.array(splat.viewsplat.scene_to_upright))
    shown = np.full(len(loose), not any(region["keep"] for region in regions))
    for region in sorted(regions, key=lambda region: not region["keep"]):
        unit = loose @ (region["scene_to_unit"] @ to_scene)[:3].T
        inside = np.linalg.norm(unit, 2 if region["shape"] == "sphere" else np.inf, axis=1) <= 1
        shown = shown | inside if region["keep"] else shown & ~inside
    loose[:] = np.resize(loose[shown] if shown.any() else (0, 0, 0, 1), loose.shape)
    current = _vectors(mesh, "position")
    wanted = current.copy()
    wanted[own] = loose @ upright_to_object(splat)[:3].T
    if not np.allclose(wanted, current, atol=1e-4 * np.abs(wanted).max()):
        mesh.vertices.foreach_set("co", wanted.ravel())
        _come_to_rest(mesh)
        mesh.update()
