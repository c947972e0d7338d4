"""What goes to the solver's process and what comes back. Arrays travel in files, and the rest in messages."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..files.photos import Photo
from ..protocol import Message

FEWEST_POINTS = 8  # A photo that sees fewer is not really placed.


class Placement(NamedTuple):
    """Where one photo was taken, through COLMAP's SIMPLE_RADIAL lens."""

    photo: int  # Its number among those that were sent
    size: np.ndarray  # The width and height that the lens is measured at
    lens: np.ndarray  # Focal length, cx, cy, and radial distortion
    camera_to_world: np.ndarray
    points: np.ndarray  # (points, 3): the sparse points that it sees
    tracks: np.ndarray  # Their numbers, which other photos share


def write_photo(photo: Photo, path: Path) -> Message:
    """Only its brightness is needed."""
    planes = [photo.image.convert("L"), photo.mask] if photo.mask else [photo.image.convert("L")]
    np.save(path, np.stack([np.asarray(plane) for plane in planes]))
    return {"path": str(path), "name": photo.name, "size": photo.size, "focal": photo.focal, "device": photo.device}


def read_photo(message: Message) -> Photo:
    grey, *mask = map(Image.fromarray, np.load(message["path"]))
    return Photo(message["name"], tuple(message["size"]), grey, message["focal"], message["device"], *mask)


def write_placements(placements: Sequence[Placement], folder: Path) -> list[str]:
    paths = [str(folder / f"{placement.photo}.npz") for placement in placements]
    for placement, path in zip(placements, paths, strict=True):
        np.savez(path, **placement._asdict())
    return paths


def read_placement(path: str) -> Placement:
    with np.load(path) as arrays:
        return Placement(**arrays)._replace(photo=int(arrays["photo"]))
