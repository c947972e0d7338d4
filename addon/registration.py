"""The one place that adds things to Blender and takes them out again."""

import bpy

from ..operators import import_photos
from ..ui import menus, panels
from . import engine, frames, preferences, properties, viewport

_MODULES = (preferences, properties, engine, import_photos, panels)
_CLASSES = [cls for module in _MODULES for cls in module.classes]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    properties.attach()
    panels.adopt_stock_panels()
    bpy.types.TOPBAR_MT_file_import.append(menus.draw_import)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(menus.draw_import)
    panels.release_stock_panels()
    viewport.stop_polling()
    frames.stop_all()
    properties.detach()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
