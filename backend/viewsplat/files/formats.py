"""Load and save scenes in whichever format a file has."""

import io
from os import PathLike
from pathlib import Path

from ..errors import ViewSplatError
from ..progress import Progress, silent
from ..scene.scene import Scene
from . import ply, transforms, vsplat
from .atomic import check_writable, replacing

STATIC_SUFFIXES = (".ply", ".spz")


def _decode(stream: io.BufferedIOBase) -> Scene:
    is_ply, size = stream.read(4) in (b"ply\n", b"ply\r"), stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return (ply if is_ply else vsplat).decode(stream, size)


def _read(path: Path) -> Scene:
    path.stat()
    suffix = ".sog" if path.is_dir() or path.name == "meta.json" else path.suffix.lower()
    if suffix in (".sog", ".spz", ".splat"):
        from . import packed

        return Scene({".sog": packed.read_sog, ".spz": packed.read_spz, ".splat": packed.read_splat}[suffix](path))
    with path.open("rb") as stream:
        return _decode(stream)


def load(source: str | PathLike[str] | bytes) -> Scene:
    """Open a .vsplat, PLY, SPZ, SOG or .splat file. The first two also open from their bytes."""
    name = "the scene" if isinstance(source, bytes) else source
    try:
        return _decode(io.BytesIO(source)) if isinstance(source, bytes) else _read(Path(source))
    except OSError as error:
        raise ViewSplatError(f"Cannot open {name}: {error.strerror or error}.") from error
    except ViewSplatError as error:
        raise ViewSplatError(f"Cannot open {name}: {error}") from error


def save(scene: Scene, path: str | PathLike[str], progress: Progress = silent, *, spz_version: int = 3) -> None:
    """Atomically write the whole scene (.vsplat), a static splat baked from it (.ply, .spz) or its cameras (.json)."""
    path, suffix = Path(path), Path(path).suffix.lower()
    check_writable(path)
    if suffix in STATIC_SUFFIXES and scene.mlps:
        from ..fitting.bake import bake
        from ..render.request import Instance

        scene = bake(Instance(scene), progress=progress)
    match suffix:
        case ".vsplat":
            data = vsplat.encode(scene)
        case ".json":
            data = transforms.encode(scene.cameras)
        case ".ply" | ".spz" if not len(scene.gaussians):
            raise ViewSplatError(f"Cannot write {path}: there are no Gaussians to export.")
        case ".ply":
            data = ply.encode(scene)
        case ".spz":
            from .packed import encode_spz

            data = encode_spz(scene.gaussians, spz_version)
        case _:
            raise ViewSplatError(f"Cannot write {path}: its name must end in .vsplat, .ply, .spz or .json.")
    with replacing(path) as stream:
        stream.write(data)
