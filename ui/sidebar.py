"""The ViewSplat tab of the 3D view's sidebar."""

from itertools import product
from typing import Any

import bpy

from ..addon import jobs, launching, views
from ..addon.properties import is_region
from ..addon.versions import HAS_NATIVE_SPLATS
from ..operators.add_camera_path import KINDS, AddCameraPath
from ..operators.add_ground import AddGround
from ..operators.add_region import AddRegion
from ..operators.bake_plates import BakePlates
from ..operators.convert_to_native import ConvertToNative
from ..operators.export_static import ExportStatic, draw_choices
from ..operators.import_photos import ImportPhotos
from ..operators.import_splat import ImportSplat
from ..operators.level_ground import LevelGround
from ..operators.make_world import MakeWorld
from ..operators.manage_backend import InstallBackend, install_label
from ..operators.on_splat import active_splat
from ..operators.preview_export import EndPreview, PreviewExport
from ..operators.set_real_size import SetRealSize
from .progress import draw_jobs
from .render_panel import draw_colours, draw_mesh_switch


class _Tab(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "ViewSplat"
    layout: Any


class _SplatTab(_Tab):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_splat(context) is not None


class ImportPanel(_Tab):
    bl_idname, bl_label = "VIEWSPLAT_PT_import", "ViewSplat"

    def draw(self, context: Any) -> None:
        if not launching.is_ready() and not jobs.running:
            self.layout.operator(InstallBackend.bl_idname, text=install_label(), icon="IMPORT")
        buttons = self.layout.column(align=True)
        buttons.operator(ImportPhotos.bl_idname, icon="IMAGE_DATA")
        buttons.operator(ImportSplat.bl_idname, icon="FILEBROWSER")
        draw_jobs(self.layout)


class SplatPanel(_SplatTab):
    bl_idname, bl_label = "VIEWSPLAT_PT_splat", "Splat"

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, active_splat(context).viewsplat
        facts = layout.column(align=True)
        facts.label(text=f"{settings.gaussians:,} Gaussians, {settings.megabytes:,.0f} MB")
        if stream := views.viewports.get(context.area.regions[-1].as_pointer()):
            facts.label(text=stream.timing)
        if settings.adaptive:
            layout.prop(settings, "use_adaptation")
            adaptation = layout.column(align=True)
            adaptation.active = settings.use_adaptation
            adaptation.prop(settings, "adaptation")
            adaptation.prop(context.scene.viewsplat, "show_change", toggle=True)
        else:
            layout.prop(settings, "antialias")
        look = layout.column(align=True)
        for name in ("opacity", "exposure", "splat_size"):
            look.prop(settings, name)


class CleanUpPanel(_SplatTab):
    bl_idname, bl_label = "VIEWSPLAT_PT_clean_up", "Clean Up"

    def draw(self, context: Any) -> None:
        splat, grid = active_splat(context), self.layout.grid_flow(columns=2, row_major=True, align=True)
        for role, (shape, name) in product(("KEEP", "ERASE"), (("CUBE", "Box"), ("SPHERE", "Sphere"))):
            button = grid.operator(AddRegion.bl_idname, text=f"{role.title()} {name}")
            button.role, button.shape = role, shape
        for region in filter(is_region, splat.children):
            self.layout.prop(region.viewsplat, "region", text=region.name, translate=False)
        if splat.viewsplat.use_crop:
            self.layout.prop(splat.viewsplat, "use_crop")
            button = self.layout.operator(AddRegion.bl_idname, text="Turn Crop Into a Keep Box")
            button.role, button.shape, button.from_crop = "KEEP", "CUBE", True


class PlacePanel(_SplatTab):
    bl_idname, bl_label, bl_options = "VIEWSPLAT_PT_place", "Ground and Light", {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        tools = self.layout.column(align=True)
        tools.operator(LevelGround.bl_idname, icon="GRID")
        tools.operator(SetRealSize.bl_idname, icon="DRIVER_DISTANCE")
        tools.operator(AddGround.bl_idname, icon="MESH_GRID")
        tools.operator(MakeWorld.bl_idname, icon="WORLD")


class OutputPanel(_SplatTab):
    bl_idname, bl_label = "VIEWSPLAT_PT_output", "Render"

    def draw(self, context: Any) -> None:
        paths = self.layout.column(align=True)
        for kind, label, _ in KINDS:
            paths.operator(AddCameraPath.bl_idname, text=f"Add {label}", icon="CON_FOLLOWPATH").kind = kind
        draw_colours(self.layout, context.scene)
        draw_mesh_switch(self.layout, context)
        self.layout.operator(BakePlates.bl_idname, icon="RENDERLAYERS")


class ExportPanel(_SplatTab):
    bl_idname, bl_label, bl_options = "VIEWSPLAT_PT_export", "Export", {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        splat, choices = active_splat(context), context.scene.viewsplat
        if splat.viewsplat.preview_of:
            self.layout.operator(EndPreview.bl_idname, icon="X")
            return
        self.layout.row().prop(choices, "web_format", expand=True)
        draw_choices(self.layout, choices, splat, choices.web_format, baked=True)
        self.layout.operator(PreviewExport.bl_idname, icon="HIDE_OFF")
        button = self.layout.operator(ExportStatic.bl_idname, icon="EXPORT")
        button.file_format, button.budget = choices.web_format, choices.budget
        button.degree, button.spz_version = choices.degree, choices.spz_version
        if HAS_NATIVE_SPLATS:
            self.layout.operator(ConvertToNative.bl_idname, icon="OUTLINER_OB_POINTCLOUD")


classes = (ImportPanel, SplatPanel, CleanUpPanel, PlacePanel, OutputPanel, ExportPanel)
