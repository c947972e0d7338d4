"""The compact formats of other tools: compressed PLY, SPZ, SOG and .splat."""

import gzip
import io
import json
import math
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Any, cast

import gsply
import numpy as np
from gsply.sog_reader import sogread
from PIL import Image
from scipy.special import logit
from zstandard import ZstdError

from ..errors import ViewSplatError
from ..limits import check_gaussians
from ..scene.gaussians import HARMONICS, OPACITY, ROTATION, SCALE, SH_CONSTANT, Gaussians
from ..scene.transform import transform_gaussians

SPZ_AXES = np.diag([1.0, -1, -1, 1])  # SPZ has y up where PLY has y down. This goes both ways.
_SPZ_INTEGER_BITS = 23
_SPLAT = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 4), ("rotation", "u1", 4)])


_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, EOFError, OverflowError, RuntimeError),
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, ZstdError, struct.error),
)
_MOST_BYTES, _SLACK = 100, 1 << 26  # Unpacked: for each Gaussian, and for a file's other parts


def _through_gsply(kind: str, read: Callable[[Any], Any], source: Path | bytes) -> Gaussians:
    try:
        data = read(source)
    except _DAMAGE as error:
        raise ViewSplatError(f"it is a damaged {kind} file, or a kind of {kind} that is not supported.") from error
    higher = [] if data.shN is None else [data.shN.reshape(len(data.means), math.prod(data.shN.shape[1:]))]
    columns = [data.means, data.opacities.reshape(-1, 1), data.scales, data.quats, data.sh0, *higher]
    return Gaussians(np.hstack(columns, dtype=np.float32))


def _check_claim(count: int, unpacked_bytes: int) -> None:
    check_gaussians(count)
    if unpacked_bytes > _MOST_BYTES * count + _SLACK:
        raise ValueError("It unpacks to far more than its Gaussians.")


def decode_compressed_ply(data: bytes) -> Gaussians:
    return _through_gsply("compressed PLY", gsply.decompress_from_bytes, data)


def _checked_sog(path: Path) -> Any:
    with ExitStack() as stack:
        if path.is_file() and path.name != "meta.json":
            bundle = stack.enter_context(zipfile.ZipFile(path))
            root, unpacked = cast(Any, zipfile.Path(bundle)), sum(entry.file_size for entry in bundle.infolist())
        else:
            root, unpacked = path if path.is_dir() else path.parent, 0
        meta = json.loads(stack.enter_context((root / "meta.json").open("rb")).read(_SLACK))
        _check_claim(meta["count"] if "count" in meta else meta["means"]["shape"][0], unpacked)
        names = [name for part in meta.values() if isinstance(part, dict) for name in part.get("files", ())]
        if any(PureWindowsPath(name).name != name for name in names):
            raise ValueError("It names files outside its own folder.")
        if "count" in meta.get("shN", ()):  # gsply's kernel trusts this.
            palette = Image.open(stack.enter_context((root / meta["shN"]["files"][0]).open("rb")))
            if meta["shN"]["count"] > 64 * palette.height:
                raise ValueError("Its palette is smaller than it claims.")
    return sogread(path)


def read_sog(path: Path) -> Gaussians:
    """A bundle, or an unbundled one's folder or meta.json."""
    return _through_gsply("SOG", _checked_sog, path)


def _checked_spz(path: Path) -> Any:
    with path.open("rb") as stream:
        header, unpacked = stream.read(12), 0
        if not header.startswith(b"NGSP"):  # Before version 4, the header is inside the gzip.
            stream.seek(0)
            header = gzip.GzipFile(fileobj=stream).read(12)
            stream.seek(-4, io.SEEK_END)
            unpacked = int.from_bytes(stream.read(), "little")
    _check_claim(struct.unpack("<4sII", header)[2], unpacked)
    return gsply.read_spz(path)


def read_spz(path: Path) -> Gaussians:
    return transform_gaussians(_through_gsply("SPZ", _checked_spz, path), SPZ_AXES)


def read_splat(path: Path) -> Gaussians:
    count, rest = divmod(path.stat().st_size, _SPLAT.itemsize)
    check_gaussians(count)
    if not count or rest:
        raise ViewSplatError("it is a damaged or cut-off .splat file.")
    records = np.fromfile(path, _SPLAT)
    colour = records["colour"] / 255
    opacity, scales = logit(colour[:, 3:].clip(1e-4, 1 - 1e-4)), np.log(records["scale"].clip(1e-30))
    columns = [records["mean"], opacity, scales, records["rotation"] / 128 - 1, (colour[:, :3] - 0.5) / SH_CONSTANT]
    return Gaussians(np.hstack(columns).astype(np.float32))


def encode_spz(gaussians: Gaussians, version: int) -> bytes:
    """Its positions are as fine as the scene's extent allows."""
    flipped = transform_gaussians(gaussians, SPZ_AXES)
    raw = flipped.raw
    columns = [flipped.means, raw[:, SCALE:ROTATION], raw[:, ROTATION:HARMONICS], raw[:, OPACITY]]
    harmonics = raw[:, HARMONICS:].reshape(len(raw), -1, 3)
    data = gsply.GSData.from_arrays(*map(np.ascontiguousarray, [*columns, harmonics[:, 0], harmonics[:, 1:]]), "ply")
    bits = _SPZ_INTEGER_BITS - math.ceil(math.log2(np.abs(flipped.means).max() + 2))
    with tempfile.TemporaryDirectory() as scratch:
        gsply.write_spz(path := Path(scratch, "scene.spz"), data, version=version, fractional_bits=max(bits, 1))
        return path.read_bytes()
