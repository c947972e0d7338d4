"""CUDA without a GPU: the kernels simulated and compiled for every card, and what happens when the GPU fails."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cases import CASES, assert_matches_definition
from conftest import ROOT

from viewsplat import create_renderer
from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.render import devices
from viewsplat.render.cpu.renderer import CpuRenderer
from viewsplat.stereo.depth import rehearse_depth

needs_numba_cuda = pytest.mark.skipif(sys.platform == "darwin", reason="numba-cuda has no macOS build")


@needs_numba_cuda
@pytest.mark.slow
def test_the_kernels_pass_in_the_simulator():
    line = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "test_cuda_kernels.py"]
    result = subprocess.run(line, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout[-4000:]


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
        for card in (75, 80, 86, 89, 90, 100, 120):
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
    ],
)
def test_a_faulty_gpu_is_named_and_passed_over(fault, reason, monkeypatch, caplog):
    monkeypatch.setattr(devices, "_start_cuda", lambda: FakeGpu(fault))
    assert create_renderer("cuda").device == "cpu"
    assert reason in caplog.text and "on the CPU instead" in caplog.text


def test_a_sound_gpu_is_used(monkeypatch):
    monkeypatch.setattr(devices, "_start_cuda", lambda: FakeGpu(lambda frame: frame))
    assert create_renderer("cuda").device == "cuda"
