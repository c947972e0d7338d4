"""What a final render finds besides splats: the world, meshes, and settings that it cannot honour."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .versions import world_nodes

_UNMESHED = {"CURVES", "POINTCLOUD", "VOLUME", "GREASEPENCIL"}
_OUR_PASSES = {"use_pass_combined", "use_pass_z", "use_pass_cryptomatte_accurate", "use_pass_grease_pencil"}


def world_colour(scene: Any) -> tuple[float, ...] | None:
    """None if it is not one plain colour."""
    if not scene.world:
        return 0, 0, 0
    if not (tree := world_nodes(scene.world)):
        return tuple(scene.world.color)
    if not (output := tree.get_output_node("ALL")) or not (links := output.inputs["Surface"].links):
        return 0, 0, 0
    node = links[0].from_node
    if node.type != "BACKGROUND" or any(socket.is_linked for socket in node.inputs):
        return None
    return tuple(channel * node.inputs["Strength"].default_value for channel in node.inputs["Color"].default_value[:3])


def backdrop(scene: Any, transparent: bool) -> tuple[float, ...]:
    if scene.viewsplat.use_background:
        return (*scene.viewsplat.background, 1)
    return (0, 0, 0, 0) if transparent else (*(world_colour(scene) or scene.world.color), 1)


def view_transform(scene: Any) -> tuple[str, str, str] | None:
    """The OpenColorIO configuration, display and view that splats are to be compensated for."""
    if not scene.viewsplat.compensate or scene.view_settings.view_transform == "Standard":
        return None
    utilities: Any = bpy.utils
    own = Path(utilities.system_resource("DATAFILES", path="colormanagement"), "config.ocio")
    config = os.environ.get("BLENDER_OCIO") or os.environ.get("OCIO") or str(own)
    return config, scene.display_settings.display_device, scene.view_settings.view_transform


def _visible(depsgraph: Any) -> Iterator[Any]:
    return (
        instance for instance in depsgraph.object_instances if instance.show_self and instance.object.visible_camera
    )


def _has_faces(obj: Any) -> bool:
    return obj.type == "MESH" and len(obj.data.polygons) > 0 and not obj.viewsplat.is_ground


def write_meshes(depsgraph: Any, path: Path) -> None:
    """Each distinct mesh's vertices, triangles and placements. Curves and text come as meshes too."""
    meshes: dict[int, tuple[np.ndarray, np.ndarray, list[np.ndarray]]] = {}
    for instance in (instance for instance in _visible(depsgraph) if _has_faces(instance.object)):
        mesh = instance.object.data
        if mesh.as_pointer() not in meshes:
            vertices, triangles = np.empty((len(mesh.vertices), 3), "f4"), np.empty((len(mesh.loop_triangles), 3), "i4")
            mesh.vertices.foreach_get("co", vertices.ravel())
            mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
            meshes[mesh.as_pointer()] = vertices, triangles, []
        meshes[mesh.as_pointer()][2].append(np.array(instance.matrix_world))
    np.savez(path, *(part for mesh in meshes.values() for part in mesh))


def caveats(depsgraph: Any, with_meshes: bool) -> Iterator[str]:
    scene, layer = depsgraph.scene_eval, depsgraph.view_layer_eval
    unmeshed = any(instance.object.type in _UNMESHED for instance in _visible(depsgraph))
    if with_meshes:
        if unmeshed:
            yield "Hair, points and volumes are sorted against splats at the depth of the closest mesh."
        return
    if unmeshed or any(_has_faces(instance.object) for instance in _visible(depsgraph)):
        yield "The ViewSplat engine draws only splats. For the rest, use Render With Meshes in the ViewSplat tab."
    if not (scene.render.film_transparent or scene.viewsplat.use_background) and world_colour(scene) is None:
        yield "The ViewSplat engine draws the world as one colour. For a sky, use Render With Meshes."
    if any(getattr(layer, name) for name in dir(layer) if name.startswith("use_pass_") and name not in _OUR_PASSES):
        yield "The ViewSplat engine gives only the Combined and Depth passes."
