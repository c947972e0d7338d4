"""Cameras as nerfstudio's transforms.json."""

import json
import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from ..errors import ViewSplatError
from ..scene.camera import OPENGL_TO_OPENCV, Camera

_ORTHOGRAPHIC = "ORTHOPHOTO"  # nerfstudio's name for it


def to_frame(camera: Camera) -> dict[str, Any]:
    return {
        "file_path": camera.name,
        "camera_model": _ORTHOGRAPHIC if camera.orthographic else "PINHOLE",
        "w": int(camera.width),
        "h": int(camera.height),
        "fl_x": float(camera.fx),
        "fl_y": float(camera.fy),
        "cx": float(camera.cx),
        "cy": float(camera.cy),
        "transform_matrix": (camera.camera_to_world @ OPENGL_TO_OPENCV).tolist(),
    }


def from_frame(frame: dict[str, Any]) -> Camera:
    model = frame.get("camera_model", "PINHOLE")
    if "FISHEYE" in model or model == "EQUIRECTANGULAR":
        raise ViewSplatError(f"{model} cameras are not supported.")
    return Camera(
        width=int(frame["w"]),
        height=int(frame["h"]),
        fx=float(frame["fl_x"]),
        fy=float(frame["fl_y"]),
        cx=float(frame["cx"]),
        cy=float(frame["cy"]),
        camera_to_world=np.array(frame["transform_matrix"], float) @ OPENGL_TO_OPENCV,
        orthographic=model == _ORTHOGRAPHIC,
        name=str(frame["file_path"]),
    )


def _picture_size(folder: Path, name: str) -> tuple[int, int]:
    """NeRF's synthetic scenes give no size, and no suffix in a picture's name."""
    path = folder.joinpath(*PureWindowsPath(name).parts)
    if not (found := next((p for p in (path, Path(f"{path}.png"), Path(f"{path}.jpg")) if p.is_file()), None)):
        raise ViewSplatError(f"'w' is missing, and the picture {name} is not there to give the size.")
    with Image.open(found) as picture:
        return picture.size


def _completed(frame: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Other tools leave out what follows from the rest, or give fields of view."""
    frame = {"file_path": ""} | {key: value for key, value in frame.items() if value is not None}
    if "w" not in frame:
        frame["w"], frame["h"] = _picture_size(folder, frame["file_path"])
    width, height = float(frame["w"]), float(frame["h"])
    for axis, side in (("x", width), ("y", height)):
        if f"fl_{axis}" not in frame and f"camera_angle_{axis}" in frame:
            frame[f"fl_{axis}"] = side / 2 / math.tan(frame[f"camera_angle_{axis}"] / 2)
    frame["transform_matrix"] = [*frame["transform_matrix"], [0, 0, 0, 1]][:4]
    return {"fl_y": frame["fl_x"], "cx": width / 2, "cy": height / 2} | frame


def read_cameras(path: str | PathLike[str]) -> list[Camera]:
    """The cameras of a transforms.json. Each frame takes the settings that it lacks from the top level."""
    try:
        document = json.loads(Path(path).read_bytes())
        cameras = [from_frame(_completed(document | frame, Path(path).parent)) for frame in document["frames"]]
    except OSError as error:
        raise ViewSplatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except KeyError as error:
        raise ViewSplatError(f"Cannot read cameras from {path}: {error} is missing.") from error
    except (ValueError, TypeError, ArithmeticError, ViewSplatError) as error:
        raise ViewSplatError(f"Cannot read cameras from {path}: {error}") from error
    if not cameras:
        raise ViewSplatError(f"{path} lists no cameras.")
    return cameras


def encode(cameras: Sequence[Camera]) -> bytes:
    if not cameras:
        raise ViewSplatError("This scene has no source cameras to export.")
    return json.dumps({"frames": [to_frame(camera) for camera in cameras]}, indent=2).encode()
