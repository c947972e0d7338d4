"""Load any scene file by its content, and save one by its suffix."""

import io
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from ..errors import ViewSplatError
from ..scene.scene import Scene
from . import ply, transforms, vsplat
from .atomic import replacing

_ENCODERS: dict[str, Callable[[Scene], bytes]] = {
    ".vsplat": vsplat.encode,
    ".ply": ply.encode,
    ".json": lambda scene: transforms.encode(scene.cameras),
}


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


def save(scene: Scene, path: str | PathLike[str]) -> None:
    """Write the whole scene (.vsplat), its static Gaussians (.ply) or its source cameras (.json), atomically."""
    path = Path(path)
    if path.suffix.lower() not in _ENCODERS:
        raise ViewSplatError(f"Cannot write {path}: its name must end in one of {', '.join(_ENCODERS)}.")
    data = _ENCODERS[path.suffix.lower()](scene)
    with replacing(path) as stream:
        stream.write(data)
