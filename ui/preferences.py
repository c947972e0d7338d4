"""The add-on's preferences: the state of the backend."""

import os
from typing import Any

import bpy
from bpy.props import StringProperty

from ..addon import jobs, launching, session, views
from ..operators.manage_backend import CopyReport, InstallBackend, RemoveBackend, draw_install_notice, install_label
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
        report = receipt.report if (receipt := environment.receipt()) else ""
        draw_jobs(layout)
        if not launching.is_ready() and not jobs.running:
            layout.operator(InstallBackend.bl_idname, text=install_label(), icon="IMPORT")
            draw_install_notice(layout, context)
        if launching.is_ready():
            lines = layout.column(align=True)
            for line in (CopyReport.latest or ("" if launching.chosen_python() else report)).splitlines():
                lines.label(text=line)
            layout.operator(CopyReport.bl_idname, icon="COPYDOWN")
        if environment.takes_room(launching.old_folder()):
            layout.operator(RemoveBackend.bl_idname, icon="TRASH")
        layout.prop(self, "python")
        if os.environ.get("VIEWSPLAT_PYTHON"):
            layout.label(text="VIEWSPLAT_PYTHON is set, and is used instead.", icon="INFO")


classes = (Preferences,)
