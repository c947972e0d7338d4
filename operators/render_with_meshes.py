"""Set up splats beside Cycles or EEVEE, and take that out again."""

from typing import Any

import bpy

from ..addon import compositing
from ..addon.regions import ENGINE
from ..addon.versions import EEVEE


class RenderWithMeshes(bpy.types.Operator):
    """Render splats together with Cycles or EEVEE. Adds a helper scene and compositor nodes ahead of your own"""

    bl_idname = "viewsplat.render_with_meshes"
    bl_label = "Render With Meshes"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not context.scene.viewsplat.is_helper

    def execute(self, context: Any) -> set[Any]:
        if context.scene.render.engine == ENGINE:
            context.scene.render.engine = EEVEE
        compositing.set_up(context.scene, context.view_layer)
        return {"FINISHED"}


class StopRenderingWithMeshes(bpy.types.Operator):
    """Remove the helper scene and its compositor nodes, and restore the settings that they changed"""

    bl_idname = "viewsplat.stop_rendering_with_meshes"
    bl_label = "Stop Rendering With Meshes"
    bl_options = {"UNDO"}

    def execute(self, context: Any) -> set[Any]:
        compositing.take_out(context.scene)
        return {"FINISHED"}


classes = (RenderWithMeshes, StopRenderingWithMeshes)
