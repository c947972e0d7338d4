"""The backend's own environment: what goes in it, and whether it is whole. Blender reads this: standard library only.

It holds the dependencies alone. The backend's code runs from the add-on's folder, and so is never out of step with it.
"""

import json
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

ADD_ON = Path(__file__).parents[2]
TORCH = "2.13.0"
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Build(NamedTuple):
    name: str  # Its folder on PyTorch's package index
    device: str
    megabytes: int  # To download, with all the other dependencies
    kernels: tuple[str, ...] = ()


CPU = Build("cpu", "the CPU", 450)
CUDA_12 = Build("cu126", "this NVIDIA card (CUDA 12)", 4000, ("numba-cuda[cu12]>=0.30",))
CUDA_13 = Build("cu130", "this NVIDIA card (CUDA 13)", 3200, ("numba-cuda[cu13]>=0.30",))


def build_for(capability: float, driver: int) -> Build:
    """CUDA 13 covers the RTX 20 to 50 series, and CUDA 12 the GTX 900 to RTX 40 series."""
    if capability >= 7.5 and driver >= 580:
        return CUDA_13
    if capability > 9:
        return CPU._replace(device="the CPU (this NVIDIA card needs driver 580 or later)")
    return CUDA_12 if capability >= 5 and driver >= 528 else CPU


@cache
def choose_build() -> Build:
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        cards = subprocess.check_output(query, text=True, timeout=10, creationflags=NO_WINDOW)
        capability, driver = cards.splitlines()[0].split(",")
        return build_for(float(capability), int(driver.split(".")[0]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return CPU


@cache
def requirements() -> list[str]:
    project = tomllib.loads((ADD_ON / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [f"torch=={TORCH}", *project["dependencies"]]


def torch_source(build: Build) -> list[str]:
    """pip's arguments for torch. PyPI has the one build for macOS."""
    index = os.environ.get(
        "VIEWSPLAT_TORCH_INDEX", "" if sys.platform == "darwin" else "https://download.pytorch.org/whl"
    )
    return [f"torch=={TORCH}", *(["--index-url", f"{index}/{build.name}"] if index else [])]


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    @property
    def variables(self) -> dict[str, str]:
        """The add-on's folder may be read-only, so compiled kernels are kept here."""
        return {"PYTHONPATH": str(ADD_ON / "backend"), "NUMBA_CACHE_DIR": str(self.folder / "kernels")}

    @property
    def receipt(self) -> Path:
        """Written last, so an install that was cut short has none."""
        return self.folder / "receipt.json"

    def status(self) -> tuple[Literal["missing", "outdated", "ready"], str]:
        """With the doctor's report from when it was installed."""
        try:
            receipt = json.loads(self.receipt.read_bytes())
        except (OSError, ValueError):
            return "missing", ""
        current = receipt["requirements"] == requirements() and self.python.exists()
        return "ready" if current else "outdated", receipt["report"]
