"""The CUDA kernels without a GPU (simulated, and compiled to PTX), and on one if there is one."""

import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cases import CASES, assert_matches_definition

from viewsplat import create_renderer
from viewsplat.render import devices
from viewsplat.render.cpu.renderer import CpuRenderer
from viewsplat.render.tables import STATIC
from viewsplat.render.view import make_view

needs_numba_cuda = pytest.mark.skipif(sys.platform == "darwin", reason="numba-cuda has no macOS build")
SIMULATED = ["two objects", "sparse", "orthographic", "mesh depth", "paper", "opaque", "static", "all behind"]
SIMULATED += ["antialiased", "cropped"]
SIMULATION = """
import pickle, sys
from viewsplat.render.cuda.renderer import CudaRenderer
from viewsplat.render.devices import compare_with_cpu
renderer = CudaRenderer(memory="cpu")
compare_with_cpu(renderer)
pickle.dump([renderer.render(request) for request in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


@needs_numba_cuda
def test_simulated_kernels_match_the_definition():
    requests = [CASES[name] for name in SIMULATED]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    command = [sys.executable, "-c", SIMULATION]
    frames = subprocess.check_output(command, input=pickle.dumps(requests), env=environment, timeout=600)
    for frame, request in zip(pickle.loads(frames), requests, strict=True):
        assert_matches_definition(frame, request)


@needs_numba_cuda
@pytest.mark.parametrize("capability", [(7, 5), (9, 0), (12, 0)])
def test_kernels_compile_to_single_precision_ptx(capability, monkeypatch):
    from numba import cuda, float32, int32, int64, typeof

    from viewsplat.render.cuda import kernels

    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=capability)
    )
    request, table = CASES["static"], float32[:, ::1]
    view = typeof(make_view(request, request.instances[0], STATIC))
    signatures = {
        kernels.project_gaussians: (view, typeof(STATIC.links), table, table, table, int32[::1]),
        kernels.file_splats: (table, int64[::1], int64[::1], int64, int32[::1], int32[::1]),
        kernels.blend_tiles: (table, int64[::1], int32[::1], table, float32[:, :, ::1], table),
    }
    for kernel, signature in signatures.items():
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=capability)
        assert f".target sm_{capability[0]}{capability[1]}" in ptx and ".entry" in ptx
        assert not re.findall(r".*\.f64.*", ptx)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("name", CASES)
def test_a_real_gpu_matches_the_definition(name):
    renderer = create_renderer("cuda")
    assert renderer.device == "cuda"
    assert_matches_definition(renderer.render(CASES[name]), CASES[name])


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
