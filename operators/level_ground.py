"""Turn a splat so that three points on it lie on Blender's floor."""

from typing import Any

from bpy.props import FloatVectorProperty
from mathutils import Matrix, Vector, geometry

from .importing import HIDDEN
from .on_splat import active_splat
from .picking import PickingOperator


class LevelGround(PickingOperator):
    """Click three points on the ground, to make it level and put it at height zero"""

    bl_idname = "viewsplat.level_ground"
    bl_label = "Level Ground"
    bl_options = {"UNDO"}
    point_names, prompt = ("first", "second", "third"), "Click three points on the ground, well apart."

    first: FloatVectorProperty(subtype="TRANSLATION", options=HIDDEN)
    second: FloatVectorProperty(subtype="TRANSLATION", options=HIDDEN)
    third: FloatVectorProperty(subtype="TRANSLATION", options=HIDDEN)

    def execute(self, context: Any) -> set[Any]:
        splat, normal = active_splat(context), geometry.normal([self.first, self.second, self.third])
        if not normal.length:
            self.report({"ERROR"}, "The three points are in a line. Choose the corners of a large triangle.")
            return {"CANCELLED"}
        middle = (self.first + self.second + self.third) / 3
        # The photos were taken from above the ground.
        eyes = [child.matrix_world.translation - middle for child in splat.children if child.type == "CAMERA"]
        above = sum(eyes, Vector()) if eyes else Vector((0, 0, 1))
        turn = (normal if normal.dot(above) >= 0 else -normal).rotation_difference((0, 0, 1)).to_matrix().to_4x4()
        floor = Matrix.Translation((middle.x, middle.y, 0))
        splat.matrix_world = floor @ turn @ Matrix.Translation(-middle) @ splat.matrix_world
        return {"FINISHED"}


classes = (LevelGround,)
