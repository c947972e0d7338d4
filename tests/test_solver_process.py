"""Cameras are solved in a process of their own, which never meets torch and never outlives its caller."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile

import psutil
import pytest
from conftest import EXAMPLES, ROOT, imports
from processes import is_alive, wait_until

import viewsplat
from viewsplat.files.photo_sets import PhotoSet
from viewsplat.progress import silent
from viewsplat.sfm.client import CameraSolver

PAIR = [str(EXAMPLES / "photos" / name) for name in ("02.jpg", "03.jpg")]
# Every Python that starts with this on its path leaves a file for each of the two libraries that it loads.
WATCHER = """
import os, pathlib, sys

def watch(event, arguments):
    if event == "import" and arguments[0] in ("torch._C", "pycolmap._core"):
        pathlib.Path(__file__).with_name(f"{os.getpid()}.{arguments[0].partition('.')[0]}").touch()

sys.addaudithook(watch)
"""
THROUGH_THE_SERVICE = """
import json, os, sys
from viewsplat.backend_process import BackendProcess, Launch
backend = BackendProcess(Launch(sys.executable, "viewsplat.service", {"PYTHONPATH": os.environ["PYTHONPATH"]}))
number = backend.send(json.loads(sys.argv[1]) | {"folder": str(backend.folder)})
while not backend.reply(number, 1):
    pass
"""
REQUEST = {"type": "reconstruct", "photos": PAIR, "masks": None, "options": {"quality": "draft"}}
WAYS_IN = {
    "command": ["-m", "viewsplat", "reconstruct", *PAIR, "--quality", "draft", "-o", "scene.vsplat"],
    "API": ["-c", f"import torch, viewsplat; viewsplat.reconstruct({PAIR}, 'draft')"],
    "Blender": ["-c", THROUGH_THE_SERVICE, json.dumps(REQUEST)],
    "doctor": ["-m", "viewsplat", "doctor"],
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def solvers(parent=None):
    return [child for child in psutil.Process(parent).children() if "viewsplat.sfm" in child.cmdline()]


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS_IN)
def test_no_process_loads_both_torch_and_pycolmap(way, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, *WAYS_IN[way]], env=variables, cwd=tmp_path, check=True, timeout=600)
    with_torch, with_colmap = ({path.stem for path in tmp_path.glob(f"*.{name}")} for name in ("torch", "pycolmap"))
    assert len(with_torch) == len(with_colmap) == 1 and with_torch != with_colmap


def test_only_the_solver_imports_pycolmap():
    inside = {"solver", "diagnosis", "mapping", "matching"}
    for path in (ROOT / "backend").rglob("*.py"):
        parts = [name.lstrip(".").removeprefix("sfm.").split(".")[0] for name in imports(path)]
        if path.parent.name != "sfm" or path.stem not in inside:
            assert not {"pycolmap", *inside} & set(parts), path


def test_progress_and_warnings_cross_over(scratch, tmp_path, caplog):
    shutil.copy(PAIR[0], tmp_path / "again.jpg")
    photos = PhotoSet([*PAIR, tmp_path / "again.jpg"]).read(lambda count: 2e5, silent)
    stages = []
    with caplog.at_level(logging.WARNING, "viewsplat"):
        placements = CameraSolver().solve(photos, 2e5, 0, lambda *report: stages.append(report))
    assert [placement.photo for placement in placements] == [0, 1] and len(placements[0].points) > 100
    assert [stage for stage, done in stages if done == 1] == ["Finding features", "Matching photos", "Placing cameras"]
    assert caplog.messages == ["Left out: again.jpg is a copy of 02.jpg."]
    assert not solvers() and not [*scratch.iterdir()]


def test_torch_loads_while_the_cameras_are_solved():
    script = f"""
import sys, time, viewsplat
def progress(stage, done):
    if stage == "Reading photos":
        assert "torch" not in sys.modules
    while stage == "Finding features" and "viewsplat.stereo.refine" not in sys.modules:
        time.sleep(0.01)  # The caller's thread is held here, so another has to be loading it.
    if stage == "Matching photos":
        sys.exit(7)
viewsplat.reconstruct({PAIR}, progress=progress)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 7


def test_raising_from_progress_ends_the_solver(scratch):
    def cancel(stage, done):
        if stage == "Finding features":
            assert solvers()
            raise InterruptedError

    with pytest.raises(InterruptedError):
        viewsplat.reconstruct(PAIR, progress=cancel)
    assert not solvers() and not [*scratch.iterdir()]


def test_a_solver_that_dies_is_an_error_for_the_user(scratch):
    def kill(stage, done):
        if stage == "Reading photos" and done == 1:
            solvers()[0].kill()

    with pytest.raises(viewsplat.ViewSplatError, match="stopped unexpectedly"):
        viewsplat.reconstruct(PAIR, progress=kill)
    assert not [*scratch.iterdir()]


def test_killing_the_caller_ends_the_solver_and_removes_its_files(scratch):
    script = f"import viewsplat; viewsplat.reconstruct({PAIR}, progress=lambda s, d: s[0] == 'F' and input('Now\\n'))"
    variables = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=variables, **pipes) as caller:
        assert caller.stdout.readline().strip() == b"Now" and [*scratch.rglob("*.npy")]
        family = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    assert family and wait_until(lambda: not any(map(is_alive, family)), 20) and not [*scratch.rglob("*.npy")]
