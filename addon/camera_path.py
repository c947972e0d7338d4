"""An editable camera rig from one of the backend's routes: a curve, a camera that follows it, and a target."""

from typing import Any

import bpy
import numpy as np

from ..backend.viewsplat.protocol import Message
from .cameras import new_camera
from .versions import fcurves


def _curve(name: str, points: np.ndarray, closed: bool) -> Any:
    data: Any = bpy.data.curves.new(name, "CURVE")
    data.dimensions, data.resolution_u, data.use_radius = "3D", 64, False
    spline = data.splines.new("BEZIER")
    spline.bezier_points.add(len(points) - 1)
    spline.use_cyclic_u = closed
    for control, point in zip(spline.bezier_points, points, strict=True):
        control.co, control.handle_left_type, control.handle_right_type = point, "AUTO", "AUTO"
    return bpy.data.objects.new(name, data)


def _follow(obj: Any, curve: Any, first: int, frames: int) -> None:
    """Round a closed curve at one speed, or there and back along an open one. The last key repeats the first."""
    constraint, closed = obj.constraints.new("FOLLOW_PATH"), curve.data.splines[0].use_cyclic_u
    constraint.target, constraint.use_fixed_location = curve, True
    for share, offset in ((0, 0), (1, 1)) if closed else ((0, 0), (0.5, 1), (1, 0)):
        constraint.offset_factor = offset
        constraint.keyframe_insert("offset_factor", frame=first + share * frames)
    (channel,) = fcurves(obj)
    channel.modifiers.new("CYCLES")
    for key in channel.keyframe_points:
        key.interpolation, key.easing = ("LINEAR", "AUTO") if closed else ("SINE", "EASE_IN_OUT")


def add_rig(splat: Any, name: str, route: Message, scene_to_object: np.ndarray, first: int, frames: int) -> list[Any]:
    """The new objects, camera first. They move with the splat."""
    points, targets = (route[k] @ scene_to_object[:3, :3].T + scene_to_object[:3, 3] for k in ("points", "targets"))
    camera, target = (
        new_camera(f"{name} Camera", route["lens"], np.eye(4)),
        bpy.data.objects.new(f"{name} Target", None),
    )
    camera.matrix_basis.identity()
    target.empty_display_size, curves = 0.1, [_curve(f"{name} Path", points, route["closed"])]
    _follow(camera, curves[0], first, frames)
    if np.allclose(targets, targets[0]):
        target.location, target.parent = targets[0], splat
    else:
        curves.append(_curve(f"{name} Target Path", targets, route["closed"]))
        _follow(target, curves[1], first, frames)
    camera.constraints.new("TRACK_TO").target = target
    for curve in curves:
        curve.parent = splat
    return [camera, target, *curves]
