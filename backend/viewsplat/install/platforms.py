"""The platforms that the backend's libraries are made for, and the versions that are locked for each."""

import os
import platform
import sys
import sysconfig
from functools import cache
from pathlib import Path

from ..errors import ViewSplatError
from .builds import CPU, CUDA_12, CUDA_13

BUILDS = {"windows-x64": (CPU, CUDA_12, CUDA_13), "macos-arm64": (CPU,), "linux-x64": (CPU, CUDA_12, CUDA_13)}
"""By Blender's names for the platforms. `tools/lock.py` writes a lock for each build."""

PYTHONS = ("3.11", "3.12", "3.13")
OLDEST_MACOS = (14, 0)
OLDEST_GLIBC = (2, 28)
# What the locked wheels import and do not bring
RUNTIME_LIBRARIES = (
    "msvcp140.dll",
    "msvcp140_atomic_wait.dll",
    "vcomp140.dll",
    "vcruntime140_1.dll",
    "vcruntime140_threads.dll",
)
NEEDS_RUNTIME = (
    "The backend needs Microsoft's current Visual C++ runtime. Install it from aka.ms/vs/17/release/vc_redist.x64.exe, "
    "and try again."
)
_NO_LIBRARIES = {
    "macos-x64": "Intel Macs. On Apple Silicon, use Blender's Apple Silicon build",
    "windows-arm64": "Windows on ARM",
    "linux-arm64": "Linux on ARM",
}


def this_platform() -> str:
    """That of this Python, which may be emulated."""
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    machine = sysconfig.get_platform().removeprefix("win-") if sys.platform == "win32" else platform.machine()
    return f"{system}-{ {'amd64': 'x64', 'x86_64': 'x64', 'aarch64': 'arm64'}.get(machine, machine) }"


def this_python() -> str:
    return f"{sys.version_info[0]}.{sys.version_info[1]}"


def lock_file(platform_name: str, build: str) -> Path:
    return Path(__file__).with_name("locks") / f"{platform_name}-{build}.txt"


@cache
def pins(platform_name: str, build: str) -> list[str]:
    """Each `name==version` of a lock. There are none if it has no lock."""
    path = lock_file(platform_name, build)
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [line for line in lines if line and not line.startswith("#")]


def _release(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in f"{text or 0}.0".split(".")[:2])


def _unsupported() -> str | None:
    name = this_platform()
    if name not in BUILDS:
        return _NO_LIBRARIES.get(name, f"the platform {name}")
    if this_python() not in PYTHONS:
        return f"Python {this_python()}, which this Blender has. Use a Blender from blender.org"
    if name == "macos-arm64" and _release(release := platform.mac_ver()[0]) < OLDEST_MACOS:
        return f"macOS {release}. Update to macOS {OLDEST_MACOS[0]} or later"
    if name == "linux-x64" and _release(platform.libc_ver()[1]) < OLDEST_GLIBC:
        return f"this Linux. They need glibc {OLDEST_GLIBC[0]}.{OLDEST_GLIBC[1]} or later"
    return None


def check_machine() -> None:
    """Refuse a machine on which the libraries would not install, or not load."""
    if what := _unsupported():
        raise ViewSplatError(f"The backend's libraries are not made for {what}.")
    if sys.platform == "win32":  # Blender's own copy of the runtime is private to it.
        system = Path(os.environ["SYSTEMROOT"], "System32")
        if not all((system / name).exists() for name in RUNTIME_LIBRARIES):
            raise ViewSplatError(NEEDS_RUNTIME)
