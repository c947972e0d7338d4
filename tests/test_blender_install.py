"""The add-on's installer, which downloads the backend's libraries for real, and the main job on what it installs."""

import re

import pytest
from blenders import BLENDERS, play
from conftest import EXAMPLES, pixels
from packaging.utils import canonicalize_name
from packaging.version import Version

from viewsplat import load
from viewsplat.install.installer import LONGEST_PATH
from viewsplat.render.comparison import psnr

pytestmark = [pytest.mark.slow, pytest.mark.install]


@pytest.fixture(scope="module", params=BLENDERS[:1])
def blender(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("install")
    (out / "temporary").mkdir()
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(out / "temporary"))
    index = {} if request.config.getoption("--torch-index") else {"VIEWSPLAT_TORCH_INDEX": ""}
    return play(request.param, "installing", out, VIEWSPLAT_PYTHON="", **variables, **index)


def test_one_operator_builds_a_working_backend(blender):
    facts = blender.facts
    assert "needs its backend" in facts["before"] and "Online Access" in facts["offline"]
    assert facts["interrupted"] == "missing" and facts["installed"] == "ready" and len(facts["folders"]) == 1
    assert facts["longest path"] <= LONGEST_PATH


def test_it_holds_the_locked_versions_and_no_others(blender):
    installed = (library.rpartition("-") for library in blender.facts["libraries"])
    found = {canonicalize_name(name): Version(Version(number).public) for name, _, number in installed}
    locked = {name: Version(number) for name, number in (pin.split("==") for pin in blender.facts["receipt"]["pins"])}
    # Only a CUDA build of torch, from an index that has no other, brings more.
    assert {name: found[name] for name in found if name in locked or not re.match("cuda|nvidia|triton", name)} == locked


def test_the_report_holds_no_paths_or_warnings(blender):
    report = blender.facts["receipt"]["report"]
    assert report.startswith("ViewSplat") and report.endswith("Camera solver: works\nTest frame: drawn")
    assert report in blender.facts["report"] and not re.search(r"[/\\]|Warning", report)


def test_the_main_job_runs_on_it_and_leaves_no_temporary_file(blender):
    assert psnr(blender.picture("first"), pixels(EXAMPLES / "photos" / "02.jpg")) > 28
    assert psnr(blender.picture("reopened"), blender.picture("first")) > 60
    assert 4000 < len(load(blender.out / "Zoë 写真.ply").gaussians) <= 5000
    assert blender.facts["temporary files"] == []


def test_a_changed_pin_is_updated_in_place(blender):
    assert "Update Backend" in blender.facts["outdated"] and blender.facts["updated"] == ["ready", True, True]


def test_a_python_that_has_gone_is_named_and_repaired_offline(blender):
    assert "Python has gone" in blender.facts["orphaned"] and "Repair Backend" in blender.facts["orphaned"]
    assert psnr(blender.picture("repaired"), blender.picture("first")) > 60


def test_the_last_releases_environment_is_replaced_and_removed_too(blender):
    facts = blender.facts
    assert "Update Backend" in facts["with the old one"] and not facts["old one kept"] and facts["left"] == []
    assert "needs its backend" in facts["render without"] and not (blender.out / "without.png").exists()
