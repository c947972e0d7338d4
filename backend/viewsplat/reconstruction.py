"""Photos in, scene out, by any method."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, get_args

from PIL import Image

from .errors import ViewSplatError
from .files.photo_sets import PathName, PhotoSet
from .files.photos import Photo
from .limits import MAX_NETWORK_PHOTOS, MAX_PHOTOS
from .presets import Device, Method, Quality
from .progress import Progress, silent
from .scene.camera import Camera
from .scene.scene import Scene

Views = list[tuple[Camera, Image.Image]]
"""Placed photos, free of distortion and perhaps smaller than their cameras. A mask is the alpha."""


class Reconstructor(Protocol):
    stage_shares: dict[str, float]  # About how long each stage takes, in the order that they run

    def pixels_for(self, count: int) -> float:
        """The size that it wants each of this many photos at."""

    def reconstruct(
        self, photos: Sequence[Photo], held_out: Sequence[Photo], progress: Progress
    ) -> tuple[Scene, Views]:
        """Held-out photos get cameras, and give the scene nothing. The views are theirs, or the photos' without any."""


class Options(NamedTuple):
    quality: Quality = "standard"
    method: Method = "stereo"
    checkpoint: PathName | None = None
    head: PathName | None = None
    seed: int = 0
    device: Device = "auto"
    online: bool = True  # Whether a checkpoint may be downloaded

    def find_photos(self, sources: PathName | Iterable[PathName], masks: PathName | None = None) -> PhotoSet:
        return PhotoSet(sources, masks, MAX_PHOTOS if self.method == "stereo" else MAX_NETWORK_PHOTOS)

    def start(self, progress: Progress) -> Reconstructor:
        for name, kind in (("quality", Quality), ("method", Method), ("device", Device)):
            if getattr(self, name) not in get_args(kind):
                raise ViewSplatError(
                    f"The {name} must be one of {', '.join(get_args(kind))}, not {getattr(self, name)!r}."
                )
        if self.method != "stereo":
            from .networks.pipeline import FeedForward

            return FeedForward(self, progress)
        if self.checkpoint:
            raise ViewSplatError(
                "A checkpoint is for the methods spf, spfv2 and spfv2l. Choose the one that it is for."
            )
        from .stereo.method import Stereo

        return Stereo(self)


def reconstruct(
    photos: PathName | Iterable[PathName],
    quality: Quality = "standard",
    *,
    method: Method = "stereo",
    checkpoint: PathName | None = None,
    masks: PathName | None = None,
    seed: int = 0,
    head: PathName | None = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> Scene:
    """Make a scene from photo files, folders of them, or a video. Photos that cannot be used are logged and left out.

    `masks` is a folder with one for each photo. `head` is a file from `viewsplat train`.
    A network with no `checkpoint` downloads the authors'.
    """
    options = Options(quality, method, checkpoint, head, seed, device)
    photo_set = options.find_photos(photos, masks)
    reconstructor = options.start(progress)
    return reconstructor.reconstruct(photo_set.read(reconstructor.pixels_for, progress), (), progress)[0]
