"""Where the backend is."""

import os
from typing import Any

import bpy
from bpy.props import StringProperty

from .backend_process import BackendError

_EXTENSION = __name__.rsplit(".", 2)[0]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = _EXTENSION

    python: StringProperty(  # type: ignore[valid-type]
        name="Backend Python",
        description="The Python program of an environment that has the viewsplat package",
        subtype="FILE_PATH",
    )

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "python")
        if "VIEWSPLAT_PYTHON" in os.environ:
            self.layout.label(text="VIEWSPLAT_PYTHON is set, and is used instead.", icon="INFO")


def backend_python() -> str:
    context: Any = bpy.context
    chosen = context.preferences.addons[_EXTENSION].preferences.python
    if python := os.environ.get("VIEWSPLAT_PYTHON") or (chosen and bpy.path.abspath(chosen)):
        return python
    raise BackendError("ViewSplat needs its backend. Set Backend Python in Preferences > Add-ons > ViewSplat.")


classes = (Preferences,)
