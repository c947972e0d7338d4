"""A looping camera move that stays where the photos support a good picture."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty

from ..addon.camera_path import add_rig
from ..addon.session import for_viewports
from ..addon.splat_object import add_beside
from ..addon.stand_in import scene_to_object
from ..backend.viewsplat.errors import BackendError
from .on_splat import OnSplat, active_instance, active_splat

KINDS = (
    ("fly-through", "Fly-Through", "Pass through the photos' viewpoints"),
    ("orbit", "Orbit", "Circle the pivot, as far round as the photos go"),
    ("sway", "Sway", "Drift gently about the middle viewpoint"),
)
_PIVOTS = (("subject", "Subject", "What the photos look at"), ("cursor", "3D Cursor", ""))


class AddCameraPath(OnSplat, bpy.types.Operator):
    """Add a camera on an editable, looping path, and make it the scene's camera"""

    bl_idname = "viewsplat.add_camera_path"
    bl_label = "Add Camera Path"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", items=KINDS)
    seconds: FloatProperty(name="Duration", default=6, min=0.1, max=3600, unit="TIME_ABSOLUTE")
    pivot: EnumProperty(name="Pivot", items=_PIVOTS)
    set_range: BoolProperty(name="Set Frame Range", description="End the scene where the loop does", default=True)

    def execute(self, context: Any) -> set[Any]:
        scene, splat, instance, pivot = context.scene, active_splat(context), active_instance(context), None
        if self.pivot == "cursor":
            pivot = (np.linalg.pinv(instance["scene_to_world"]) @ [*scene.cursor.location, 1])[:3].tolist()
        try:
            request = {"type": "route", "instance": instance, "kind": self.kind, "pivot": pivot}
            route = for_viewports.ask(request, [instance]).wait()
        except BackendError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        frames = max(2, round(self.seconds * scene.render.fps / scene.render.fps_base))
        rig = add_rig(splat, self.kind.title(), route, scene_to_object(splat), scene.frame_start, frames)
        add_beside(splat, scene, *rig)
        scene.camera = rig[0]
        if self.set_range:
            scene.frame_end = scene.frame_start + frames - 1
        return {"FINISHED"}


classes = (AddCameraPath,)
