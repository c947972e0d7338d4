"""Resolve pyproject.toml into a lock for each platform and build of torch: `python3 tools/run.py lock [--upgrade]`.

Pins that still fit are kept, unless `--upgrade` is given. uv does the resolving.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from viewsplat.install.builds import CUDA_13
from viewsplat.install.platforms import BUILDS, OLDEST_GLIBC, OLDEST_MACOS, PYTHONS, lock_file

ROOT = Path(__file__).resolve().parents[1]
TORCH = "2.14.1"  # Later releases have no CUDA 12 build, which cards before the RTX 20 series need.
_TARGETS = {
    "windows-x64": "x86_64-pc-windows-msvc",
    "macos-arm64": "aarch64-apple-darwin",
    "linux-x64": f"x86_64-manylinux_{OLDEST_GLIBC[0]}_{OLDEST_GLIBC[1]}",
}
# What every build of that version asks for.
_EVERY_TORCH = ["filelock", "typing-extensions", "setuptools", "sympy", "networkx", "jinja2", "fsspec"]
# torch's CUDA 12 build for Linux asks for these. It also names exact versions of cuDNN, NCCL, NVSHMEM and cuSPARSELt,
# and of Triton, which pip then adds.
_LINUX_CUDA_12 = [
    "cuda-toolkit[cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==12.6.3",
    "cuda-bindings>=12.9.4,<13",
]


def requirements(build: str) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extra = {"cu126": "cuda12", "cu130": "cuda"}.get(build)
    return ["pip", f"torch=={TORCH}", *project["dependencies"], *project["optional-dependencies"].get(extra, ())]


def _settings(platform: str, build: str) -> str:
    """The usual index has only torch's CUDA 13 build for Linux, so uv is told what the others there require."""
    if platform != "linux-x64" or build == CUDA_13.name:
        return ""
    needs = _EVERY_TORCH + _LINUX_CUDA_12 * (build == "cu126")
    return f'[[dependency-metadata]]\nname = "torch"\nversion = "{TORCH}"\nrequires-dist = {json.dumps(needs)}\n'


def resolve(platform: str, build: str, python: str, *options: str | Path) -> str:
    """Every library that this install needs, one `name==version` to a line. Each has a wheel for it."""
    with tempfile.TemporaryDirectory() as scratch:
        (settings := Path(scratch, "uv.toml")).write_text(_settings(platform, build))
        command: list[str | Path] = [sys.executable, "-m", "uv", "pip", "compile", "-", "--config-file", settings]
        command += ["--python-platform", _TARGETS[platform], "--python-version", python, "--only-binary", ":all:"]
        command += ["--python", sys.executable, "--no-python-downloads"]
        command += ["--no-annotate", "--custom-compile-command", "python3 tools/run.py lock", *options]
        variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "{}.{}".format(*OLDEST_MACOS)}
        return subprocess.check_output(command, input="\n".join(requirements(build)), text=True, env=variables)


def main(options: list[str]) -> None:
    for platform, builds in BUILDS.items():
        for build in builds:
            resolve(platform, build.name, PYTHONS[0], "--output-file", lock_file(platform, build.name), *options)


if __name__ == "__main__":
    main(sys.argv[1:])
