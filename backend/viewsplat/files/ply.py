"""Standard 3DGS PLY."""

import io
import re

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from plyfile import PlyData, PlyElement, PlyParseError

from ..errors import ViewSplatError
from ..limits import check_gaussians
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, ROTATION, SCALE, Gaussians
from ..scene.scene import Scene


def _properties(columns: int) -> list[str]:
    """The property for each raw column. A PLY lists its higher harmonics channel by channel."""
    higher = (columns - HARMONICS) // 3 - 1
    names = ["x", "y", "z", "opacity", *(f"scale_{i}" for i in range(3)), *(f"rot_{i}" for i in range(4))]
    names += [f"f_dc_{channel}" for channel in range(3)]
    return names + [f"f_rest_{channel * higher + k}" for k in range(higher) for channel in range(3)]


def _check_header(header: bytes, size: int) -> None:
    """The parser would first allocate whatever the header claims."""
    least = 0
    for element in re.split(rb"[\r\n]\s*element\s", header.partition(b"end_header")[0])[1:]:
        count = int(found[1]) if (found := re.match(rb"\s*\S+\s+(\d{1,30})", element)) else 0
        check_gaussians(count)
        least += count * max(1, element.count(b"property"))
    if least > size:
        raise ViewSplatError("it is a damaged or cut-off PLY (its header claims more than the file holds).")


def decode(stream: io.BufferedIOBase, size: int) -> Scene:
    _check_header(stream.read(1 << 20), size)
    stream.seek(0)
    try:
        ply = PlyData.read(stream)
    except (PlyParseError, ValueError, LookupError, OverflowError, StopIteration) as error:
        raise ViewSplatError(f"it is a damaged or cut-off PLY ({error}).") from error
    if "chunk" in ply:
        from .packed import decode_compressed_ply

        stream.seek(0)
        return Scene(decode_compressed_ply(stream.read()))
    present = ply["vertex"].data.dtype.names if "vertex" in ply else ()
    columns = COLUMNS_BY_DEGREE[0] + sum(name.startswith("f_rest_") for name in present)
    if missing := [name for name in _properties(columns) if name not in present]:
        raise ViewSplatError(f"it is a mesh or a point cloud, not a Gaussian splat (it has no {missing[0]!r}).")
    if ply["vertex"].data.dtype.hasobject:
        raise ViewSplatError("it is a damaged PLY (a Gaussian's property is a list).")
    raw = structured_to_unstructured(ply["vertex"].data[_properties(columns)], np.float32)
    return Scene(Gaussians(np.array(raw, order="C")))


def encode(scene: Scene) -> bytes:
    """The base Gaussians, with the properties in the order that the reference 3DGS code writes."""
    raw = scene.gaussians.raw.copy()
    raw[:, SCALE:ROTATION] = scene.gaussians.log_scales
    names = _properties(raw.shape[1])
    source = unstructured_to_structured(raw, names=names)
    harmonics = [*names[HARMONICS : HARMONICS + 3], *(f"f_rest_{i}" for i in range(len(names) - HARMONICS - 3))]
    order = ["x", "y", "z", "nx", "ny", "nz", *harmonics, *names[3:HARMONICS]]
    vertices = np.zeros(len(raw), [(name, "<f4") for name in order])
    vertices[names] = source
    stream = io.BytesIO()
    PlyData([PlyElement.describe(vertices, "vertex")], byte_order="<").write(stream)
    return stream.getvalue()
