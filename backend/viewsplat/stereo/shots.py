"""Photos whose cameras are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image

from ..files.photos import fit
from ..scene.camera import Camera


@dataclass(frozen=True, eq=False)
class Shot:
    """A placed photo."""

    camera: Camera  # At the size of the original photo
    image: Image.Image
    points: np.ndarray  # (points, 3): the sparse points that it sees
    tracks: np.ndarray  # Their numbers, which other shots share
    mask: Image.Image | None = None

    def at(self, pixels: float) -> tuple[Camera, torch.Tensor]:
        """Its camera and its (3, height, width) sRGB values, reduced to about this many pixels."""
        size = fit(self.image.size, pixels)
        image = torch.tensor(np.asarray(self.image.resize(size, Image.Resampling.LANCZOS)))
        return self.camera.resized(*size), image.permute(2, 0, 1).contiguous() / 255

    def mask_at(self, camera: Camera) -> torch.Tensor | None:
        if not self.mask:
            return None
        return (
            torch.tensor(np.asarray(self.mask.resize((camera.width, camera.height), Image.Resampling.BILINEAR))) / 255
        )

    def picture(self) -> Image.Image:
        return Image.merge("RGBA", [*self.image.split(), self.mask]) if self.mask else self.image

    @property
    def depths(self) -> np.ndarray:
        return (self.points - self.camera.centre) @ self.camera.camera_to_world[:3, 2]


def parallax(shot: Shot, other: Shot) -> np.ndarray:
    """The angle between the two cameras at each of the first one's points."""
    a, b = shot.camera.centre - shot.points, other.camera.centre - shot.points
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(1))


def among_themselves(shots: Sequence[Shot]) -> list[Shot]:
    """Forget the sparse points that only held-out photos helped to place."""
    tracks, counts = np.unique(np.concatenate([shot.tracks for shot in shots]), return_counts=True)
    masks = [np.isin(shot.tracks, tracks[counts > 1]) for shot in shots]
    return [replace(s, points=s.points[m], tracks=s.tracks[m]) for s, m in zip(shots, masks, strict=True)]
