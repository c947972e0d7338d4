"""The splat layers as EXR sequences, in place of the helper scene, so that a Blender with no add-on can render."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..backend.viewsplat.errors import BackendError
from . import compositing, versions
from .engine import Engine

_SIZE_SETTINGS = ("resolution_x", "resolution_y", "resolution_percentage", "pixel_aspect_x", "pixel_aspect_y")
_BORDER_SETTINGS = ("use_crop_to_border", "border_min_x", "border_max_x", "border_min_y", "border_max_y")
_SOCKETS = {"Combined": "Image"}


def are_in_use(scene: Any) -> bool:
    return bool(compositing.our_node(scene, compositing.PLATES["Combined"]))


def _path(folder: Path, name: str, frame: int) -> Path:
    return folder / f"splat_{compositing.PLATES[name].split()[0].lower()}_{frame:04}.exr"


def _write(pixels: np.ndarray, path: Path, helper: Any, exact: bool) -> None:
    rgba = pixels if pixels.ndim == 3 else np.dstack([pixels] * 3 + [np.ones_like(pixels)])
    image: Any = bpy.data.images.new("Plate", rgba.shape[1], rgba.shape[0], alpha=True, float_buffer=True)
    partial, settings = path.with_name(f".{path.name}"), helper.render.image_settings
    settings.file_format, settings.exr_codec = "OPEN_EXR", "ZIP"
    settings.color_mode, settings.color_depth = "RGBA" if pixels.ndim == 3 else "BW", "32" if exact else "16"
    try:
        image.pixels.foreach_set(rgba.ravel())
        image.save_render(str(partial), scene=helper)
        partial.replace(path)
    except RuntimeError as error:
        raise BackendError(f"Cannot write {path}. Check the free disk space.") from error
    finally:
        bpy.data.images.remove(image)
        partial.unlink(missing_ok=True)


def bake_frame(scene: Any, folder: Path, frame: int) -> None:
    helper = compositing.helper_of(scene)
    for name in (*_SIZE_SETTINGS, *_BORDER_SETTINGS):  # Under the compositor, the helper is given these.
        setattr(helper.render, name, getattr(scene.render, name))
    helper.render.use_border = scene.render.use_border and scene.render.use_crop_to_border
    helper.view_layers[0].use_pass_z = True
    scene.frame_set(frame)
    helper.frame_set(frame)
    Engine.collected = collected = list[dict[str, np.ndarray]]()
    try:
        bpy.ops.render.render(scene=helper.name)
    except RuntimeError as error:
        raise BackendError(Engine.last_failure or str(error)) from error
    finally:
        Engine.collected = None
    if not collected or not collected[0]:
        raise BackendError(Engine.last_failure or "The render was cancelled.")
    for name, pixels in ({"Clear": np.zeros_like(collected[0]["Depth"])} | collected[0]).items():
        _write(pixels, _path(folder, name, frame), helper, exact=name == "Depth")


def wire_in(scene: Any, folder: Path, frames: range) -> None:
    tree, layers = versions.compositor(scene), compositing.our_node(scene, "Layers")
    for row, (name, label) in enumerate(compositing.PLATES.items()):
        node = compositing.add_node(scene, "CompositorNodeImage", label, layers, 0, 2 * row)
        node.image = image = bpy.data.images.load(str(_path(folder, name, frames[0])))
        with suppress(ValueError):  # An unsaved file, or another drive, has no relative path.
            image.filepath = bpy.path.relpath(image.filepath) if bpy.data.is_saved else image.filepath
        image.source, image.alpha_mode = "SEQUENCE", "PREMUL"
        node.frame_start, node.frame_offset, node.frame_duration = frames[0], frames[0] - 1, len(frames)
        output = layers.outputs.get(_SOCKETS.get(name, name))
        for socket in [link.to_socket for link in output.links] if output else ():
            tree.links.new(node.outputs["Image"], socket)
    tree.nodes.remove(layers)
