"""Find photos and decode them, upright and in sRGB."""

import io
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps
from pillow_heif import register_heif_opener

from ..errors import ViewSplatError
from ..presets import PHOTO_SUFFIXES

MAX_PHOTOS = 200
SMALLEST_SIDE = 64
_FULL_FRAME_DIAGONAL = math.hypot(36, 24)
_MILLIMETRES_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}  # EXIF's FocalPlaneResolutionUnit

register_heif_opener()


@dataclass(frozen=True, eq=False)
class Photo:
    name: str  # Unique in its set, even without the suffix
    size: tuple[int, int]  # Of the upright original. `image` may be smaller.
    image: Image.Image
    focal: float | None  # From EXIF, as a share of the long side
    device: str  # The camera and lens, if EXIF names them


def fit(size: tuple[int, int], pixels: float) -> tuple[int, int]:
    """`size`, reduced to about this many pixels if it has more."""
    factor = min(1.0, math.sqrt(pixels / (size[0] * size[1])))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def find_photos(sources: Iterable[str | PathLike[str]]) -> dict[str, Path]:
    """The named files and the photos directly inside the named folders, each under a name of its own."""
    paths: list[Path] = []
    for source in map(Path, sources):
        try:
            if source.is_dir():
                inside = sorted(source.iterdir())
                paths += [p for p in inside if p.suffix.lower() in PHOTO_SUFFIXES and p.name[0] != "." and p.is_file()]
            else:
                source.stat()
                paths.append(source)
        except OSError as error:
            raise ViewSplatError(f"Cannot read {source}: {error.strerror}.") from error
    paths = list({path.resolve(): path for path in paths}.values())
    if not 2 <= len(paths) <= MAX_PHOTOS:
        kinds = ", ".join(suffix[1:] for suffix in PHOTO_SUFFIXES)
        raise ViewSplatError(f"A scene takes 2 to {MAX_PHOTOS} photos ({kinds}), but there are {len(paths)}.")
    return dict(zip(unique_names([path.name for path in paths]), paths, strict=True))


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the file names whose stem is taken, ignoring case as Windows and macOS do."""
    uses: Counter[str] = Counter()
    unique = []
    for name in map(Path, names):
        stem = name.stem
        while uses[stem.casefold()]:
            uses[name.stem.casefold()] += 1
            stem = f"{name.stem}-{uses[name.stem.casefold()]}"
        uses[stem.casefold()] = 1
        unique.append(stem + name.suffix)
    return unique


def _focal(exif: dict[int, float], size: tuple[int, int]) -> float | None:
    tags = ExifTags.Base
    if equivalent := exif.get(tags.FocalLengthIn35mmFilm):
        share = equivalent / _FULL_FRAME_DIAGONAL * math.hypot(*size) / max(size)
    else:
        unit = _MILLIMETRES_PER_UNIT.get(int(exif.get(tags.FocalPlaneResolutionUnit, 2)), math.inf)
        recorded = max(exif.get(tags.ExifImageWidth, 0), exif.get(tags.ExifImageHeight, 0)) or max(size)
        share = exif.get(tags.FocalLength, 0) * exif.get(tags.FocalPlaneXResolution, 0) / unit / recorded
    return float(share) if 0.2 < share < 20 else None


def _to_srgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey instead of scaling it.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "RGBA", "CMYK"):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def read_photo(name: str, path: Path, pixels: float) -> Photo:
    """Decode a photo, reduced to about this many pixels."""
    try:
        with Image.open(path) as stored:
            exif, size = stored.getexif(), stored.size
            details = exif.get_ifd(ExifTags.IFD.Exif)
            if exif.get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8) and stored.format != "TIFF":
                size = size[::-1]  # For a TIFF, Pillow gives the upright size already.
            stored.draft(None, fit(stored.size, pixels))
            image = _to_srgb(ImageOps.exif_transpose(stored))
    except (OSError, ValueError, SyntaxError, EOFError, ImageCms.PyCMSError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or not a photo in a known format"
        raise ViewSplatError(f"Cannot read {path}: {reason}.") from error
    if min(size) < SMALLEST_SIDE:
        raise ViewSplatError(f"Cannot use {path}: a photo needs at least {SMALLEST_SIDE} pixels on each side.")
    device = f"{exif.get(ExifTags.Base.Model)} {details.get(ExifTags.Base.FocalLength)}"
    image = image.resize(fit(size, pixels), Image.Resampling.LANCZOS)
    return Photo(name, size, image, _focal(details, size), device)
