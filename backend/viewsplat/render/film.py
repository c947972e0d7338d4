"""A final picture: frames from points on the lens and moments in the shutter, averaged in scene-linear light."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .encoding import to_linear
from .meshes import Mesh, dividing_depth
from .request import Frame, FrameRequest


def expose(
    render: Callable[[FrameRequest], Frame],
    samples: Sequence[FrameRequest],
    supersample: int,
    table: np.ndarray,
    out: np.ndarray,
    backdrop: Sequence[float] = (0, 0, 0, 0),
    before: list[Mesh] | None = None,
) -> np.ndarray:
    """Fill `out` with premultiplied colour, of only what is `before` these meshes. Returns the first sample's depth."""
    height, width = out.shape[0] * supersample, out.shape[1] * supersample
    total = out if supersample == 1 else np.empty((height, width, 4), np.float32)
    for number, sample in enumerate(samples):
        request = replace(sample, camera=sample.camera.resized(width, height))
        frame = render(replace(request, mesh_depth=dividing_depth(before, request)) if before else request)
        if number:
            total += to_linear(frame, frame.colour, backdrop, table)
        else:
            to_linear(frame, total, backdrop, table)
            depth = frame.depth[supersample // 2 :: supersample, supersample // 2 :: supersample]
    if supersample > 1:
        out[:] = sum(total[y::supersample, x::supersample] for y, x in np.ndindex(supersample, supersample))
    if (count := len(samples) * supersample**2) > 1:
        out /= count
    return depth


def expose_around(
    meshes: list[Mesh],
    render: Callable[[FrameRequest], Frame],
    samples: Sequence[FrameRequest],
    supersample: int,
    table: np.ndarray,
    front: np.ndarray,
    back: np.ndarray,
) -> np.ndarray:
    """Split the picture at the meshes, so that `front` over `back` is the whole picture again. Returns its depth."""
    depth = expose(render, samples, supersample, table, back)
    expose(render, samples, supersample, table, front, before=meshes)
    back -= front
    back /= np.maximum(1 - front[..., 3:], 1e-3)
    return depth
