"""Prepare all that Blender needs to add a splat, so that its own share of the work is short."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..derived.outline import outline
from ..files import vsplat
from ..files.formats import load
from ..files.photos import fit
from ..presets import TO_Z_UP, Axes
from ..progress import Progress, overall
from ..protocol import Message
from ..reconstruction import Options
from ..scene.scene import Scene
from .handlers import camera_message

PREVIEW_PIXELS = 1_000_000
_DOWNLOAD_SHARE = 0.9  # Of the progress bar, when a checkpoint has to be fetched first


def _summary(scene: Scene, folder: Path) -> Message:
    data, path = vsplat.encode(scene), folder / "scene.vsplat"
    path.write_bytes(data)
    return {
        "path": str(path),
        "key": hashlib.sha256(data).hexdigest(),
        "gaussians": len(scene.gaussians),
        "megabytes": (scene.gaussians.raw.nbytes + (scene.mlps.codes.nbytes if scene.mlps else 0)) / 1e6,
        "degree": scene.gaussians.degree,
        "adaptive": bool(scene.mlps),
        "scene_to_upright": scene.scene_to_upright.tolist(),
        "cameras": [camera_message(camera) for camera in scene.cameras],
        "previews": [],
        "points": outline(scene).tolist(),
    }


def from_file(source: Path, axes: Axes | None, folder: Path) -> Message:
    scene = load(source)
    return _summary(replace(scene, scene_to_upright=np.array(TO_Z_UP[axes], float)) if axes else scene, folder)


def from_photos(sources: list[str], masks: str | None, options: Options, folder: Path, progress: Progress) -> Message:
    """The previews are upright, free of distortion and without EXIF, and so fit to pack in a .blend."""
    photo_set = options.find_photos(sources, masks)
    downloaded = False

    def downloading(stage: str, done: float) -> None:
        nonlocal downloaded
        downloaded = True
        progress(stage, _DOWNLOAD_SHARE * done)

    method = options.start(downloading)
    behind = sum(method.stage_shares.values()) * _DOWNLOAD_SHARE / (1 - _DOWNLOAD_SHARE) if downloaded else 0
    whole = overall(progress, {"Downloading": behind} | method.stage_shares)
    scene, views = method.reconstruct(photo_set.read(method.pixels_for, whole), (), whole)
    previews = [str(folder / f"{number}.jpg") for number in range(len(views))]
    for (_, image), path in zip(views, previews, strict=True):
        black = Image.new("RGB", image.size)
        black.paste(image, image if image.mode == "RGBA" else None)
        black.resize(fit(image.size, PREVIEW_PIXELS)).save(path, quality=90)
    return _summary(scene, folder) | {"previews": previews}
