"""Other tools' files in, and ours out."""

import gzip
import json
import sys
from dataclasses import replace

import av
import numpy as np
import pytest
from cases import CAMERA, MIRRORED
from conftest import EXAMPLES, ROOT, SHARED, command, needs_shared
from PIL import Image, ImageFilter

from viewsplat import FrameRequest, Instance, Scene, ViewSplatError, create_renderer, load, read_cameras, save
from viewsplat.exporting import export
from viewsplat.files.transforms import to_frame
from viewsplat.files.video import read_video
from viewsplat.presets import export_megabytes
from viewsplat.progress import silent
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import probe_scene
from viewsplat.scene.paths import follow, plan
from viewsplat.scene.transform import transform_gaussians
from viewsplat.scene.viewpoints import looking_at

BIKER = SHARED / "splats" / "playcanvas"
renderer = create_renderer("cpu")


def picture(instance, camera=CAMERA):
    return renderer.render(FrameRequest(camera, [instance])).colour


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_moved_gaussians_look_like_a_moved_instance(scale):
    u, _, vt = np.linalg.svd(MIRRORED[:3, :3])
    matrix, scene = MIRRORED.copy(), replace(probe_scene(), mlps=None)
    matrix[:3, :3] = 1.3 * u @ vt * scale
    assert (
        psnr(picture(Instance(Scene(transform_gaussians(scene.gaussians, matrix)))), picture(Instance(scene, matrix)))
        > 70
    )


def test_spz_keeps_the_picture(tmp_path):
    scene = replace(probe_scene(degree=1), mlps=None)
    scene.gaussians.raw[:, 14:] *= 0.5
    save(scene, tmp_path / "a.spz")
    assert psnr(picture(Instance(load(tmp_path / "a.spz"))), picture(Instance(scene))) > 35


@pytest.mark.parametrize("name", ["a.spz", "a.sog", "a.splat", "a.ply"])
def test_a_damaged_file_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(b"ply\nformat binary_little_endian 1.0\nelement vertex 9")
    with pytest.raises(ViewSplatError, match="damaged"):
        load(tmp_path / name)


@needs_shared
def test_every_shared_splat_opens():
    paths = [path for path in (SHARED / "splats").glob("*/*") if path.suffix not in (".txt", ".json")]
    assert len(paths) > 12
    for path in (path for path in paths if path.name != "minimal-raw.spz"):
        assert len(load(path).gaussians), path


@needs_shared
@pytest.mark.parametrize("name", ["biker.compressed.ply", "biker.spz"])
def test_the_bikers_files_give_one_picture(name):
    camera = read_cameras(BIKER / "biker.cameras.json")[0]
    assert psnr(*(picture(Instance(load(BIKER / file)), camera) for file in (name, "biker.ply"))) > 35


@needs_shared
def test_an_unevenly_scaled_export_looks_the_same_in_the_plain_renderer(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "bench")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import plain_renderer

    instance, camera = Instance(load(BIKER / "biker.ply"), MIRRORED), read_cameras(BIKER / "biker.cameras.json")[0]
    export(instance, tmp_path / "a.ply")
    theirs = plain_renderer.render(plain_renderer.read_ply(tmp_path / "a.ply"), to_frame(camera))
    assert theirs[..., 3].mean() > 0.02 and psnr(theirs, picture(instance, camera)) > 35


@pytest.mark.parametrize("kind", ["fly-through", "orbit", "sway"])
@pytest.mark.parametrize("sources", [(), (CAMERA,)])
def test_a_path_with_one_camera_or_none_to_go_by_is_a_smooth_loop(kind, sources):
    scene = Scene(probe_scene().gaussians, cameras=sources)
    cameras = follow(scene, plan(scene, kind), 120)
    centres = np.array([camera.centre for camera in (*cameras, *cameras[:2])])
    assert np.abs(np.diff(centres, 2, axis=0)).max() < 0.2 * np.abs(np.diff(centres, axis=0)).max()
    assert all(picture(Instance(scene), camera.resized(32, 18)).any() for camera in cameras[::10])


def test_a_video_gives_sharp_frames_from_all_along_it(tmp_path):
    photo = Image.open(EXAMPLES / "photos" / "01.jpg")
    with av.open(tmp_path / "pan.mp4", "w") as video:
        track = video.add_stream("libx264", 30, width=320, height=240)
        for number in range(60):
            frame = photo.crop((3 * number, 60, 3 * number + 320, 300)).filter(
                ImageFilter.BoxBlur(2 * bool(number % 3))
            )
            video.mux(track.encode(av.VideoFrame.from_image(frame)))
        video.mux(track.encode())
    numbers = [int(photo.name[6:11]) for photo in read_video(tmp_path / "pan.mp4", 200, lambda count: 1e6, silent)]
    assert 4 <= len(numbers) <= 20 and numbers[0] < 6 and numbers[-1] > 52 and not any(number % 3 for number in numbers)


@pytest.mark.parametrize(("name", "version"), [("a.ply", 3), ("a.spz", 3), ("a.spz", 4)])
def test_a_web_export_keeps_its_budget_and_says_where_to_look_from(name, version, tmp_path):
    source = ROOT / "tests" / "released" / "version-1.vsplat"
    said = command("export", source, tmp_path / name, "--budget", 700, "--degree", 1, "--spz-version", version).stdout
    baked, original, data = load(tmp_path / name), load(source), (tmp_path / name).read_bytes()
    assert said.startswith("Up to 700 Gaussians, about") and (len(baked.gaussians), baked.gaussians.degree) == (700, 1)
    assert len(data) / 1e6 == pytest.approx(export_megabytes(700, 1, name[1:]), rel=0.15)
    assert name == "a.ply" or (data if version == 4 else gzip.decompress(data))[4] == version

    view, flip = json.loads((tmp_path / f"{name}.json").read_text()), (1, -1, -1) if name == "a.spz" else 1
    position, target, up = (np.multiply(view["start"][key], flip) for key in ("position", "target", "up"))
    middle = original.cameras[1].resized(90, 60)
    start = replace(middle, camera_to_world=looking_at(position, target, up))
    assert np.allclose(position, middle.centre) and view["start"]["fov_y"] == pytest.approx(33.4, abs=1)
    assert psnr(picture(Instance(baked), start), picture(Instance(original), middle)) > 20
    assert view["range"]["azimuth"] == pytest.approx([-11, 11], abs=1.5) and np.ptp(
        view["range"]["elevation"]
    ) == pytest.approx(9, abs=1.5)
