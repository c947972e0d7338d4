"""Draw a frame over the whole region, with its depth."""

from functools import cache
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from .frames import Pixels

_VERTEX = """
void main()
{
    uv = corner * 0.5 + 0.5;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""
# GPUTexture takes only float buffers, so the four bytes of a pixel travel as the bits of one float.
_FRAGMENT = """
void main()
{
    ivec2 size = textureSize(colour, 0);
    ivec2 pixel = min(ivec2(uv * vec2(size)), size - 1);
    uint bits = floatBitsToUint(texelFetch(colour, pixel, 0).r);
    vec4 srgb = vec4(uvec4(bits, bits >> 8u, bits >> 16u, bits >> 24u) & 255u) / 255.0;
    if (srgb.a == 0.0) {
        discard;
    }
    vec3 light = mix(srgb.rgb / 12.92, pow((srgb.rgb + 0.055) / 1.055, vec3(2.4)), step(0.04045, srgb.rgb));
    result = vec4(light * srgb.a, srgb.a);
    vec4 clip = projection * vec4(0.0, 0.0, -texelFetch(depth, pixel, 0).r, 1.0);
    gl_FragDepth = srgb.a < 0.5 ? 1.0 : clamp(0.5 * clip.z / clip.w + 0.5, 0.0, 1.0);
}
"""


@cache
def _shader() -> Any:
    interface: Any = gpu.types.GPUStageInterfaceInfo("viewsplat_frame")  # type: ignore[call-arg]
    interface.smooth("VEC2", "uv")
    info: Any = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.vertex_out(interface)
    info.sampler(0, "FLOAT_2D", "colour")
    info.sampler(1, "FLOAT_2D", "depth")
    info.push_constant("MAT4", "projection")
    info.fragment_out(0, "VEC4", "result")
    if hasattr(info, "depth_write"):  # Blender 4.5 and later must be told that the shader sets depth.
        info.depth_write("ANY")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


def _texture(values: np.ndarray) -> Any:
    types: Any = gpu.types
    floats = values.view(np.float32).ravel()
    return types.GPUTexture(values.shape[1::-1], format="R32F", data=types.Buffer("FLOAT", len(floats), floats))


class Picture:
    """An `srgb8` frame on the GPU."""

    def __init__(self, pixels: Pixels) -> None:
        self._colour, self._depth = _texture(pixels.colour), _texture(pixels.depth)

    def draw(self, projection: Matrix) -> None:
        """Blend premultiplied scene-linear colour over what is there."""
        shader = _shader()
        shader.bind()
        shader.uniform_sampler("colour", self._colour)
        shader.uniform_sampler("depth", self._depth)
        shader.uniform_float("projection", projection)
        gpu.state.blend_set("ALPHA_PREMULT")
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(True)
        batch_for_shader(shader, "TRIS", {"corner": [(-1, -1), (3, -1), (-1, 3)]}).draw(shader)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")
