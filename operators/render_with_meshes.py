"""Set up splats beside Cycles or EEVEE, and take that out again."""

from typing import Any

import bpy

from ..addon import compositing
from ..addon.versions import EEVEE
from ..addon.views import ENGINE


def render_with_meshes(context: Any) -> None:
    scene = context.scene
    if scene.render.engine == ENGINE:
        scene.render.engine = "CYCLES" if compositing.has_ground(scene) else EEVEE  # Only Cycles catches shadows.
    compositing.set_up(scene, context.view_layer)


class RenderWithMeshes(bpy.types.Operator):
    """Render splats together with Cycles or EEVEE. Adds a helper scene and compositor nodes ahead of your own"""

    bl_idname = "viewsplat.render_with_meshes"
    bl_label = "Render With Meshes"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not context.scene.viewsplat.is_helper

    def execute(self, context: Any) -> set[Any]:
        render_with_meshes(context)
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
