"""Pick sharp, well-spaced frames from a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from PIL import Image
from scipy import ndimage

from ..errors import ViewSplatError
from ..limits import MAX_VIDEO_MINUTES
from ..progress import Progress
from .photos import Photo, fit

STEP = 0.06  # How far the picture should move from one photo to the next, as a share of its size
FEWEST, MOST = 4, 48
_PIXELS, _REDUCTION = 200_000, 8  # Sharpness is judged at this size, and motion this many times smaller.


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        # A file that is really a playlist must not lead FFmpeg to other files or to the network.
        with path.open("rb") as stream, av.open(stream, "r", options={"format_whitelist": "mov,matroska,avi"}) as video:
            video.streams.video[0].codec_context.thread_type = "AUTO"
            yield video
    except (av.FFmpegError, IndexError) as error:
        raise ViewSplatError(f"Cannot read {path}: it is damaged, or not a video in a known format.") from error
    except OSError as error:
        raise ViewSplatError(f"Cannot read {path}: {error.strerror}.") from error


def check_video(path: Path) -> None:
    with _opened(path) as video:
        if (minutes := (video.duration or 0) / av.time_base / 60) > MAX_VIDEO_MINUTES:
            raise ViewSplatError(
                f"Cannot use {path}: it lasts {minutes:.0f} minutes, and the limit is {MAX_VIDEO_MINUTES}. Trim it."
            )


def _frames(path: Path, stage: str, progress: Progress) -> Iterator[av.VideoFrame]:
    with _opened(path) as video:
        for frame in video.decode(video=0):
            progress(stage, min((frame.time or 0) * av.time_base / (video.duration or np.inf), 1))
            yield frame


def _survey(path: Path, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's sharpness, and how far the picture has moved since the first."""
    sharpness, steps, size, last = [], [], None, None
    for frame in _frames(path, "Scanning the video", progress):
        size = size or fit((frame.width, frame.height), _PIXELS)
        grey = frame.to_ndarray(width=size[0], height=size[1], format="gray").astype(np.float32)
        sharpness.append(np.square(np.diff(grey, 2, 0)).mean() + np.square(np.diff(grey, 2, 1)).mean())
        small = ndimage.gaussian_filter(np.asarray(Image.fromarray(grey).reduce(_REDUCTION)), 1.5)
        small -= small.mean()
        # A change in time over the slope in space is a speed.
        change = 0 if last is None else np.abs(small - last).mean()
        steps.append(change / (np.abs(np.gradient(small)).mean() + 1e-3) / np.sqrt(small.size))
        last = small
    return np.array(sharpness), np.cumsum(steps)


def _choose(sharpness: np.ndarray, travel: np.ndarray, most: int) -> set[int]:
    """The sharpest frame near each of some evenly spaced stops. A pause adds no stops."""
    stops, step = np.linspace(0, travel[-1], int(np.clip(1 + travel[-1] / STEP, FEWEST, most)), retstep=True)
    nearness = 1 / (1 + ((travel - stops[:, None]) / (0.45 * step + 1e-9)) ** 4)
    return set((nearness * (sharpness + 1e-6)).argmax(1).tolist())


def read_video(path: Path, most: int, pixels_for: Callable[[int], float], progress: Progress) -> list[Photo]:
    """Upright frames, each reduced to about `pixels_for(their number)`."""
    sharpness, travel = _survey(path, progress)
    if len(travel) < 2 or len(chosen := _choose(sharpness, travel, min(most, MOST))) < 2:
        raise ViewSplatError(f"Cannot use {path}: the camera does not move. Walk slowly around the subject.")
    photos = []
    for number, frame in enumerate(_frames(path, "Reading photos", progress)):
        if number in chosen:
            whole = frame.to_image().rotate(frame.rotation, expand=True)
            image = whole.resize(fit(whole.size, pixels_for(len(chosen))), Image.Resampling.LANCZOS)
            photos.append(Photo(f"frame-{number:05}.png", whole.size, image, None, "video"))
    return photos
