"""Convert cameras between Blender and the backend."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import CameraMessage, FrameMessage, InstanceMessage


def frame_message(
    projection: Matrix, camera_to_world: Matrix, size: tuple[int, int], instances: list[InstanceMessage]
) -> FrameMessage:
    """Ask for what an OpenGL projection shows. Its lens, shift, sensor fit, zoom and clipping all come along.

    The camera's y axis is left pointing up, so rows come back from the bottom, which is Blender's order.
    """
    p, (width, height) = np.array(projection, float), size
    orthographic = bool(p[3, 3])
    shift = p[:2, 3] if orthographic else -p[:2, 2]
    if orthographic:
        near, far = (p[2, 3] + 1) / p[2, 2], (p[2, 3] - 1) / p[2, 2]
    else:
        near, far = p[2, 3] / (p[2, 2] - 1), p[2, 3] / min(p[2, 2] + 1, -1e-12)
    camera = CameraMessage(
        width=width,
        height=height,
        fx=p[0, 0] * width / 2,
        fy=p[1, 1] * height / 2,
        cx=(1 + shift[0]) * width / 2,
        cy=(1 + shift[1]) * height / 2,
        camera_to_world=(np.array(camera_to_world, float) * (1, 1, -1, 1)).tolist(),
        orthographic=orthographic,
    )
    return FrameMessage(camera=camera, near=near, far=far, instances=instances)


def through_camera(
    depsgraph: Any, camera: Any, render: Any, size: tuple[int, int], instances: list[InstanceMessage]
) -> FrameMessage:
    """What a camera object sees, with a scene's `render` settings."""
    camera = camera.evaluated_get(depsgraph)
    if camera.type != "CAMERA" or camera.data.type not in ("PERSP", "ORTHO"):
        raise BackendError("ViewSplat renders only through perspective and orthographic cameras.")
    aspect = {"scale_x": render.pixel_aspect_x, "scale_y": render.pixel_aspect_y}
    projection = camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1], **aspect)
    return frame_message(projection, camera.matrix_world.normalized(), size, instances)


def cut_out(frame: FrameMessage, left: float, bottom: float, width: int, height: int) -> None:
    camera = frame["camera"]
    camera["cx"] -= left
    camera["cy"] -= bottom
    camera["width"], camera["height"] = width, height


def new_camera(name: str, source: CameraMessage, scene_to_parent: np.ndarray) -> Any:
    """A camera object that sees what a photo did."""
    data, long_side = bpy.data.cameras.new(name), max(source["width"], source["height"])
    data.lens = source["fx"] / long_side * data.sensor_width
    data.shift_x = (source["width"] / 2 - source["cx"]) / long_side
    data.shift_y = (source["cy"] - source["height"] / 2) / long_side
    data.display_size = 0.12
    obj = bpy.data.objects.new(name, data)
    obj.matrix_basis = Matrix((scene_to_parent @ source["camera_to_world"] * (1, -1, -1, 1)).tolist())
    return obj
