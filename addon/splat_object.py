"""Build a splat object, with its cameras, from what the backend has prepared."""

from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.protocol import Message
from .cameras import new_camera
from .stand_in import new_stand_in, usual_box


def packed_image(name: str, source: str, unpacked_name: str) -> Any:
    data, image = Path(source).read_bytes(), bpy.data.images.new(name, 1, 1)
    image.pack(data=data, data_len=len(data))  # type: ignore[arg-type]
    image.source, image.filepath_raw = "FILE", f"//{unpacked_name}"
    return image


def add_beside(splat: Any, scene: Any, *objects: Any) -> None:
    collection = next((collection for collection in splat.users_collection if not collection.library), scene.collection)
    for obj in objects:
        collection.objects.link(obj)


def select_alone(layer: Any, obj: Any) -> None:
    for other in layer.objects.selected[:]:
        other.select_set(False)
    obj.select_set(True)
    layer.objects.active = obj


def add_splat(scene: Any, name: str, summary: Message) -> tuple[Any, list[Any]]:
    """Add a collection with the splat and, as its children, a camera for each photo."""
    to_upright, cameras = np.array(summary["scene_to_upright"]), []
    points = np.reshape(summary["points"], (-1, 3)) @ to_upright[:3, :3].T + to_upright[:3, 3]
    splat: Any = bpy.data.objects.new(name, new_stand_in(name, points))
    # Unpack writes files under these names, so those of two splats must differ.
    settings, stem = splat.viewsplat, f"{bpy.path.clean_name(name)}-{summary['key'][:8]}"
    settings.data = packed_image(f".{name}.vsplat", summary["path"], f"{stem}.vsplat")
    settings.scene_to_upright = Matrix(summary["scene_to_upright"])
    for field in ("key", "gaussians", "megabytes", "degree", "adaptive"):
        setattr(settings, field, summary[field])
    settings.crop_centre, settings.crop_size = usual_box(splat)
    for number, (source, preview) in enumerate(zip_longest(summary["cameras"], summary["previews"])):
        camera = new_camera(PureWindowsPath(source["name"]).stem or "Camera", source, to_upright)
        camera.parent, camera.data.show_background_images = splat, bool(preview)
        if preview:
            background = camera.data.background_images.new()
            background.image, background.frame_method = (
                packed_image(source["name"], preview, f"{stem}-{number}.jpg"),
                "FIT",
            )
        cameras.append(camera)
    collection = bpy.data.collections.new(name)
    for obj in (splat, *cameras):
        collection.objects.link(obj)
    scene.collection.children.link(collection)
    return splat, cameras
