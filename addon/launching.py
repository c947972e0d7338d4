"""Which Python runs the backend: one that the user names, or the one that the add-on installs."""

import os
import sys
from pathlib import Path
from typing import Any

import bpy

from ..backend.viewsplat.backend_process import Launch
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.install.environment import Environment, State
from ..backend.viewsplat.install.platforms import check_machine

EXTENSION = __name__.rsplit(".", 2)[0]
ORPHANED = "The backend's Python has gone, with the Blender that installed it. Repairing that downloads nothing."
_WHERE = "in Preferences > Add-ons > ViewSplat"
_NOT_READY: dict[State, str] = {
    "missing": f"ViewSplat needs its backend. Install it {_WHERE}.",
    "outdated": f"ViewSplat needs its backend updated. Press Update Backend {_WHERE}.",
    "orphaned": f"{ORPHANED} Press Repair Backend {_WHERE}.",
}


def environment() -> Environment:
    return Environment.usual()


def old_folder() -> Path:
    """Where version 0.2 put this Blender's environment."""
    return Path(bpy.utils.extension_path_user(EXTENSION), "backend")


def state() -> State:
    found = environment().state()
    return "outdated" if found == "missing" and old_folder().exists() else found


def chosen_python() -> str:
    context: Any = bpy.context
    preferred = context.preferences.addons[EXTENSION].preferences.python
    return os.environ.get("VIEWSPLAT_PYTHON") or (preferred and bpy.path.abspath(preferred))


def is_ready() -> bool:
    return bool(chosen_python()) or state() == "ready"


def service() -> Launch:
    if python := chosen_python():
        return Launch(python, "viewsplat.service", {})
    if problem := _NOT_READY.get(state()):
        raise BackendError(problem)
    return Launch(str(environment().python), "viewsplat.service", environment().variables)


def installer() -> Launch:
    check_machine()
    if state() != "orphaned" and not bpy.app.online_access:
        raise BackendError(
            "The backend is a download. Allow Online Access in Preferences > System, or use --online-mode."
        )
    return Launch(sys.executable, "viewsplat.install", environment().variables)
