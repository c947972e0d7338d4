"""No splat is lost, swapped or moved by Blender's own tools."""

import pytest
from blenders import MAINLY_OLDEST, play
from conftest import ROOT, premultiplied

from viewsplat import save
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import probe_scene

pytestmark = pytest.mark.slow
EDITS = ["moved", "flattened", "emptied", "merged", "sorted", "separated", "saved", "scripted", "replaced"]
EDITS += ["displaced", "twisted", "welded", "mirrored", "converted", "instanced"]


@pytest.fixture(scope="module", params=MAINLY_OLDEST)
def blender(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("keeping")
    for seed, name in enumerate("ab"):
        save(probe_scene(degree=0, seed=seed), out / name / "capture.vsplat")
    return play(request.param, "keeping", out)


def same(blender, first, second):
    a = blender.picture(first)
    b = blender.picture(second)
    return a[..., 3].mean() > 0.1 and psnr(a, b) > 55


def test_two_projects_in_one_folder_unpack_their_own_files(blender):
    assert blender.facts["unpacked a"] == blender.facts["unpacked b"] == [[".png", True], [".vsplat", True]]
    assert same(blender, "unpacked b", "packed b") and not same(blender, "unpacked b", "packed a")


def test_data_that_does_not_match_its_key_is_an_error_until_it_is_restored(blender):
    for message in blender.facts["swapped"]:
        assert "the splat capture" in message and "another splat's" in message
    assert not [*blender.out.glob("swapped*")] and same(blender, "restored b", "packed b")


@pytest.mark.parametrize("way", ["opened", "appended"])
def test_a_file_from_the_last_release_unpacks_its_own_files(blender, way):
    assert blender.facts[f"released {way}"] == [[".jpg", True], [".png", True], [".vsplat", True]]


@pytest.mark.parametrize("name", ["released", "released and edited"])
def test_a_transform_that_the_last_release_applied_holds(blender, name):
    assert psnr(blender.picture(name), premultiplied(ROOT / "tests/released/0.2.0-packed.blend.png")) > 55


@pytest.mark.parametrize("case", ["another", "linked copy", "into a mesh", "a mesh into it", "redone"])
def test_joined_splats_survive_whole(blender, case):
    joined = blender.facts[f"joined {case}"]
    assert joined["before"][1]["keyframes"] and "Erase Box" in joined["before"][1]["children"]
    if case == "a mesh into it":
        assert joined["cube"] is None and joined["area"] == pytest.approx(24)
        joined["before"][0]["vertices"] += 8
    else:
        assert joined["cube"] == [8, []]
    assert joined["after"] == joined["before"]
    assert same(blender, f"after joining {case}", f"before joining {case}")


def test_a_join_says_what_became_of_the_splat(blender):
    assert "A splat cannot be joined. Left as before: capture.001." in blender.output


def test_a_deleted_splat_leaves_the_file_unless_the_user_keeps_it(blender):
    assert blender.facts["deleted object"] == blender.facts["deleted collection"] == []
    assert blender.facts["deleted but kept"] == [".capture.vsplat"]


@pytest.mark.parametrize("edit", EDITS)
def test_changing_the_mesh_leaves_the_splat_in_place_and_apply_transform_still_works(blender, edit):
    assert same(blender, f"edited {edit}", "unedited") and same(blender, f"applied {edit}", "unedited")


def test_the_splat_stays_in_place_in_edit_mode_and_through_undo(blender):
    for name in ("edited while editing", *(f"history {number}" for number in range(6))):
        assert same(blender, name, "unedited"), name
