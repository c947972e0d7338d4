"""CUDA without a GPU: the kernels simulated and compiled for every card, and what happens when the GPU fails."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cases import CASES, assert_matches_definition
from conftest import ROOT, repeats
from packaging.version import Version

from viewsplat import Instance, create_renderer
from viewsplat.fitting import bake
from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.install.builds import CUDA_12, CUDA_13
from viewsplat.install.platforms import pins
from viewsplat.render import devices
from viewsplat.render.cpu.renderer import CpuRenderer
from viewsplat.render.probe import probe_scene
from viewsplat.stereo.depth import rehearse_depth

TOOLKITS = (os.environ.get("VIEWSPLAT_TEST_CUDA") or sys.executable).split(os.pathsep)
needs_numba_cuda = pytest.mark.skipif(sys.platform == "darwin", reason="numba-cuda has no macOS build")


@needs_numba_cuda
@pytest.mark.slow
def test_the_kernels_pass_in_the_simulator():
    line = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "test_cuda_kernels.py"]
    result = subprocess.run(line, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout[-4000:]


def build_of(python):
    return CUDA_12 if "cu126" in Path(python).parents[1].name else CUDA_13


MAIN_TOOLKITS = [*{build_of(python): python for python in TOOLKITS}.values()]  # Each build, on its newest Python


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the stub driver is built for Linux")
@pytest.mark.parametrize(
    "python",
    [*MAIN_TOOLKITS, *repeats(*(python for python in TOOLKITS if python not in MAIN_TOOLKITS))],
    ids=lambda python: Path(python).parents[1].name,
)
def test_every_kernel_compiles_links_and_launches_with_the_locked_toolkit(python, tmp_path):
    build = build_of(python)
    # A toolkit's compiler is the same under every Python, so one of them takes it through all the cards.
    cards = [*build.architectures] if python in MAIN_TOOLKITS else [build.architectures[-1]]
    source = ROOT / "tests" / "cuda"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", source / "driver.c"], check=True)
    variables = {
        "LD_LIBRARY_PATH": str(tmp_path),
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": str(ROOT / "backend"),
        "STUB_ARCHITECTURE": str(build.architectures[-1]),
        "STUB_VERSION": f"{build.name[2:4]}000",  # That of the oldest driver that gets this build
    }

    def launch_all(*architectures):
        line = [python, source / "launch_all.py", *map(str, architectures)]
        result = subprocess.run(line, env=os.environ | variables, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0 and "Numba" not in result.stderr, result.stderr[-4000:]
        return json.loads(result.stdout)

    first = launch_all(*cards)
    second = launch_all()
    assert len(first["kernels"]) == 9 and first["launches"] == second["launches"] >= 9
    for name, kernel in first["kernels"].items():
        assert kernel["architectures"] == cards, name
        assert second["kernels"][name]["from the cache"] == kernel["signatures"] > 0, name
    locked = dict(pin.split("==") for pin in pins("windows-x64", build.name))  # The Linux lock has the same.
    compilers = [name for name in locked if name.startswith(("cuda", "llvmlite", "numba", "numpy", "nvidia"))]
    assert {name: Version(first["versions"][name]) for name in compilers} == {n: Version(locked[n]) for n in compilers}


@pytest.fixture(scope="module")
def launches():
    """Each kernel with the types that the real schedulers pass it."""
    from numba import typeof

    from viewsplat.kernels import gpu
    from viewsplat.render.cuda import frame_pass
    from viewsplat.render.cuda.renderer import CudaRenderer

    found = {}

    def record(kernel, threads, *arguments):
        found[kernel, tuple(typeof(gpu._for_numba(argument)) for argument in arguments)] = None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu, "launch", record)
        patch.setattr(frame_pass, "launch", record)
        patch.setattr("numba.cuda.to_device", lambda array: array)
        renderer = CudaRenderer("cpu")
        renderer.render(CASES["sparse"])
        rehearse_fit(renderer)
        rehearse_depth(renderer)
    return list(found)


@needs_numba_cuda
@pytest.mark.slow
def test_kernels_compile_for_every_card_with_no_doubles_and_no_spills(launches, monkeypatch):
    from cuda.bindings import nvjitlink
    from numba import cuda

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(7, 5)))
    assert len({kernel for kernel, _ in launches}) == 9
    for kernel, signature in launches:
        ptx = cuda.compile_ptx(kernel.py_func, signature, cc=(7, 5))[0].encode() + b"\0"
        assert b".entry" in ptx and not re.findall(rb".*\.f64.*", ptx), kernel
        for card in CUDA_13.architectures:
            options = [f"-arch=sm_{card}", "-Xptxas=-v", "-verbose", "-no-cache"]
            linker = nvjitlink.create(len(options), options)
            nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
            nvjitlink.complete(linker)
            nvjitlink.get_info_log(linker, log := bytearray(nvjitlink.get_info_log_size(linker)))
            nvjitlink.destroy(linker)
            assert set(re.findall(rb"(\d+) bytes spill", log)) == {b"0"}, (kernel, log)


@needs_numba_cuda
@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")])
def test_a_full_gpu_gives_a_message_and_the_frame_from_the_cpu(error, monkeypatch, caplog):
    from viewsplat.render.cuda.renderer import CudaRenderer

    def refuse(*_):
        raise error

    monkeypatch.setattr(CudaRenderer, "put", refuse)
    renderer = CudaRenderer("cpu")
    for name in ("two objects", "paper"):
        assert_matches_definition(renderer.render(CASES[name]), CASES[name])
    assert caplog.text.count("The GPU is out of memory") == 1 and renderer.device == "cpu"


@needs_numba_cuda
@pytest.mark.parametrize("failing", ["put", "draw"])
@pytest.mark.parametrize("calls", [0, 5, 14, 15, 16, 60])
def test_a_gpu_that_fills_at_any_point_of_a_bake_gives_the_cpus_result(failing, calls, monkeypatch, caplog):
    from viewsplat.kernels import gpu
    from viewsplat.render.cuda import frame_pass
    from viewsplat.render.cuda.renderer import CudaRenderer

    instance = Instance(probe_scene())
    expected = bake.bake(instance, device="cpu").gaussians.raw
    working = getattr(CudaRenderer, failing)
    counter = count()

    def fill_up(*arguments):
        if next(counter) >= calls:
            raise torch.OutOfMemoryError
        return working(*arguments)

    monkeypatch.setattr(CudaRenderer, failing, fill_up)
    for module in (gpu, frame_pass):
        monkeypatch.setattr(
            module, "launch", lambda *_: None
        )  # What the GPU draws is then noise, and must not be kept.
    monkeypatch.setattr("numba.cuda.to_device", lambda array: array)
    monkeypatch.setattr(bake, "create_renderer", lambda *_: CudaRenderer("cpu"))
    np.testing.assert_array_equal(bake.bake(instance).gaussians.raw, expected)
    assert caplog.text.count("The GPU is out of memory") == 1


class FakeGpu(CpuRenderer):
    device = "cuda"

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def render(self, request):
        return self.fault(super().render(request))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda frame: replace(frame, colour=frame.colour * 0.9), "differs"),
        (lambda frame: replace(frame, depth=frame.depth * np.nan), "differs"),
        (lambda frame: 1 / 0, "division by zero"),
        (lambda frame: Path("/home/Zo\u00eb Ng/nvvm.so").read_bytes(), "No such file or directory: 'nvvm.so')"),
    ],
)
def test_a_faulty_gpu_is_named_and_passed_over(fault, reason, monkeypatch, caplog):
    monkeypatch.setattr(devices, "_start_cuda", lambda: FakeGpu(fault))
    assert create_renderer("cuda").device == "cpu"
    assert reason in caplog.text and "on the CPU instead" in caplog.text


def test_a_sound_gpu_is_used(monkeypatch):
    monkeypatch.setattr(devices, "_start_cuda", lambda: FakeGpu(lambda frame: frame))
    assert create_renderer("cuda").device == "cuda"
