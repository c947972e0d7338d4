"""Photos, or a video, to a splat with its cameras."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..addon.packing import keep_on_disk
from ..addon.session import Pending, Session
from ..backend.viewsplat.presets import CHECKPOINT_GIGABYTES, LICENCE_NOTICE, PHOTO_SUFFIXES, PRESETS, VIDEO_SUFFIXES
from ..backend.viewsplat.protocol import Message
from ..ui.text import draw_wrapped
from .importing import HIDDEN, ImportOperator, SceneOptions

_METHODS = (
    ("stereo", "Stereo", "For 2 to 200 overlapping photos. It needs no download, and may be used commercially"),
    ("spfv2", "Network: SPFv2", "The paper's network, for 2 to 10 photos that stereo cannot match, at 256 pixels"),
    ("spf", "Network: SPF", "The paper's earlier network"),
    ("spfv2l", "Network: SPFv2-L", "The paper's largest network, at 224 pixels"),
)


class ImportPhotos(SceneOptions, ImportOperator):
    """Make a view-adaptive splat from overlapping photos, or a video, of one still subject"""

    bl_idname = "viewsplat.import_photos"
    bl_label = "Import Photos"
    given_option = "files"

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

    method: EnumProperty(name="Method", items=_METHODS)
    checkpoint: StringProperty(
        name="Checkpoint", description="The path of a .ckpt file. If empty, the authors' is downloaded"
    )
    masks: StringProperty(
        name="Masks",
        description="A folder with a mask for each photo, such as ../masks. Without it, their alpha is used",
        options={"SKIP_SAVE"},
    )

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(self, "method")
        layout.prop(self, "quality" if self.method == "stereo" else "checkpoint")
        if self.method != "stereo":
            download = f"Downloads {CHECKPOINT_GIGABYTES[self.method]} GB or a little more, once. "
            draw_wrapped(layout, LICENCE_NOTICE if self.checkpoint else download + LICENCE_NOTICE, 30, "INFO")
        layout.prop(self, "masks")
        super().draw(context)

    def start(self, context: Any, session: Session) -> Pending:
        folder = Path(bpy.path.abspath(self.directory)).absolute()
        sources = [folder / file.name for file in self.files if file.name] or [folder]
        named = sources[0] if len(sources) == 1 else folder
        self.splat_name = named.parent.name if named.name.lower() in ("photos", "images") else named.stem
        checkpoint = bpy.path.abspath(self.checkpoint) if self.method != "stereo" else ""
        options = {
            "quality": self.quality,
            "method": self.method,
            "checkpoint": checkpoint,
            "online": bpy.app.online_access,
        }
        request = {"photos": [*map(str, sources)], "masks": self.masks and str(folder / bpy.path.abspath(self.masks))}
        return session.ask({"type": "reconstruct", "options": options, "folder": str(session.backend.folder)} | request)

    def salvage(self, reply: Message) -> str:
        try:
            path = keep_on_disk(self.splat_name or "Splat", Path(reply["path"]), reply["key"])
        except OSError:
            return ""
        return f"The finished splat is in {path}. Open it with Import Splat."


class DropPhotos(bpy.types.FileHandler):
    bl_idname = "VIEWSPLAT_FH_photos"
    bl_label = "Photos as ViewSplat"
    bl_import_operator = ImportPhotos.bl_idname
    bl_file_extensions = ";".join(PHOTO_SUFFIXES + VIDEO_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(context.area) and context.area.type == "VIEW_3D"


classes = (ImportPhotos, DropPhotos)
