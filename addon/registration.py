"""The one place that adds things to Blender and takes them out again."""

import bpy

from ..operators import (
    add_camera_path,
    add_ground,
    add_region,
    bake_plates,
    convert_to_native,
    export_static,
    import_photos,
    import_splat,
    level_ground,
    make_world,
    manage_backend,
    preview_export,
    render_with_meshes,
    set_real_size,
)
from ..ui import menus, preferences, render_panel, sidebar
from . import engine, jobs, properties, session, upkeep, views

_MODULES = (
    *(preferences, properties, engine, manage_backend, import_photos, import_splat, export_static, convert_to_native),
    *(add_camera_path, render_with_meshes, level_ground, set_real_size, add_region, add_ground, make_world),
    *(bake_plates, preview_export, sidebar, render_panel),
)
_CLASSES = [cls for module in _MODULES for cls in module.classes]
_ATTACHMENTS = (properties, upkeep, views, menus, render_panel)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for module in _ATTACHMENTS:
        module.attach()


def unregister() -> None:
    jobs.end_all()
    session.stop_all()
    for module in reversed(_ATTACHMENTS):
        module.detach()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
