"""Read splat objects: where they are, how they are set, and their data."""

from functools import cache
from typing import Any

import bpy
import numpy as np

from ..backend.viewsplat.protocol import InstanceMessage, RegionMessage
from .properties import is_splat
from .regions import region_messages
from .stand_in import scene_to_object


def instance_message(splat: Any, object_to_world: Any, regions: list[RegionMessage]) -> InstanceMessage:
    settings = splat.viewsplat
    return InstanceMessage(
        scene=settings.key,
        scene_to_world=(np.array(object_to_world) @ scene_to_object(splat)).tolist(),
        adaptation=settings.adaptation * settings.use_adaptation,
        opacity=settings.opacity,
        splat_size=settings.splat_size,
        exposure=settings.exposure,
        antialias=settings.antialias,
        regions=regions,
    )


def _made_by_own_modifier(instance: Any) -> bool:
    """Blender presents a copy of the stand-in, as from an Array, as an instance of the object itself."""
    return instance.is_instance and instance.parent.original == instance.object.original


def splat_instances(depsgraph: Any, view: Any = None) -> list[InstanceMessage]:
    """The evaluated splats. With a 3D view, only those that it shows."""
    regions_of = cache(
        lambda splat: region_messages(splat.evaluated_get(depsgraph), depsgraph)
    )  # Once for all instances
    return [
        instance_message(instance.object, instance.matrix_world, regions_of(instance.object.original))
        for instance in depsgraph.object_instances
        if is_splat(instance.object)
        and instance.show_self
        and not _made_by_own_modifier(instance)
        and (
            (instance.parent or instance.object).visible_in_viewport_get(view)
            if view
            else instance.object.visible_camera
        )
    ]


def splats_by_key() -> dict[str, Any]:
    objects: Any = bpy.data.objects
    return {obj.viewsplat.key: obj for obj in objects if is_splat(obj)}
