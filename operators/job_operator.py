"""An operator that waits for the backend: in the background for an artist, and to the end for a script."""

import traceback
from typing import Any

import bpy

from ..addon import jobs, launching
from ..addon.session import Pending, Session, is_rendering
from ..backend.viewsplat.errors import ViewSplatError
from ..backend.viewsplat.protocol import Message
from ..ui.notices import announce

_POLL_SECONDS = 0.1


def offer_install(context: Any) -> bool:
    """If there is no backend, offer to install it, and return True."""
    if missing := not launching.is_ready():
        operators: Any = bpy.ops
        operators.viewsplat.install_backend("INVOKE_DEFAULT")
    return missing


def find(blocks: Any, session_uid: int) -> Any:
    """A data-block, or None. A job cannot hold one, as undo replaces them, nor its name, which may change."""
    return next((block for block in blocks if block.session_uid == session_uid), None)


def _redraw(context: Any) -> None:
    if context.workspace:
        context.workspace.status_text_set_internal(None)  # The one way to redraw the status bar.
    for window in context.window_manager.windows:
        for region in (region for area in window.screen.areas for region in area.regions):
            if region.type == "UI" or window.screen.is_temporary:
                region.tag_redraw()


def _reason_to_wait(context: Any) -> str:
    """What must happen before the file can be changed safely, and the change be undone."""
    if is_rendering():
        return "the render to end"
    if context.mode != "OBJECT":  # Another mode's undo step would not hold new objects.
        return "Object Mode"
    running = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    return "the move to end" if any(op and op.bl_idname.startswith("TRANSFORM_OT") for op in running) else ""


def _describe(error: Exception) -> str:
    if isinstance(error, ViewSplatError | OSError):
        return str(error)
    traceback.print_exception(error)
    return f"ViewSplat failed: {error!r}."


class JobOperator(bpy.types.Operator):
    """Only the button beside its progress bar cancels a job. Esc is pressed for too many other reasons."""

    bl_options: set[Any] = {"REGISTER"}  # With "UNDO", `finish` changes the file.
    launch = staticmethod(launching.service)

    def start(self, context: Any, session: Session) -> Pending:
        raise NotImplementedError

    def finish(self, context: Any, reply: Message) -> None:
        raise NotImplementedError

    def salvage(self, reply: Message) -> str:
        """After `finish` has failed, save what can be, and say where it is."""
        return ""

    def origin(self, context: Any) -> tuple[Any, Any]:
        """The scene and view layer that the job was started in, or the current ones if those have gone."""
        scene = find(bpy.data.scenes, self._scene_uid) or context.scene
        current = context.view_layer if scene == context.scene else scene.view_layers[0]
        return scene, scene.view_layers.get(self._layer_name, current)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        """Without this, Blender would not tell a button's press from a script's call."""
        return self.execute(context)

    def execute(self, context: Any) -> set[Any]:
        self._timer = None
        self._reply: Message | None = None
        self._scene_uid = context.scene.session_uid
        self._layer_name = context.view_layer.name
        session = Session(self.launch)
        try:
            self._job = jobs.Job(self.bl_label, session, self.start(context, session))
        except Exception as error:  # noqa: BLE001 - whatever it is, the process must not be left running
            session.stop()
            self.report({"ERROR"}, _describe(error))
            return {"CANCELLED"}
        if not bpy.app.background and self.options.is_invoke:
            return self._go_modal(context)
        try:
            while not (outcome := self._advance(context, _POLL_SECONDS)):
                pass
        finally:  # Even after Ctrl+C
            self._end(context)
        return outcome

    def _go_modal(self, context: Any) -> set[Any]:
        manager = context.window_manager
        window = manager.windows[0]  # Any other, such as the preferences', may close before the job ends.
        with context.temp_override(window=window):
            self._timer = manager.event_timer_add(_POLL_SECONDS, window=window)
            manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        outcome: set[str] | None = {"CANCELLED"}
        try:
            if self._job in jobs.running:
                outcome = self._advance(context, 0)
        finally:
            if outcome:
                self._end(context)
        _redraw(context)
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        """Blender calls this as it closes the file or the window, and when a dialog is dismissed."""
        if not hasattr(self, "_job"):
            return
        if self._job in jobs.running:
            saved = self.salvage(self._reply) if self._reply else ""
            announce(self._job.title, [f"Cancelled, as its file or window was closed. {saved}".strip()])
        self._end(context)

    def _end(self, context: Any) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
        self._job.end(wait=not self._timer)

    def _advance(self, context: Any, timeout: float) -> set[str] | None:
        """The operator's outcome, once it has one."""
        try:
            self._reply = self._reply or self._job.pending.result(timeout)
            if not self._reply:
                return None
            if self._timer and "UNDO" in self.bl_options:
                self._job.waiting_for = _reason_to_wait(context)
            if self._job.waiting_for:
                return None
            self.finish(context, self._reply)
        except Exception as error:  # noqa: BLE001 - whatever it is, the finished work must be saved
            saved = self.salvage(self._reply) if self._reply else ""
            self.report({"ERROR"}, f"{_describe(error)} {saved}".strip())
            return {"CANCELLED"}
        for warning in self._job.pending.backend.warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}
