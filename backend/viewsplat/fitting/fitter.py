"""Gradient steps on one scene's base Gaussians, under its frozen View MLPs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernels.lanes import LANES
from ..kernels.threads import spread
from ..render.blocks import from_blocks, to_blocks
from ..render.probe import PROBE_CAMERA, probe_scene
from ..render.renderer import Array, Pass, Renderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.gaussians import HARMONICS, SH_CONSTANT
from ..scene.scene import Scene
from .adam import empty_state, update_blocks

HUBER = 0.1  # A larger error in a pixel pulls no harder.


class Rates(NamedTuple):
    """The longest step for each attribute. `floor` is the gradient that earns half of it."""

    mean: float
    opacity: float
    scale: float
    rotation: float
    colour: float
    floor: float

    def by_column(self, columns: int, pace: float) -> np.ndarray:
        rates = pace * np.array([*self[:4], self.colour / SH_CONSTANT, self.colour])
        floors = self.floor * np.array([1, 0.3, 1, 1, 1, 1])
        return np.array([rates, floors], np.float32).repeat((3, 1, 3, 4, 3, columns - HARMONICS - 3), axis=1)


class Fitter:
    def __init__(self, instance: Instance, renderer: Renderer) -> None:
        self._instance, self._scene, self._renderer = instance, instance.scene, renderer
        self._tables = renderer.load(self._scene)
        sizes = to_blocks(np.exp(np.median(self._scene.gaussians.log_scales, axis=1, keepdims=True)))
        self._sizes, self._state = renderer.put(sizes), renderer.put(empty_state(self._tables.base.shape))

    def render(self, camera: Camera, adapted_to: np.ndarray | None = None) -> Pass:
        """With `adapted_to`, the View MLPs take that point for the camera's centre."""
        request = FrameRequest(camera, [self._instance])
        batch = self._tables.batch(request, self._instance)
        if adapted_to is not None:
            batch = batch._replace(view=batch.view._replace(mlp_eye=tuple(adapted_to.astype(np.float32))))
        return self._renderer.draw(request, [batch])

    def _gradient(self, frame_pass: Pass, for_colour: Array) -> Array:
        return frame_pass.backward(for_colour, frame_pass.depth * 0, False)[0]

    def paint(self, camera: Camera) -> np.ndarray:
        """How many pixels each Gaussian paints."""
        everywhere = np.tile(np.array([1, 1, 1, 0], np.float32), (camera.height, camera.width, 1))
        gradient = self._gradient(self.render(camera), self._renderer.put(everywhere))[:, HARMONICS : HARMONICS + 3]
        return self._renderer.get(gradient).max(1).ravel()[: len(self._scene.gaussians)] / SH_CONSTANT

    def step(self, frame_pass: Pass, target: np.ndarray, rates: Rates, pace: float) -> None:
        """Move toward `target`, a premultiplied RGBA picture."""
        base, put = self._tables.base, self._renderer.put
        gradient = self._gradient(frame_pass, (frame_pass.colour - put(target)).clip(-HUBER, HUBER))
        arguments = base, gradient, self._state, self._sizes, put(rates.by_column(base.shape[1], pace))
        if self._renderer.device == "cuda":
            from ..kernels.gpu import launch
            from .adam_cuda import update_gaussians

            launch(update_gaussians, LANES * len(base), *arguments)
        else:
            spread(update_blocks, *arguments)

    def result(self) -> Scene:
        raw = from_blocks(self._renderer.get(self._tables.base), len(self._scene.gaussians))
        return replace(self._scene, gaussians=replace(self._scene.gaussians, raw=raw))


def rehearse_fit(renderer: Renderer) -> np.ndarray:
    """One step, with a floor so high that it follows the gradient smoothly."""
    fitter = Fitter(Instance(probe_scene(), antialias=True), renderer)
    target = np.full((PROBE_CAMERA.height, PROBE_CAMERA.width, 4), 0.5, np.float32)
    fitter.step(fitter.render(PROBE_CAMERA), target, Rates(1, 1, 1, 1, 0.3, floor=1), 1)
    return fitter.result().gaussians.raw
