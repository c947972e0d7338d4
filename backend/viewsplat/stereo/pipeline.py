"""Photos in, scene out."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from ..errors import ViewSplatError
from ..files.photos import Photo, find_photos, read_photo
from ..presets import PRESETS, VIDEO_SUFFIXES, Preset, Quality
from ..progress import Progress, silent, track
from ..scene.gaussians import OPACITY
from ..scene.scene import Scene
from .depth import match_depth
from .exposure import level_exposure
from .filling import fill_depth
from .head import CHUNK, SHIPPED_WEIGHTS, ViewHead, assemble, to_half
from .layers import make_layers
from .poses import ADVICE, Shot, place_photos
from .refine import refine
from .sheets import Sheet

_FINEST = 4  # Pixels for each Gaussian of the budget. A sharper picture than that could not be kept.
_log = logging.getLogger(__name__)


def find_preset(quality: Quality) -> Preset:
    if quality not in PRESETS:
        raise ViewSplatError(f"The quality must be one of {', '.join(PRESETS)}, not {quality!r}.")
    return PRESETS[quality]


def stage_shares(preset: Preset) -> dict[str, float]:
    """About how long each stage takes, in the order that they run."""
    placing = {"Reading photos": 1, "Finding features": 5, "Matching photos": 2, "Placing cameras": 4}
    return placing | {"Measuring depth": 12, "Making Gaussians": 11, "Refining": 1.2 * preset.passes}


def read_photos(sources: Iterable[str | PathLike[str]], preset: Preset, progress: Progress) -> list[Photo]:
    def pixels_for(count: int) -> float:
        return min(preset.colour_pixels, max(preset.feature_pixels, _FINEST * preset.budget(count)))

    given = [Path(source) for source in sources]
    if videos := [path for path in given if path.suffix.lower() in VIDEO_SUFFIXES]:
        if len(given) > 1:
            raise ViewSplatError(f"Give {videos[0].name} alone: a scene is made from photos or from one video.")
        from ..files.video import read_video

        return read_video(videos[0], pixels_for, progress)
    paths = find_photos(given)
    names = track(list(paths), "Reading photos", progress)
    return [read_photo(name, paths[name], pixels_for(len(paths))) for name in names]


def place(photos: Sequence[Photo], preset: Preset, seed: int, progress: Progress) -> list[Shot]:
    shots = place_photos(photos, preset.feature_pixels, seed, progress)
    placed = {shot.camera.name for shot in shots}
    if missing := [photo.name for photo in photos if photo.name not in placed]:
        _log.warning("Left out, as they could not be placed: %s. %s", ", ".join(missing), ADVICE)
    return shots


def measure(shots: Sequence[Shot], preset: Preset, seed: int, progress: Progress) -> tuple[list[Shot], list[Sheet]]:
    """The shots with their exposure levelled, and a sheet with whole depth for each."""
    return level_exposure(shots, fill_depth(shots, match_depth(shots, preset.depth_pixels, seed, progress)))


@torch.no_grad()
def predict(shots: Sequence[Shot], sheets: Sequence[Sheet], head: ViewHead, budget: int, progress: Progress) -> Scene:
    """The feed-forward scene: one layer of Gaussians for each photo, with the head's View MLPs."""
    device, raws, codes = next(head.parameters()).device, [], []
    layers = make_layers(shots, sheets, _FINEST * budget, budget)
    for _, layer in zip(track(shots, "Making Gaussians", progress), layers, strict=True):
        for part in layer.to(device).split(CHUNK):
            raw, code = head(part)
            raws.append(raw.T.cpu())
            codes.append(to_half(code, part.towards).T.cpu())
    return assemble(torch.cat(raws).numpy(), torch.cat(codes).numpy(), [shot.camera for shot in shots])


def build(shots: Sequence[Shot], preset: Preset, head: ViewHead, seed: int, progress: Progress) -> Scene:
    shots, sheets = measure(shots, preset, seed, progress)
    scene = predict(shots, sheets, head, preset.budget(len(shots)), progress)
    if preset.passes:
        scene = refine(scene, shots, preset.passes, seed, progress)
    attributes = scene.gaussians.raw[:, OPACITY:]
    attributes[:] = attributes.astype(np.float16)  # Too fine a loss to see, and the file then stores them so.
    return scene


def reconstruct(
    photos: str | PathLike[str] | Iterable[str | PathLike[str]],
    quality: Quality = "standard",
    *,
    seed: int = 0,
    head: str | PathLike[str] | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> Scene:
    """Make a scene from photo files, folders of them, or a video.

    Photos that cannot be placed are logged and left out.
    `head` is a file from `viewsplat train`, to use in place of the shipped weights. It runs on the torch `device`.
    """
    preset, view_head = find_preset(quality), ViewHead.load(Path(head or SHIPPED_WEIGHTS)).to(device)
    sources = [photos] if isinstance(photos, str | PathLike) else photos
    shots = place(read_photos(sources, preset, progress), preset, seed, progress)
    return build(shots, preset, view_head, seed, progress)
