"""What differs between processors, graphics cards and systems, as far as one machine can show it."""

import io
import os
import platform
import re
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
from cases import CASES
from conftest import ROOT, command, repeats

from viewsplat import Frame, ViewSplatError, create_renderer, frame_memory, limits, save
from viewsplat.kernels.sources import sources
from viewsplat.protocol import OPAQUE_LEVEL
from viewsplat.render.encoding import to_srgb8, to_textures
from viewsplat.render.probe import probe_scene

PACKAGE = ROOT / "backend" / "viewsplat"


def assert_same_results(ours, theirs):
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(theirs["every half"], np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    for name in set(ours) - {"every half"}:
        size = np.abs(ours[name]).max()
        assert size > 0.1 and np.abs(theirs[name] - ours[name]).max() < 1e-4 * size, name


def computed(path, **variables):
    line = [sys.executable, ROOT / "tests" / "frames_and_gradients.py", path]
    subprocess.run(line, env=os.environ | variables, check=True, timeout=600)
    return np.load(path)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor")
@pytest.mark.parametrize("features", [*repeats(""), "+avx"], ids=["no AVX", "no F16C"])
def test_an_old_processor_draws_the_same_frames_and_gradients(features, tmp_path):
    old = computed(tmp_path / "old.npz", NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES=features)
    assert_same_results(computed(tmp_path / "own.npz"), old)


@pytest.mark.skipif("VIEWSPLAT_TEST_FRAMES" not in os.environ, reason="needs frames from another processor")
def test_another_processor_drew_the_same_frames_and_gradients(tmp_path):
    assert_same_results(computed(tmp_path / "own.npz"), np.load(os.environ["VIEWSPLAT_TEST_FRAMES"]))


def test_viewport_pixels_are_ordinary_floats_whatever_their_colour():
    alpha, value = np.meshgrid(np.linspace(0, 1, 1024, dtype=np.float32), np.linspace(0, 1, 256, dtype=np.float32))
    depths = np.resize(np.array([np.nan, np.inf, -1e-42, 1e-39, 0, -2.5, 3e-30, 7], np.float32), alpha.shape)
    frame = Frame(np.dstack([value * alpha] * 3 + [alpha]), depths)
    colour = np.empty((*alpha.shape, 4), np.uint8)
    depth = np.empty_like(alpha)
    to_textures(frame, colour, depth)
    as_floats = np.abs(colour.view(np.float32))
    assert np.isfinite(as_floats).all() and as_floats.min() >= np.finfo(np.float32).smallest_normal
    np.testing.assert_array_equal(depth[0, :8], np.array([0, 0, 0, 0, 0, -2.5, 3e-30, 7], np.float32))
    np.testing.assert_array_equal(colour[..., :3], to_srgb8(frame)[..., :3])
    decoded = (colour[..., 3] - np.where(colour[..., 3] > 128, 3, 1)) / OPAQUE_LEVEL
    assert np.abs(decoded - alpha).max() <= 0.501 / OPAQUE_LEVEL and (decoded[0, 0], decoded[0, -1]) == (0, 1)


def test_a_real_frames_depth_reaches_the_viewport_unchanged():
    frame = create_renderer("cpu").render(CASES["orthographic"])
    to_textures(frame, np.empty(frame.colour.shape, np.uint8), depth := np.empty_like(frame.depth))
    np.testing.assert_array_equal(depth, frame.depth)


def test_frame_memory_is_shared_between_processes(tmp_path):
    memory = frame_memory.attach(tmp_path / "frame", 100, create=True)
    write = "import sys, pathlib, viewsplat.frame_memory as m; m.attach(pathlib.Path(sys.argv[1]), 100)[99] = 7"
    subprocess.run([sys.executable, "-c", write, tmp_path / "frame"], check=True)
    assert memory[:] == bytes(99) + b"\7"
    shutil.rmtree(tmp_path)  # Windows would refuse, if a mapped file lay there.


def test_a_missing_swap_counter_counts_as_no_swap(monkeypatch):
    def fail():
        raise RuntimeError("PdhAddEnglishCounterW failed. Performance counters may be disabled.")

    monkeypatch.setattr(psutil, "swap_memory", fail)
    limits.check_memory(0.01, "")
    with pytest.raises(ViewSplatError, match=r"needs about 1000000\.0 GB"):
        limits.check_memory(1e6, "")


def test_piped_output_takes_any_file_name(tmp_path):
    save(probe_scene(), scene := tmp_path / "Zoë 写真.vsplat")
    western = {"PYTHONIOENCODING": "cp1252"}  # What Windows gives a pipe
    assert "Zoë 写真.json" in command("export", scene, scene.with_suffix(".json"), variables=western).stdout
    assert "写真 2.ply" in command("info", tmp_path / "写真 2.ply", check=False, variables=western).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads the settings of GNU's OpenMP")
def test_the_commands_idle_threads_do_not_spin(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    result = command("doctor", variables={"OMP_DISPLAY_ENV": "VERBOSE"})
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", result.stderr)) == {"0"}


def test_of_two_installed_versions_the_doctor_names_the_one_in_front(tmp_path):
    metadata = tmp_path / "gsply-99.1.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Metadata-Version: 2.1\nName: gsply\nVersion: 99.1\n")
    assert "gsply 99.1" in command("doctor", variables={"PYTHONPATH": str(tmp_path)}).stdout.splitlines()


def test_a_kernels_sources_are_all_that_python_loads_for_it():
    listing = "import importlib, sys; importlib.import_module(sys.argv[1]); print(*sorted(sys.modules))"
    for name in ("render.cpu.blend", "render.cpu.backward", "fitting.freeze", "stereo.patchmatch"):
        loaded = subprocess.check_output([sys.executable, "-c", listing, f"viewsplat.{name}"], text=True).split()
        files = {PACKAGE.parent / f"{module.replace('.', '/')}.py" for module in loaded if "viewsplat." in module}
        expected = set(filter(os.path.isfile, files))
        found = {path for path in sources(PACKAGE / f"{name.replace('.', '/')}.py") if path.name != "__init__.py"}
        assert found == expected and len(found) > 3


def test_a_changed_constant_reaches_a_cached_kernel(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "viewsplat", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "trial.py").write_text(
        "from .kernels.compiler import kernel\n"
        "from .render.maths.layout import WORK_ROWS\n"
        "@kernel\ndef read(): return WORK_ROWS\n"
        "print(read(), sum(read.stats.cache_hits.values()))\n"
    )

    def value_and_hits():
        output = subprocess.check_output([sys.executable, "-B", "-m", "viewsplat.trial"], cwd=tmp_path, text=True)
        return np.loadtxt(io.StringIO(output), int).tolist()

    rows = value_and_hits()[0]
    assert value_and_hits() == [rows, 1]
    with (copy / "render" / "maths" / "layout.py").open("a") as layout:
        layout.write("WORK_ROWS += 1\n")
    assert value_and_hits() == [rows + 1, 0]
