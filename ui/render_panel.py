"""Render settings: ours, and the stock panels that apply to our engine."""

from typing import Any

import bpy

from ..addon import compositing, plates
from ..addon.engine import Engine
from ..addon.views import ENGINE
from ..operators.render_with_meshes import RenderWithMeshes, StopRenderingWithMeshes
from .text import draw_wrapped

# Stock panels that name only EEVEE and Workbench, but suit us too
_ALSO = ("DATA_PT_camera_dof", "DATA_PT_camera_dof_aperture", "EEVEE_WORLD_PT_surface")


def draw_mesh_switch(layout: Any, context: Any) -> None:
    draw_wrapped(layout, Engine.last_failure, 28, "ERROR")
    column = layout.column(align=True)
    if plates.are_in_use(context.scene):
        column.label(text="Renders use baked plates.", icon="INFO")
        column.operator(RenderWithMeshes.bl_idname, text="Render Splats Live Again", icon="FILE_REFRESH")
    if compositing.is_set_up(context.scene):
        column.operator(StopRenderingWithMeshes.bl_idname, icon="X")
        return
    if context.engine != ENGINE:
        column.label(text="Renders leave splats out.", icon="ERROR")
    column.operator(RenderWithMeshes.bl_idname, icon="MESH_MONKEY")


def draw_colours(layout: Any, scene: Any) -> None:
    row = layout.row(align=True)
    row.prop(scene.viewsplat, "use_background")
    row.prop(scene.viewsplat, "background", text="")
    if scene.view_settings.view_transform != "Standard":
        layout.prop(scene.viewsplat, "compensate")


class RenderPanel(bpy.types.Panel):
    bl_idname, bl_label = "VIEWSPLAT_PT_render", "ViewSplat"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "render"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.engine == ENGINE or compositing.helper_of(context.scene) is not None

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        scene, layout.use_property_split = context.scene, True
        layout.prop((compositing.helper_of(scene) or scene).render, "film_transparent", text="Transparent Film")
        layout.prop(scene.viewsplat, "supersample")
        layout.prop(scene.viewsplat, "samples")
        if context.engine == ENGINE:
            layout.prop(context.view_layer, "use_pass_z", text="Depth Pass")
            layout.prop(scene.render, "use_motion_blur")
            shutter = layout.column()
            shutter.active = scene.render.use_motion_blur
            shutter.prop(scene.render, "motion_blur_shutter")
            shutter.prop(scene.render, "motion_blur_position", text="Position")
        draw_mesh_switch(layout, context)


def _stock_engine_sets() -> list[set[str]]:
    """Blender marks the panels that suit any engine with its old internal one's name."""
    panels: list[Any] = [panel for panel in bpy.types.Panel.__subclasses__() if hasattr(panel, "COMPAT_ENGINES")]
    return [p.COMPAT_ENGINES for p in panels if "BLENDER_RENDER" in p.COMPAT_ENGINES or p.__name__ in _ALSO]


def attach() -> None:
    for engines in _stock_engine_sets():
        engines.add(ENGINE)


def detach() -> None:
    for engines in _stock_engine_sets():
        engines.discard(ENGINE)


classes = (RenderPanel,)
