"""A small seeded scene that exercises every part of the maths."""

import numpy as np

from ..scene.camera import Camera
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, MEAN, OPACITY, ROTATION, SCALE, Gaussians
from ..scene.scene import Scene
from ..scene.view_mlps import ViewMlps, weight_count

PROBE_CAMERA = Camera(width=40, height=24, fx=30, fy=32, cx=19, cy=13)


def probe_scene(count: int = 60, degree: int = 3, seed: int = 0) -> Scene:
    """Gaussians in front of `PROBE_CAMERA`, with residuals on all their attributes."""
    rng = np.random.default_rng(seed)
    raw = rng.normal(size=(count, COLUMNS_BY_DEGREE[degree]))
    raw[:, MEAN:OPACITY] = rng.uniform((-2.5, -1.5, 2), (2.5, 1.5, 5), (count, 3))
    raw[:, OPACITY] *= 3
    raw[:, SCALE:ROTATION] = rng.uniform(-3, -0.7, (count, 3))
    raw[:, HARMONICS:] *= 0.5
    hidden, code, outputs = 8, 5, tuple(range(raw.shape[1]))
    layers = rng.normal(0, 0.02, (2, weight_count(hidden, len(outputs)), code + 1))
    layers[:, : weight_count(hidden, 0)] *= 10
    codes = rng.normal(size=(count, code))
    mlps = ViewMlps(codes.astype(np.float16), layers.astype(np.float32), (0, count // 3), hidden, outputs, 3.5)
    return Scene(Gaussians(raw.astype(np.float32)), mlps, (PROBE_CAMERA,))
