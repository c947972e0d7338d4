"""Bake a view-adaptive scene into a static one that looks as much like it as it can."""

from dataclasses import replace

import numpy as np

from ..progress import Progress, track
from ..render.cpu.renderer import CpuRenderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, OPACITY, ROTATION, SCALE, SH_CONSTANT, Gaussians
from ..scene.paths import between, distances, fly_through
from ..scene.scene import Scene
from .fitter import Fitter, Rates

RATES = Rates(mean=0.15, opacity=0.3, scale=0.06, rotation=0.03, colour=0.015, floor=0.003)
DEGREE = 1
STEPS, STEPS_PER_PHOTO = 60, 10
PIXELS_PER_GAUSSIAN = 4  # In the pictures that the bake is fitted to, for each Gaussian that one photo gave
UNSEEN, REDUNDANT = 0.02, 0.12  # A Gaussian goes if it never paints this much of a pixel: before the fit, and midway.


def _viewpoints(scene: Scene, rng: np.random.Generator) -> list[Camera]:
    """The source cameras, then as many again between each and its neighbours, and so on."""
    sources = scene.cameras or fly_through(scene, 12)
    nearest = distances(sources).argsort(axis=1, kind="stable")[:, :4]
    pixels = max(PIXELS_PER_GAUSSIAN * len(scene.gaussians) / len(sources), 1e4)
    cameras = []
    for step in range(STEPS + STEPS_PER_PHOTO * len(sources)):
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


def _paint(fitter: Fitter, cameras: list[Camera]) -> np.ndarray:
    """The most that each Gaussian paints in any of these views, in pixels."""
    most = np.zeros_like(fitter.base[:, :1])
    for camera in cameras:
        frame_pass = fitter.render(camera)
        everywhere = np.ones_like(frame_pass.frame.colour) * np.float32([1, 1, 1, 0])
        painted = fitter.gradient(frame_pass, everywhere)[:, HARMONICS : HARMONICS + 3].max(1, keepdims=True)
        np.maximum(most, painted / SH_CONSTANT, out=most)
    return fitter.unblock(most)[:, 0]


def bake(scene: Scene, progress: Progress) -> Scene:
    """Fit static Gaussians to the adaptive renders. Where layers overlap, the fit lets one take over the rest."""
    if scene.mlps is None or not len(scene.gaussians):
        return scene
    rng = np.random.default_rng(0)
    cameras, renderer = _viewpoints(scene, rng), CpuRenderer()
    survey = cameras[: max(12, 2 * len(scene.cameras))]
    progress("Baking", 0)
    raw = np.zeros((len(scene.gaussians), max(COLUMNS_BY_DEGREE[DEGREE], scene.gaussians.raw.shape[1])), np.float32)
    raw[:, : scene.gaussians.raw.shape[1]] = scene.gaussians.raw
    raw[:, SCALE:ROTATION] = scene.gaussians.log_scales
    raw[:, OPACITY] = np.minimum(raw[:, OPACITY], START_OPACITY)
    fitter = Fitter(replace(scene, gaussians=Gaussians(raw[_paint(Fitter(scene), survey) > UNSEEN]), mlps=None))
    for step, number in enumerate(track(rng.permutation(len(cameras)).tolist(), "Baking", progress)):
        if step == len(cameras) // 2:
            kept = fitter.result().gaussians.raw[_paint(fitter, survey) > REDUNDANT]
            fitter = Fitter(replace(scene, gaussians=Gaussians(kept), mlps=None))
        target = renderer.render(FrameRequest(cameras[number], [Instance(scene)])).colour
        fitter.step(fitter.render(cameras[number]), target, RATES, 1 - 0.9 * step / len(cameras))
    return fitter.result()


START_OPACITY = 0.0
