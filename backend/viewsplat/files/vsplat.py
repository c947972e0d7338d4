"""The .vsplat file: safetensors, laid out as docs/file-format.md says."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ..errors import ViewSplatError
from ..scene.gaussians import OPACITY, Gaussians
from ..scene.scene import Scene
from ..scene.view_mlps import ViewMlps
from .transforms import from_frame, to_frame

VERSION = 1


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Half precision where that loses nothing."""
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    return halves if np.array_equal(halves, values) else values


def encode(scene: Scene) -> bytes:
    gaussians, mlps = scene.gaussians, scene.mlps
    tensors = {"means": gaussians.means, "attributes": _narrowed(gaussians.raw[:, OPACITY:])}
    description: dict[str, Any] = {
        "version": VERSION,
        "scale_activation": gaussians.scale_activation,
        "antialiased": gaussians.antialiased,
        "scene_to_upright": scene.scene_to_upright.tolist(),
        "cameras": [to_frame(camera) for camera in scene.cameras],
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


def decode(data: bytes) -> Scene:
    try:
        # safetensors gives a file's metadata only for a path, and a packed scene has none.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        description = json.loads(header["__metadata__"]["viewsplat"])
        if description["version"] > VERSION:
            raise ViewSplatError(f"it has format version {description['version']}. Update ViewSplat to open it.")
        return _assemble(description, safetensors.numpy.load(data))
    except (SafetensorError, LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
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
