"""Choose the renderer, and trust the GPU only once it has agreed with the CPU."""

import ctypes.util
import logging
from typing import get_args

import numpy as np

from ..errors import ViewSplatError
from ..presets import Device
from .cpu.renderer import CpuRenderer
from .probe import PROBE_CAMERA, probe_scene
from .request import FrameRequest, Instance, Renderer

_TOLERANCE = 0.01  # Rounding may put one faint splat, 1/255 of a pixel's colour, on either side of the cut-off.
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


def compare_with_cpu(renderer: Renderer) -> None:
    request = FrameRequest(PROBE_CAMERA, [Instance(probe_scene())])
    ours, theirs = CpuRenderer().render(request), renderer.render(request)
    differences = ours.colour - theirs.colour, (ours.depth - theirs.depth) * ours.colour[..., 3] / ours.depth.max()
    if not all(np.abs(difference).max() < _TOLERANCE for difference in differences):
        raise ViewSplatError("its test frame differs from the CPU's")


def _checked_cuda() -> Renderer | str:
    """The renderer, or why there is none."""
    try:
        renderer = _start_cuda()
        compare_with_cpu(renderer)
    except Exception as error:  # noqa: BLE001 - drivers and compilers raise many types; all mean "use the CPU"
        return str(error)
    return renderer


def cuda_problem() -> str:
    return str(_checked_cuda()) if _has_nvidia_driver() else "there is no NVIDIA driver"


def create_renderer(device: Device = "auto") -> Renderer:
    """A renderer on `device`. If CUDA fails its start-up check, this logs a warning and gives the CPU's."""
    if device not in get_args(Device):
        raise ViewSplatError(f"The device must be one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cuda" or (device == "auto" and _has_nvidia_driver()):
        if not isinstance(outcome := _checked_cuda(), str):
            return outcome
        _log.warning("CUDA is not usable (%s). Rendering on the CPU instead.", outcome)
    return CpuRenderer()


def torch_device(device: Device) -> str:
    import torch

    if device != "cpu" and torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add(1).item()  # Fails if this build of torch does not know the card.
        except RuntimeError as error:
            _log.warning("CUDA is not usable (%s). Using the CPU instead.", error)
        else:
            return "cuda"
    elif device == "cuda":
        _log.warning("torch finds no CUDA device. Using the CPU instead.")
    return "cpu"
