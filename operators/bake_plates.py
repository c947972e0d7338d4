"""Bake the splats for a range of frames, for a farm that has no add-on."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

from ..addon import compositing, plates
from ..addon.session import is_rendering
from ..addon.views import ENGINE
from ..backend.viewsplat.errors import BackendError
from .render_with_meshes import render_with_meshes


class BakePlates(bpy.types.Operator):
    """Write the splats' colour and depth to EXR files, and composite from those with Blender's own nodes"""

    bl_idname = "viewsplat.bake_plates"
    bl_label = "Bake Plates"
    bl_options = {"UNDO"}

    directory: StringProperty(name="Folder", subtype="DIR_PATH", options={"SKIP_SAVE"})
    first: IntProperty(name="First Frame", min=0, options={"SKIP_SAVE"})
    last: IntProperty(name="Last Frame", min=0, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.camera) and not context.scene.viewsplat.is_helper and not is_rendering()

    def _take_defaults(self, scene: Any) -> None:
        folder = f"//{Path(bpy.data.filepath).stem}_{bpy.path.clean_name(scene.name)}_plates/"
        for name, value in (("first", scene.frame_start), ("last", scene.frame_end), ("directory", folder)):
            if not self.properties.is_property_set(name):
                setattr(self, name, value)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        self._take_defaults(context.scene)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def execute(self, context: Any) -> set[Any]:
        self._scene, self._timer = context.scene, None
        self._take_defaults(self._scene)
        self._folder, self._frames = Path(bpy.path.abspath(self.directory)).absolute(), range(self.first, self.last + 1)
        if not self._frames or (self.directory.startswith("//") and not bpy.data.is_saved):
            fault = "Save the .blend first, or choose a full path." if self._frames else "The range has no frames."
            self.report({"ERROR"}, fault)
            return {"CANCELLED"}
        self._left, self._shown = list(self._frames), self._scene.frame_current
        if (
            plates.are_in_use(self._scene)
            or not compositing.is_set_up(self._scene)
            or self._scene.render.engine == ENGINE
        ):
            render_with_meshes(context)
        if bpy.app.background or not self.options.is_invoke:
            while not (outcome := self._advance(context)):
                pass
            return outcome
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            self.report({"INFO"}, "Bake Plates: cancelled. The splats are rendered live.")
            return {"FINISHED"}
        context.workspace.status_text_set(f"Baking plates: {len(self._left)} frames left. Esc cancels.")
        return (self._advance(context) if event.type == "TIMER" else None) or {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if not hasattr(self, "_left"):  # Blender also calls this when the dialog is dismissed.
            return
        self._scene.frame_set(self._shown)
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)

    def _advance(self, context: Any) -> set[str] | None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            plates.bake_frame(self._scene, self._folder, self._left.pop(0))
        except (BackendError, OSError) as error:
            self.cancel(context)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        except Exception:
            self.cancel(context)
            raise
        if self._left:
            return None
        self.cancel(context)
        plates.wire_in(self._scene, self._folder, self._frames)
        self.report({"INFO"}, f"Baked {len(self._frames)} frames to {self._folder}.")
        return {"FINISHED"}


classes = (BakePlates,)
