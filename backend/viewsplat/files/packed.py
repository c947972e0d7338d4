"""The compact formats of other tools: compressed PLY, SPZ, SOG and .splat."""

import math
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gsply
import numpy as np
from gsply.sog_reader import sogread
from scipy.special import logit
from zstandard import ZstdError

from ..errors import ViewSplatError
from ..scene.gaussians import HARMONICS, OPACITY, ROTATION, SCALE, SH_CONSTANT, Gaussians
from ..scene.transform import transform_gaussians

SPZ_AXES = np.diag([1.0, -1, -1, 1])  # SPZ has y up where PLY has y down. This goes both ways.
_SPZ_INTEGER_BITS = 23
_SPLAT = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 4), ("rotation", "u1", 4)])


def _through_gsply(kind: str, read: Callable[[Any], Any], source: Path | bytes) -> Gaussians:
    try:
        data = read(source)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error, ZstdError) as error:
        raise ViewSplatError(f"it is a damaged {kind} file, or a kind of {kind} that is not supported.") from error
    higher = [] if data.shN is None else [data.shN.reshape(len(data.means), math.prod(data.shN.shape[1:]))]
    columns = [data.means, data.opacities.reshape(-1, 1), data.scales, data.quats, data.sh0, *higher]
    return Gaussians(np.hstack(columns, dtype=np.float32))


def decode_compressed_ply(data: bytes) -> Gaussians:
    return _through_gsply("compressed PLY", gsply.decompress_from_bytes, data)


def read_sog(path: Path) -> Gaussians:
    """A bundle, or an unbundled one's folder or meta.json."""
    return _through_gsply("SOG", sogread, path)


def read_spz(path: Path) -> Gaussians:
    return transform_gaussians(_through_gsply("SPZ", gsply.read_spz, path), SPZ_AXES)


def read_splat(path: Path) -> Gaussians:
    data = path.read_bytes()
    if not data or len(data) % _SPLAT.itemsize:
        raise ViewSplatError("it is a damaged or cut-off .splat file.")
    records = np.frombuffer(data, _SPLAT)
    colour = records["colour"] / 255
    opacity, scales = logit(colour[:, 3:].clip(1e-4, 1 - 1e-4)), np.log(records["scale"].clip(1e-30))
    columns = [records["mean"], opacity, scales, records["rotation"] / 128 - 1, (colour[:, :3] - 0.5) / SH_CONSTANT]
    return Gaussians(np.hstack(columns).astype(np.float32))


def encode_spz(gaussians: Gaussians) -> bytes:
    """Version 3, with positions as fine as the scene's extent allows."""
    flipped = transform_gaussians(gaussians, SPZ_AXES)
    raw = flipped.raw
    columns = [flipped.means, raw[:, SCALE:ROTATION], raw[:, ROTATION:HARMONICS], raw[:, OPACITY]]
    harmonics = raw[:, HARMONICS:].reshape(len(raw), -1, 3)
    data = gsply.GSData.from_arrays(*map(np.ascontiguousarray, [*columns, harmonics[:, 0], harmonics[:, 1:]]), "ply")
    bits = _SPZ_INTEGER_BITS - math.ceil(math.log2(np.abs(flipped.means).max() + 2))
    with tempfile.TemporaryDirectory() as scratch:
        gsply.write_spz(path := Path(scratch, "scene.spz"), data, fractional_bits=max(bits, 1))
        return path.read_bytes()
