import shutil

import numpy as np
import pytest
from blenders import MAINLY_NEWEST, play
from conftest import EXAMPLES, ROOT, pixels, premultiplied
from tiny_networks import write_tiny

from viewsplat import FrameRequest, Instance, create_renderer, load
from viewsplat.render.comparison import psnr

pytestmark = [pytest.mark.slow, pytest.mark.opengl]


@pytest.fixture(scope="module", params=MAINLY_NEWEST)
def blender(request, tmp_path_factory, sample_file):
    out = tmp_path_factory.mktemp("finishing")
    shutil.copy(sample_file, out / "sample.vsplat")
    write_tiny("spfv2", out / "tiny.ckpt")
    return play(request.param, "finishing", out, HF_HOME=str(out / "hub"))


@pytest.mark.parametrize("transform", ["AgX", "Filmic"])
def test_compensated_mid_tones_are_within_five_levels(blender, transform):
    standard = blender.picture("standard")[..., :3]
    middle = (standard.mean(2) > 0.25) & (standard.mean(2) < 0.75)
    ours, plain = (
        255 * np.abs(blender.picture(name)[..., :3] - standard).max(2)[middle] for name in (transform, "uncompensated")
    )
    print(f"Levels: mean {ours.mean():.2f}, most {ours.max():.0f}; uncompensated mean {plain.mean():.1f}")
    assert blender.facts["kept transform"] == ["AgX", True] and np.percentile(ours, 99) <= 5 < plain.mean()


def test_the_viewport_is_compensated_as_the_render_is(blender):
    viewport, final = (np.load(blender.out / f"{name}.npy")[..., :3] for name in ("viewport", "compensated"))
    assert np.median(np.abs(viewport / np.maximum(final, 1e-4) - 1)) < 0.03


def test_an_erased_region_is_gone_from_the_render_and_the_export(blender):
    whole, erased = blender.picture("standard"), blender.picture("erased")
    redness = [np.ptp(picture[122:134, 106:118, :2], axis=2).mean() for picture in (whole, erased)]  # The apple's
    assert redness[0] > 0.3 and redness[1] < 0.6 * redness[0]
    assert psnr(erased[:, 160:], whole[:, 160:]) > 50 and np.array_equal(blender.picture("hidden eraser"), erased)
    assert all(np.array_equal(blender.picture(name), whole) for name in ("eraser off", "eraser moved"))
    distances = np.linalg.norm(load(blender.out / "erased.ply").gaussians.means - blender.facts["apple"], axis=1)
    assert distances.min() > 0.27 and (distances < 0.35).sum() > 1000


def test_keep_regions_add_up_over_a_background_colour(blender):
    kept, on_red = blender.picture("kept"), blender.picture("on red")
    assert (
        kept[80, 120, 3] > 0.9
        and kept[75, 195, 3] > 0.9
        and kept[..., 3].mean() < 0.2
        and blender.facts["stand-in size"] < 1.5
    )
    assert on_red[..., 3].min() == 1 and (on_red[kept[..., 3] == 0] > (0.97, -1, -1, 0)).all()


def test_an_export_is_previewed_in_place_and_taken_away_again(blender):
    assert blender.facts["preview"] == [5000, 0, True, True] and blender.facts["preview ended"]
    assert 25 < psnr(blender.picture("preview"), blender.picture("kept")) < 50


def test_a_cubes_shadow_darkens_the_splat_beside_it_and_nothing_far_away(blender):
    faces, error, upward = blender.facts["ground"]
    assert 2000 < faces < 80_000 and error < 0.05 and upward > 0.9 and blender.facts["engine"] == "CYCLES"
    shadowed, plain = (blender.picture(name)[..., :3].mean(2) for name in ("cube", "cube alone"))
    assert (shadowed < 0.6 * plain)[130:, 200:].sum() > 150
    assert np.abs(shadowed - plain)[:, :150].max() < 0.02 and np.abs(shadowed - plain)[:100].max() < 0.02
    assert psnr(blender.picture("no cube"), blender.picture("standard")) > 33
    assert psnr(blender.picture("cube again"), blender.picture("cube")) > 50


def test_the_world_shows_the_place_and_has_no_gaps(blender):
    assert psnr(blender.picture("world"), blender.picture("standard")) > 24
    assert blender.facts["world"][0] and blender.facts["world"][1] > 0


@pytest.mark.parametrize("kind", ["plate", "resaved"])
def test_plates_render_without_the_add_on_and_saving_there_loses_nothing(blender, kind):
    for frame in (2, 3, 4):
        assert psnr(blender.picture(f"{kind}{frame:04}"), blender.picture(f"live{frame:04}")) > 55
    assert psnr(blender.picture("live0002"), blender.picture("live0004")) < 35
    assert len(blender.facts["plate paths"]) == 4 and all(p.startswith("//shot_") for p in blender.facts["plate paths"])
    assert 2 < blender.facts["plate depth"] < 5 and "Save the .blend" in blender.facts["unsaved"]


@pytest.mark.parametrize(("name", "frame"), [("released 1", 1), ("released 3", 3), ("released 8", 8), ("converted", 3)])
def test_a_blend_from_version_1_still_gives_its_pictures(blender, name, frame):
    expected = premultiplied(ROOT / "tests" / "released" / f"version-1.blend.{frame}.png")
    assert psnr(blender.picture(name), expected) > 50 and not blender.facts["crop after conversion"]


def test_a_networks_scene_looks_the_same_in_blender_as_outside(blender):
    scene = load(blender.out / "network.vsplat")
    frame = create_renderer("cpu").render(FrameRequest(scene.cameras[1], [Instance(scene)]))
    assert frame.colour.any() and psnr(blender.picture("network"), frame.colour) > 45
    assert "Allow Online Access" in blender.facts["offline"]


def test_an_import_takes_masks(blender):
    alpha, mask = blender.picture("masked")[..., 3], pixels(EXAMPLES / "masks" / "03.png", "L")
    assert np.minimum(alpha, mask).sum() / np.maximum(alpha, mask).sum() > 0.9
