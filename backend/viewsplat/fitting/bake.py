"""Bake a view-adaptive scene into a static one that looks as much like it as it can."""

from dataclasses import replace

import numpy as np

from ..progress import Progress, track
from ..render.cpu.renderer import CpuRenderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, OPACITY, SH_CONSTANT, Gaussians
from ..scene.scene import Scene
from ..scene.viewpoints import between, distances, viewpoints
from .fitter import Fitter, Rates
from .freeze import settled

RATES = Rates(mean=0.15, opacity=0.3, scale=0.06, rotation=0.03, colour=0.015, floor=0.003)
DEGREE = 2
STEPS, STEPS_PER_PHOTO = 60, 10
PIXELS_PER_GAUSSIAN = 4  # In the pictures that the bake is fitted to, for each Gaussian that one photo gave
START_OPACITY = 0.0  # The most that a logit starts at, so that no layer hides the others before the fit has chosen
CLOSE_UP_EVERY = 3
KEPT = (0.6, 0.4)  # The share of the Gaussians, those that paint most, that is left at the start and from midway on


def supported_views(scene: Scene, count: int, rng: np.random.Generator) -> list[Camera]:
    """Laps of the source cameras. Every fourth lap takes them as they are; the rest go toward their neighbours."""
    sources = viewpoints(scene)
    nearest = distances(sources).argsort(axis=1, kind="stable")[:, :4]
    pixels = max(PIXELS_PER_GAUSSIAN * len(scene.gaussians) / len(sources), 1e4)
    cameras = []
    for step in range(count):
        lap, own = divmod(step, len(sources))
        group = [sources[own], *(sources[other] for other in nearest[own] if other != own)]
        weights = rng.dirichlet([0.8, *[0.4] * (len(group) - 1)]) if lap % 4 else np.eye(len(group))[0]
        camera = between(group, weights.tolist())
        shrink = min(1, np.sqrt(pixels / (camera.width * camera.height)))
        camera = camera.resized(max(1, round(camera.width * shrink)), max(1, round(camera.height * shrink)))
        # Looking a little to the side reaches what lies just past the photos' borders.
        aside = rng.normal(0, 0.04, 2) * (camera.width, camera.height) * bool(lap % 4)
        cameras.append(replace(camera, cx=camera.cx + aside[0], cy=camera.cy + aside[1]))
    return cameras


def _busiest(fitter: Fitter, cameras: list[Camera], count: float) -> np.ndarray:
    """A mask of the Gaussians that paint most in any one of these views."""
    most = np.zeros_like(fitter.base[:, :1])
    for camera in cameras:
        frame_pass = fitter.render(camera)
        everywhere = np.ones_like(frame_pass.frame.colour) * np.array([1, 1, 1, 0], np.float32)
        painted = fitter.gradient(frame_pass, everywhere)[:, HARMONICS : HARMONICS + 3].max(1, keepdims=True)
        np.maximum(most, painted / SH_CONSTANT, out=most)
    paint = fitter.unblock(most)[:, 0]
    return paint >= np.quantile(paint, max(1 - count / len(paint), 0))


def bake(instance: Instance, progress: Progress) -> Scene:
    """Fit static Gaussians, in the scene's own frame, to the instance's renders. Overlapping layers merge."""
    scene, instance, rng = instance.scene, replace(instance, scene_to_world=np.eye(4)), np.random.default_rng(0)
    progress("Baking", 0)
    photos = len(viewpoints(scene))
    cameras, renderer = supported_views(scene, STEPS + STEPS_PER_PHOTO * photos, rng), CpuRenderer()
    survey = cameras[: max(12, 2 * photos)]
    raw = settled(instance, None)
    raw = np.pad(raw, ((0, 0), (0, max(COLUMNS_BY_DEGREE[DEGREE] - raw.shape[1], 0))))
    shown = raw[:, OPACITY] > -20
    if not shown.any():
        return replace(scene, gaussians=Gaussians(raw[shown]), mlps=None)
    raw[:, OPACITY] = np.minimum(raw[:, OPACITY], START_OPACITY)

    def fitter_for(kept: np.ndarray) -> Fitter:
        return Fitter(Instance(replace(scene, gaussians=Gaussians(kept), mlps=None)))

    fitter = fitter_for(raw[shown & _busiest(Fitter(instance), survey, KEPT[0] * shown.sum())])
    for step, number in enumerate(track(rng.permutation(len(cameras)).tolist(), "Baking", progress)):
        if step == len(cameras) // 2:
            fitter = fitter_for(fitter.result().gaussians.raw[_busiest(fitter, survey, KEPT[1] * shown.sum())])
        camera = cameras[number]
        if step % CLOSE_UP_EVERY == 1:  # Or the fit would lean on the dilation, and open holes when seen from closer.
            camera = camera.resized(2 * camera.width, 2 * camera.height)
        target = renderer.render(FrameRequest(camera, [instance])).colour
        fitter.step(fitter.render(camera), target, RATES, 1 - 0.9 * step / len(cameras))
    return fitter.result()
