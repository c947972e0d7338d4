import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from cases import CAMERA, paper_style
from conftest import ROOT, SHARED, needs_shared, premultiplied
from PIL import Image
from plyfile import PlyData, PlyElement

from viewsplat import FrameRequest, Instance, ViewSplatError, create_renderer, load, read_cameras, save
from viewsplat.files import ply, vsplat
from viewsplat.files.atomic import replacing
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import probe_scene
from viewsplat.scene.viewpoints import between


def picture(scene):
    return create_renderer("cpu").render(FrameRequest(CAMERA, [Instance(scene)])).colour


@pytest.mark.parametrize("scene", [probe_scene(), paper_style(), replace(probe_scene(), mlps=None), probe_scene(0)])
def test_a_scene_comes_back_whole_from_a_path_and_from_bytes(scene, tmp_path):
    path = tmp_path / "новая папка" / "100% scene.vsplat"
    scene = replace(scene, cameras=(replace(CAMERA, name="é.jpg"),), scene_to_upright=np.diag([2.0, 2, 2, 1]))
    save(scene, path)
    for loaded in (load(path), load(path.read_bytes())):
        assert np.array_equal(loaded.gaussians.raw, scene.gaussians.raw)
        assert np.array_equal(picture(loaded), picture(scene))
        assert np.array_equal(loaded.scene_to_upright, scene.scene_to_upright)
        assert loaded.cameras[0].name == "é.jpg"
        assert np.array_equal(loaded.cameras[0].camera_to_world, CAMERA.camera_to_world)


def test_a_newer_scene_is_refused_by_version(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(vsplat, "VERSION", 2)
        data = vsplat.encode(probe_scene())
    with pytest.raises(ViewSplatError, match=r"version 2\. Update"):
        load(data)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "scene.vsplat"
    path.write_bytes(b"old")
    with pytest.raises(ViewSplatError, match="No space"), replacing(path) as stream:
        stream.write(b"new")
        raise OSError(28, "No space left on device")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


@pytest.mark.parametrize("degree", range(4))
def test_a_static_splat_survives_ply(degree, tmp_path):
    scene = replace(probe_scene(degree=degree), mlps=None)
    save(scene, tmp_path / "a.PLY")
    assert np.array_equal(load(tmp_path / "a.PLY").gaussians.raw, scene.gaussians.raw)
    vertices = PlyData.read(tmp_path / "a.PLY")["vertex"]
    assert [p.name for p in vertices.properties][:7] == ["x", "y", "z", "nx", "ny", "nz", "f_dc_0"]
    if degree:  # The second property is the second harmonic of red, not the first of green.
        assert np.array_equal(vertices["f_rest_1"], scene.gaussians.raw[:, 17])


def test_ply_converts_the_papers_scales():
    scene = replace(paper_style(), mlps=None)
    np.testing.assert_allclose(picture(load(ply.encode(scene))), picture(scene), atol=1e-4)


def test_a_point_cloud_is_named_as_one(tmp_path):
    PlyData([PlyElement.describe(np.zeros(3, [(axis, "f4") for axis in "xyz"]), "vertex")]).write(tmp_path / "a.ply")
    with pytest.raises(ViewSplatError, match="point cloud"):
        load(tmp_path / "a.ply")


def test_cameras_survive_json_and_take_shared_settings(tmp_path):
    path = tmp_path / "transforms.json"
    save(replace(probe_scene(), cameras=(CAMERA,)), path)
    (frame,) = json.loads(path.read_text())["frames"]
    assert np.allclose(np.array(frame["transform_matrix"])[:3, 2], -CAMERA.camera_to_world[:3, 2])
    own = {key: frame.pop(key) for key in ("file_path", "transform_matrix")}
    path.write_text(json.dumps(frame | {"frames": [own, own | {"fl_x": 99}]}), encoding="utf-8-sig")
    first, second = read_cameras(path)
    assert np.array_equal(first.intrinsics, CAMERA.intrinsics) and second.fx == 99
    assert np.array_equal(first.camera_to_world, CAMERA.camera_to_world)
    path.write_text(json.dumps({"frames": [own]}))
    with pytest.raises(ViewSplatError, match="'w' is missing"):
        read_cameras(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_tools_camera_files_load(encoding, tmp_path):
    """NeRF's synthetic scenes give a field of view alone; Instant NGP gives sizes as floats, and may drop a row."""
    (tmp_path / "train").mkdir()
    Image.new("RGB", (80, 60)).save(tmp_path / "train" / "r_0.png")
    frames = [{"file_path": ".\\train\\r_0", "transform_matrix": np.eye(4).tolist()}]
    frames += [
        {"file_path": "фото.jpg", "transform_matrix": np.eye(4)[:3].tolist(), "w": 80.0, "h": 60.0, "sharpness": 3}
    ]
    text = json.dumps({"camera_angle_x": np.pi / 2, "frames": frames}, indent=1, ensure_ascii=False)
    (tmp_path / "transforms.json").write_text(text, encoding, newline="\r\n")
    for camera in read_cameras(tmp_path / "transforms.json"):
        assert np.allclose(camera.intrinsics, [[40, 0, 40], [0, 40, 30], [0, 0, 1]]) and camera.height == 60


def test_a_scene_from_version_1_still_gives_its_picture():
    scene = load(ROOT / "tests" / "released" / "version-1.vsplat")
    frame = create_renderer("cpu").render(
        FrameRequest(between(scene.cameras[:2], [0.5, 0.5]).resized(135, 90), [Instance(scene)])
    )
    assert psnr(frame.colour, premultiplied(ROOT / "tests" / "released" / "version-1.vsplat.png")) > 50


@pytest.mark.parametrize("stop", ["raise KeyboardInterrupt", "os.kill(os.getpid(), 9)"])
def test_a_stop_during_a_write_leaves_the_old_file(stop, tmp_path):
    (tmp_path / "scene.vsplat").write_bytes(b"old")
    script = "import os, pathlib\nfrom viewsplat.files.atomic import replacing\n"
    script += f"with replacing(pathlib.Path('scene.vsplat')) as s: s.write(b'new' * 9999); print(1, flush=True); {stop}"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode and result.stdout.strip() == b"1" and (tmp_path / "scene.vsplat").read_bytes() == b"old"


@needs_shared
def test_an_independent_renderer_agrees_on_our_ply(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "bench")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import plain_renderer

    scene = replace(probe_scene(), mlps=None, cameras=(replace(CAMERA, cx=20, cy=12),))
    save(scene, tmp_path / "a.ply")
    save(scene, tmp_path / "a.json")
    (frame,) = json.loads((tmp_path / "a.json").read_text())["frames"]
    ours = create_renderer("cpu").render(FrameRequest(scene.cameras[0], [Instance(scene)])).colour
    np.testing.assert_allclose(
        ours, plain_renderer.render(plain_renderer.read_ply(tmp_path / "a.ply"), frame), atol=1e-4
    )
