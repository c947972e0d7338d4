"""A progress bar for each running job."""

from typing import Any

from ..addon import jobs
from ..operators.manage_backend import CancelJob


def draw_jobs(layout: Any, width: float = 0) -> None:
    for job in jobs.running:
        (text, done), row = job.status(), layout.row(align=True)
        row.ui_units_x = width
        row.progress(factor=done, text=f"{job.title}: {text}" if width else text)
        row.operator(CancelJob.bl_idname, text="", icon="X").job = str(id(job))
