"""Captures that cannot work, sets with a bad photo in them, masks, and video."""

import logging
import shutil

import av
import numpy as np
import pytest
import truth
from conftest import EXAMPLES, command, pixels, repeats
from PIL import ExifTags, Image, ImageFilter, ImageOps
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from viewsplat import FrameRequest, Instance, ViewSplatError, create_renderer, load, reconstruct, save
from viewsplat.files.transforms import from_frame, to_frame
from viewsplat.render.comparison import psnr
from viewsplat.render.encoding import to_srgb8
from viewsplat.scene.viewpoints import between

pytestmark = pytest.mark.slow
PHOTOS = sorted((EXAMPLES / "photos").iterdir())
renderer = create_renderer("cpu")


def noise(seed, sigma=2):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=(360, 540)), sigma)
    return Image.fromarray((128 + 50 * values / values.std()).clip(0, 255).astype(np.uint8)).convert("RGB")


def turned(degrees):
    """What the third photo's camera sees after turning, through a longer lens."""
    lens, zoomed = (np.array([[f, 0, 270], [0, f, 180], [0, 0, 1]]) for f in (600, 800))
    warp = lens @ Rotation.from_euler("yx", (degrees, degrees / 4), degrees=True).as_matrix() @ np.linalg.inv(zoomed)
    return Image.open(PHOTOS[2]).transform(
        (540, 360), Image.Transform.PERSPECTIVE, (warp / warp[2, 2]).ravel()[:8], Image.Resampling.BICUBIC
    )


def on_a_turntable():
    return [
        Image.composite(Image.open(p), noise(0, 4), Image.open(EXAMPLES / "masks" / f"{p.stem}.png"))
        for p in PHOTOS[1:5]
    ]


def blank_wall(seed):
    shading = np.linspace(170, 190, 540) + np.random.default_rng(seed).normal(0, 1.5, (360, 540))
    return Image.fromarray(shading.astype(np.uint8))


def write(folder, images, first=2):
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(images, first):
        image.save(folder / f"{number:02}.jpg", quality=95)
    return folder


CANNOT_WORK = {
    "no photos": (list, "there are 0"),
    "one photo": (lambda: [Image.open(PHOTOS[0])], "there are 1. Add one"),
    "copies": (
        lambda: [Image.open(PHOTOS[0]).resize((w, w * 2 // 3)) for w in (540, 540, 450)],
        "03.jpg is a copy of 02.jpg. Take",
    ),
    "only turned": (lambda: [turned(degrees) for degrees in (-5, -1, 2, 5)], "only turned .* a step or more apart"),
    "turntable": (on_a_turntable, "camera stood still. Walk around .* mask"),
    "unrelated": (lambda: [Image.open(PHOTOS[0]), noise(0), noise(1)], "do not show one subject.* overlaps.* spfv2"),
    "blank wall": (lambda: [blank_wall(seed) for seed in range(3)], "too plain to match. Include textured"),
}


@pytest.mark.parametrize("name", CANNOT_WORK)
def test_a_capture_that_cannot_work_gets_its_cause_and_cure(name, tmp_path):
    make, message = CANNOT_WORK[name]
    with pytest.raises(ViewSplatError, match=message):
        reconstruct(write(tmp_path, make()), "draft")


@pytest.mark.parametrize("content", [None, b"hello", PHOTOS[0].read_bytes()[:9000]], ids=["missing", "text", "cut off"])
def test_the_command_gives_one_line_and_keeps_the_old_output(content, tmp_path):
    photos, output = [tmp_path / "0.jpg", PHOTOS[1]], tmp_path / "scene.vsplat"
    output.write_bytes(b"earlier work")
    if content:
        photos[0].write_bytes(content)
    result = command("reconstruct", *photos, "-o", output, check=False)
    (message,) = result.stderr.strip().splitlines()
    assert result.returncode == 1 and message.startswith("Error: ") and output.read_bytes() == b"earlier work"
    assert ("0.jpg: it is damaged" if content else "0.jpg: No such file") in message


def held_out(scene):
    for frame in truth.held_out_frames(truth.CAMERAS, {"frames": [to_frame(camera) for camera in scene.cameras]}):
        picture = renderer.render(FrameRequest(from_frame(frame), [Instance(scene)])).colour
        yield (
            picture,
            pixels(EXAMPLES / frame["file_path"]),
            pixels(EXAMPLES / "masks" / f"{frame['file_path'][-5]}.png", "L"),
        )


def test_a_messy_set_gives_the_clean_sets_scene_and_leaks_nothing(tmp_path, caplog):
    folder = tmp_path / "secret 写真, 50%"
    folder.mkdir()
    forms = zip(PHOTOS[1:5], ("HEIC", "png", "JPG", "tif"), (6, 7, 3, 8), (8, 7, 3, 6), strict=True)
    for path, suffix, orientation, stored_as in forms:
        image, exif = Image.open(path), Image.open(path).getexif()
        image.getexif()[ExifTags.Base.Orientation], exif[ExifTags.Base.Orientation] = stored_as, orientation
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret"
        options = {} if suffix == "tif" else {"quality": 95}
        Image.fromarray(np.asarray(ImageOps.exif_transpose(image))).save(
            folder / f"{path.stem}.{suffix}", exif=exif.tobytes(), **options
        )
    Image.open(PHOTOS[0]).filter(ImageFilter.BoxBlur((7, 0))).save(folder / "shaken.jpg")
    Image.open(PHOTOS[5]).filter(ImageFilter.GaussianBlur(3)).save(folder / "soft.jpg")
    (folder / "corrupt.jpg").write_bytes(PHOTOS[0].read_bytes()[:9000])
    shutil.copy(folder / "04.JPG", folder / "twin.jpg")
    noise(0).save(folder / "stray.png")
    with caplog.at_level(logging.WARNING):
        scene = reconstruct(folder, "draft")
    for words in (
        "shaken.jpg is blurred",
        "soft.jpg is blurred",
        "corrupt.jpg: it is damaged",
        "twin.jpg is a copy",
        "placed: stray.png",
    ):
        assert words in caplog.text
    messy, clean = (
        np.mean([psnr(*view[:2]) for view in held_out(s)]) for s in (scene, reconstruct(PHOTOS[1:5], "draft"))
    )
    assert len(scene.cameras) == 4 and messy > clean - 0.7
    for name in ("a.vsplat", "a.json"):
        save(scene, tmp_path / name)
        assert b"secret" not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("source", ["folder", "alpha", "turntable"])
def test_only_the_masked_subject_becomes_gaussians(source, tmp_path):
    if source == "alpha":
        for path in PHOTOS[1:5]:
            Image.merge("RGBA", [*Image.open(path).split(), Image.open(EXAMPLES / "masks" / f"{path.stem}.png")]).save(
                tmp_path / f"{path.stem}.png"
            )
    photos = {
        "folder": lambda: PHOTOS[1:5],
        "alpha": lambda: tmp_path,
        "turntable": lambda: write(tmp_path, on_a_turntable()),
    }[source]()
    scene = reconstruct(photos, "draft", masks=None if source == "alpha" else EXAMPLES / "masks")
    for picture, photo, mask in held_out(scene):
        alpha = picture[..., 3]
        assert np.minimum(alpha, mask).sum() / np.maximum(alpha, mask).sum() > 0.9
        assert psnr(picture, photo * mask[..., None]) > 24


@pytest.mark.parametrize("rotation", [*repeats(0), 90])
def test_a_phone_video_gives_an_upright_scene(rotation, sample_file, tmp_path):
    source, (width, height) = load(sample_file), (240, 360) if rotation else (360, 240)
    with av.open(tmp_path / "walk.MOV", "w", "mov") as video:
        track = video.add_stream("libx264", 30, {"crf": "16", "preset": "ultrafast"}, width=width, height=height)
        track.set_display_rotation(rotation)
        for share in np.linspace(0, 1, 24):
            camera = between(source.cameras[2:4], [1 - share, share]).resized(360, 240)
            image = Image.fromarray(to_srgb8(renderer.render(FrameRequest(camera, [Instance(source)])))[..., :3])
            video.mux(track.encode(av.VideoFrame.from_image(image.rotate(-rotation, expand=True))))
        video.mux(track.encode())
    scene = reconstruct(tmp_path / "walk.MOV", "draft")
    picture = renderer.render(FrameRequest(scene.cameras[-1], [Instance(scene)])).colour
    assert 4 <= len(scene.cameras) < 16 and psnr(picture, np.asarray(image) / 255) > 22
