"""Build a splat object, with its cameras, from what the backend has prepared."""

from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.protocol import Message
from .cameras import new_camera
from .packing import packed_picture, store_scene
from .stand_in import new_stand_in, settle, usual_box


def add_beside(splat: Any, scene: Any, *objects: Any) -> None:
    collection = next((collection for collection in splat.users_collection if not collection.library), scene.collection)
    for obj in objects:
        collection.objects.link(obj)


def select_alone(layer: Any, obj: Any) -> None:
    if layer.objects.active and layer.objects.active.mode != "OBJECT":  # As in a scene that was left in Edit Mode
        return
    layer.update()
    for other in layer.objects.selected[:]:
        other.select_set(False, view_layer=layer)
    obj.select_set(True, view_layer=layer)
    layer.objects.active = obj


def hide(layer: Any, obj: Any) -> None:
    if obj in layer.objects.values():
        obj.hide_set(True, view_layer=layer)


def add_splat(scene: Any, name: str, summary: Message) -> tuple[Any, list[Any]]:
    """Add a collection with the splat and, as its children, a camera for each photo."""
    to_upright, cameras = np.array(summary["scene_to_upright"]), []
    points = np.reshape(summary["points"], (-1, 3)) @ to_upright[:3, :3].T + to_upright[:3, 3]
    splat: Any = bpy.data.objects.new(name, new_stand_in(name, points))
    settings = splat.viewsplat
    settings.data = store_scene(name, Path(summary["path"]), summary["key"])
    settings.scene_to_upright = Matrix(summary["scene_to_upright"])
    for field in ("key", "gaussians", "megabytes", "degree", "adaptive"):
        setattr(settings, field, summary[field])
    settle(splat)
    settings.crop_centre, settings.crop_size = usual_box(splat)
    for source, preview in zip_longest(summary["cameras"], summary["previews"]):
        camera = new_camera(PureWindowsPath(source["name"]).stem or "Camera", source, to_upright)
        camera.parent, camera.data.show_background_images = splat, bool(preview)
        if preview:
            background = camera.data.background_images.new()
            background.image = packed_picture(source["name"], Path(preview))
            background.frame_method = "FIT"
        cameras.append(camera)
    collection = bpy.data.collections.new(name)
    for obj in (splat, *cameras):
        collection.objects.link(obj)
    scene.collection.children.link(collection)
    return splat, cameras
