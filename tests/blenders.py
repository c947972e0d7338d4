"""Run the scenarios in tests/blender: the built extension, installed in each real bpy, against the real backend."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import ROOT, premultiplied

_PYTHONS = [python for python in os.environ.get("VIEWSPLAT_TEST_BPY", "").split(os.pathsep) if python]
_NO_BPY = pytest.param(None, id="no-bpy", marks=pytest.mark.skip(reason="VIEWSPLAT_TEST_BPY names no Python with bpy"))
BLENDERS = [pytest.param(python, id=Path(python).parents[1].name) for python in _PYTHONS] or [_NO_BPY]


def mainly(index):
    """Every Blender, with all but one marked as repeats."""
    main = BLENDERS[index]
    return [one if one is main else pytest.param(*one.values, id=one.id, marks=pytest.mark.repeat) for one in BLENDERS]


MAINLY_OLDEST = mainly(0)
MAINLY_NEWEST = mainly(-1)


def play(python, scenario, out, **variables):
    (out / "user").mkdir()
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(out / "user"), "VIEWSPLAT_PYTHON": sys.executable}
    environment["VIEWSPLAT_HOME"] = str(out / "home")
    subprocess.run([python, ROOT / "tools" / "build_extension.py", out / "viewsplat.zip"], check=True, timeout=120)
    script = [python, ROOT / "tests" / "blender" / f"{scenario}.py", out / "viewsplat.zip", out]
    result = subprocess.run(
        script, env=environment | variables, capture_output=True, encoding="utf-8", errors="replace", timeout=1800
    )
    assert (out / "facts.json").exists(), result.stdout[-2000:] + result.stderr[-4000:]
    facts = json.loads((out / "facts.json").read_text())
    return SimpleNamespace(
        out=out, facts=facts, output=result.stdout, picture=lambda name: premultiplied(out / f"{name}.png")
    )
