"""Open a .vsplat, or another tool's splat file."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..addon.session import Pending, Session
from ..backend.viewsplat.presets import AXES, SPLAT_SUFFIXES
from .import_photos import DropPhotos
from .importing import HIDDEN, ImportOperator, SceneOptions


class ImportSplat(SceneOptions, ImportOperator):
    """Open a .vsplat, PLY, SPZ, SOG or .splat file"""

    bl_idname = "viewsplat.import_splat"
    bl_label = "Import Splat"
    given_option = "filepath"

    filepath: StringProperty(subtype="FILE_PATH", options=HIDDEN)
    filter_glob: StringProperty(default=";".join(f"*{end}" for end in (*SPLAT_SUFFIXES, "meta.json")), options=HIDDEN)
    axes: EnumProperty(name="Axes", items=[("auto", "Automatic", "What is usual for the format"), *AXES])

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(self, "axes")
        super().draw(context)

    def start(self, context: Any, session: Session) -> Pending:
        source = Path(bpy.path.abspath(self.filepath)).absolute()
        self.splat_name = source.parent.name if source.name == "meta.json" else source.stem
        request = {"source": str(source), "axes": None if self.axes == "auto" else self.axes}
        return session.ask({"type": "import", "folder": str(session.backend.folder)} | request)


class DropSplat(bpy.types.FileHandler):
    bl_idname = "VIEWSPLAT_FH_splat"
    bl_label = "Gaussian Splat (ViewSplat)"
    bl_import_operator = ImportSplat.bl_idname
    bl_file_extensions = ";".join(SPLAT_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return DropPhotos.poll_drop(context)


classes = (ImportSplat, DropSplat)
