"""Depth of field and motion blur, as frames from points on the lens and moments in the shutter."""

from typing import Any

import numpy as np

from ..backend.viewsplat.protocol import FrameMessage

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def shutter_times(render: Any, count: int) -> np.ndarray:
    """Offsets in frames. The first is the middle one, and the order is unrelated to the lens's."""
    ranks = ((0.5 + np.arange(count) * np.sqrt(2)) % 1).argsort().argsort()
    mapping, moments = render.motion_blur_shutter_curve, np.linspace(0, 1, 65)
    mapping.initialize()
    openness = [max(mapping.evaluate(mapping.curves[0], moment), 1e-6) for moment in moments[1:] - 1 / 128]
    light = np.append(0, np.cumsum(openness))
    times = np.interp((ranks + 0.5) / count * light[-1], light, moments)
    return (times - {"START": 0, "CENTER": 0.5, "END": 1}[render.motion_blur_position]) * render.motion_blur_shutter


def _focus_distance(camera: Any) -> float:
    dof, pose = camera.data.dof, camera.matrix_world.normalized()
    if not (target := dof.focus_object):
        return dof.focus_distance
    bone = target.pose.bones.get(dof.focus_subtarget) if target.pose else None
    point = target.matrix_world @ bone.head if bone else target.matrix_world.translation
    return abs((point - pose.translation).dot(pose.col[2].xyz))


def move_on_lens(frame: FrameMessage, camera: Any, number: int, count: int) -> None:
    """Shear the view about the plane in focus. The aperture's size and shape are those that Cycles gives it."""
    dof = camera.data.dof
    radius = (1 if camera.data.type == "ORTHO" else camera.data.lens / 1000) / (2 * max(dof.aperture_fstop, 1e-5))
    radius, angle = radius * np.sqrt(number / (count - 1)), number * _GOLDEN_ANGLE
    if dof.aperture_blades >= 3:
        half = np.pi / dof.aperture_blades
        radius *= np.cos(half) / np.cos((angle - dof.aperture_rotation) % (2 * half) - half)
    offset, shear = radius * np.array([np.cos(angle) / dof.aperture_ratio, np.sin(angle)]), np.eye(4)
    shear[:2, 2], shear[:2, 3] = -offset / max(_focus_distance(camera), 1e-5), offset
    frame["camera"]["camera_to_world"] = (frame["camera"]["camera_to_world"] @ shear).tolist()
