"""Install, examine and remove the backend, and cancel what it is doing."""

import shutil
from typing import Any

import bpy
from bpy.props import StringProperty

from ..addon import jobs, launching, views
from ..addon.session import Pending, Session, is_rendering, stop_all
from ..backend.viewsplat.installation import choose_build
from ..backend.viewsplat.protocol import Message
from .job_operator import JobOperator


def draw_download_notice(layout: Any, context: Any) -> None:
    build = choose_build()
    size = f"{build.megabytes / 1000:.1f} GB" if build.megabytes >= 1000 else f"{build.megabytes} MB"
    layout.label(text=f"Downloads about {size}, for {build.device}.")
    if not bpy.app.online_access:
        layout.prop(context.preferences.system, "use_online_access", text="Allow Online Access")


class _WhenIdle:
    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Wait for ViewSplat's running job, or cancel it.")
        return not jobs.running and not is_rendering()


class InstallBackend(_WhenIdle, JobOperator):
    """Download torch and the other libraries that ViewSplat runs on, into the add-on's own folder"""

    bl_idname = "viewsplat.install_backend"
    bl_label = "Install Backend"
    launch, escapable = staticmethod(launching.installer), False

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if context.area and context.area.type == "PREFERENCES":
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, width=380, confirm_text="Install")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.label(text="ViewSplat needs its backend, once. You can work meanwhile.")
        draw_download_notice(layout, context)

    def start(self, context: Any, session: Session) -> Pending:
        stop_all()
        return session.ask({"type": "install", "folder": str(launching.environment().folder)})

    def finish(self, context: Any, reply: Message) -> None:
        views.reset()
        self.report({"INFO"}, "ViewSplat's backend is ready.")


class RemoveBackend(_WhenIdle, bpy.types.Operator):
    """Delete the backend's folder. Splats stay in their .blend files"""

    bl_idname = "viewsplat.remove_backend"
    bl_label = "Remove Backend"

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return context.window_manager.invoke_confirm(self, event)

    def execute(self, context: Any) -> set[Any]:
        stop_all()
        environment = launching.environment()
        environment.receipt.unlink(missing_ok=True)
        shutil.rmtree(environment.folder, ignore_errors=True)
        if environment.folder.exists():
            self.report({"WARNING"}, f"Another Blender may be using it. Some files are left in {environment.folder}.")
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
        return {"FINISHED"}


classes = (InstallBackend, RemoveBackend, CopyReport, CancelJob)
