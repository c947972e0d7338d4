"""Episodes: some photos of a set go through the real stereo step, and the ones between them are held out."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..errors import ViewSplatError
from ..files.atomic import replacing
from ..files.photo_sets import PhotoSet
from ..files.transforms import from_frame, to_frame
from ..presets import PHOTO_SUFFIXES
from ..progress import silent
from ..render.renderer import Renderer
from ..scene.camera import Camera
from ..sfm.client import CameraSolver
from ..sfm.exchange import FEWEST_POINTS
from ..stereo.depth import match_depth
from ..stereo.evidence import Layer, join
from ..stereo.filling import fill_depth
from ..stereo.layers import make_layers
from ..stereo.poses import make_shots
from ..stereo.sheets import Sheet
from ..stereo.shots import Shot, among_themselves

GAPS = (2, 3, 4)  # Every second, third or fourth photo of a set is an input.
PIXELS = 120_000
INPUT_COUNTS = (2, 3, 4, 5, 6, 6)
LONG_SET, MOST_INPUTS = 20, 15  # A long set gives all the inputs that it can: faint layers add up to a haze.
MOST_GAUSSIANS = 800_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Episode:
    layer: Layer
    targets: list[tuple[Camera, Tensor]]


def find_sets(folders: Sequence[Path]) -> list[Path]:
    """The folders, at any depth, that hold photos."""
    sets = {
        path.parent
        for folder in folders
        for path in folder.rglob("*")
        if path.suffix.lower() in PHOTO_SUFFIXES and not any(part[0] == "." for part in path.relative_to(folder).parts)
    }
    return sorted(sets)


def cache_key(folder: Path) -> str:
    """Changes when a photo in the folder does."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.suffix.lower() in PHOTO_SUFFIXES):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _pack(shot: Shot) -> dict:
    arrays = {"image": np.asarray(shot.image), "points": shot.points, "tracks": shot.tracks}
    return {"camera": to_frame(shot.camera)} | {name: torch.tensor(array) for name, array in arrays.items()}


def _unpack(saved: dict) -> Shot:
    image, points, tracks = (saved[name].numpy() for name in ("image", "points", "tracks"))
    return Shot(from_frame(saved["camera"]), Image.fromarray(image), points, tracks)


def prepare(folder: Path, cache: Path, renderer: Renderer) -> None:
    """Write `cache/GAP.pt` for each gap that the set supports. A finished cache is left alone."""
    if (cache / "done").exists():
        return
    try:
        photos = PhotoSet(folder).read(lambda count: PIXELS, silent)
        shots = make_shots(photos, CameraSolver().solve(photos, PIXELS, 0, silent))
    except ViewSplatError as error:
        _log.warning("Skipping %s. %s", folder, error)
        shots = []
    rng = np.random.default_rng(int(cache.name, 16))
    for gap in (gap for gap in GAPS if gap < len(shots)):
        count = min(MOST_INPUTS if len(shots) > LONG_SET else rng.choice(INPUT_COUNTS), (len(shots) - 1) // gap + 1)
        first = rng.integers(len(shots) - (count - 1) * gap)
        span = shots[first : first + (count - 1) * gap + 1]
        inputs = among_themselves(span[::gap])
        if min(len(shot.points) for shot in inputs) >= FEWEST_POINTS:
            saved = {
                "inputs": [_pack(shot) for shot in inputs],
                "depths": [(s.planes, s.trust) for s in match_depth(inputs, PIXELS, 0, renderer, silent)],
                "targets": [_pack(shot) for i, shot in enumerate(span) if i % gap],
            }
            with replacing(cache / f"{gap}.pt") as stream:
                torch.save(saved, stream)
    with replacing(cache / "done"):
        pass


def load_episode(path: Path, rng: np.random.Generator) -> Episode:
    saved = torch.load(path, weights_only=True)
    shots = [_unpack(shot) for shot in saved["inputs"]]
    sheets = [Sheet(*shot.at(np.inf), *depth) for shot, depth in zip(shots, saved["depths"], strict=True)]
    budget = round(PIXELS * rng.choice([0.3, 0.6, 1.1, 1.1]))  # Large sets of photos get a thinner budget each.
    layer = join(list(make_layers(shots, fill_depth(shots, sheets), PIXELS, min(budget, MOST_GAUSSIANS // len(shots)))))
    return Episode(layer, [_unpack(shot).at(np.inf) for shot in saved["targets"]])
