import zipfile

import numpy as np
import pytest
from blenders import MAINLY_OLDEST, play
from conftest import EXAMPLES, pixels
from skimage.morphology import dilation

from viewsplat.render.comparison import psnr

pytestmark = [pytest.mark.slow, pytest.mark.opengl]


@pytest.fixture(scope="module", params=MAINLY_OLDEST)
def blender(request, tmp_path_factory):
    return play(request.param, "photos", tmp_path_factory.mktemp("photos"))


def drawn(blender, name):
    """A viewport's scene-linear picture as premultiplied sRGB."""
    linear = np.load(blender.out / f"{name}.npy")
    straight = linear[..., :3] / np.maximum(linear[..., 3:], 1e-6)
    srgb = np.where(straight > 0.0031308, 1.055 * straight ** (1 / 2.4) - 0.055, 12.92 * straight)
    return np.dstack([srgb * linear[..., 3:], linear[..., 3]])


def test_a_view_that_was_not_imported_renders_well(blender):
    assert blender.facts["import"] == ["FINISHED"] and blender.facts["engine"] == "VIEWSPLAT"
    assert psnr(blender.picture("held out"), pixels(EXAMPLES / "heldout" / "a.jpg")) >= 22


def test_each_photo_gets_an_upright_camera_that_sees_it(blender):
    cameras = blender.facts["cameras"]
    assert sorted(cameras) == ["01", "02", "03", "04", "05", "06"] and blender.facts["backgrounds"] == [[540, 360]] * 6
    assert all(abs(pose[2][0]) < 0.03 and pose[2][1] > 0.85 for pose in cameras.values())
    assert psnr(blender.picture("first photo"), pixels(EXAMPLES / "photos" / "01.jpg")) >= 26
    assert 2 < max(blender.facts["size"]) < 12


def test_one_undo_takes_the_import_back(blender):
    assert blender.facts["after undo"] == [0, 0, 0]


def test_object_settings_reach_the_picture(blender):
    plain, cropped = blender.picture("held out"), blender.picture("cropped")
    assert 15 < psnr(blender.picture("static"), plain) < 40
    assert psnr(blender.picture("darker"), plain * 0.5 ** (1 / 2.2)) > 40
    assert 0.1 < cropped[..., 3].mean() < 0.6
    assert not blender.picture("hidden").any() and not blender.picture("faded").any()


@pytest.mark.parametrize("name", ["moved", "applied", "duplicate", "reopened", "appended", "linked"])
def test_the_picture_survives(blender, name):
    assert psnr(blender.picture(name), blender.picture("held out")) > 45 and blender.facts["blobs"] == 1


def test_the_ground_is_levelled_and_sized(blender):
    ground = np.array(blender.facts["ground"])
    assert np.abs(ground[:3, 2]).max() < 1e-4 and abs(ground[3, 2]) < 0.01 and blender.facts["camera height"] > 0.1
    assert np.linalg.norm(ground[0] - ground[1]) == pytest.approx(0.5, abs=1e-4)


def test_the_viewport_never_waits_and_agrees_with_the_render(blender):
    assert not blender.facts["drawn before the backend answered"]
    assert blender.facts["redraws"] == 2 and blender.facts["idle"]
    assert psnr(drawn(blender, "viewport"), blender.picture("held out")) > 45


def test_a_mesh_hides_the_part_of_the_splat_behind_it(blender):
    alpha = drawn(blender, "behind a wall")[..., 3]
    assert alpha[-20:].mean() > 0.95 and alpha[:20].max() == 0


def test_a_blender_whose_fragments_cannot_write_depth_draws_nearly_the_same(blender):
    assert "gl_FragDepth" not in "".join(blender.facts["shader without fragment depth"])
    assert psnr(drawn(blender, "by the grid"), drawn(blender, "viewport")) > 70
    coarse, exact = (drawn(blender, name)[..., 3] > 0.5 for name in ("behind a wall, by the grid", "behind a wall"))
    assert (exact & ~coarse).mean() < 0.001
    # A pixel's depth comes from vertices up to one cell of 4 pixels away, and each of those looks one cell further.
    assert not (coarse & ~dilation(exact, np.ones((17, 17), bool))).any() and not coarse[:20].any()


def test_a_late_frame_is_warped_to_the_current_view(blender):
    late, stale, true = (drawn(blender, name)[:, 50:-50] for name in ("late", "viewport", "on time"))
    assert psnr(late, true) > max(26, psnr(stale, true) + 8)


def test_the_viewport_recovers_from_a_crash_and_says_so(blender):
    assert psnr(drawn(blender, "after a crash"), blender.picture("held out")) > 45
    assert "stopped unexpectedly" in blender.facts["message"] and "restarted" in blender.facts["message"]


def test_failures_are_reported_and_add_nothing(blender):
    assert "there are 0" in blender.facts["no photos"]
    assert "No module named 'viewsplat'" in blender.facts["no backend"]
    assert "stopped unexpectedly" in blender.facts["killed import"]
    assert blender.facts["data after failures"] == 0


def test_the_extension_is_clean_and_leaves_nothing_behind(blender):
    assert blender.facts["left behind"] == [False, False, False]
    assert blender.facts["heavy modules"] == blender.facts["policy warnings"] == []
    names = zipfile.ZipFile(blender.out / "viewsplat.zip").namelist()
    assert {"pyproject.toml", "backend/viewsplat/stereo/head.safetensors"} <= set(names)
    assert not [name for name in names if name.startswith((".", "tests"))]
