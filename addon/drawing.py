"""Draw a frame over the whole region. A late frame is warped by its depth, so that it stays put against meshes."""

from typing import Any

import gpu
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.protocol import COMPENSATED_PEAK, FrameMessage, InstanceMessage
from .canvas import Pixels
from .frame_shader import cover_region, frame_shader


def _texture(values: np.ndarray) -> Any:
    types: Any = gpu.types
    floats = values.view(np.float32).ravel()
    return types.GPUTexture(values.shape[1::-1], format="R32F", data=types.Buffer("FLOAT", len(floats), floats))


class Picture:
    """An `srgb8` frame on the GPU."""

    def __init__(self, pixels: Pixels, frame: FrameMessage, compensated: bool = False) -> None:
        self._peak = COMPENSATED_PEAK * compensated
        self._colour, self._depth = _texture(pixels.colour[0]), _texture(pixels.depth)
        camera, self._instances = frame["camera"], frame["instances"]
        self._orthographic, some = camera["orthographic"], pixels.depth[::16, ::16]
        depth = float(np.median(some[some != 0])) if some.any() else 1.0
        self._usual = depth if self._orthographic else 1 / depth
        rays = np.diag([1 / camera["fx"], 1 / camera["fy"], 1, 1])
        rays[:2, 3] = -camera["cx"] / camera["fx"], -camera["cy"] / camera["fy"]
        self._to_world = camera["camera_to_world"] @ (rays if self._orthographic else rays[[0, 1, 3, 2]])

    def _motion(self, instances: list[InstanceMessage]) -> np.ndarray:
        """A lone splat's frame can follow the object as well as the view."""
        if len(instances) == len(self._instances) == 1 and np.linalg.det(self._instances[0]["scene_to_world"]):
            return instances[0]["scene_to_world"] @ np.linalg.inv(self._instances[0]["scene_to_world"])
        return np.eye(4)

    def draw(self, world_to_clip: Matrix, instances: list[InstanceMessage], among_meshes: bool) -> None:
        """Blend premultiplied scene-linear colour. Among meshes it obeys the depth buffer; alone, it fills it."""
        shader = frame_shader()
        to_clip = np.array(world_to_clip) @ self._motion(instances) @ self._to_world
        shader.bind()
        shader.uniform_sampler("colour_map", self._colour)
        shader.uniform_sampler("depth_map", self._depth)
        shader.uniform_float("frame_to_clip", Matrix(to_clip.tolist()))
        shader.uniform_float("usual", self._usual)
        shader.uniform_float("orthographic", float(self._orthographic))
        shader.uniform_float("solid", 0.0 if among_meshes else 0.5)
        shader.uniform_float("peak", self._peak)
        gpu.state.blend_set("ALPHA_PREMULT")
        gpu.state.depth_test_set("LESS_EQUAL" if among_meshes else "ALWAYS")
        gpu.state.depth_mask_set(not among_meshes)
        cover_region(shader)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")
