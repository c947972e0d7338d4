"""The add-on's installer, which downloads the backend's libraries for real."""

import sys

import pytest
from blenders import BLENDERS, play

from viewsplat import installation, save
from viewsplat.render.probe import probe_scene


@pytest.mark.parametrize(
    ("capability", "driver", "build"),
    [(12.0, 590, "cu130"), (12.0, 572, "cpu"), (8.9, 560, "cu126"), (6.1, 580, "cu126"), (3.5, 470, "cpu")],
)
def test_the_torch_build_suits_the_card(capability, driver, build):
    assert installation.build_for(capability, driver).name == build


def test_torch_comes_from_its_makers_index_or_a_mirror(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delenv("VIEWSPLAT_TORCH_INDEX", raising=False)
    assert installation.torch_source(installation.CUDA_13)[-1] == "https://download.pytorch.org/whl/cu130"
    monkeypatch.setenv("VIEWSPLAT_TORCH_INDEX", "file:///mirror")
    assert installation.torch_source(installation.CPU)[-1] == "file:///mirror/cpu"


@pytest.mark.slow
@pytest.mark.parametrize("python", BLENDERS[:1])
def test_one_operator_builds_a_working_backend(python, tmp_path):
    save(probe_scene(), tmp_path / "probe.vsplat")
    blender = play(python, "installing", tmp_path, VIEWSPLAT_PYTHON="", VIEWSPLAT_TORCH_INDEX="")
    facts = blender.facts
    assert "needs its backend" in facts["before"] and "Online Access" in facts["offline"]
    assert facts["interrupted"] == "missing" and facts["installed"][0] == "ready"
    assert "Test frame: drawn" in facts["installed"][1] and facts["installed"][1] in facts["report"]
    assert blender.picture("first")[..., 3].mean() > 0.3
    assert facts["after an update"] == "outdated" and facts["removed"]
    assert "needs its backend" in facts["render without"] and not (tmp_path / "without.png").exists()
