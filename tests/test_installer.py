"""What the installer chooses, what it refuses before it downloads, and how it names a failure."""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

from viewsplat import ViewSplatError
from viewsplat.install import builds, installer, platforms, steps
from viewsplat.install.environment import Environment, Receipt, data_folder
from viewsplat.progress import silent
from viewsplat.redaction import without_folders

needs_a_lock = pytest.mark.skipif(platforms.this_platform() not in platforms.BUILDS, reason="no lock for this platform")


@pytest.mark.parametrize(
    ("capability", "driver", "build", "note"),
    [
        (12.0, 590, "cu130", "CUDA 13"),
        (12.0, 572, "cpu", "needs driver 580"),
        (8.9, 560, "cu126", "CUDA 12"),
        (8.6, 516, "cpu", "needs driver 528"),
        (6.1, 580, "cu126", "CUDA 12"),
        (3.5, 470, "cpu", "not supported"),
        (13.0, 700, "cpu", "not supported"),
    ],
)
def test_the_torch_build_suits_the_card(capability, driver, build, note):
    chosen = builds.build_for(capability, driver)
    assert chosen.name == build and note in chosen.device


def test_torch_comes_from_its_makers_index_or_a_mirror(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delenv("VIEWSPLAT_TORCH_INDEX", raising=False)
    assert builds.torch_index(builds.CUDA_13)[-1] == "https://download.pytorch.org/whl/cu130"
    monkeypatch.setenv("VIEWSPLAT_TORCH_INDEX", "file:///mirror")
    assert builds.torch_index(builds.CPU)[-1] == "file:///mirror/cpu"


@pytest.mark.parametrize(
    ("system", "folder"),
    [("win32", "Local/ViewSplat"), ("darwin", "Library/Application Support/ViewSplat"), ("linux", "data/viewsplat")],
)
def test_the_environment_lies_in_the_users_own_data_folder(system, folder, tmp_path, monkeypatch):
    monkeypatch.delenv("VIEWSPLAT_HOME", raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "Local"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(sys, "platform", system)
    assert Environment.usual().folder == tmp_path / folder / f"py3{sys.version_info.minor}"
    monkeypatch.setenv("VIEWSPLAT_HOME", str(tmp_path / "chosen"))
    assert data_folder() == tmp_path / "chosen"


@pytest.fixture
def environment(tmp_path, monkeypatch):
    # The tests may run on a newer Python than any Blender has.
    monkeypatch.setattr(platforms, "this_python", lambda: platforms.PYTHONS[-1])
    return Environment(tmp_path / "py3")


def refusal(environment, monkeypatch):
    """Why an install stops before it has run any program, and so before any download."""
    monkeypatch.setattr(installer, "run", lambda *_, **__: pytest.fail("It went ahead."))
    monkeypatch.setattr(installer, "choose_build", lambda: builds.CPU)
    with pytest.raises(ViewSplatError) as caught:
        installer.Installer(silent)._install(environment)
    assert "connection" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("system", "machine", "release", "python", "cause"),
    [
        ("darwin", "x86_64", "15.1", "3.11", "Intel Macs"),
        ("darwin", "arm64", "13.6.1", "3.11", "macOS 13.6.1. Update to macOS 14"),
        ("win32", "win-arm64", "", "3.11", "Windows on ARM"),
        ("win32", "win-amd64", "", "3.13", "Visual C++ runtime"),
        ("linux", "aarch64", "2.41", "3.11", "Linux on ARM"),
        ("linux", "x86_64", "2.17", "3.11", "glibc 2.28"),
        ("linux", "x86_64", "", "3.11", "glibc 2.28"),
        ("linux", "x86_64", "2.41", "3.19", "Python 3.19"),
    ],
)
def test_a_machine_that_cannot_work_is_told_why(system, machine, release, python, cause, environment, monkeypatch):
    monkeypatch.setenv("SYSTEMROOT", str(environment.folder))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (release, (), machine))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", release))
    monkeypatch.setattr(platforms, "this_python", lambda: python)
    monkeypatch.setattr(sys, "platform", system)
    assert cause in refusal(environment, monkeypatch)


@needs_a_lock
def test_a_full_disk_is_told_how_much_it_needs_and_keeps_what_it_has(environment, monkeypatch):
    environment.folder.mkdir()
    (kept := environment.folder / "library").touch()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=7e8))
    expected = f"needs {builds.CPU.gigabytes_needed:g} GB of free disk space, and there is 0.7 GB"
    assert expected in refusal(environment, monkeypatch) and kept.exists()


def test_a_folder_whose_paths_would_be_too_long_is_refused(environment, monkeypatch):
    def touch(path):
        if len(str(path)) >= 260:
            raise FileNotFoundError
        path.write_bytes(b"")

    monkeypatch.setattr(Path, "touch", touch)
    with pytest.raises(ViewSplatError, match="too long for Windows"):
        installer.check_path_length(Environment(environment.folder.with_name("x" * 68)))


def make_whole(environment, pins=None):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment.folder], check=True)
    receipt = Receipt("cpu", pins or platforms.pins(platforms.this_platform(), "cpu"), "")
    environment.receipt_file.write_text(json.dumps(receipt._asdict()))


@needs_a_lock
def test_a_change_to_any_pin_makes_it_outdated(environment):
    assert environment.state() == "missing"
    make_whole(environment)
    assert environment.state() == "ready"
    receipt = environment.receipt()
    for number, pin in enumerate(receipt.pins):
        older = [*receipt.pins[:number], f"{pin}rc1", *receipt.pins[number + 1 :]]
        environment.receipt_file.write_text(json.dumps(receipt._replace(pins=older)._asdict()))
        assert environment.state() == "outdated"


@needs_a_lock
def test_an_environment_whose_python_has_gone_is_repaired_without_a_download(environment, monkeypatch):
    make_whole(environment)
    (library := environment.folder / "library").touch()
    (environment.folder / "pyvenv.cfg").write_text(f"home = {environment.folder.with_name('Old Blender')}\n")
    if environment.python.is_symlink():
        environment.python.unlink()
        environment.python.symlink_to(environment.folder.with_name("Old Blender") / "python")
    assert environment.state() == "orphaned"
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    installer.Installer(silent).handle({"folder": str(environment.folder)})
    assert environment.state() == "ready" and library.exists()
    prefix = subprocess.check_output([environment.python, "-c", "import sys; print(sys.prefix)"], text=True)
    assert Path(prefix.strip()).samefile(environment.folder)


def test_two_blenders_cannot_change_it_at_once(environment):
    with environment.exclusive(), pytest.raises(ViewSplatError, match="Another Blender is installing"):
        environment.remove()
    environment.remove()


@needs_a_lock
@pytest.mark.slow
def test_only_a_failed_connection_is_told_to_check_it(environment, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_RETRIES", "1")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        with pytest.raises(ViewSplatError, match="Check the connection"):
            installer.Installer(silent).handle({"folder": str(environment.folder)})
    assert environment.state() == "missing"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device", "disk is full"),
        (r'OSError: [WinError 126] Not found. Error loading "C:\Users\Zoë\torch\lib\c10.dll"', "Visual C++"),
        ("ImportError: DLL load failed while importing _core", "Visual C++"),
        ("after connection broken by 'SSLError([SSL: CERTIFICATE_VERIFY_FAILED])'", "PIP_CERT"),
        ("ERROR: [WinError 32] The process cannot access the file", "Another Blender is using"),
        ("The virtual environment was not created successfully because ensurepip is not", "python3-venv"),
        ("ERROR: No matching distribution found for av==19.2.0", "Could not go on. ERROR: No matching distribution"),
        (r"ERROR: Permission denied: 'C:\\Users\\Zoë Ng\\AppData\\x.pyd'", "Permission denied: 'x.pyd'"),
    ],
)
def test_other_failures_name_their_own_cause(output, cause):
    message = steps.explain("go on", ["Collecting torch", output, ""], steps.PIP_CAUSES)
    assert cause in message and "connection" not in message and "Zoë" not in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/zoë ng/lib/x.py", line 3', 'File "x.py", line 3'),
        (r"loading C:\Users\Zoë O'Neil\AppData\nvvm64_40_0.dll failed", "loading nvvm64_40_0.dll failed"),
        (r"in \\server\homes\zoe\a.dll: bad", "in a.dll: bad"),
        (
            "see https://pytorch.org/get-started/locally and/or 1/2",
            "see https://pytorch.org/get-started/locally and/or 1/2",
        ),
    ],
)
def test_folders_are_cut_from_messages(text, expected):
    assert without_folders(text) == expected
