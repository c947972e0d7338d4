"""Draw a frame over the whole region. A late frame is warped by its depth, so that it stays put against meshes."""

from functools import cache
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..backend.viewsplat.protocol import COMPENSATED_PEAK, FrameMessage, InstanceMessage
from .canvas import Pixels
from .versions import declare_depth_write

_VERTEX = """
void main()
{
    screen = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""
# A point of the frame is (pixel, w, 1), where w is its depth, or the inverse of that under perspective.
_FRAGMENT = """
ivec2 inside(vec2 pixel)
{
    return ivec2(clamp(pixel, vec2(0.0), vec2(textureSize(colour, 0) - 1)));
}

/* GPUTexture takes only float buffers, so the four bytes of a pixel travel as the bits of one float. */
vec4 premultiplied(vec2 pixel)
{
    uint bits = floatBitsToUint(texelFetch(colour, inside(pixel), 0).r);
    vec4 srgb = vec4(uvec4(bits, bits >> 8u, bits >> 16u, bits >> 24u) & 255u) / 255.0;
    return vec4(srgb.rgb * srgb.a, srgb.a);
}

void main()
{
    /* The frame's points that land on this fragment lie on a line. Walk along it to the one on the surface. */
    mat4 rows = transpose(frame_to_clip);
    vec4 x = rows[0] - screen.x * rows[3];
    vec4 y = rows[1] - screen.y * rows[3];
    mat2 solve = mat2(y.y, -y.x, -x.y, x.x) * (1.0 / (x.y * y.x - x.x * y.y));
    vec2 origin = solve * vec2(x.w, y.w);
    vec2 along = solve * vec2(x.z, y.z);
    float w = usual;
    for (int turn = 0; turn < 4; turn++) {
        float z = texelFetch(depth, inside(origin + along * w), 0).r;
        w = z == 0.0 ? w : (orthographic > 0.0 ? z : 1.0 / z);
    }
    vec2 pixel = origin + along * w;
    vec2 first = floor(pixel - 0.5);
    vec2 share = pixel - 0.5 - first;
    vec4 srgb = mix(
        mix(premultiplied(first), premultiplied(first + vec2(1.0, 0.0)), share.x),
        mix(premultiplied(first + vec2(0.0, 1.0)), premultiplied(first + 1.0), share.x),
        share.y);
    vec4 clip = frame_to_clip * vec4(pixel, w, 1.0);
    if (srgb.a < 0.002 || clip.w <= 0.0) {
        discard;
    }
    vec3 value = srgb.rgb / srgb.a;
    vec3 decoded = mix(value / 12.92, pow((value + 0.055) / 1.055, vec3(2.4)), step(0.04045, value));
    result = vec4((peak > 0.0 ? peak * value * value * value * value : decoded) * srgb.a, srgb.a);
    gl_FragDepth = srgb.a < solid ? 1.0 : clamp(0.5 * clip.z / clip.w + 0.5, 0.0, 1.0);
}
"""


@cache
def _shader() -> Any:
    types: Any = gpu.types
    interface, info = types.GPUStageInterfaceInfo("viewsplat_frame"), types.GPUShaderCreateInfo()
    interface.smooth("VEC2", "screen")
    info.vertex_in(0, "VEC2", "corner")
    info.vertex_out(interface)
    info.sampler(0, "FLOAT_2D", "colour")
    info.sampler(1, "FLOAT_2D", "depth")
    info.push_constant("MAT4", "frame_to_clip")
    for name in ("usual", "orthographic", "solid", "peak"):
        info.push_constant("FLOAT", name)
    info.fragment_out(0, "VEC4", "result")
    declare_depth_write(info)
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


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
        shader = _shader()
        to_clip = np.array(world_to_clip) @ self._motion(instances) @ self._to_world
        shader.bind()
        shader.uniform_sampler("colour", self._colour)
        shader.uniform_sampler("depth", self._depth)
        shader.uniform_float("frame_to_clip", Matrix(to_clip.tolist()))
        shader.uniform_float("usual", self._usual)
        shader.uniform_float("orthographic", float(self._orthographic))
        shader.uniform_float("solid", 0.0 if among_meshes else 0.5)
        shader.uniform_float("peak", self._peak)
        gpu.state.blend_set("ALPHA_PREMULT")
        gpu.state.depth_test_set("LESS_EQUAL" if among_meshes else "ALWAYS")
        gpu.state.depth_mask_set(not among_meshes)
        batch_for_shader(shader, "TRIS", {"corner": [(-1, -1), (3, -1), (-1, 3)]}).draw(shader)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")
