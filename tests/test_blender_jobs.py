"""A job ends only when it is told to, and its result is never thrown away."""

import pytest
from blenders import MAINLY_NEWEST, play

from viewsplat import load, save
from viewsplat.render.probe import probe_scene

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=MAINLY_NEWEST)
def blender(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("jobs")
    save(probe_scene(), out / "probe.vsplat")
    return play(request.param, "jobs", out)


def ending(fact):
    return fact["outcome"], fact["splats"], fact["timers"], fact["jobs"]


ADDED = "FINISHED", {"Scene": ["probe"]}, 0, []
NOTHING_LEFT = "CANCELLED", {"Scene": []}, 0, []


def test_escape_does_not_end_a_job(blender):
    assert blender.facts["escape passes"] == ["PASS_THROUGH"] and ending(blender.facts["after escape"]) == ADDED


def test_cancelling_is_reported(blender):
    assert ending(blender.facts["cancelled"]) == NOTHING_LEFT
    assert blender.facts["cancelled"]["reports"] == [["WARNING", "Import Splat: cancelled."]]
    assert blender.facts["file closed"] == [[["Import Splat", ["Cancelled, as its file or window was closed."]]], 0, 0]


@pytest.mark.parametrize(("work", "awaited"), [("rendering", "the render to end"), ("editing", "Object Mode")])
def test_a_result_waits_until_blender_can_take_it(blender, work, awaited):
    waiting = "PASS_THROUGH", {"Scene": []}, 1, [f"Ready, waiting for {awaited}"]
    assert ending(blender.facts[f"while {work}"]) == waiting and ending(blender.facts[f"after {work}"]) == ADDED


def test_only_a_script_is_taken_out_of_edit_mode(blender):
    assert blender.facts["while editing"]["mode"] == "EDIT_MESH"
    assert blender.facts["scripted in Edit Mode"] == {"Scene": ["probe", "probe.001"]}


def test_a_result_goes_to_the_scene_that_asked_for_it(blender):
    facts = blender.facts
    assert ending(facts["in another scene"]) == ("FINISHED", {"Other": [], "Scene": ["probe"]}, 0, [])
    assert "to the scene Scene" in facts["in another scene"]["reports"][0][1]
    assert set(facts["others in another scene"]) == {"FINISHED"} and facts["scenes"]["Other"] == [[], False]
    objects, has_world = facts["scenes"]["Scene"]
    assert has_world and {"Before AddGround Ground", "Before PreviewExport Preview"} <= set(objects)
    assert len(objects) == len(facts["others in another scene"]) + 1  # The world is no object; the splat has a camera.
    assert facts["scene deleted"]["outcome"] == "FINISHED" and facts["scene deleted"]["splats"] == {"Other": ["probe"]}


@pytest.mark.parametrize(("label", "folder"), [("saved", "splats"), ("unsaved", "home/splats")])
def test_a_scene_that_is_too_large_to_pack_is_kept_as_a_file(blender, label, folder):
    fact = blender.facts[f"too large, {label}"]
    (file,) = (blender.out / folder).glob("probe-*.vsplat")
    assert ending(fact) == ADDED and fact["reports"][-1][0] == "WARNING" and str(file) in fact["reports"][-1][1]
    assert blender.facts[f"path, {label}"].startswith("//") == (label == "saved")
    assert blender.picture(f"too large, {label}")[..., 3].mean() > 0.3


def test_an_error_while_finishing_leaves_nothing_running_and_saves_the_scene(blender):
    ((kind, message),) = blender.facts["failed"]["reports"]
    (file,) = blender.facts["salvaged"]
    assert ending(blender.facts["failed"]) == NOTHING_LEFT
    assert kind == "ERROR" and "ZeroDivisionError" in message and file in message
    assert [camera.name for camera in load(file).cameras] == ["02.jpg", "03.jpg"]
