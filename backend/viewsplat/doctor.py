"""What a bug report needs to say about the machine. It holds no paths or names."""

import platform
from importlib.metadata import PackageNotFoundError, version

import numpy as np
import torch

from . import __version__
from .errors import ViewSplatError
from .fitting.fitter import rehearse_fit
from .kernels.threads import THREADS
from .redaction import without_folders
from .render.devices import create_renderer, cuda_problem
from .render.encoding import to_linear, to_textures
from .render.probe import PROBE_CAMERA, probe_scene
from .render.request import FrameRequest, Instance
from .sfm.client import CameraSolver
from .stereo.depth import rehearse_depth

_REHEARSALS = rehearse_depth, rehearse_fit
_LIBRARIES = ("torch", "numba", "numba-cuda", "numpy", "pycolmap", "pillow", "av", "gsply")


def _version_of(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "is not installed"


def _state_of(solver: CameraSolver) -> str:
    try:
        solver.check()
    except ViewSplatError as error:
        return without_folders(str(error))
    return "works"


def examine() -> str:
    solver = CameraSolver()
    renderer = create_renderer("auto", *_REHEARSALS)
    frame = renderer.render(FrameRequest(PROBE_CAMERA, [Instance(probe_scene())]))
    texture = np.empty(frame.colour.shape, np.uint8)
    to_textures(frame, texture, np.empty_like(frame.depth))
    drawn = texture[..., :3].any() and np.isfinite(to_linear(frame, np.empty_like(frame.colour))).all()
    device = torch.cuda.get_device_name() if renderer.device == "cuda" else f"CPU, {THREADS} threads"
    lines = [
        f"ViewSplat {__version__}",
        f"Python {platform.python_version()} on {platform.platform()}",
        *(f"{name} {_version_of(name)}" for name in _LIBRARIES),
        f"Device: {device}",
        f"CUDA: {'works' if renderer.device == 'cuda' else cuda_problem(*_REHEARSALS)}",
        f"Camera solver: {_state_of(solver)}",
        f"Test frame: {'drawn' if drawn else 'wrong'}",
    ]
    return "\n".join(lines)
