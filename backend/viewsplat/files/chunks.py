"""RealEstate10K and ACID in pixelSplat's format: .torch files, each a list of clips."""

import io
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..errors import ViewSplatError
from .photo_sets import files_in
from .photos import Photo
from .torch_files import read_torch_file

SUFFIXES = (".torch",)
_WIDEST_VIEW, _LEAST_BASELINE = math.radians(100), 1e-3


class Clip(NamedTuple):
    key: str
    cameras: np.ndarray  # (frames, 18): fx, fy, cx and cy over the picture's size, two zeros, then world to camera
    images: Sequence[Any]  # Each a tensor of a JPEG's bytes

    def open(self, frame: int) -> Image.Image:
        return Image.open(io.BytesIO(self.images[frame].numpy().tobytes()))

    def photo(self, frame: int) -> Photo:
        image = self.open(frame).convert("RGB")
        return Photo(
            f"{frame:05}.jpg", image.size, image, float(self.cameras[frame, 0]) * image.width / max(image.size), ""
        )

    def baseline(self, frames: Sequence[int]) -> float:
        first, last = (self.cameras[frames[end], 6:].reshape(3, 4) for end in (0, -1))
        return float(np.linalg.norm(first[:, :3].T @ first[:, 3] - last[:, :3].T @ last[:, 3]))


def read_chunk(path: Path) -> list[Clip]:
    """Leaves out what the paper does: very wide lenses, and pictures of another size than most."""
    try:
        clips = [Clip(clip["key"], clip["cameras"].numpy(), clip["images"]) for clip in read_torch_file(path)]
        clips = [clip for clip in clips if 2 * math.atan(0.5 / clip.cameras[:, :2].min()) <= _WIDEST_VIEW]
        sizes = [clip.open(0).size for clip in clips]
    except (LookupError, TypeError, AttributeError, OSError) as error:
        raise ViewSplatError(f"Cannot use {path}: it is not a chunk in pixelSplat's format.") from error
    usual = max(sizes, key=Counter(sizes).__getitem__, default=None)
    return [clip for clip, size in zip(clips, sizes, strict=True) if size == usual]


def find_chunks(sources: Sequence[Path]) -> list[Path]:
    """A data set's own folder stands for its test split."""
    folders = (source / "test" if (source / "test").is_dir() else source for source in sources)
    return [path for folder in folders for path in files_in(folder, SUFFIXES)]


def read_index(path: Path) -> dict[str, tuple[list[int], list[int]]]:
    """The context and target frames of each clip that an evaluation index chooses."""
    try:
        entries = json.loads(path.read_bytes()).items()
        return {key: ([*map(int, e["context"])], [*map(int, e["target"])]) for key, e in entries if e}
    except OSError as error:
        raise ViewSplatError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ViewSplatError(
            f"Cannot use {path}: an evaluation index gives each clip a context and a target."
        ) from error


def examples(
    path: Path, index: dict[str, tuple[list[int], list[int]]]
) -> Iterator[tuple[str, list[Photo], list[Photo]]]:
    for clip in (clip for clip in read_chunk(path) if clip.key in index):
        contexts, targets = index[clip.key]
        if max(*contexts, *targets) < len(clip.images) and clip.baseline(contexts) >= _LEAST_BASELINE:
            yield clip.key, [*map(clip.photo, contexts)], [*map(clip.photo, targets)]
