"""The add-on's preferences: the state of the backend."""

import os
from typing import Any

import bpy
from bpy.props import StringProperty

from ..addon import jobs, launching, session, views
from ..operators.manage_backend import CopyReport, InstallBackend, RemoveBackend, draw_download_notice
from .progress import draw_jobs


def _restart(preferences: Any, context: Any) -> None:
    session.for_viewports.stop()
    if not session.is_rendering():
        session.for_renders.stop()
    views.reset()


class Preferences(bpy.types.AddonPreferences):
    bl_idname = launching.EXTENSION

    python: StringProperty(
        name="Own Python",
        description="A Python program that already has the viewsplat package, to use in place of the installed backend",
        subtype="FILE_PATH",
        update=_restart,
    )

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        environment = launching.environment()
        state, report = environment.status()
        draw_jobs(layout)
        if not launching.is_ready() and not jobs.running:
            layout.operator(
                InstallBackend.bl_idname, text="Update Backend" if state == "outdated" else None, icon="IMPORT"
            )
            draw_download_notice(layout, context)
        if launching.is_ready():
            lines = layout.column(align=True)
            for line in (CopyReport.latest or ("" if launching.chosen_python() else report)).splitlines():
                lines.label(text=line)
            layout.operator(CopyReport.bl_idname, icon="COPYDOWN")
        if environment.folder.exists():
            layout.operator(RemoveBackend.bl_idname, icon="TRASH")
        layout.prop(self, "python")
        if os.environ.get("VIEWSPLAT_PYTHON"):
            layout.label(text="VIEWSPLAT_PYTHON is set, and is used instead.", icon="INFO")


classes = (Preferences,)
