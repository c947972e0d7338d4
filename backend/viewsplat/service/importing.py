"""Prepare all that Blender needs to add a splat, so that its own share of the work is short."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..files import vsplat
from ..files.formats import load
from ..files.photos import fit
from ..presets import TO_Z_UP, Axes, Quality
from ..progress import Progress, overall
from ..protocol import Message
from ..render.outline import outline
from ..scene.scene import Scene
from .handlers import camera_message

PREVIEW_PIXELS = 1_000_000


def _summary(scene: Scene, folder: Path) -> Message:
    data, path = vsplat.encode(scene), folder / "scene.vsplat"
    path.write_bytes(data)
    return {
        "path": str(path),
        "key": hashlib.sha256(data).hexdigest(),
        "gaussians": len(scene.gaussians),
        "megabytes": (scene.gaussians.raw.nbytes + (scene.mlps.codes.nbytes if scene.mlps else 0)) / 1e6,
        "adaptive": bool(scene.mlps),
        "scene_to_upright": scene.scene_to_upright.tolist(),
        "cameras": [camera_message(camera) for camera in scene.cameras],
        "previews": [],
        "points": outline(scene).tolist(),
    }


def from_file(source: Path, axes: Axes | None, folder: Path) -> Message:
    scene = load(source)
    return _summary(replace(scene, scene_to_upright=np.array(TO_Z_UP[axes], float)) if axes else scene, folder)


def from_photos(sources: list[str], quality: Quality, folder: Path, progress: Progress) -> Message:
    """The previews are upright, free of distortion and without EXIF, and so fit to pack in a .blend."""
    from ..render.devices import torch_device
    from ..stereo import pipeline
    from ..stereo.head import ViewHead

    preset = pipeline.find_preset(quality)
    progress = overall(progress, pipeline.stage_shares(preset))
    shots = pipeline.place(pipeline.read_photos(sources, preset, progress), preset, 0, progress)
    scene = pipeline.build(shots, preset, ViewHead.load().to(torch_device("auto")), 0, progress)
    previews = [str(folder / f"{number}.jpg") for number in range(len(shots))]
    for shot, path in zip(shots, previews, strict=True):
        shot.image.resize(fit(shot.image.size, PREVIEW_PIXELS)).save(path, quality=90, comment=b"")
    return _summary(scene, folder) | {"previews": previews}
