"""Look at an export in the viewport, as a viewer will draw it, before writing it."""

from typing import Any

import bpy
import numpy as np

from ..addon.session import Pending, Session
from ..addon.splat_object import add_splat, hide, select_alone
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.presets import TO_Z_UP
from ..backend.viewsplat.protocol import Message
from .export_static import ask_for_export, chosen_target
from .job_operator import JobOperator, find
from .on_splat import OnSplat, active_splat


class PreviewExport(OnSplat, JobOperator):
    """Bake the splat with these settings, and show the result in its place until the preview is ended"""

    bl_idname = "viewsplat.preview_export"
    bl_label = "Preview Export"
    bl_options = {"UNDO"}

    def start(self, context: Any, session: Session) -> Pending:
        self._splat_uid = active_splat(context).session_uid
        choices = context.scene.viewsplat
        path, to_file = session.new_path(choices.web_format), np.transpose(TO_Z_UP["y-down"])
        return ask_for_export(context, session, path, "bake", to_file, chosen_target(choices), reopen=True)

    def finish(self, context: Any, reply: Message) -> None:
        if not (original := find(bpy.data.objects, self._splat_uid)):
            raise BackendError("The splat was deleted, so it gets no preview.")
        scene, layer = self.origin(context)
        preview = add_splat(scene, f"{original.name} Preview", reply)[0]
        preview.viewsplat.preview_of, preview.viewsplat.antialias, preview.hide_render = original, False, True
        select_alone(layer, preview)
        hide(layer, original)
        self.report({"INFO"}, reply["report"].rpartition(": ")[2])


class EndPreview(OnSplat, bpy.types.Operator):
    """Remove the preview, and show the splat again"""

    bl_idname = "viewsplat.end_preview"
    bl_label = "End Preview"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return super().poll(context) and active_splat(context).viewsplat.preview_of is not None

    def execute(self, context: Any) -> set[Any]:
        preview = active_splat(context)
        original, parts = preview.viewsplat.preview_of, (preview.data, preview.viewsplat.data)
        lone = [c for c in preview.users_collection if len(c.all_objects) == 1 and not c.is_embedded_data]
        bpy.data.batch_remove([preview, *lone, *(part for part in parts if part.users == 1)])
        if original.name in context.view_layer.objects:
            original.hide_set(False)
            select_alone(context.view_layer, original)
        return {"FINISHED"}


classes = (PreviewExport, EndPreview)
