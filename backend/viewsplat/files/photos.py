"""Decode a photo, upright and in sRGB, with its mask."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFilter, ImageOps
from pillow_heif import register_heif_opener

from ..errors import ViewSplatError
from ..limits import MAX_PHOTO_PIXELS, SMALLEST_SIDE

USUAL_FOCAL = 0.8  # A phone's, as a share of the long side
_FULL_FRAME_DIAGONAL = math.hypot(36, 24)
_MILLIMETRES_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}  # EXIF's FocalPlaneResolutionUnit

# Linear Display P3 to linear sRGB. A HEIC may name that space by its number, with no profile.
_P3_PRIMARIES, _P3_TO_SRGB = 12, np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a phone's 200 megapixels. `opened` applies ours.


class UnreadablePhotoError(ViewSplatError):
    """One that a set can do without."""


@dataclass(frozen=True, eq=False)
class Photo:
    name: str  # Unique in its set, even without the suffix
    size: tuple[int, int]  # Of the upright original. `image` may be smaller.
    image: Image.Image
    focal: float | None  # From EXIF, as a share of the long side
    device: str  # The camera and lens, if EXIF names them
    mask: Image.Image | None = None  # Grey, the size of `image`: white on the subject


def fit(size: tuple[int, int], pixels: float) -> tuple[int, int]:
    """`size`, reduced to about this many pixels if it has more."""
    factor = min(1.0, math.sqrt(pixels / (size[0] * size[1])))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def _focal(exif: dict[int, float], size: tuple[int, int]) -> float | None:
    tags = ExifTags.Base
    if equivalent := exif.get(tags.FocalLengthIn35mmFilm):
        share = equivalent / _FULL_FRAME_DIAGONAL * math.hypot(*size) / max(size)
    else:
        unit = _MILLIMETRES_PER_UNIT.get(int(exif.get(tags.FocalPlaneResolutionUnit, 2)), math.inf)
        recorded = max(exif.get(tags.ExifImageWidth, 0), exif.get(tags.ExifImageHeight, 0)) or max(size)
        share = exif.get(tags.FocalLength, 0) * exif.get(tags.FocalPlaneXResolution, 0) / unit / recorded
    return float(share) if 0.2 < share < 20 else None


def _from_p3(image: Image.Image) -> Image.Image:
    def convert(*colour: float) -> tuple[float, ...]:
        values = np.array(colour)
        linear = _P3_TO_SRGB @ np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
        return tuple(np.where(linear > 0.0031308, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055, 12.92 * linear))

    return image.filter(ImageFilter.Color3DLUT.generate(25, convert))


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips 16-bit grey instead of scaling it."""
    return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if image.mode.startswith("I") else image


def _to_srgb(image: Image.Image, info: dict) -> Image.Image:
    """`image` is grey, RGB or CMYK."""
    if info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # Viewers ignore a broken profile, or one for another kind of colour.
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(info["icc_profile"]), srgb, outputMode="RGB") or image
    is_p3 = info.get("nclx_profile", {}).get("color_primaries") == _P3_PRIMARIES
    return _from_p3(image.convert("RGB")) if is_p3 else image.convert("RGB")


def _alpha(image: Image.Image) -> Image.Image | None:
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    return alpha if alpha and np.asarray(alpha).min() < 128 else None


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Only the header is read until the pixels are used."""
    try:
        with Image.open(path) as stored:
            if (pixels := stored.width * stored.height) > MAX_PHOTO_PIXELS:
                sizes = f"{pixels / 1e6:,.0f} megapixels, and the limit is {MAX_PHOTO_PIXELS / 1e6:.0f}"
                raise ViewSplatError(f"Cannot use {path}: it claims {sizes}.")
            yield stored
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or not a photo in a known format"
        raise UnreadablePhotoError(f"Cannot read {path}: {reason}.") from error


def _read_mask(path: Path, size: tuple[int, int]) -> Image.Image:
    """Its alpha if it has any, or else its brightness."""
    try:
        with opened(path) as stored:
            image = _eight_bit(ImageOps.exif_transpose(stored))
    except UnreadablePhotoError as error:
        raise ViewSplatError(str(error)) from error
    if not math.isclose(image.width / image.height, size[0] / size[1], rel_tol=0.02):
        shapes = f"{image.width} by {image.height}, but its photo, upright, is {size[0]} by {size[1]}"
        raise ViewSplatError(f"Cannot use the mask {path}: it is {shapes}.")
    grey = _alpha(image) or image.convert("L")
    return grey.point(lambda value: 255 * value) if np.asarray(grey).max() == 1 else grey  # Segmenters write 0 and 1.


def read_photo(name: str, path: Path, pixels: float, mask_file: Path | None = None) -> Photo:
    """Decode a photo, reduced to about this many pixels. Without a mask file, its alpha is the mask."""
    with opened(path) as stored:
        exif, size = stored.getexif(), stored.size
        details = exif.get_ifd(ExifTags.IFD.Exif)
        if exif.get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8) and stored.format != "TIFF":
            size = size[::-1]  # For a TIFF, Pillow gives the upright size already.
        stored.draft(None, fit(stored.size, pixels))
        upright = _eight_bit(ImageOps.exif_transpose(stored))
        colour = upright.convert({"L": "L", "LA": "L", "CMYK": "CMYK"}.get(upright.mode, "RGB"))
        image = _to_srgb(colour.resize(fit(size, pixels), Image.Resampling.LANCZOS), stored.info)
    if min(size) < SMALLEST_SIDE:
        raise UnreadablePhotoError(f"Cannot use {path}: a photo needs at least {SMALLEST_SIDE} pixels on each side.")
    device = f"{exif.get(ExifTags.Base.Model)} {details.get(ExifTags.Base.FocalLength)}"
    mask = _read_mask(mask_file, size) if mask_file else _alpha(upright)
    mask = mask and mask.resize(image.size, Image.Resampling.BILINEAR)
    if mask and np.asarray(mask).max() < 128:
        raise UnreadablePhotoError(f"Cannot use {path}: its mask is empty. The subject must be white, or opaque.")
    return Photo(name, size, image, _focal(details, size), device, mask)
