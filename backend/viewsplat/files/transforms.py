"""Cameras as nerfstudio's transforms.json."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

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


def read_cameras(path: str | PathLike[str]) -> list[Camera]:
    """The cameras of a transforms.json. Each frame takes the settings that it lacks from the top level."""
    try:
        document = json.loads(Path(path).read_bytes())
        cameras = [from_frame(document | frame) for frame in document["frames"]]
    except OSError as error:
        raise ViewSplatError(f"Cannot read {path}: {error.strerror}.") from error
    except KeyError as error:
        raise ViewSplatError(f"Cannot read cameras from {path}: {error} is missing.") from error
    except (ValueError, TypeError, OverflowError, ViewSplatError) as error:
        raise ViewSplatError(f"Cannot read cameras from {path}: {error}") from error
    if not cameras:
        raise ViewSplatError(f"{path} lists no cameras.")
    return cameras


def encode(cameras: Sequence[Camera]) -> bytes:
    if not cameras:
        raise ViewSplatError("This scene has no source cameras to export.")
    return json.dumps({"frames": [to_frame(camera) for camera in cameras]}, indent=2).encode()
