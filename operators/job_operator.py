"""An operator that waits for the backend: in the background for an artist, and to the end for a script."""

from typing import Any

import bpy

from ..addon import jobs, launching
from ..addon.backend_process import BackendError
from ..addon.session import Pending, Session
from ..backend.viewsplat.protocol import Message

_POLL_SECONDS = 0.1


def offer_install(context: Any) -> bool:
    """If there is no backend, offer to install it, and return True."""
    if missing := not launching.is_ready():
        operators: Any = bpy.ops
        operators.viewsplat.install_backend("INVOKE_DEFAULT")
    return missing


def _redraw(context: Any) -> None:
    context.workspace.status_text_set_internal(None)  # The one way to redraw the status bar.
    for window in context.window_manager.windows:
        for region in (region for area in window.screen.areas for region in area.regions):
            if region.type == "UI" or window.screen.is_temporary:
                region.tag_redraw()


class JobOperator(bpy.types.Operator):
    launch = staticmethod(launching.service)
    escapable = True

    def start(self, context: Any, session: Session) -> Pending:
        raise NotImplementedError

    def finish(self, context: Any, reply: Message) -> None:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> set[Any]:
        """Without this, Blender would not tell a button's press from a script's call."""
        return self.execute(context)

    def execute(self, context: Any) -> set[Any]:
        session, self._timer = Session(self.launch), None
        try:
            self._job = jobs.Job(self.bl_label, session, self.start(context, session))
        except (BackendError, OSError) as error:
            session.stop()
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if bpy.app.background or not self.options.is_invoke:
            while not (outcome := self._advance(context, _POLL_SECONDS)):
                pass
            return outcome
        # The preferences' window may close before the job ends.
        manager = context.window_manager
        window = next(window for window in (context.window, *manager.windows) if not window.screen.is_temporary)
        with context.temp_override(window=window):
            self._timer = manager.event_timer_add(_POLL_SECONDS, window=window)
            manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if self._job not in jobs.running or (self.escapable and event.type == "ESC" and event.value == "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, f"{self._job.title}: cancelled.")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        _redraw(context)
        return self._advance(context, 0) or {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        if not hasattr(self, "_job"):  # Blender also calls this when a dialog is dismissed.
            return
        self._job.end(wait=not self._timer)
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            _redraw(context)

    def _advance(self, context: Any, timeout: float) -> set[str] | None:
        """The operator's outcome, once it has one."""
        try:
            if (reply := self._job.pending.result(timeout)) is None:
                return None
            self.finish(context, reply)
        except (BackendError, OSError) as error:
            self.cancel(context)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.cancel(context)
        for warning in self._job.pending.backend.warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}
