"""The CUDA kernels against the definition and the CPU: on a GPU, or in the simulator that test_cuda.py starts."""

import os
from contextlib import suppress

import numpy as np
import pytest
import torch
from cases import CASES, SINGLE, assert_gradients_match_definition, assert_matches_definition, crowded, wide

from viewsplat import Instance, create_renderer
from viewsplat.fitting.bake import bake
from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.render.devices import compare_with_cpu
from viewsplat.render.probe import probe_scene
from viewsplat.stereo.depth import rehearse_depth

SIMULATED = bool(os.environ.get("NUMBA_ENABLE_CUDASIM"))
pytestmark = pytest.mark.skipif(not (SIMULATED or torch.cuda.is_available()), reason="needs an NVIDIA GPU")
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


@pytest.mark.hardware
def test_a_list_with_more_runs_than_sorters_matches_the_cpus(renderer):
    request = crowded(200_000, opacity=-5.3)
    expected = create_renderer("cpu").render(request)
    assert 0.5 < expected.colour[..., 3].max() < 0.9999  # So the far end of each list shows.
    frame = renderer.render(request)
    np.testing.assert_allclose(frame.colour, expected.colour, atol=0.005)
    np.testing.assert_allclose(frame.depth, expected.depth, atol=0.02)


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


@pytest.mark.hardware
def test_a_card_that_fills_during_a_bake_gives_the_cpus_result(caplog):
    ballast = []

    def fill_the_card(_, fraction):
        if fraction > 0.3 and not ballast:
            torch.cuda.set_per_process_memory_fraction(0.0)
            torch.cuda.empty_cache()
            with suppress(torch.OutOfMemoryError):
                while True:
                    ballast.append(torch.empty(256, device="cuda"))

    instance = Instance(probe_scene())
    try:
        baked = bake(instance, device="cuda", progress=fill_the_card)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    np.testing.assert_array_equal(baked.gaussians.raw, bake(instance, device="cpu").gaussians.raw)
    assert caplog.text.count("The GPU is out of memory") == 1
