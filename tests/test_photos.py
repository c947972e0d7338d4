import numpy as np
import pytest
from conftest import EXAMPLES
from PIL import ExifTags, Image, ImageOps

from viewsplat.files.photos import find_photos, read_photo, unique_names

FIRST = EXAMPLES / "photos" / "01.jpg"


def test_the_focal_length_comes_from_exif():
    photo = read_photo("a", FIRST, 50_000)
    assert photo.focal == pytest.approx(40 / 36) and photo.size == (540, 360) and photo.image.size == (274, 183)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".heic"])
@pytest.mark.parametrize(("orientation", "stored_as"), [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 8), (7, 7), (8, 6)])
def test_a_turned_photo_comes_out_upright(orientation, stored_as, suffix, tmp_path):
    upright = Image.open(FIRST)
    upright.getexif()[ExifTags.Base.Orientation] = stored_as
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.asarray(ImageOps.exif_transpose(upright))).save(tmp_path / f"a{suffix}", exif=exif.tobytes())
    photo = read_photo("a", tmp_path / f"a{suffix}", 1e6)
    assert photo.size == upright.size and photo.focal is None
    assert np.abs(np.asarray(photo.image, float) - np.asarray(upright)).mean() < 4


def test_sixteen_bit_grey_is_scaled(tmp_path):
    grey = np.asarray(Image.open(FIRST).convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert np.array_equal(np.asarray(read_photo("a", tmp_path / "a.png", 1e6).image)[..., 1], grey)


def test_clutter_is_passed_over_and_names_are_made_unique(tmp_path):
    for name in ("x/a.JPG", "x/._a.JPG", "x/Thumbs.db", "x/a.xmp", "y/A.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_photos([tmp_path / "x", tmp_path / "y", tmp_path / "x/a.JPG"])) == ["a.JPG", "A-2.png"]
    assert unique_names(["a.jpg", "a-2.jpg", "a.jpg", "a.jpg"]) == ["a.jpg", "a-2.jpg", "a-3.jpg", "a-4.jpg"]
