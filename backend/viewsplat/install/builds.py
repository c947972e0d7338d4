"""The builds of torch, and the one that suits this machine's graphics card."""

import os
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from ..backend_process import NO_WINDOW


class Build(NamedTuple):
    name: str  # Its folder on PyTorch's package index
    device: str
    megabytes: int  # To download, with all the other libraries
    gigabytes_needed: float  # While installing, when the disk holds the downloads twice as well as their contents
    architectures: tuple[int, ...] = ()  # Of the cards that get it. The tests compile the kernels for each.
    oldest_driver: int = 0


CPU = Build("cpu", "the CPU", 450, 2.5)
CUDA_12 = Build("cu126", "this NVIDIA card (CUDA 12)", 4000, 16, (50, 52, 60, 61, 70, 75, 80, 86, 89, 90), 528)
CUDA_13 = Build("cu130", "this NVIDIA card (CUDA 13)", 3200, 12, (75, 80, 86, 89, 90, 100, 103, 120), 580)


def build_for(capability: float, driver: int) -> Build:
    """CUDA 13 covers the RTX 20 to 50 series, and CUDA 12 the GTX 900 to RTX 40 series."""
    fitting = [build for build in (CUDA_13, CUDA_12) if round(10 * capability) in build.architectures]
    for build in fitting:
        if driver >= build.oldest_driver:
            return build
    reason = f"needs driver {fitting[-1].oldest_driver} or later" if fitting else "is not supported"
    return CPU._replace(device=f"the CPU (this NVIDIA card {reason})")


@cache
def choose_build() -> Build:
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        cards = subprocess.check_output(query, text=True, timeout=10, creationflags=NO_WINDOW)
        capability, driver = cards.splitlines()[0].split(",")
        return build_for(float(capability), int(driver.split(".")[0]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return CPU


def torch_index(build: Build) -> list[str]:
    """pip's arguments for where torch comes from. Its usual index has the one build for macOS."""
    usual = "" if sys.platform == "darwin" else "https://download.pytorch.org/whl"
    index = os.environ.get("VIEWSPLAT_TORCH_INDEX", usual)
    return ["--index-url", f"{index}/{build.name}"] if index else []
