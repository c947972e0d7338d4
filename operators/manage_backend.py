"""Install, examine and remove the backend, and cancel what it is doing."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import StringProperty

from ..addon import jobs, launching, views
from ..addon.session import Pending, Session, is_rendering, stop_all
from ..backend.viewsplat.errors import ViewSplatError
from ..backend.viewsplat.install.builds import choose_build
from ..backend.viewsplat.install.platforms import check_machine
from ..backend.viewsplat.install.removal import remove_folder
from ..backend.viewsplat.protocol import Message
from ..ui.text import draw_wrapped
from .job_operator import JobOperator

_NOTICE_WIDTH = 60


def install_label() -> str:
    return {"outdated": "Update Backend", "orphaned": "Repair Backend"}.get(launching.state(), "Install Backend")


def draw_install_notice(layout: Any, context: Any) -> None:
    """What the install will take, or what stands in its way."""
    try:
        check_machine()
    except ViewSplatError as error:
        draw_wrapped(layout, str(error), _NOTICE_WIDTH, "ERROR")
        return
    if launching.state() == "orphaned":
        draw_wrapped(layout, launching.ORPHANED, _NOTICE_WIDTH, "INFO")
        return
    build = choose_build()
    size = f"{build.megabytes / 1000:.1f} GB" if build.megabytes >= 1000 else f"{build.megabytes} MB"
    draw_wrapped(layout, f"Downloads about {size}, for {build.device}.", _NOTICE_WIDTH, "INFO")
    if not bpy.app.online_access:
        layout.prop(context.preferences.system, "use_online_access", text="Allow Online Access")


class _WhenIdle:
    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Wait for ViewSplat's running job, or cancel it.")
        return not jobs.running and not is_rendering()


class InstallBackend(_WhenIdle, JobOperator):
    """Download torch and the other libraries that ViewSplat runs on, into a folder of your own"""

    bl_idname = "viewsplat.install_backend"
    bl_label = "Install Backend"
    launch = staticmethod(launching.installer)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if context.area and context.area.type == "PREFERENCES":
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, width=400, confirm_text=install_label())

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.label(text="ViewSplat needs its backend, once. You can work meanwhile.")
        draw_install_notice(layout, context)

    def start(self, context: Any, session: Session) -> Pending:
        stop_all()
        return session.ask({"type": "install", "folder": str(launching.environment().folder)})

    def finish(self, context: Any, reply: Message) -> None:
        views.reset()
        with suppress(ViewSplatError, OSError):  # Remove Backend tries again.
            remove_folder(launching.old_folder())
        self.report({"INFO"}, "ViewSplat's backend is ready.")


class RemoveBackend(_WhenIdle, bpy.types.Operator):
    """Delete the backend, for every Blender that shares it. Splats stay in their .blend files"""

    bl_idname = "viewsplat.remove_backend"
    bl_label = "Remove Backend"

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return context.window_manager.invoke_confirm(self, event)

    def execute(self, context: Any) -> set[Any]:
        stop_all()
        try:
            launching.environment().remove(launching.old_folder())
        except ViewSplatError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class CopyReport(JobOperator):
    """Check the backend, and copy what a bug report needs to the clipboard"""

    bl_idname = "viewsplat.copy_report"
    bl_label = "Check and Copy Report"
    latest = ""

    def start(self, context: Any, session: Session) -> Pending:
        return session.ask({"type": "doctor"})

    def finish(self, context: Any, reply: Message) -> None:
        CopyReport.latest = context.window_manager.clipboard = f"Blender {bpy.app.version_string}\n{reply['report']}"
        self.report({"INFO"}, "Copied the report.")


class CancelJob(bpy.types.Operator):
    """Stop this job"""

    bl_idname = "viewsplat.cancel_job"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    job: StringProperty()

    def execute(self, context: Any) -> set[Any]:
        for job in [job for job in jobs.running if str(id(job)) == self.job]:
            job.end(wait=False)
            self.report({"WARNING"}, f"{job.title}: cancelled.")
        return {"FINISHED"}


classes = (InstallBackend, RemoveBackend, CopyReport, CancelJob)
