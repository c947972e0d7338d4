"""Scale a splat so that two points on it are a known distance apart."""

from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty
from mathutils import Matrix

from .importing import HIDDEN
from .on_splat import active_splat
from .picking import PickingOperator


class SetRealSize(PickingOperator):
    """Click two points, then type how far apart they really are"""

    bl_idname = "viewsplat.set_real_size"
    bl_label = "Set Real Size"
    bl_options = {"UNDO"}
    bl_property = "distance"
    point_names, prompt = ("first", "second"), "Click two points whose distance you know."

    first: FloatVectorProperty(subtype="TRANSLATION", options=HIDDEN)
    second: FloatVectorProperty(subtype="TRANSLATION", options=HIDDEN)
    distance: FloatProperty(name="Real Distance", default=1, min=1e-5, unit="LENGTH", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if self.properties.is_property_set("second"):
            return context.window_manager.invoke_props_dialog(self)
        return super().invoke(context, event)

    def picked(self, context: Any) -> set[Any]:
        operators: Any = bpy.ops
        points = {"first": self.first, "second": self.second}
        operators.viewsplat.set_real_size("INVOKE_DEFAULT", distance=(self.second - self.first).length, **points)
        return {"CANCELLED"}  # The dialog makes the change, and its undo step.

    def execute(self, context: Any) -> set[Any]:
        if not (measured := (self.second - self.first).length):
            self.report({"ERROR"}, "Choose two different points.")
            return {"CANCELLED"}
        splat = active_splat(context)
        # Scaling about a point on the floor keeps a levelled ground there.
        foot = Matrix.Translation((*splat.matrix_world.translation.xy, 0))
        splat.matrix_world = foot @ Matrix.Scale(self.distance / measured, 4) @ foot.inverted() @ splat.matrix_world
        return {"FINISHED"}


classes = (SetRealSize,)
