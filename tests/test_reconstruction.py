"""The whole stereo method on the project's glossy sample, judged on views that it never saw."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import truth
from cases import transform
from conftest import EXAMPLES, pixels
from PIL import Image
from scipy.ndimage import map_coordinates

from viewsplat import FrameRequest, Instance, create_renderer, load, reconstruct
from viewsplat.files import vsplat
from viewsplat.files.transforms import from_frame, to_frame
from viewsplat.render.comparison import psnr
from viewsplat.scene.viewpoints import between

pytestmark = pytest.mark.slow
PHOTOS = sorted((EXAMPLES / "photos").iterdir())
QUALITY, GAIN = 35.8, 3
renderer = create_renderer("cpu")


@pytest.fixture(scope="module")
def scene(sample_file):
    return load(sample_file)


def picture(scene, camera, adaptation=1.0):
    return renderer.render(FrameRequest(camera, [Instance(scene, adaptation=adaptation)])).colour


def held_out(scene):
    frames = truth.held_out_frames(truth.CAMERAS, {"frames": [to_frame(camera) for camera in scene.cameras]})
    return [from_frame(frame) for frame in frames]


def score(scene, cameras, adaptation=1.0):
    return np.mean([psnr(picture(scene, c, adaptation), pixels(EXAMPLES / c.name)) for c in cameras])


def test_quality_and_the_adaptive_gain_hold(scene):
    adaptive, static = (score(scene, held_out(scene), adaptation) for adaptation in (1, 0))
    assert adaptive > QUALITY and adaptive > static + GAIN
    assert all(picture(scene, camera)[..., 3].mean() > 0.99 for camera in held_out(scene))


def test_the_file_is_compact(scene, sample_file):
    assert sample_file.stat().st_size <= 128 * len(scene.gaussians)


def test_the_baked_export_is_smaller_and_better_than_the_bare_base(scene, demo):
    baked = load(demo / "static.ply")
    assert len(baked.gaussians) < 0.7 * len(scene.gaussians)
    assert score(baked, held_out(scene)) > score(scene, held_out(scene), adaptation=0) + 0.5


@pytest.mark.parametrize("rotation", [(0, 1.2, 0), (0, -2, 0), (0, 3.1, 0), (-1.1, 0, 0), (1.2, 0, 0)])
@pytest.mark.parametrize("distance", [0.4, 1, 2.5, 4, 8])
def test_far_outside_the_photos_nothing_vanishes_or_explodes(scene, rotation, distance):
    camera = scene.cameras[2].resized(135, 90)
    pose = transform(rotation) @ camera.camera_to_world
    pose[:3, 3] *= distance
    adaptive, static = (picture(scene, replace(camera, camera_to_world=pose), amount) for amount in (1, 0))
    assert 0.75 < adaptive[..., 3].sum() / static[..., 3].sum() < 1.25
    assert adaptive.max() < 1.5 and psnr(adaptive, static) > 15


def test_a_close_up_at_4k_has_no_holes(scene):
    camera = held_out(scene)[0].resized(3840, 2560)
    assert picture(scene, replace(camera, fx=2 * camera.fx, fy=2 * camera.fy))[..., 3].min() > 0.8


@pytest.mark.parametrize(("reduction", "jitter"), [(6, 0.002), (18, 0.004), (90, 0.02)])
def test_a_distant_view_neither_brightens_nor_shimmers(scene, reduction, jitter):
    camera = held_out(scene)[0]
    small = camera.resized(540 // reduction, 360 // reduction)
    frames = np.array([picture(scene, replace(small, cx=small.cx + shift)) for shift in np.linspace(0, 0.4, 5)])
    assert frames[0].mean() == pytest.approx(picture(scene, camera).mean(), rel=0.06)
    assert np.abs(np.diff(frames, 2, axis=0)).mean() < jitter


def test_nothing_pops_along_a_path(scene):
    ends = [scene.cameras[1].resized(270, 180), scene.cameras[2]]
    frames = np.array([picture(scene, between(ends, [1 - t, t])) for t in np.linspace(0, 1, 120)])
    jolts = np.abs(np.diff(frames, 2, axis=0)).mean(axis=(1, 2, 3))
    assert jolts.max() < 1.6 * np.median(jolts) and jolts.max() < 0.01


def test_two_photos_are_enough_and_give_the_same_scene_twice():
    first, second = (reconstruct(PHOTOS[1:3], seed=3) for _ in range(2))
    assert vsplat.encode(first) == vsplat.encode(second)
    assert score(first, held_out(first)[:1]) > 22


def rewritten(folder, change):
    """The sample with each photo changed, and without EXIF."""
    for number, path in enumerate(PHOTOS):
        change(number, Image.fromarray(np.asarray(Image.open(path)))).save(folder / f"{path.stem}.png")
    return folder


def test_mixed_sizes_zooms_and_a_stray_photo(tmp_path, caplog):
    changes = {
        1: lambda image: image.resize((450, 300)),
        3: lambda image: image.crop((135, 0, 405, 360)),
        4: lambda image: image.resize(image.size, box=(54, 36, 486, 324)),
    }
    rewritten(tmp_path, lambda number, image: changes.get(number, Image.Image.copy)(image))
    Image.effect_mandelbrot((540, 360), (-2, -1, 1, 1), 50).save(tmp_path / "stray.png")
    with caplog.at_level(logging.WARNING):
        scene = reconstruct(tmp_path, "draft")
    assert "stray.png" in caplog.text
    assert [camera.fx for camera in scene.cameras] == pytest.approx([600, 500, 600, 600, 750, 600], rel=0.04)
    assert score(scene, held_out(scene)) > 23


def test_lens_distortion_is_removed(tmp_path):
    y, x = np.mgrid[:360, :540] - np.array([179.5, 269.5])[:, None, None]
    shrink = np.ones_like(x)
    for _ in range(20):
        shrink = 1 / (1 + 0.25 * (x * x + y * y) * shrink**2 / 600**2)
    sources = [y * shrink + 179.5, x * shrink + 269.5]

    def distort(_, image):
        return Image.merge(
            "RGB", [Image.fromarray(map_coordinates(np.asarray(c), sources, order=1)) for c in image.split()]
        )

    scene = reconstruct(rewritten(tmp_path, distort), "draft")
    assert psnr(picture(scene, scene.cameras[2])[30:-30, 40:-40], pixels(PHOTOS[2])[30:-30, 40:-40]) > 26


def test_differences_in_exposure_and_white_balance_are_levelled(tmp_path):
    gains = {1: (0.6, 0.6, 0.6), 2: (1.1, 0.9, 0.65)}

    def expose(number, image):
        return Image.fromarray((np.asarray(image) * gains.get(number, 1.0)).clip(0, 255).astype(np.uint8))

    scene = reconstruct(rewritten(tmp_path, expose), "draft")
    assert score(scene, held_out(scene)[:1]) > 22
