"""Scenes of any size for the benchmarks: a textured floor, wall and panel, whose cameras and depth are known."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from viewsplat import Camera, Scene, save
from viewsplat.progress import silent
from viewsplat.scene.viewpoints import looking_at
from viewsplat.stereo.head import ViewHead
from viewsplat.stereo.pipeline import predict
from viewsplat.stereo.sheets import Sheet
from viewsplat.stereo.shots import Shot

ANGLES = np.linspace(-0.4, 0.4, 6)
DISTANCES = {"near": 2.0, "usual": 3.0, "far": 12.0}
VIEWS = ((512, "usual"), (1920, "usual"), (3840, "usual"), (1920, "near"), (1920, "far"))
_PLANES = ((1, 0.7, np.inf), (2, 1.2, np.inf), (2, -0.2, 0.5))  # The axis, the offset along it, and the half size
_NOISE = np.random.default_rng(0).normal(size=(3, 64, 64))


def camera_at(angle: float, width: int, distance: float = 3.0) -> Camera:
    eye = distance * np.array([np.sin(angle), -0.25, -np.cos(angle)])
    height, pose = width * 9 // 16, looking_at(eye, np.zeros(3), np.array([0, -1.0, 0]))
    return Camera(width, height, width, width, width / 2, height / 2, pose, name=f"{angle:.2f}.png")


def photograph(camera: Camera, grain: float = 0) -> tuple[Image.Image, np.ndarray]:
    """The picture and its depth."""
    y, x = np.indices((camera.height, camera.width)) + 0.5
    rays = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(camera.intrinsics).T @ camera.camera_to_world[:3, :3].T
    depth = np.full_like(x, np.inf)
    for axis, offset, size in _PLANES:
        reach = (offset - camera.centre[axis]) / rays[..., axis]
        hit = (reach > 0) & (np.abs(camera.centre + rays * reach[..., None]).max(2) < size)
        depth = np.where(hit, np.minimum(depth, reach), depth)
    across, down, back = (camera.centre + rays * depth[..., None]).transpose(2, 0, 1)
    places = np.array([across + 0.3 * back, down - back])
    colour = sum(
        np.dstack([ndimage.map_coordinates(n, places * k, order=1, mode="grid-wrap") for n in _NOISE]) for k in (5, 31)
    )
    colour = 128 + 32 * colour + grain * np.random.default_rng(0).normal(size=(*x.shape, 1))
    return Image.fromarray(colour.clip(0, 255).astype(np.uint8)), depth


def shots_and_sheets(width: int, grain: float = 0) -> tuple[list[Shot], list[Sheet]]:
    shots, sheets = [], []
    for camera in (camera_at(angle, width) for angle in ANGLES):
        image, depth = photograph(camera, grain)
        nearness = 1 / depth
        planes = torch.tensor(
            np.array([nearness, *ndimage.median_filter(np.gradient(nearness)[::-1], (1, 3, 3))]), dtype=torch.float32
        )
        sheets.append(
            Sheet(
                camera,
                torch.tensor(np.asarray(image)).permute(2, 0, 1).contiguous() / 255,
                planes,
                torch.ones_like(planes[0]),
            )
        )
        points = sheets[-1].points()[:, :: width // 24, :: width // 24].flatten(1).T.double().numpy()
        shots.append(Shot(camera, image, points, np.arange(len(points))))
    return shots, sheets


def stereo_scene(gaussians: int) -> Scene:
    """About this many, one for each pixel of six photos, through the shipped head. Grain keeps pixels from merging."""
    budget = gaussians // len(ANGLES)
    shots, sheets = shots_and_sheets(round((0.97 * budget * 16 / 9) ** 0.5), grain=12)
    scene = predict(shots, sheets, ViewHead.load(), budget, "cpu", silent)
    scene.gaussians.round_attributes()
    return scene


def scene_file(gaussians: int) -> Path:
    """Kept between runs, in the temporary folder."""
    path = Path(tempfile.gettempdir(), f"viewsplat-benchmark-{gaussians}.vsplat")
    if not path.exists():
        save(stereo_scene(gaussians), path)
    return path


def milliseconds(action: Callable[[], object], repeats: int = 7) -> float:
    """The median, after one run that compiles and uploads."""
    moments = []
    for _ in range(repeats + 1):
        action()
        moments.append(perf_counter())
    return 1000 * median(np.diff(moments))


def print_row(*cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.3g}" if cell < 100 else f"{cell:,.0f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))
