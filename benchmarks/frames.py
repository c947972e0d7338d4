"""Milliseconds for a frame on the CPU, through the Python API: `frames.py BENCH`.

BENCH is the folder that holds plain_renderer.py, which draws the same base Gaussians with no View MLPs.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numba
import numpy as np
import torch
from synthetic import DISTANCES, VIEWS, camera_at, milliseconds, print_head, print_row, scene_file

from viewsplat import FrameRequest, Instance, load, save
from viewsplat.files.transforms import to_frame
from viewsplat.render.cpu.frame_pass import FramePass
from viewsplat.render.cpu.renderer import CpuRenderer
from viewsplat.render.maths.falloff import OPAQUE, room, whiten
from viewsplat.render.maths.layout import BOTTOM, DEPTH, LEFT, REACH, RIGHT, SHAPE, TOP, U, V
from viewsplat.render.maths.vectors import read
from viewsplat.render.renderer import Tables

sys.path.insert(0, sys.argv[1])
import plain_renderer

PROJECTION_STEPS, PIXEL_STEPS = 250, 28  # Arithmetic instructions for a Gaussian, and for a pixel of a splat


def machine() -> tuple[float, float]:
    """The bytes that it reads, and the multiply-adds that it does, in a millisecond."""
    values, square = torch.ones(1 << 27), torch.ones(2048, 2048)
    return values.nbytes / milliseconds(values.sum), len(square) ** 3 / milliseconds(lambda: square @ square)


@numba.njit
def blended_pixels(splats: np.ndarray, clear: np.ndarray) -> int:
    """How many times a splat really changes a pixel. They come front to back."""
    count = 0
    for splat in splats:
        for y in range(int(splat[TOP]), int(splat[BOTTOM])):
            for x in range(int(splat[LEFT]), int(splat[RIGHT])):
                left = room(splat[REACH], whiten(read(splat, SHAPE), x + 0.5 - splat[U], y + 0.5 - splat[V]))
                if clear[y, x] > OPAQUE and left >= 0:
                    clear[y, x], count = clear[y, x] * (1 - min(np.exp(left / 2) / 255, 0.99)), count + 1
    return count


def floor(drawn: FramePass, tables: Tables, bandwidth: float, arithmetic: float) -> float:
    """Read each Gaussian, write and read each splat and entry, and write each pixel; or do the sums, if slower."""
    splats = np.vstack(
        [drawn._records[p.first_record :][:n] for p, n in zip(drawn._pieces, drawn._visible, strict=True)]
    )
    pixels = blended_pixels(splats[splats[:, DEPTH].argsort()], np.ones_like(drawn.depth))
    moved = (
        tables.base.nbytes
        + tables.weights.nbytes
        + 2 * (splats.nbytes + drawn._entries.nbytes)
        + 5 * drawn.depth.nbytes
    )
    steps = tables.base[:, 0].size * (len(tables.links) + PROJECTION_STEPS) + pixels * PIXEL_STEPS
    return float(max(moved / bandwidth, steps / arithmetic))


def main() -> None:
    renderer, limits = CpuRenderer(), machine()
    print(f"Each second: {limits[0] / 1e6:.0f} GB read, or {limits[1] / 1e6:.0f} billion multiply-adds.\n")
    print_head(
        "Gaussians", "Picture", "Camera", "Adaptive", "Over static", "Floor", "Backward", "Plain", "Times as fast"
    )
    for count in (100_000, 1_000_000, 5_000_000):
        scene = load(scene_file(count))
        with tempfile.TemporaryDirectory() as scratch:
            save(replace(scene, mlps=None), Path(scratch, "base.ply"))
            base, tables = plain_renderer.read_ply(Path(scratch, "base.ply")), renderer.load(scene)
        for width, distance in VIEWS if count == 1_000_000 else VIEWS[:3]:
            camera = camera_at(0.02, width, DISTANCES[distance])
            requests = [FrameRequest(camera, [Instance(scene, adaptation=amount)]) for amount in (1, 0)]
            adaptive, static = (milliseconds(partial(renderer.render, request)) for request in requests)
            drawn = renderer.draw(requests[0], [tables.batch(requests[0], requests[0].instances[0])])
            backward = milliseconds(partial(drawn.backward, drawn.colour, drawn.depth, False), 3)
            plain = milliseconds(partial(plain_renderer.render, base, to_frame(camera)), 2)
            figures = adaptive, adaptive / static, floor(drawn, tables, *limits), backward, plain, plain / adaptive
            print_row(len(scene.gaussians), f"{camera.width}x{camera.height}", distance, *figures)


if __name__ == "__main__":
    main()
