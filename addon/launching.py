"""Which Python runs the backend: one that the user names, or the one that the add-on installs."""

import os
import sys
from pathlib import Path
from typing import Any

import bpy

from ..backend.viewsplat.installation import Environment
from .backend_process import BackendError, Launch

EXTENSION = __name__.rsplit(".", 2)[0]


def environment() -> Environment:
    return Environment(Path(bpy.utils.extension_path_user(EXTENSION), "backend"))


def chosen_python() -> str:
    context: Any = bpy.context
    preferred = context.preferences.addons[EXTENSION].preferences.python
    return os.environ.get("VIEWSPLAT_PYTHON") or (preferred and bpy.path.abspath(preferred))


def is_ready() -> bool:
    return bool(chosen_python()) or environment().status()[0] == "ready"


def service() -> Launch:
    if not is_ready():
        raise BackendError("ViewSplat needs its backend. Install it in Preferences > Add-ons > ViewSplat.")
    if python := chosen_python():
        return Launch(python, "viewsplat.service", {})
    return Launch(str(environment().python), "viewsplat.service", environment().variables)


def installer() -> Launch:
    if not bpy.app.online_access:
        raise BackendError(
            "The backend is a download. Allow Online Access in Preferences > System, or use --online-mode."
        )
    return Launch(sys.executable, "viewsplat.installer", environment().variables)
