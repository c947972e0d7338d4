"""Photos, or a video, to a splat with its cameras."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..addon.session import Pending, Session
from ..backend.viewsplat.presets import PHOTO_SUFFIXES, PRESETS, VIDEO_SUFFIXES
from .importing import HIDDEN, ImportOperator, SceneOptions


class ImportPhotos(SceneOptions, ImportOperator):
    """Make a view-adaptive splat from overlapping photos, or a video, of one still subject"""

    bl_idname = "viewsplat.import_photos"
    bl_label = "Import Photos"
    own_option, given_option = "quality", "files"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=HIDDEN)
    filter_image: BoolProperty(default=True, options=HIDDEN)
    filter_movie: BoolProperty(default=True, options=HIDDEN)
    filter_folder: BoolProperty(default=True, options=HIDDEN)
    quality: EnumProperty(
        name="Quality",
        items=[(name, name.title(), preset.summary) for name, preset in PRESETS.items()],
        default="standard",
    )

    def start(self, context: Any, session: Session) -> Pending:
        folder = Path(bpy.path.abspath(self.directory)).absolute()
        sources = [folder / file.name for file in self.files if file.name] or [folder]
        named = sources[0] if len(sources) == 1 else folder
        self.splat_name = named.parent.name if named.name.lower() in ("photos", "images") else named.stem
        request = {"photos": [*map(str, sources)], "quality": self.quality, "folder": str(session.backend.folder)}
        return session.ask({"type": "reconstruct"} | request)


class DropPhotos(bpy.types.FileHandler):
    bl_idname = "VIEWSPLAT_FH_photos"
    bl_label = "Photos as ViewSplat"
    bl_import_operator = ImportPhotos.bl_idname
    bl_file_extensions = ";".join(PHOTO_SUFFIXES + VIDEO_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(context.area) and context.area.type == "VIEW_3D"


classes = (ImportPhotos, DropPhotos)
