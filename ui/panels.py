"""The sidebar tab, and the stock panels that apply to our engine."""

from typing import Any

import bpy

from ..addon.engine import Engine
from ..addon.properties import is_splat
from ..operators.import_photos import ImportPhotos


class SidebarPanel(bpy.types.Panel):
    bl_idname = "VIEWSPLAT_PT_sidebar"
    bl_label = bl_category = "ViewSplat"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.operator(ImportPhotos.bl_idname, icon="IMAGE_DATA")
        if not is_splat(context.object):
            return
        if context.scene.render.engine != Engine.bl_idname:
            switch = layout.operator("wm.context_set_enum", text="Use the ViewSplat Engine", icon="SCENE")
            switch.data_path, switch.value = "scene.render.engine", Engine.bl_idname
        elif context.space_data.shading.type != "RENDERED":
            switch = layout.operator("wm.context_set_enum", text="Show in This View", icon="SHADING_RENDERED")
            switch.data_path, switch.value = "space_data.shading.type", "RENDERED"
        settings = context.object.viewsplat
        layout.label(text=f"{settings.gaussians:,} Gaussians")
        layout.prop(settings, "use_adaptation")
        strength = layout.row()
        strength.active = settings.use_adaptation
        strength.prop(settings, "adaptation")
        layout.prop(settings, "opacity")
        layout.prop(settings, "splat_size")


class FilmPanel(bpy.types.Panel):
    bl_idname = "VIEWSPLAT_PT_film"
    bl_label = "Film"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "render"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.engine == Engine.bl_idname

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.prop(context.scene.render, "film_transparent", text="Transparent")
        if context.scene.world and not context.scene.render.film_transparent:
            layout.prop(context.scene.world, "color", text="Background")
        layout.prop(context.view_layer, "use_pass_z", text="Depth Pass")


def _stock_engine_sets() -> list[set[str]]:
    """Blender marks the panels that suit any engine with its old internal one's name."""
    engine_sets = (getattr(panel, "COMPAT_ENGINES", set()) for panel in bpy.types.Panel.__subclasses__())
    return [engines for engines in engine_sets if "BLENDER_RENDER" in engines]


def adopt_stock_panels() -> None:
    for engines in _stock_engine_sets():
        engines.add(Engine.bl_idname)


def release_stock_panels() -> None:
    for engines in _stock_engine_sets():
        engines.discard(Engine.bl_idname)


classes = (SidebarPanel, FilmPanel)
