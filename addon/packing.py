"""Keep files in the .blend, as packed images. Unpack Resources writes them out, and reuses a file of the same name."""

import hashlib
import re
import shutil
from pathlib import Path
from typing import Any

import bpy

from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.install.environment import data_folder
from .properties import is_splat

MOST_PACKED_BYTES = 2**31 - 1024  # Blender holds a packed file's size in 32 bits, and rounds it up when saving.
_LONGEST_STEM = 40
# The paths that version 0.2 gave a photo and a world
_OLD_PICTURE = re.compile(r".*[/\\](.*)(?:-[0-9a-f]{8}-\d+|_World(?:_\d+)?)(\.jpg|\.png)")


def _file_name(name: str, digest: str, suffix: str) -> str:
    """It follows the content, so that two projects in one folder never take each other's files."""
    return f"{bpy.path.clean_name(name)[:_LONGEST_STEM]}-{digest[:16]}{suffix}"


def _image(name: str, path: str, data: bytes | None = None) -> Any:
    image: Any = bpy.data.images.new(name, 1, 1)
    image.filepath_raw = path  # First, as the packed file keeps the path that the image has when it is packed.
    if data is not None:
        image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    return image


def packed_picture(name: str, source: Path) -> Any:
    data = source.read_bytes()
    return _image(name, f"//{_file_name(Path(name).stem, hashlib.sha256(data).hexdigest(), source.suffix)}", data)


def _move(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".part")
    try:
        shutil.move(source, partial)
    except OSError:
        partial.unlink(missing_ok=True)
        raise
    return partial.replace(target)


def keep_on_disk(name: str, source: Path, key: str) -> Path:
    """Move a .vsplat beside the .blend, or, if that is unsaved or has no room, to the user's ViewSplat folder."""
    relative = Path("splats", _file_name(name, key, ".vsplat"))
    if bpy.data.is_saved:
        try:
            return _move(source, Path(bpy.data.filepath).parent / relative)
        except OSError:
            pass
    return _move(source, data_folder() / relative)


def store_scene(name: str, source: Path, key: str) -> Any:
    """The image that holds a .vsplat, or that points to one that is too large to pack."""
    if source.stat().st_size <= MOST_PACKED_BYTES:
        return _image(f".{name}.vsplat", f"//{_file_name(name, key, '.vsplat')}", source.read_bytes())
    path = keep_on_disk(name, source, key)
    beside = bpy.data.is_saved and path.parents[1] == Path(bpy.data.filepath).parent
    return _image(f".{name}.vsplat", bpy.path.relpath(str(path)) if beside else str(path))


def scene_file(splat: Any) -> Path:
    """Where a splat's .vsplat is, if it is not packed."""
    blob = splat.viewsplat.data
    path = Path(bpy.path.abspath(blob.filepath_raw, library=blob.library)).absolute()
    if not path.is_file():
        raise BackendError(f"The data of the splat {splat.name} is missing: {path}")
    return path


def _rename(image: Any, file_name: str) -> None:
    image.filepath_raw = image.packed_files[0].filepath = f"//{file_name}"


def name_by_content() -> None:
    """Version 0.2 left its packed files without names, and Blender then uses that of the image."""
    objects: Any = bpy.data.objects
    for settings, name in ((obj.viewsplat, obj.name) for obj in objects if is_splat(obj)):
        blob = settings.data
        if blob.packed_file and not blob.library and settings.key[:16] not in blob.packed_files[0].filepath:
            _rename(blob, _file_name(name, settings.key, ".vsplat"))
    images: Any = bpy.data.images
    for image in images:
        unnamed = image.packed_file and not image.library and not image.packed_files[0].filepath
        if unnamed and (old := _OLD_PICTURE.fullmatch(image.filepath_raw)):
            _rename(image, _file_name(old[1], hashlib.sha256(image.packed_file.data).hexdigest(), old[2]))
