"""Keep splats whole under Blender's own tools, which take them for ordinary meshes and images."""

from typing import Any

import bpy

from ..ui.notices import announce
from . import joining, packing, stand_in
from .properties import is_splat


def _splats() -> list[Any]:
    objects: Any = bpy.data.objects
    return [obj for obj in objects if is_splat(obj) and not obj.library and not obj.override_library]


def _settle(splat: Any) -> None:
    if stand_in.was_separated(splat):  # It holds some points, and must not draw the whole splat a second time.
        splat.viewsplat.data = None
        stand_in.disown(splat.data)
    else:
        stand_in.settle(splat)


@bpy.app.handlers.persistent
def _after_change(scene: Any, depsgraph: Any) -> None:
    """This runs for every step of a drag, so it looks at all objects only when some have come or gone."""
    blocks = (update.id for update in depsgraph.updates if update.is_updated_geometry)
    changed = [block.original for block in blocks if isinstance(block, bpy.types.Object)]
    if depsgraph.id_type_updated("COLLECTION"):
        splats = _splats()
        if restored := joining.undo_joins(splats, changed):
            names = ", ".join(splat.name for splat in restored)
            cure = "To move objects as one, parent them with Ctrl+P."
            announce("Join", [f"A splat cannot be joined. Left as before: {names}. {cure}"])
        joining.hold(splats)
    for splat in filter(is_splat, changed):
        _settle(splat)


@bpy.app.handlers.persistent
def _look_over_file(*_: Any) -> None:
    """An undo step is made before `_after_change` runs, so undo and redo may bring back what that has mended."""
    if splats := _splats():
        joining.undo_joins(splats, bpy.data.objects)
        joining.hold(splats)
    for splat in splats:
        _settle(splat)
    packing.name_by_content()


@bpy.app.handlers.persistent
def _after_append(*_: Any) -> None:
    packing.name_by_content()


@bpy.app.handlers.persistent
def _before_saving(*_: Any) -> None:
    joining.hold(splats := _splats())
    joining.discard_unused(splats)


def _hooks() -> list[tuple[Any, Any]]:
    handlers: Any = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _after_change),
        *((hook, _look_over_file) for hook in (handlers.load_post, handlers.undo_post, handlers.redo_post)),
        (handlers.blend_import_post, _after_append),
        (handlers.save_pre, _before_saving),
    ]


def attach() -> None:
    for hook, function in _hooks():
        hook.append(function)
    bpy.app.timers.register(_look_over_file)  # For a file that is open already. Its data is out of reach just now.


def detach() -> None:
    for hook, function in _hooks():
        hook.remove(function)
    if bpy.app.timers.is_registered(_look_over_file):
        bpy.app.timers.unregister(_look_over_file)
