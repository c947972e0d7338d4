"""Photos to a splat with its cameras."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..addon.backend_process import BackendError, BackendProcess
from ..addon.preferences import backend_python
from ..addon.splat_object import add_splat
from ..backend.viewsplat.presets import PRESETS
from ..backend.viewsplat.protocol import Message

_POLL_SECONDS = 0.1
_HIDDEN = {"HIDDEN", "SKIP_SAVE"}


def _is_empty(scene: Any) -> bool:
    return all(obj.type in ("CAMERA", "LIGHT", "EMPTY") and not obj.is_instancer for obj in scene.objects)


class ImportPhotos(bpy.types.Operator):
    """Make a view-adaptive splat from overlapping photos of one still subject"""

    bl_idname = "viewsplat.import_photos"
    bl_label = "Import Photos"
    bl_options = {"UNDO"}  # noqa: RUF012 - No REGISTER: the redo panel would reconstruct again on every change.

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})  # type: ignore[valid-type]
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=_HIDDEN)  # type: ignore[valid-type]
    filter_image: BoolProperty(default=True, options=_HIDDEN)  # type: ignore[valid-type]
    filter_folder: BoolProperty(default=True, options=_HIDDEN)  # type: ignore[valid-type]
    quality: EnumProperty(  # type: ignore[valid-type]
        name="Quality",
        items=[(name, name.title(), preset.summary) for name, preset in PRESETS.items()],
        default="standard",
    )
    set_up_scene: BoolProperty(  # type: ignore[valid-type]
        name="Set Up Empty Scene",
        description="If the scene has no geometry, switch to the ViewSplat engine and the Standard view transform, "
        "and take the first photo's camera and size",
        default=True,
    )

    def invoke(self, context: Any, event: Any) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> set[Any]:
        folder = Path(bpy.path.abspath(self.directory)).absolute()
        photos = [str(folder / file.name) for file in self.files if file.name] or [str(folder)]
        try:
            self._backend = BackendProcess(backend_python())
        except BackendError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self._name, self._path = folder.name or "Splat", self._backend.folder / "scene.vsplat"
        request = {"type": "reconstruct", "photos": photos, "quality": self.quality, "path": str(self._path)}
        self._request, self._timer = self._backend.send(request), None
        if self.options.is_invoke and not bpy.app.background:
            self._timer = context.window_manager.event_timer_add(_POLL_SECONDS, window=context.window)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        while not (outcome := self._advance(context, _POLL_SECONDS)):
            pass
        return outcome

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        stage, done = self._backend.progress
        context.workspace.status_text_set(f"ViewSplat: {stage}, {done:.0%}. Esc cancels.")
        return self._advance(context, 0) or {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        self._backend.stop()
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)

    def _advance(self, context: Any, timeout: float) -> set[str] | None:
        """The operator's outcome, once it has one."""
        try:
            summary = self._backend.reply(self._request, timeout)
        except BackendError as error:
            self.cancel(context)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if summary is None:
            return None
        data = self._path.read_bytes()
        self.cancel(context)
        self._add(context, data, summary)
        self.report({"INFO"}, f"Made {summary['gaussians']:,} Gaussians from {len(summary['cameras'])} photos.")
        for warning in self._backend.warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}

    def _add(self, context: Any, data: bytes, summary: Message) -> None:
        scene, set_up = context.scene, self.set_up_scene and _is_empty(context.scene)
        splat, cameras = add_splat(scene, self._name, data, summary)
        if context.mode == "OBJECT":
            for obj in context.view_layer.objects.selected[:]:
                obj.select_set(False)
            splat.select_set(True)
            context.view_layer.objects.active = splat
        if set_up:
            first = summary["cameras"][0]
            scene.camera, scene.render.engine, scene.view_settings.view_transform = cameras[0], "VIEWSPLAT", "Standard"
            scene.render.resolution_x, scene.render.resolution_y = first["width"], first["height"]


classes = (ImportPhotos,)
