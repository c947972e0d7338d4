"""A static copy as Blender's own Gaussian splats."""

from typing import Any

import bpy
import numpy as np

from ..addon.session import Pending, Session
from ..addon.splat_object import hide, select_alone
from ..addon.versions import HAS_NATIVE_SPLATS
from ..backend.viewsplat.protocol import Message
from .export_static import ask_for_export
from .job_operator import JobOperator, find
from .on_splat import OnSplat, active_splat


class ConvertToNative(OnSplat, JobOperator):
    """Make a static copy that Cycles and EEVEE render with no add-on, and hide the original"""

    bl_idname = "viewsplat.convert_to_native"
    bl_label = "Convert to Native Splats"
    bl_options = {"UNDO"}

    def start(self, context: Any, session: Session) -> Pending:
        context.view_layer.update()
        splat = active_splat(context)
        self._name, self._placement, self._path = splat.name, splat.matrix_world.copy(), session.new_path(".ply")
        self._splat_uid = splat.session_uid
        return ask_for_export(context, session, self._path, "bake", np.array(self._placement.inverted_safe()), {})

    def finish(self, context: Any, reply: Message) -> None:
        bpy.ops.wm.ply_import(filepath=str(self._path), forward_axis="Y", up_axis="Z")
        copy = context.view_layer.objects.active
        copy.name = copy.data.name = f"{self._name} Native"
        copy.matrix_world = self._placement
        scene, layer = self.origin(context)
        if scene != context.scene:  # The importer knows only the current one.
            for collection in copy.users_collection:
                collection.objects.unlink(copy)
            scene.collection.objects.link(copy)
            select_alone(layer, copy)
        if original := find(bpy.data.objects, self._splat_uid):
            original.hide_render = True
            hide(layer, original)
        self.report({"INFO"}, f"Added {copy.name}: {len(copy.data.points):,} Gaussians.")


classes = (ConvertToNative,) if HAS_NATIVE_SPLATS else ()
