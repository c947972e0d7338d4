"""Load any scene file by its content, and save one by its suffix."""

import io
from os import PathLike
from pathlib import Path

from ..errors import ViewSplatError
from ..progress import Progress, silent
from ..scene.scene import Scene
from . import ply, transforms, vsplat
from .atomic import check_writable, replacing


def load(source: str | PathLike[str] | bytes) -> Scene:
    """Open a .vsplat or a 3DGS PLY, from a path or from the file's bytes."""
    name = "the scene" if isinstance(source, bytes) else source
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as stream:
            is_ply = stream.read(4) in (b"ply\n", b"ply\r")
            stream.seek(0)
            return ply.decode(stream) if is_ply else vsplat.decode(stream.read())
    except OSError as error:
        raise ViewSplatError(f"Cannot open {name}: {error.strerror}.") from error
    except ViewSplatError as error:
        raise ViewSplatError(f"Cannot open {name}: {error}") from error


def save(scene: Scene, path: str | PathLike[str], progress: Progress = silent) -> None:
    """Write the whole scene (.vsplat), a static splat baked from it (.ply) or its source cameras (.json), atomically."""
    path = Path(path)
    check_writable(path)
    match path.suffix.lower():
        case ".vsplat":
            data = vsplat.encode(scene)
        case ".json":
            data = transforms.encode(scene.cameras)
        case ".ply":
            from ..fitting.bake import bake

            data = ply.encode(bake(scene, progress))
        case _:
            raise ViewSplatError(f"Cannot write {path}: its name must end in .vsplat, .ply or .json.")
    with replacing(path) as stream:
        stream.write(data)
