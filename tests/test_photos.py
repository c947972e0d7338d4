import io
import shutil

import imagecodecs
import numpy as np
import pytest
import tifffile
from conftest import EXAMPLES, SHARED, needs_shared
from PIL import ExifTags, Image, ImageCms, ImageOps

from viewsplat import ViewSplatError
from viewsplat.files.photo_sets import PhotoSet, unique_names
from viewsplat.files.photos import read_photo
from viewsplat.progress import silent

FIRST = EXAMPLES / "photos" / "01.jpg"


def test_the_focal_length_comes_from_exif():
    photo = read_photo("a", FIRST, 50_000)
    assert photo.focal == pytest.approx(40 / 36) and photo.size == (540, 360) and photo.image.size == (274, 183)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".heic", ".webp", ".avif"])
@pytest.mark.parametrize(("orientation", "stored_as"), [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 8), (7, 7), (8, 6)])
def test_a_turned_photo_comes_out_upright(orientation, stored_as, suffix, tmp_path):
    upright = Image.open(FIRST)
    upright.getexif()[ExifTags.Base.Orientation] = stored_as
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.asarray(ImageOps.exif_transpose(upright))).save(
        tmp_path / f"a{suffix}", exif=exif.tobytes(), speed=10
    )
    photo = read_photo("a", tmp_path / f"a{suffix}", 1e6)
    assert photo.size == upright.size and photo.focal is None
    assert np.abs(np.asarray(photo.image, float) - np.asarray(upright)).mean() < 4


def test_sixteen_bit_grey_is_scaled(tmp_path):
    grey = np.asarray(Image.open(FIRST).convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert np.array_equal(np.asarray(read_photo("a", tmp_path / "a.png", 1e6).image)[..., 1], grey)


def icc_profile(primaries, gamma):
    """From the primaries' chromaticities, with a D65 white."""
    return imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329, 1), primaries=primaries, gamma=gamma)


def in_space(image, profile):
    return ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile))


def as_display_p3(image):
    values = np.asarray(image) / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    linear = linear @ np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]).T
    values = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return Image.fromarray((255 * values).round().astype(np.uint8))


P3 = icc_profile((0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1), 2.2)
ADOBE = icc_profile((0.64, 0.33, 1, 0.21, 0.71, 1, 0.15, 0.06, 1), 563 / 256)
P3_NUMBERS = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}
FORMS = {
    "a.HEIC": lambda image, path: image.save(path, quality=95, chroma=444),
    "a.avif": lambda image, path: image.save(path, quality=95, subsampling="4:4:4", speed=10),
    "a.webp": lambda image, path: image.save(path, lossless=True),
    "a.TIFF": lambda image, path: image.save(path, compression="tiff_lzw"),
    "a.bmp": lambda image, path: image.save(path),
    "a.mpo": lambda image, path: image.save(path, save_all=True, append_images=[image.rotate(90)], quality=98),
    "jpeg named as.png": lambda image, path: image.save(path, "JPEG", quality=98, progressive=True),
    "16-bit.tif": lambda image, path: tifffile.imwrite(path, np.asarray(image).astype(np.uint16) * 257),
    "16-bit.png": lambda image, path: path.write_bytes(
        imagecodecs.png_encode(np.asarray(image).astype(np.uint16) * 257)
    ),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=98),
    "opaque alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "p3.png": lambda image, path: in_space(image, P3).save(path, icc_profile=P3),
    "p3.heic": lambda image, path: in_space(image, P3).save(path, icc_profile=P3, quality=95, chroma=444),
    "p3 by number.heic": lambda image, path: as_display_p3(image).save(path, quality=95, chroma=444, **P3_NUMBERS),
    "adobe.jpg": lambda image, path: in_space(image, ADOBE).save(path, icc_profile=ADOBE, quality=98),
    "broken profile.png": lambda image, path: image.save(path, icc_profile=b"not a profile"),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_a_photo_gives_the_same_pixels(name, tmp_path):
    clean = Image.fromarray(np.asarray(Image.open(FIRST)))
    FORMS[name](clean, tmp_path / name)
    photo = read_photo("a", tmp_path / name, 1e6)
    assert photo.mask is None and np.abs(np.asarray(photo.image, float) - np.asarray(clean)).mean() < 1.2
    assert (
        np.abs(np.asarray(as_display_p3(clean), float) - np.asarray(clean)).mean() > 2
    )  # What no conversion would give


@pytest.mark.parametrize("mode", ["L", "LA", "P"])
def test_grey_and_palette_photos_become_rgb(mode, tmp_path):
    (stored := Image.open(FIRST).convert(mode)).save(tmp_path / "a.png")
    assert np.array_equal(read_photo("a", tmp_path / "a.png", 1e6).image, stored.convert("RGB"))


@needs_shared
def test_real_cameras_files_open():
    paths = [path for path in (SHARED / "photos").glob("*/*") if path.suffix != ".txt"]
    photos = {p.name: read_photo("a", p, 50_000) for p in paths if min(Image.open(p).size) >= 64}
    assert len(photos) > 25 and all(np.ptp(photo.image) > 10 for name, photo in photos.items() if "16bit" not in name)
    upright = np.asarray(photos["Landscape_1.jpg"].image, float)
    assert all(np.abs(upright - photos[f"Landscape_{n}.jpg"].image).mean() < 3 for n in range(2, 9))


def read(sources, masks=None):
    return PhotoSet(sources, masks).read(lambda count: 1e6, silent)


def test_clutter_is_passed_over_and_names_are_made_unique(tmp_path):
    first, second = tmp_path / "写真, 100%d", tmp_path / "фото b"
    for path in (
        first / "a.JPG",
        second / "A.png",
        *(first / n for n in ("._a.JPG", ".DS_Store", "Thumbs.db", "a.xmp", "a.AAE", "a.MOV")),
    ):
        path.parent.mkdir(exist_ok=True)
        shutil.copy(FIRST, path)
    assert [photo.name for photo in read([first, second, first / "a.JPG"])] == ["a.JPG", "A-2.png"]
    assert len(read([*first.iterdir(), second])) == 2  # Select All, with a Live Photo's clip among the files
    assert unique_names(["a.jpg", "a-2.jpg", "a.jpg", "a.jpg"]) == ["a.jpg", "a-2.jpg", "a-3.jpg", "a-4.jpg"]


def test_a_mask_comes_from_a_folder_in_any_usual_form_or_from_alpha(tmp_path):
    photos, true = (
        sorted((EXAMPLES / "photos").iterdir())[:4],
        [Image.open(EXAMPLES / f"masks/0{n}.png") for n in (1, 2, 3, 4)],
    )
    true[0].save(tmp_path / "01.jpg.png")
    true[1].point(lambda value: value > 127).save(tmp_path / "02_mask.PNG")
    true[2].resize((270, 180)).convert("RGB").save(tmp_path / "03.jpg")
    with pytest.raises(ViewSplatError, match=r"no mask for 04\.jpg"):
        read(photos, tmp_path)
    Image.merge("RGBA", [*Image.open(photos[3]).split(), true[3]]).save(tmp_path / "04.png")
    cut_out = read_photo("a", tmp_path / "04.png", 1e6)
    for photo, mask in zip([*read(photos, tmp_path), cut_out], [*true, true[3]], strict=True):
        assert np.abs(np.asarray(photo.mask, float) - mask).mean() < 2
    assert np.array_equal(cut_out.image, Image.open(photos[3]))
    true[0].rotate(90, expand=True).save(tmp_path / "01.jpg.png")
    with pytest.raises(ViewSplatError, match="360 by 540, but its photo"):
        read(photos, tmp_path)
