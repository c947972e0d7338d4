"""Bake a view-adaptive scene into a static one that looks as much like it as it can."""

from dataclasses import replace
from functools import reduce

import numpy as np

from ..presets import Device, export_shape
from ..progress import Progress, silent, track
from ..render.devices import create_renderer
from ..render.renderer import Renderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.gaussians import OPACITY, Gaussians
from ..scene.scene import Scene
from ..scene.viewpoints import between, distances, viewpoints
from .fitter import Fitter, Rates, rehearse_fit
from .freeze import settled, with_degree

RATES = Rates(mean=0.15, opacity=0.3, scale=0.06, rotation=0.03, colour=0.015, floor=0.003)
STEPS, STEPS_PER_PHOTO = 60, 10
PIXELS_PER_GAUSSIAN = 4  # In the pictures that the bake is fitted to, for each Gaussian that one photo gave
START_OPACITY = 0.0  # The most that a logit starts at, so that no layer hides the others before the fit has chosen
CLOSE_UP_EVERY = 3
_HIDDEN = -20  # The logit that `settled` gives what a region hides
SURPLUS = 1.5  # The fit starts with this many times its budget, and midway keeps those that paint most.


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
    """The numbers, in order, of the Gaussians that paint most in any one of these views."""
    paint = reduce(np.maximum, map(fitter.paint, cameras))
    return np.sort(np.argsort(-paint, kind="stable")[: max(1, int(count))])


def _fit(instance: Instance, raw: np.ndarray, budget: float, renderer: Renderer, progress: Progress) -> Scene:
    scene, rng, photos = instance.scene, np.random.default_rng(0), len(viewpoints(instance.scene))
    cameras = supported_views(scene, STEPS + STEPS_PER_PHOTO * photos, rng)
    survey = cameras[: max(12, 2 * photos)]

    def fitter_for(kept: np.ndarray) -> Fitter:
        return Fitter(Instance(replace(scene, gaussians=Gaussians(kept), mlps=None)), renderer)

    kept = raw[_busiest(Fitter(instance, renderer), survey, SURPLUS * budget)]
    fitter = fitter_for(kept[kept[:, OPACITY] > _HIDDEN])
    for step, number in enumerate(track(rng.permutation(len(cameras)).tolist(), "Baking", progress)):
        if step == len(cameras) // 2:
            fitter = fitter_for(fitter.result().gaussians.raw[_busiest(fitter, survey, budget)])
        camera = cameras[number]
        if step % CLOSE_UP_EVERY == 1:  # Or the fit would lean on the dilation, and open holes when seen from closer.
            camera = camera.resized(2 * camera.width, 2 * camera.height)
        target = renderer.render(FrameRequest(camera, [instance])).colour
        fitter.step(fitter.render(camera), target, RATES, 1 - 0.9 * step / len(cameras))
    return fitter.result()


def bake(
    instance: Instance,
    budget: int | None = None,
    degree: int | None = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> Scene:
    """Fit at most `budget` static Gaussians, in the scene's own frame, to the instance's renders. Layers merge."""
    scene, instance = instance.scene, replace(instance, scene_to_world=np.eye(4))
    progress("Baking", 0)
    raw = settled(instance, None)
    if not (shown := int((raw[:, OPACITY] > _HIDDEN).sum())):
        return replace(scene, gaussians=Gaussians(raw[:0]), mlps=None)
    if scene.mlps:
        raw[:, OPACITY] = np.minimum(raw[:, OPACITY], START_OPACITY)
    count, degree = export_shape(shown, scene.gaussians.degree, bool(scene.mlps), budget, degree)
    raw = with_degree(raw, degree)
    return create_renderer(device, rehearse_fit).attempt(
        lambda renderer: _fit(instance, raw, count, renderer, progress)
    )
