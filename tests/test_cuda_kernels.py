"""The CUDA kernels against the definition and the CPU: on a GPU, or in the simulator that test_cuda.py starts."""

import os

import pytest
import torch
from cases import CASES, SINGLE, assert_gradients_match_definition, assert_matches_definition, crowded, wide

from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.render.devices import compare_with_cpu
from viewsplat.stereo.depth import rehearse_depth

SIMULATED = bool(os.environ.get("NUMBA_ENABLE_CUDASIM"))
pytestmark = pytest.mark.skipif(not (SIMULATED or torch.cuda.is_available()), reason="needs an NVIDIA GPU")
if SIMULATED and hasattr(os, "sched_setaffinity"):  # Its hundreds of threads take turns, which is quicker on one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
FRAMES = ["two objects", "orthographic", "paper", "opaque", "all behind", "regions"] if SIMULATED else list(CASES)
GRADIENTS = ["mesh depth", "static"] if SIMULATED else list(SINGLE)


@pytest.fixture(scope="module")
def renderer():
    from viewsplat.render.cuda.renderer import CudaRenderer

    return CudaRenderer("cpu" if SIMULATED else "cuda")


@pytest.mark.parametrize("name", [*FRAMES, "crowded", "wide"])
def test_frames_match_the_definition(renderer, name):
    request = (CASES | {"crowded": crowded(), "wide": wide()})[name]
    assert_matches_definition(renderer.render(request), request)


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients_match_the_definition(renderer, name):
    assert_gradients_match_definition(renderer, SINGLE[name])


@pytest.mark.parametrize("rehearsal", [rehearse_fit, rehearse_depth])
def test_reconstruction_agrees_with_the_cpu(renderer, rehearsal):
    compare_with_cpu(renderer, rehearsal)


def test_a_second_frame_allocates_nothing(renderer):
    renderer.render(CASES["mesh depth"])
    with torch.profiler.profile(profile_memory=True) as profile:
        frame = renderer.render(CASES["mesh depth"])
    assert not [
        event.name for event in profile.events() if event.device_memory_usage > 0 or event.cpu_memory_usage > 64
    ]
    assert_matches_definition(frame, CASES["mesh depth"])
