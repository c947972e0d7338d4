"""Set up what a task needs inside the checkout, then run it: `python3 tools/run.py demo|test|zip|lint`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TESTED_TORCH = "torch==2.13.0"
BPY_BY_PYTHON = {"3.11": "bpy==4.5.*", "3.13": "bpy>=5.2"}  # Each release of bpy is built for one Python.
# What bpy, and its `gpu` module on Mesa, need on a Debian or Ubuntu with no desktop.
SYSTEM_PACKAGES = (
    "libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxt6 "
    "libxkbcommon0"
)


def run(*command: str | Path, cwd: Path = ROOT, **variables: str) -> None:
    if status := subprocess.call(command, cwd=cwd, env=os.environ | variables):
        sys.exit(status)


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def environment(name: str, base: str, *requirements: str) -> Path:
    """A virtual environment's Python. pip runs only if the requirements have changed since it last finished."""
    python, receipt = ROOT / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), ROOT / name / "receipt"
    wanted = repr(requirements) + (ROOT / "pyproject.toml").read_text()
    if not receipt.exists() or receipt.read_text() != wanted:
        run(base, "-m", "venv", name)
        run(python, "-m", "pip", "install", "--quiet", *requirements)
        receipt.write_text(wanted)
    return python


def backend(extra: str) -> Path:
    return environment(".venv", sys.executable, TESTED_TORCH, "--editable", f".[{extra}]")


def blenders() -> list[Path]:
    """An environment with bpy and no torch for each Python on this machine that bpy is built for."""
    if shutil.which("apt-get") and not succeeds("dpkg", "--status", *SYSTEM_PACKAGES.split()):
        print(f"Installing what bpy needs: {SYSTEM_PACKAGES}", flush=True)
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-y", "-qq", *SYSTEM_PACKAGES.split(), DEBIAN_FRONTEND="noninteractive")
    found = []
    for version, bpy in BPY_BY_PYTHON.items():
        base = sys.executable if sys.version.startswith(f"{version}.") else shutil.which(f"python{version}")
        if base and succeeds(base, "--version"):
            found.append(environment(f".venv-bpy-{version}", base, bpy, "pillow", "psutil"))
    return found


def lint(python: Path) -> None:
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    # mypy names a package after its folder, so it checks a copy that has a valid name.
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(
            ROOT, Path(scratch, "extension"), ignore=shutil.ignore_patterns(".*", "*.vsplat", "*.ply")
        )
        config = "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"
        run(python, "-m", "mypy", *config, "__init__.py", "addon", "backend", "operators", "ui", cwd=copy)
        (copy / "__init__.py").unlink()
        run(python, "-m", "mypy", *config, "benchmarks", "examples", "tools", "training", cwd=copy)


def main() -> None:
    match sys.argv[1:]:
        case ["demo", *arguments]:
            run(backend("cuda"), "-m", "viewsplat", "demo", *arguments, cwd=Path.cwd())
        case ["test", *arguments]:
            python, with_bpy = backend("dev"), os.pathsep.join(map(str, blenders()))
            run(python, "-m", "pytest", *arguments, VIEWSPLAT_TEST_BPY=with_bpy)
        case ["zip"]:
            if not (found := blenders()):
                sys.exit(f"This needs Python {' or '.join(BPY_BY_PYTHON)}, which bpy is built for.")
            run(found[0], ROOT / "tools" / "build_extension.py", ROOT / "dist" / "viewsplat.zip")
        case ["lint"]:
            lint(backend("dev"))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
