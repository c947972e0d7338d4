"""A short fit of the base Gaussians to the input photos, with the View MLPs frozen."""

from collections.abc import Sequence

import numpy as np

from ..fitting.fitter import Fitter, Rates
from ..progress import Progress, track
from ..render.request import Instance
from ..scene.scene import Scene
from .poses import Shot

RATES = Rates(mean=0.15, opacity=0.2, scale=0.06, rotation=0.03, colour=0.02, floor=0.003)


def refine(scene: Scene, shots: Sequence[Shot], passes: int, seed: int, progress: Progress) -> Scene:
    fitter, rng = Fitter(Instance(scene)), np.random.default_rng(seed)
    order = [number for _ in range(passes) for number in rng.permutation(len(shots))]
    for step, number in enumerate(track(order, "Refining", progress)):
        shot = shots[number]
        target = np.asarray(shot.image.convert("RGBA")) / np.float32(255)
        fitter.step(fitter.render(shot.camera.resized(*shot.image.size)), target, RATES, 1 - 0.7 * step / len(order))
    return fitter.result()
