"""Put splats in every 3D view: one `Viewport` for each region, drawn by the engine or over any other."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import blf
import bpy

from ..backend.viewsplat.protocol import InstanceMessage
from . import viewport
from .cameras import frame_message
from .instances import splat_instances, splats_by_key
from .properties import is_splat
from .region_outlines import draw_region_outlines
from .regions import region_messages
from .session import is_rendering
from .stand_in import follow_regions
from .surroundings import view_transform
from .viewport import Look, Viewport

ENGINE = "VIEWSPLAT"
_TIDY_SECONDS = 0.1
viewports: dict[int, Viewport] = {}  # By the region's address
_instances: dict[tuple[int, int, bool], list[InstanceMessage]] = {}  # Walking a large scene is too slow for each draw.
_handles: list[Any] = []


def _regions() -> Iterator[tuple[Any, Any]]:
    context: Any = bpy.context
    areas = (area for window in context.window_manager.windows for area in window.screen.areas)
    return ((area, region) for area in areas if area.type == "VIEW_3D" for region in area.regions)


def _redraw(address: int) -> None:
    for area, region in _regions():
        if region.as_pointer() == address:
            (area if viewports[address].sharp else region).tag_redraw()  # The area's sidebar shows the frame time.


def _forget(addresses: set[int]) -> None:
    for address in addresses & viewports.keys():
        viewports.pop(address).close()


def _tidy_stand_ins() -> None:
    """Data cannot be changed while drawing. A mesh that duplicates share is left alone, as their regions may differ."""
    context: Any = bpy.context
    if is_rendering():
        return
    for splat in (obj for obj in context.view_layer.objects if is_splat(obj) and obj.data.users == 1):
        depsgraph = context.view_layer.depsgraph
        follow_regions(splat, region_messages(splat.evaluated_get(depsgraph), depsgraph))


def draw_splats(context: Any, depsgraph: Any, among_meshes: bool) -> None:
    address, space, view = context.region.as_pointer(), context.space_data, context.region_data
    if (key := (depsgraph.as_pointer(), space.as_pointer(), bool(space.local_view))) not in _instances:
        _instances[key] = splat_instances(depsgraph, space) if splats_by_key() else []
        if _instances[key] and not bpy.app.timers.is_registered(_tidy_stand_ins):
            bpy.app.timers.register(_tidy_stand_ins, first_interval=_TIDY_SECONDS)
    if not _instances[key] or space.shading.type == "WIREFRAME" or not space.show_object_viewport_mesh:
        _forget({address})
        return
    if address not in viewports:
        _forget(viewports.keys() - {region.as_pointer() for _, region in _regions()})
        viewports[address] = Viewport(partial(_redraw, address))
    size = context.region.width, context.region.height
    frame = frame_message(view.window_matrix, view.view_matrix.inverted(), size, _instances[key])
    # What is drawn over another engine never passes through the view transform.
    look = Look(context.scene.viewsplat.show_change, None if among_meshes else view_transform(context.scene))
    viewports[address].draw(frame, view.perspective_matrix, among_meshes, look)


def _draw_over_other_engines() -> None:
    context: Any = bpy.context
    if context.engine != ENGINE or context.space_data.shading.type != "RENDERED":
        draw_splats(context, context.view_layer.depsgraph, among_meshes=True)


def _draw_message() -> None:
    context: Any = bpy.context
    if (stream := viewports.get(context.region.as_pointer())) and stream.message:
        scale = context.preferences.system.ui_scale
        blf.size(0, 12 * scale)
        for offset, colour in ((0, (0, 0, 0, 1)), (1, (1, 0.85, 0.4, 1))):
            blf.color(0, *colour)
            blf.position(0, 70 * scale - offset, 50 * scale + offset, 0)
            blf.draw(0, stream.message)


@bpy.app.handlers.persistent
def _scene_changed(*_: Any) -> None:
    _instances.clear()


@bpy.app.handlers.persistent
def reset(*_: Any) -> None:
    _instances.clear()
    _forget(set(viewports))


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    changes = handlers.depsgraph_update_post, handlers.frame_change_post, handlers.undo_post, handlers.redo_post
    return [*((hook, _scene_changed) for hook in changes), (handlers.load_pre, reset)]


def attach() -> None:
    space: Any = bpy.types.SpaceView3D
    for hook, function in _hooks():
        hook.append(function)
    for draw in (_draw_over_other_engines, draw_region_outlines):
        _handles.append(space.draw_handler_add(draw, (), "WINDOW", "POST_VIEW"))
    _handles.append(space.draw_handler_add(_draw_message, (), "WINDOW", "POST_PIXEL"))


def detach() -> None:
    for hook, function in _hooks():
        hook.remove(function)
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    reset()
    for timer in (viewport.poll, _tidy_stand_ins):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)
