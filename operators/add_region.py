"""Add a box or a sphere that keeps or erases part of a splat."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty

from ..addon.properties import REGION_ROLES
from ..addon.regions import crop_to_object, new_region
from ..addon.splat_object import add_beside, select_alone
from ..addon.stand_in import upright_to_object, usual_box
from .on_splat import OnSplat, active_splat

_ERASED_SHARE = 0.08  # Of the splat's size


class AddRegion(OnSplat, bpy.types.Operator):
    """Add a region to move, turn and scale like any object. It hides Gaussians and destroys none"""

    bl_idname = "viewsplat.add_region"
    bl_label = "Add Region"
    bl_options = {"REGISTER", "UNDO"}

    role: EnumProperty(name="Role", items=REGION_ROLES[1:])
    shape: EnumProperty(name="Shape", items=(("CUBE", "Box", ""), ("SPHERE", "Sphere", "")))
    from_crop: BoolProperty(description="Take the place of the splat's crop box", options={"HIDDEN", "SKIP_SAVE"})

    def execute(self, context: Any) -> set[Any]:
        context.view_layer.update()
        splat, box = active_splat(context), np.eye(4)
        box[:3, 3], size = usual_box(splat)
        around = size.max() / 2 if self.shape == "SPHERE" else size / 2
        box[:3, :3] *= _ERASED_SHARE * size.max() if self.role == "ERASE" else around
        box = upright_to_object(splat) @ box
        if self.role == "ERASE":
            box[:3, 3] = splat.matrix_world.inverted_safe() @ context.scene.cursor.location
        if self.from_crop:
            box, splat.viewsplat.use_crop = crop_to_object(splat), False
        add_beside(splat, context.scene, region := new_region(splat, self.role, self.shape, box))
        select_alone(context.view_layer, region)
        return {"FINISHED"}


classes = (AddRegion,)
