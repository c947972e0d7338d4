"""Write a placed splat, with its settings and transform, for other programs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .errors import ViewSplatError
from .files.atomic import check_writable
from .files.formats import STATIC_SUFFIXES, save
from .fitting.bake import bake, supported_views
from .fitting.freeze import freeze
from .progress import Progress, silent
from .render.comparison import psnr
from .render.cpu.renderer import CpuRenderer
from .render.request import FrameRequest, Instance
from .scene.camera import Camera
from .scene.scene import Scene
from .scene.transform import transform_camera, transform_gaussians
from .scene.viewpoints import viewpoints

_CHECKED_VIEWS = 8


def _likeness(instance: Instance, static: Scene) -> float:
    """The static scene's mean PSNR against the instance, from viewpoints that a bake was not fitted to."""
    photos, renderer = len(viewpoints(instance.scene)), CpuRenderer()
    cameras = supported_views(instance.scene, 4 * photos, np.random.default_rng(1))[photos:]
    rivals = replace(instance, scene_to_world=np.eye(4)), Instance(static)
    scores = [
        psnr(*(renderer.render(FrameRequest(camera, [rival])).colour for rival in rivals))
        for camera in cameras[:: max(1, len(cameras) // _CHECKED_VIEWS)]
    ]
    return float(np.mean(scores))


def export(instance: Instance, path: Path, frozen_for: Camera | None = None, progress: Progress = silent) -> str:
    """Write the format that the suffix names, in the instance's world frame. Returns a report for the user.

    A static splat is baked, or else frozen as one camera sees it. A .vsplat keeps the scene whole, in its own frame.
    """
    check_writable(path)
    scene, to_world, suffix = instance.scene, instance.scene_to_world, path.suffix.lower()
    if np.linalg.det(to_world) == 0:
        raise ViewSplatError("Cannot export a splat that is scaled to nothing.")
    report = f"Wrote {path}."
    if suffix in STATIC_SUFFIXES:
        adaptive = bool(scene.mlps and instance.adaptation)
        static = bake(instance, progress) if adaptive and not frozen_for else freeze(instance, frozen_for)
        report = f"Wrote {path}: {len(static.gaussians):,} of {len(scene.gaussians):,} Gaussians."
        if adaptive:
            report += f" It matches the view-adaptive pictures to {_likeness(instance, static):.1f} dB."
        scene = Scene(transform_gaussians(static.gaussians, to_world))
    elif suffix == ".json":
        scene = replace(scene, cameras=tuple(transform_camera(camera, to_world) for camera in scene.cameras))
    save(scene, path)
    return report
