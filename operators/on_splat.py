"""Operators that act on the active splat."""

from typing import Any

from ..addon.instances import instance_message
from ..addon.properties import is_splat
from ..addon.regions import region_messages
from ..backend.viewsplat.protocol import InstanceMessage


def active_splat(context: Any) -> Any:
    """The active object if it is a splat, else the splat that it belongs to, else the scene's only one, else None."""
    active = context.view_layer.objects.active
    for obj in (active, active and active.parent):
        if is_splat(obj):
            return obj
    splats = [obj for obj in context.view_layer.objects if is_splat(obj)]
    return splats[0] if len(splats) == 1 else None


def active_instance(context: Any) -> InstanceMessage:
    depsgraph = context.evaluated_depsgraph_get()
    splat = active_splat(context).evaluated_get(depsgraph)
    return instance_message(splat, splat.matrix_world, region_messages(splat, depsgraph))


class OnSplat:
    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a splat, in Object Mode.")
        return context.mode == "OBJECT" and active_splat(context) is not None
