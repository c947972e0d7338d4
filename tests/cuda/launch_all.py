"""Take every CUDA kernel through numba-cuda's real path, against driver.c: `launch_all.py ARCHITECTURE...`.

The stub's card gets the launches. Each other architecture that is named gets machine code. It prints JSON.
"""

import ctypes
import json
import re
import sys
from dataclasses import replace
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

import torch
from numba import cuda

import viewsplat
from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.render.cuda.renderer import CudaRenderer
from viewsplat.render.devices import rehearse_frame
from viewsplat.render.probe import PROBE_CAMERA, probe_scene
from viewsplat.stereo.depth import rehearse_depth


def pass_for_gpu_tensors():
    """The stub's memory is the host's. torch then describes its tensors as it does a card's."""
    torch.Tensor.is_cuda = True
    torch.Tensor.is_cpu = False


def launch_everything():
    renderer = CudaRenderer("cpu")
    for rehearsal in (rehearse_frame, rehearse_fit, rehearse_depth):
        rehearsal(renderer)
    scene = probe_scene(degree=0)
    sparse = scene.mlps.layers[:1].copy()
    sparse[..., 1:] = 0  # Its codes are then read as they are stored, as halves.
    scene = replace(scene, mlps=replace(scene.mlps, layers=sparse, starts=(0,)))
    renderer.render(viewsplat.FrameRequest(PROBE_CAMERA, [viewsplat.Instance(scene)]))


def all_kernels():
    package = Path(viewsplat.__file__).parent
    for path in package.rglob("*.py"):
        for name in re.findall(r"^@gpu_kernel\ndef (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            yield getattr(
                import_module(".".join(("viewsplat", *path.relative_to(package).with_suffix("").parts))), name
            )


def machine_code(library, card):
    cuda.current_context().device.compute_capability = divmod(card, 10)
    return library.get_cubin().code


def main(architectures):
    pass_for_gpu_tensors()
    launch_everything()
    kernels = {}
    for kernel in all_kernels():
        libraries = [overload.library for overload in kernel.overloads.values()]
        cubins = [machine_code(libraries[-1], card) for card in architectures if libraries]
        kernels[kernel.py_func.__name__] = {
            "signatures": len(libraries),
            "from the cache": sum(kernel.stats.cache_hits.values()),
            "architectures": [cubin[49 if cubin[8] >= 8 else 48] for cubin in cubins],
        }
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    versions = {package.name.lower().replace("_", "-"): package.version for package in distributions()}
    print(json.dumps({"kernels": kernels, "launches": driver.stub_launches(), "versions": versions}))


main([int(argument) for argument in sys.argv[1:]])
