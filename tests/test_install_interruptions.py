"""A cancelled install leaves no program running, and files that cannot be deleted stand in nobody's way."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from processes import is_alive, wait_until

import viewsplat
from viewsplat.backend_process import BackendProcess, Launch
from viewsplat.errors import ViewSplatError
from viewsplat.install.environment import Environment
from viewsplat.install.removal import remove_folder

# As sitecustomize, this makes the installer's first step run this very file, which starts itself twice more and waits.
STALL = """
import pathlib, subprocess, sys, time

if "viewsplat.install" in sys.orig_argv:
    import viewsplat.install.installer as installer

    installer.check_machine = installer.check_space = lambda *_: None
    step = installer.run
    installer.run = lambda purpose, *_, **__: step(purpose, sys.executable, __file__, "2", variables={})
elif __name__ == "__main__":
    if depth := int(sys.argv[1]):
        subprocess.run([sys.executable, __file__, str(depth - 1)])
    else:
        pathlib.Path(__file__).with_name("deepest").touch()
        time.sleep(120)
"""


@pytest.fixture
def installing(tmp_path):
    """The real installer, in a step that has a grandchild. Gives the handle on it, and all the processes under us."""
    (tmp_path / "sitecustomize.py").write_text(STALL)
    path = os.pathsep.join([str(tmp_path), str(Path(viewsplat.__file__).parents[1])])
    before = set(psutil.Process().children(recursive=True))
    backend = BackendProcess(Launch(sys.executable, "viewsplat.install", {"PYTHONPATH": path}))
    number = backend.send({"type": "install", "folder": str(tmp_path / "py3")})
    assert wait_until(lambda: backend.reply(number) or (tmp_path / "deepest").exists(), 60)
    tree = set(psutil.Process().children(recursive=True)) - before
    assert len(tree) >= 4
    yield backend, tree
    backend.stop()
    for process in filter(is_alive, tree):
        process.kill()


def test_no_program_outlives_a_blender_that_has_gone(installing):
    backend, tree = installing
    backend.hang_up()
    assert wait_until(lambda: not any(map(is_alive, tree)), 10)


def test_no_program_outlives_an_installer_too_busy_to_hear_the_cancel(installing):
    backend, tree = installing
    for process in tree:
        if "viewsplat.install" in process.cmdline():
            process.suspend()
    backend.stop()
    assert wait_until(lambda: not any(map(is_alive, tree)), 10)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "py3")


def fill(folder):
    (folder / "Scripts").mkdir(parents=True)
    (folder / "Scripts" / "python.exe").touch()


def test_files_that_cannot_be_deleted_block_nothing_and_go_later(environment, tmp_path, monkeypatch):
    (kept := tmp_path / "py3.old notes").mkdir()
    with monkeypatch.context() as held:
        held.setattr(shutil, "rmtree", lambda *_, **__: None)
        for _ in range(2):
            fill(environment.folder)
            remove_folder(environment.folder)
            assert not environment.folder.exists()
        fill(environment.folder)
        with pytest.raises(ViewSplatError, match="some of its files are in use"):
            environment.remove()
    assert not environment.folder.exists() and environment.takes_room()
    environment.remove()
    assert not environment.takes_room() and [path for path in tmp_path.iterdir() if path.is_dir()] == [kept]


@pytest.mark.skipif(sys.platform != "win32", reason="other systems delete a running program")
def test_a_running_program_in_the_folder_is_named_as_the_cause(environment):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment.folder], check=True)
    waiting = [environment.python, "-c", "print(flush=True); input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        with pytest.raises(ViewSplatError, match=r"is using the backend|files are in use"):
            environment.remove()
        program.communicate(b"\n")
    environment.remove()
    assert not environment.takes_room()


def test_a_folder_that_cannot_be_changed_is_named_without_its_path(tmp_path):
    (tmp_path / "Zoë").touch()
    with pytest.raises(ViewSplatError, match="Cannot write to the backend's folder") as caught:
        Environment(tmp_path / "Zoë" / "py3").remove()
    assert "Zoë" not in str(caught.value)
