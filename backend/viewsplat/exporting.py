"""Write a placed splat, with its settings and transform, for other programs."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .errors import ViewSplatError
from .files import web_view
from .files.atomic import check_writable, replacing
from .files.formats import STATIC_SUFFIXES, save
from .files.packed import SPZ_AXES
from .fitting.bake import bake, supported_views
from .fitting.freeze import freeze
from .presets import SPZ_VERSIONS, Device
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


class Target(NamedTuple):
    """What a static export should be. None leaves a choice to the scene."""

    budget: int | None = None
    degree: int | None = None
    spz_version: int = SPZ_VERSIONS[0]
    frozen_for: Camera | None = None  # Freeze the look from this camera, in the file's frame, instead of baking.
    up: np.ndarray | None = None  # In the file's frame


def _static(instance: Instance, target: Target, device: Device, progress: Progress) -> tuple[Scene, bool]:
    """With whether it is an approximation."""
    adaptive = bool(instance.scene.mlps and instance.adaptation)
    if adaptive and not target.frozen_for:
        return bake(instance, target.budget, target.degree, device, progress), True
    frozen = freeze(instance, target.frozen_for, 3 if target.degree is None else target.degree)
    if target.budget and len(frozen.gaussians) > target.budget:
        return bake(Instance(frozen), target.budget, target.degree, device, progress), True
    return frozen, adaptive


def export(
    instance: Instance, path: Path, target: Target | None = None, device: Device = "auto", progress: Progress = silent
) -> str:
    """Write the format that the suffix names, in the instance's world frame. Returns a report for the user.

    A static splat gets a JSON beside it, for web viewers. A .vsplat keeps the scene whole, in its own frame.
    """
    check_writable(path)
    scene, to_world, suffix, target = instance.scene, instance.scene_to_world, path.suffix.lower(), target or Target()
    if np.linalg.det(to_world) == 0:
        raise ViewSplatError("Cannot export a splat that is scaled to nothing.")
    if suffix not in STATIC_SUFFIXES:
        cameras = tuple(transform_camera(camera, to_world) for camera in scene.cameras)
        save(replace(scene, cameras=cameras) if suffix == ".json" else scene, path)
        return f"Wrote {path}."
    static, approximate = _static(instance, target, device, progress)
    save(Scene(transform_gaussians(static.gaussians, to_world)), path, spz_version=target.spz_version)
    axes = SPZ_AXES if suffix == ".spz" else np.eye(4)
    with replacing(path.with_name(f"{path.name}.json")) as stream:
        stream.write(web_view.encode(static, axes @ to_world, None if target.up is None else axes[:3, :3] @ target.up))
    counts = f"{len(static.gaussians):,} of {len(scene.gaussians):,} Gaussians"
    likeness = f" It matches the original's pictures to {_likeness(instance, static):.1f} dB." if approximate else ""
    return f"Wrote {path}: {counts}, {path.stat().st_size / 1e6:.1f} MB.{likeness}"
