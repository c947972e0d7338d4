"""Choose the renderer, and trust the GPU only once it has agreed with the CPU."""

import ctypes.util
import logging
from collections.abc import Callable
from typing import get_args

import numpy as np

from ..errors import ViewSplatError
from ..presets import Device
from ..redaction import without_folders
from .cpu.renderer import CpuRenderer
from .probe import PROBE_CAMERA, probe_scene
from .renderer import Renderer
from .request import FrameRequest, Instance

Rehearsal = Callable[[Renderer], np.ndarray]
"""A tiny job whose results are of about unit size, and the same on any sound device."""

_TOLERANCE = 0.01  # Rounding may put one faint splat, 1/255 of a pixel's colour, on either side of the cut-off.
_LONGEST_REASON = 300  # A compiler's error may run to pages.
_log = logging.getLogger(__name__)


def _start_cuda() -> Renderer:
    import torch

    if not torch.cuda.is_available():
        raise ViewSplatError("torch finds no CUDA device")
    from .cuda.renderer import CudaRenderer

    return CudaRenderer()


def _has_nvidia_driver() -> bool:
    """Asked first, so that other machines do not wait for torch to load."""
    return any(ctypes.util.find_library(name) for name in ("nvcuda", "cuda"))


def rehearse_frame(renderer: Renderer) -> np.ndarray:
    frame = renderer.render(FrameRequest(PROBE_CAMERA, [Instance(probe_scene())]))
    return np.dstack([frame.colour, frame.depth * frame.colour[..., 3] / 5])


def compare_with_cpu(renderer: Renderer, rehearsal: Rehearsal) -> None:
    if not np.abs(rehearsal(renderer) - rehearsal(CpuRenderer())).max() < _TOLERANCE:
        raise ViewSplatError(f"its test {rehearsal.__name__.removeprefix('rehearse_')} differs from the CPU's")


def _checked_cuda(*rehearsals: Rehearsal) -> Renderer | str:
    """The renderer, or why there is none."""
    try:
        renderer = _start_cuda()
        for rehearsal in (rehearse_frame, *rehearsals):
            compare_with_cpu(renderer, rehearsal)
    except Exception as error:  # noqa: BLE001 - drivers and compilers raise many types; all mean "use the CPU"
        return without_folders(" ".join(str(error).split()))[:_LONGEST_REASON] or type(error).__name__
    return renderer


def cuda_problem(*rehearsals: Rehearsal) -> str:
    return str(_checked_cuda(*rehearsals)) if _has_nvidia_driver() else "there is no NVIDIA driver"


def create_renderer(device: Device = "auto", *rehearsals: Rehearsal) -> Renderer:
    """A renderer on `device`. If CUDA fails a test frame or a rehearsal, this logs a warning and gives the CPU's."""
    if device not in get_args(Device):
        raise ViewSplatError(f"The device must be one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cuda" or (device == "auto" and _has_nvidia_driver()):
        if not isinstance(outcome := _checked_cuda(*rehearsals), str):
            return outcome
        _log.warning("CUDA is not usable (%s). Working on the CPU instead.", outcome)
    return CpuRenderer()
