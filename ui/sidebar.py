"""The ViewSplat tab of the 3D view's sidebar."""

from typing import Any

import bpy

from ..addon import jobs, launching, regions
from ..addon.versions import HAS_NATIVE_SPLATS
from ..operators.add_camera_path import KINDS, AddCameraPath
from ..operators.convert_to_native import ConvertToNative
from ..operators.export_static import ExportStatic
from ..operators.import_photos import ImportPhotos
from ..operators.import_splat import ImportSplat
from ..operators.level_ground import LevelGround
from ..operators.manage_backend import InstallBackend
from ..operators.on_splat import active_splat
from ..operators.set_real_size import SetRealSize
from .progress import draw_jobs
from .render_panel import draw_mesh_switch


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
            self.layout.operator(InstallBackend.bl_idname, icon="IMPORT")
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
        if stream := regions.viewports.get(context.area.regions[-1].as_pointer()):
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
        tools = layout.column(align=True)
        tools.operator(LevelGround.bl_idname, icon="GRID")
        tools.operator(SetRealSize.bl_idname, icon="DRIVER_DISTANCE")


class CropPanel(_SplatTab):
    bl_idname, bl_label, bl_options = "VIEWSPLAT_PT_crop", "Crop", {"DEFAULT_CLOSED"}

    def draw_header(self, context: Any) -> None:
        self.layout.prop(active_splat(context).viewsplat, "use_crop", text="")

    def draw(self, context: Any) -> None:
        settings = active_splat(context).viewsplat
        self.layout.active = settings.use_crop
        for name in ("crop_centre", "crop_size", "crop_rotation"):
            self.layout.column().prop(settings, name)


class OutputPanel(_SplatTab):
    bl_idname, bl_label = "VIEWSPLAT_PT_output", "Render and Export"

    def draw(self, context: Any) -> None:
        paths = self.layout.column(align=True)
        for kind, label, _ in KINDS:
            paths.operator(AddCameraPath.bl_idname, text=f"Add {label}", icon="CON_FOLLOWPATH").kind = kind
        draw_mesh_switch(self.layout, context)
        self.layout.operator(ExportStatic.bl_idname, icon="EXPORT")
        if HAS_NATIVE_SPLATS:
            self.layout.operator(ConvertToNative.bl_idname, icon="OUTLINER_OB_POINTCLOUD")


classes = (ImportPanel, SplatPanel, CropPanel, OutputPanel)
