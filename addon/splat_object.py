"""Build a splat object from a reconstruction, and find the splats that a frame must show."""

import hashlib
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ..backend.viewsplat.protocol import InstanceMessage, Message
from .backend_process import BackendError
from .cameras import new_camera
from .properties import is_splat


def add_splat(scene: Any, name: str, data: bytes, summary: Message) -> tuple[Any, list[Any]]:
    """Add a collection with the splat and, as its children, a camera for each photo."""
    collection = bpy.data.collections.new(name)
    scene.collection.children.link(collection)
    # Loose vertices give Blender something to select and frame. No engine renders them.
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(summary["points"], [], [])
    splat: Any = bpy.data.objects.new(name, mesh)
    splat.matrix_world = Matrix(summary["scene_to_upright"])
    blob: Any = bpy.data.images.new(f".{name}.vsplat", 1, 1)
    blob.pack(data=data, data_len=len(data))
    blob.source, blob.filepath_raw = "FILE", f"//{bpy.path.clean_name(name)}.vsplat"
    settings = splat.viewsplat
    settings.data, settings.key, settings.gaussians = blob, hashlib.sha256(data).hexdigest(), summary["gaussians"]
    cameras = [new_camera(Path(source["name"]).stem, source) for source in summary["cameras"]]
    for camera in cameras:
        camera.parent = splat
    for obj in (splat, *cameras):
        collection.objects.link(obj)
    return splat, cameras


def splat_instances(depsgraph: Any, view: Any = None) -> list[InstanceMessage]:
    """The evaluated splats. With a 3D view, only those that it shows."""
    return [
        InstanceMessage(
            scene=(settings := instance.object.viewsplat).key,
            scene_to_world=[list(row) for row in instance.matrix_world],
            adaptation=settings.adaptation * settings.use_adaptation,
            opacity=settings.opacity,
            splat_size=settings.splat_size,
        )
        for instance in depsgraph.object_instances
        if is_splat(instance.object)
        and instance.show_self
        and (view is None or (instance.parent or instance.object).visible_in_viewport_get(view))
    ]


def splats_by_key() -> dict[str, Any]:
    objects: Any = bpy.data.objects
    return {obj.viewsplat.key: obj for obj in objects if is_splat(obj)}


def scene_bytes(splat: Any) -> bytes:
    """The .vsplat file: packed, or on disk after File > External Data > Unpack."""
    blob = splat.viewsplat.data
    if blob.packed_file:
        return blob.packed_file.data
    path = bpy.path.abspath(blob.filepath_raw, library=blob.library)
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise BackendError(f"The data of the splat {splat.name} is missing: {path}") from error
