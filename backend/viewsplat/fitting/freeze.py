"""Make a static scene that is exact for one viewpoint."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from ..kernels.compiler import kernel
from ..kernels.rows import stack_rows
from ..kernels.threads import spread
from ..render.blocks import block_rows, from_blocks, to_blocks
from ..render.maths.falloff import FAINTEST
from ..render.maths.layout import WORK_ROWS
from ..render.maths.regions import confine
from ..render.maths.view_mlp import adapt
from ..render.request import FrameRequest, Instance
from ..render.tables import mlp_table
from ..render.view import View, make_view, region_table
from ..scene.camera import Camera
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, OPACITY, ROTATION, SCALE, SH_CONSTANT, Gaussians
from ..scene.scene import Scene


@kernel
def _adapt_blocks(
    task: int, tasks: int, view: View, links: np.ndarray, base: np.ndarray, weights: np.ndarray, regions: np.ndarray
) -> None:
    work = stack_rows(WORK_ROWS)
    for block in range(task * len(base) // tasks, (task + 1) * len(base) // tasks):
        values = block_rows(base, block)
        adapt(view, links, values, block_rows(weights, block), work)
        confine(view, regions, values, work)
        for column in range(view.columns):
            values[column] = work[column]


def settled(instance: Instance, camera: Camera | None) -> np.ndarray:
    """Every Gaussian's raw values, with the instance's settings and, for a camera, the residuals applied."""
    gaussians, (wiring, weights) = instance.scene.gaussians, mlp_table(instance.scene)
    instance = instance if camera else replace(instance, adaptation=0)
    view = make_view(FrameRequest(camera or Camera(1, 1, 1, 1, 0, 0), [instance]), instance, wiring)
    spread(_adapt_blocks, view, wiring.links, blocks := to_blocks(gaussians.raw), weights, region_table(instance))
    raw = from_blocks(blocks, len(gaussians))
    raw[:, SCALE:ROTATION] = replace(gaussians, raw=raw).log_scales + np.log(max(instance.splat_size, 1e-9))
    raw[:, OPACITY] = logit(expit(raw[:, OPACITY].astype(float)) * instance.opacity).clip(-20, 20)
    raw[:, HARMONICS:] *= instance.gain
    raw[:, HARMONICS : HARMONICS + 3] += (instance.gain - 1) * 0.5 / SH_CONSTANT
    return raw


def with_degree(raw: np.ndarray, degree: int) -> np.ndarray:
    """Drop the higher harmonics, or add zero ones."""
    columns = COLUMNS_BY_DEGREE[degree]
    return np.pad(raw[:, :columns], ((0, 0), (0, max(columns - raw.shape[1], 0))))


def freeze(instance: Instance, camera: Camera | None = None, degree: int = 3) -> Scene:
    """The look from this camera, or the base Gaussians without one, still in the scene's own frame."""
    raw = settled(instance, camera)[:, : COLUMNS_BY_DEGREE[degree]]
    gaussians = Gaussians(raw[raw[:, OPACITY] > logit(FAINTEST)], antialiased=instance.antialiased)
    return replace(instance.scene, gaussians=gaussians, mlps=None)
