"""The built extension, installed in the real bpy, against the real backend."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import EXAMPLES, ROOT, pixels, premultiplied

from viewsplat.render.comparison import psnr

pytestmark = pytest.mark.slow
PYTHONS = [python for python in os.environ.get("VIEWSPLAT_TEST_BPY", "").split(os.pathsep) if python]
NO_BPY = pytest.param(None, id="no-bpy", marks=pytest.mark.skip(reason="VIEWSPLAT_TEST_BPY names no Python with bpy"))


@pytest.fixture(scope="module", params=PYTHONS or [NO_BPY], ids=lambda python: Path(python).parents[1].name)
def session(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("blender")
    (out / "user").mkdir()
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(out / "user"), "VIEWSPLAT_PYTHON": sys.executable}
    subprocess.run(
        [request.param, ROOT / "tools" / "build_extension.py", out / "viewsplat.zip"], check=True, timeout=120
    )
    script = [request.param, ROOT / "tests" / "blender" / "inside.py", out / "viewsplat.zip", out]
    result = subprocess.run(script, env=environment, capture_output=True, text=True, timeout=600)
    assert (out / "facts.json").exists(), result.stdout[-2000:] + result.stderr[-4000:]

    def picture(name):
        return premultiplied(out / f"{name}.png")

    return SimpleNamespace(out=out, facts=json.loads((out / "facts.json").read_text()), picture=picture)


def test_a_view_that_was_not_imported_renders_well(session):
    assert session.facts["import"] == ["FINISHED"] and session.facts["engine"] == "VIEWSPLAT"
    assert psnr(session.picture("held out"), pixels(EXAMPLES / "heldout" / "a.jpg")) >= 22


def test_each_photo_gets_an_upright_camera_that_sees_it(session):
    cameras = session.facts["cameras"]
    assert sorted(cameras) == ["01", "02", "03", "04", "05", "06"]
    assert all(abs(pose[2][0]) < 0.03 and pose[2][1] > 0.85 for pose in cameras.values())
    assert psnr(session.picture("first photo"), pixels(EXAMPLES / "photos" / "01.jpg")) >= 26


def test_object_settings_reach_the_picture(session):
    assert 15 < psnr(session.picture("static"), session.picture("held out")) < 40
    assert not session.picture("hidden").any()


def test_camera_settings_reach_the_picture(session):
    plain, border = session.picture("held out"), session.picture("border")
    assert psnr(session.picture("shifted")[27:, :-54], plain[:-27, 54:]) > 45
    assert psnr(border[:180, 135:], plain[:180, 135:]) > 45 and not border[180:].any()
    assert not session.picture("clipped").any()
    assert session.picture("orthographic")[..., 3].mean() > 0.9
    assert psnr(session.picture("orthographic"), plain) < 25
    assert "perspective and orthographic" in session.facts["panorama"]


def test_the_picture_survives_moving_saving_and_reopening(session):
    assert psnr(session.picture("moved and reopened"), session.picture("held out")) > 45


def test_the_viewport_never_waits_and_shows_the_newest_view(session):
    assert session.facts["frames before the backend answered"] == 0
    assert session.facts["redraws"] == 2 and session.facts["idle"]
    linear = np.load(session.out / "viewport.npy")
    straight = linear[..., :3] / np.maximum(linear[..., 3:], 1e-6)
    srgb = np.where(straight > 0.0031308, 1.055 * straight ** (1 / 2.4) - 0.055, 12.92 * straight)
    assert psnr(srgb * linear[..., 3:], session.picture("held out")) > 45
    assert session.facts["viewport after a crash"]


def test_failures_are_reported_and_add_nothing(session):
    assert "there are 0" in session.facts["no photos"]
    assert "No module named 'viewsplat'" in session.facts["no backend"]
    assert session.facts["objects after failures"] == 0


def test_the_extension_is_small_and_leaves_nothing_behind(session):
    assert session.facts["left behind"] == [False, False, False] and session.facts["heavy modules"] == []
    names = zipfile.ZipFile(session.out / "viewsplat.zip").namelist()
    assert {"pyproject.toml", "backend/viewsplat/stereo/head.safetensors"} <= set(names)
    assert not [name for name in names if name.startswith((".", "tests"))]
