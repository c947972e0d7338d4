"""The shader that warps a frame to the current view, and gives it depth.

Blender turns GLSL into Metal's language with macros, so this keeps to the plain vector arithmetic that both share.
"""

from functools import cache
from typing import Any

import gpu
from gpu_extras.batch import batch_for_shader

from ..backend.viewsplat.protocol import OPAQUE_LEVEL
from . import versions

_CELL = 4  # Pixels between the vertices of the grid

# A point of the frame is (pixel, w, 1), where w is its depth, or the inverse of that under perspective.
_FUNCTIONS = """
ivec2 inside(vec2 pixel)
{
    return ivec2(clamp(pixel, vec2(0.0), vec2(textureSize(colour_map, 0)) - vec2(1.0)));
}

/* GPUTexture takes only float buffers, so the four bytes of a pixel travel as the bits of one float. */
vec4 premultiplied(vec2 pixel)
{
    uint bits = floatBitsToUint(texelFetch(colour_map, inside(pixel), 0).r);
    vec3 srgb = vec3(float(bits & 255u), float((bits >> 8u) & 255u), float((bits >> 16u) & 255u)) / 255.0;
    float top = float(bits >> 24u);
    float alpha = (top - (top > 128.0 ? 3.0 : 1.0)) / OPAQUE_LEVEL;
    return vec4(srgb * alpha, alpha);
}

float to_w(float z, float otherwise)
{
    return z == 0.0 ? otherwise : (orthographic > 0.0 ? z : 1.0 / z);
}

/* The frame's points that land here on the screen lie on a line. Walk along it to the one on the surface. */
vec3 surface(vec2 here)
{
    vec4 x = vec4(1.0, 0.0, 0.0, -here.x) * frame_to_clip;
    vec4 y = vec4(0.0, 1.0, 0.0, -here.y) * frame_to_clip;
    vec2 for_x = vec2(y.y, -y.x) / (x.y * y.x - x.x * y.y);
    vec2 for_y = vec2(-x.y, x.x) / (x.y * y.x - x.x * y.y);
    vec2 start = for_x * x.w + for_y * y.w;
    vec2 along = for_x * x.z + for_y * y.z;
    float w = usual;
    for (int turn = 0; turn < 4; turn++) {
        w = to_w(texelFetch(depth_map, inside(start + along * w), 0).r, w);
    }
    return vec3(start + along * w, w);
}

float clip_depth(vec3 place, float alpha)
{
    vec4 seen = frame_to_clip * vec4(place, 1.0);
    return (alpha < solid || seen.w <= 0.0) ? 1.0 : clamp(seen.z / seen.w, -1.0, 1.0);
}
""".replace("OPAQUE_LEVEL", f"{OPAQUE_LEVEL}.0")

_TRIANGLE = """
void main()
{
    screen = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}
"""

# Each instance is one row of the grid. A vertex takes the nearest depth of its four cells' corners, so that the
# splat's edge is never cut by a mesh that lies behind it.
_GRID = """
void main()
{
    screen = vec2(corner.x, corner.y + float(gl_InstanceID)) * cell - vec2(1.0);
    vec3 place = surface(screen);
    vec2 stride = 0.5 * cell * vec2(textureSize(depth_map, 0));
    float nearest = 0.0;
    for (int i = 0; i < 9; i++) {
        vec2 pixel = place.xy + stride * vec2(float(i % 3 - 1), float(i / 3 - 1));
        float z = texelFetch(depth_map, inside(pixel), 0).r;
        nearest = (z != 0.0 && (nearest == 0.0 || z < nearest)) ? z : nearest;
    }
    gl_Position = vec4(screen, clip_depth(vec3(place.xy, to_w(nearest, place.z)), premultiplied(place.xy).a), 1.0);
}
"""

_FRAGMENT = """
void main()
{
    vec3 place = surface(screen);
    vec2 first = floor(place.xy - vec2(0.5));
    vec2 share = place.xy - vec2(0.5) - first;
    vec4 srgb = mix(
        mix(premultiplied(first), premultiplied(first + vec2(1.0, 0.0)), share.x),
        mix(premultiplied(first + vec2(0.0, 1.0)), premultiplied(first + vec2(1.0, 1.0)), share.x),
        share.y);
    if (srgb.a < 0.002 || (frame_to_clip * vec4(place, 1.0)).w <= 0.0) {
        discard;
    }
    vec3 value = srgb.rgb / srgb.a;
    vec3 curved = pow((value + vec3(0.055)) / 1.055, vec3(2.4));
    vec3 decoded = mix(value / 12.92, curved, step(vec3(0.04045), value));
    result = vec4((peak > 0.0 ? peak * value * value * value * value : decoded) * srgb.a, srgb.a);
    WRITE_DEPTH
}
"""


def sources(fragment_depth: bool) -> tuple[str, str]:
    """The vertex and the fragment stage. Where fragments cannot write depth, a grid of vertices carries it."""
    if fragment_depth:
        write_depth = "gl_FragDepth = 0.5 * clip_depth(place, srgb.a) + 0.5;"
        return _TRIANGLE, _FUNCTIONS + _FRAGMENT.replace("WRITE_DEPTH", write_depth)
    return _FUNCTIONS + _GRID, _FUNCTIONS + _FRAGMENT.replace("WRITE_DEPTH", "")


@cache
def _compile(fragment_depth: bool) -> Any:
    types: Any = gpu.types
    interface = types.GPUStageInterfaceInfo("viewsplat_frame")
    info = types.GPUShaderCreateInfo()
    interface.smooth("VEC2", "screen")
    info.vertex_in(0, "VEC2", "corner")
    info.vertex_out(interface)
    info.sampler(0, "FLOAT_2D", "colour_map")
    info.sampler(1, "FLOAT_2D", "depth_map")
    info.push_constant("MAT4", "frame_to_clip")
    for name in ("usual", "orthographic", "solid", "peak"):
        info.push_constant("FLOAT", name)
    info.fragment_out(0, "VEC4", "result")
    if fragment_depth:
        info.depth_write("ANY")
    else:
        info.push_constant("VEC2", "cell")
    vertex, fragment = sources(fragment_depth)
    info.vertex_source(vertex)
    info.fragment_source(fragment)
    return gpu.shader.create_from_info(info)


def frame_shader() -> Any:
    return _compile(versions.HAS_FRAGMENT_DEPTH)


def cover_region(shader: Any) -> None:
    if versions.HAS_FRAGMENT_DEPTH:
        batch_for_shader(shader, "TRIS", {"corner": [(-1, -1), (3, -1), (-1, 3)]}).draw(shader)
        return
    state: Any = gpu.state
    columns, rows = (-(-side // _CELL) for side in state.viewport_get()[2:])
    shader.uniform_float("cell", (2 / columns, 2 / rows))
    strip = [(x, y) for x in range(columns + 1) for y in (0, 1)]
    batch: Any = batch_for_shader(shader, "TRI_STRIP", {"corner": strip})
    batch.draw_instanced(shader, instance_count=rows)
