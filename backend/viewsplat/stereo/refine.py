"""A short fit of the base Gaussians to the input photos, with the View MLPs frozen.

From its own viewpoint a photo is drawn mostly by its own layer, which looks right at any depth. So every other pass
shows the layers that a neighbouring viewpoint would, and moves them, without recolouring, until they agree with it.
"""

from collections.abc import Sequence

import numpy as np

from ..fitting.fitter import Fitter, Rates
from ..progress import Progress, track
from ..render.renderer import Renderer
from ..render.request import Instance
from ..scene.scene import Scene
from ..scene.viewpoints import distances
from .shots import Shot

OWN_RATES = Rates(mean=0.1, opacity=0.05, scale=0.03, rotation=0.02, colour=0.02, floor=0.003)
CROSS_RATES = Rates(mean=0.4, opacity=0.05, scale=0.08, rotation=0.04, colour=0, floor=0.003)
NEIGHBOURS, SHORTEST_WAY = 3, 0.4


def refine(
    scene: Scene,
    shots: Sequence[Shot],
    passes: int,
    seed: int,
    renderer: Renderer,
    progress: Progress,
    own_rates: Rates = OWN_RATES,
) -> Scene:
    fitter, rng = Fitter(Instance(scene), renderer), np.random.default_rng(seed)
    neighbours = distances([shot.camera for shot in shots]).argsort(stable=True)[:, 1 : NEIGHBOURS + 1]
    order = [(left, number) for left in range(passes, 0, -1) for number in rng.permutation(len(shots))]
    for step, (left, number) in enumerate(track(order, "Refining", progress)):
        shot, eye, rates = shots[number], None, own_rates
        if scene.mlps and left % 2 == 0:
            way = shots[rng.choice(neighbours[number])].camera.centre - shot.camera.centre
            eye, rates = shot.camera.centre + way * rng.uniform(SHORTEST_WAY, 1), CROSS_RATES
        target = np.asarray(shot.picture().convert("RGBA").convert("RGBa")) / np.float32(255)
        fitter.step(
            fitter.render(shot.camera.resized(*shot.image.size), eye), target, rates, 1 - 0.7 * step / len(order)
        )
    return fitter.result()
