"""Outline the active splat's regions in colour. Blender's own wires are drawn first, so the splat covers them."""

from itertools import combinations, product
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from .properties import is_region, is_splat

_COLOURS = {"KEEP": (0.2, 0.9, 0.3, 0.8), "ERASE": (1.0, 0.1, 0.1, 0.8)}
_ANGLES = np.linspace(0, 2 * np.pi, 49).repeat(2)[1:-1]
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
_EDGES = [(a, b) for a, b in combinations(product((-1, 1), repeat=3), 2) if np.dot(a, b) == 1]
_SPHERE, _BOX = np.vstack([np.roll(_RING, axis, 1) for axis in range(3)]), np.reshape(_EDGES, (-1, 3))


def draw_region_outlines() -> None:
    context: Any = bpy.context
    active, space = context.active_object, context.space_data
    splat = active.parent if active and is_region(active) else active
    if not (splat and is_splat(splat) and space.overlay.show_overlays):
        return
    state: Any = gpu.state
    matrices: Any = gpu.matrix
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", state.viewport_get()[2:])
    shader.uniform_float("lineWidth", 1.5 * context.preferences.system.ui_scale)
    state.blend_set("ALPHA")
    for region in filter(is_region, splat.children):
        if region.viewsplat.region in _COLOURS and region.visible_get(viewport=space):
            ends = (_SPHERE if region.empty_display_type == "SPHERE" else _BOX) * region.empty_display_size
            shader.uniform_float("color", _COLOURS[region.viewsplat.region])
            with matrices.push_pop():
                matrices.multiply_matrix(region.matrix_world)
                batch_for_shader(shader, "LINES", {"pos": ends.tolist()}).draw(shader)
    state.blend_set("NONE")
