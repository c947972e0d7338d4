"""The .vsplat file: safetensors, laid out as docs/file-format.md says."""

import io
import json
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import safetensors.numpy

from ..errors import ViewSplatError
from ..limits import check_gaussians
from ..scene.gaussians import OPACITY, Gaussians
from ..scene.scene import Scene
from ..scene.view_mlps import ViewMlps
from .transforms import from_frame, to_frame

VERSION = 1
_LONGEST_HEADER = 100_000_000


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Half precision where that loses nothing."""
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    return halves if np.array_equal(halves, values) else values


def encode(scene: Scene) -> bytes:
    """A camera keeps its photo's name, but no folder."""
    gaussians, mlps = scene.gaussians, scene.mlps
    tensors = {"means": gaussians.means, "attributes": _narrowed(gaussians.raw[:, OPACITY:])}
    description: dict[str, Any] = {
        "version": VERSION,
        "scale_activation": gaussians.scale_activation,
        "antialiased": gaussians.antialiased,
        "scene_to_upright": scene.scene_to_upright.tolist(),
        "cameras": [to_frame(replace(camera, name=PureWindowsPath(camera.name).name)) for camera in scene.cameras],
    }
    if mlps:
        tensors |= {"codes": mlps.codes, "layers": mlps.layers}
        description["mlps"] = {
            "starts": [int(start) for start in mlps.starts],
            "hidden": int(mlps.hidden),
            "outputs": [int(column) for column in mlps.outputs],
            "usual_distance": float(mlps.usual_distance),
            "viewpoint": mlps.viewpoint,
        }
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return safetensors.numpy.save(tensors, {"viewsplat": json.dumps(description)})


def _view(body: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    first, last = entry["data_offsets"]
    return body[first:last].view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).reshape(entry["shape"])


def decode(stream: io.BufferedIOBase, size: int) -> Scene:
    """The arrays are views of one read. safetensors' own reader would copy them, and drop the metadata."""
    try:
        length = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(length if length <= min(size, _LONGEST_HEADER) else 0))
        description = json.loads(header.pop("__metadata__")["viewsplat"])
        if description["version"] > VERSION:
            raise ViewSplatError(f"it has format version {description['version']}. Update ViewSplat to open it.")
        check_gaussians(header["means"]["shape"][0])
        stream.readinto((body := np.empty(size - 8 - length, np.uint8)).data)
        return _assemble(description, {name: _view(body, entry) for name, entry in header.items()})
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ViewSplatError("it is damaged, or is neither a .vsplat scene nor a PLY.") from error


def _assemble(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> Scene:
    raw = np.concatenate([tensors["means"], tensors["attributes"]], axis=1, dtype=np.float32)
    mlps = None
    if settings := description.get("mlps"):
        mlps = ViewMlps(
            codes=tensors["codes"],
            layers=tensors["layers"].astype(np.float32),
            starts=tuple(int(start) for start in settings["starts"]),
            hidden=int(settings["hidden"]),
            outputs=tuple(int(column) for column in settings["outputs"]),
            usual_distance=float(settings["usual_distance"]),
            viewpoint=settings["viewpoint"],
        )
    return Scene(
        Gaussians(raw, description["scale_activation"], bool(description["antialiased"])),
        mlps,
        tuple(from_frame(frame) for frame in description["cameras"]),
        np.array(description["scene_to_upright"], float),
    )
