"""Set up what a task needs inside the checkout, then run it: `python3 tools/run.py demo|test|zip|lint|lock`."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "backend"))
from viewsplat.install.builds import CPU, CUDA_12, torch_index  # noqa: E402
from viewsplat.install.platforms import BUILDS, PYTHONS, pins, this_platform, this_python  # noqa: E402

NEWEST_PYTHON = (ROOT / ".python-version").read_text().strip()  # That all the libraries have builds for
CUDA_TOOLKITS = (("3.11", "cu126", "cuda12"), ("3.11", "cu130", "cuda"), ("3.13", "cu130", "cuda"))
UV = os.environ.get("UV")  # If this names uv, it installs in pip's place, and unpacks each wheel once for all.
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


def environment(name: str, base: str, *steps: list[str], locked: Sequence[str] = ()) -> Path:
    """A virtual environment's Python. The steps of its install run only if they have changed since they last did."""
    python, receipt = ROOT / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), ROOT / name / "receipt"
    wanted = repr((steps, locked)) + (ROOT / "pyproject.toml").read_text()
    if not receipt.exists() or receipt.read_text() != wanted:
        if not python.exists():
            run(*([UV, "venv", "--quiet", "--seed", "--python", base] if UV else [base, "-m", "venv"]), name)
        constraints = ROOT / name / "constraints.txt"
        constraints.write_text("\n".join(locked))
        pip: list[str | Path] = [UV, "pip", "install", "--python", python] if UV else [python, "-m", "pip", "install"]
        for arguments in steps:
            run(*pip, "--quiet", "--no-compile", "--constraint", constraints, *arguments)
        receipt.write_text(wanted)
    return python


def find_python(version: str) -> str | None:
    if version == this_python():
        return sys.executable
    launcher = ["py", f"-{version}"] if os.name == "nt" else [f"python{version}"]
    if not shutil.which(launcher[0]):
        return None
    variables = os.environ | {"PYENV_VERSION": version}  # pyenv hides the Pythons that are not selected.
    question = [*launcher, "-c", "import sys; print(sys.executable)"]
    answer = subprocess.run(question, env=variables, capture_output=True, text=True)
    return answer.stdout.strip() if answer.returncode == 0 else None


def backend_python() -> str:
    """This one if the libraries have builds for it, and otherwise the newest that they have."""
    supported = NEWEST_PYTHON, *reversed(PYTHONS)
    if this_python() in supported:
        return sys.executable
    for version in supported:
        if base := find_python(version):
            return base
    sys.exit(f"The backend's libraries are not made for Python {this_python()}. Install Python {NEWEST_PYTHON} too.")


def backend(extra: str) -> Path:
    """With the versions that users get, on a platform that has a lock."""
    builds = BUILDS.get(this_platform())
    locked = pins(this_platform(), builds[-1].name) if builds else []
    return environment(".venv", backend_python(), ["--editable", f".[{extra}]"], locked=locked)


def cuda_toolkit(version: str, build: str, extra: str) -> Path | None:
    """An environment with a locked CUDA toolkit for one of Blender's Pythons. The stub driver is for Linux."""
    if this_platform() != "linux-x64" or not (base := find_python(version)):
        return None
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"][extra]
    steps = [requirements]
    locked = pins("linux-x64", build)
    if build == CUDA_12.name:  # The usual index has no torch that fits this toolkit. Any CPU build can hold the arrays.
        locked = [pin for pin in locked if not pin.startswith("torch==")]
        if index := torch_index(CPU):
            steps.insert(0, ["--no-deps", "torch", *index])
    return environment(f".venv-{build}-{version}", base, *steps, locked=locked)


def blenders() -> list[Path]:
    """An environment with bpy and no torch for each Python on this machine that bpy is built for."""
    if shutil.which("apt-get") and not succeeds("dpkg", "--status", *SYSTEM_PACKAGES.split()):
        print(f"Installing what bpy needs: {SYSTEM_PACKAGES}", flush=True)
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-y", "-qq", *SYSTEM_PACKAGES.split(), DEBIAN_FRONTEND="noninteractive")
    found = []
    for version, bpy in BPY_BY_PYTHON.items():
        if base := find_python(version):
            found.append(environment(f".venv-bpy-{version}", base, [bpy, "pillow", "psutil"]))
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
            python = backend("dev")
            with ThreadPoolExecutor() as pool:  # pip uses one core.
                toolkits = pool.map(lambda toolkit: cuda_toolkit(*toolkit), CUDA_TOOLKITS)
                with_bpy = os.pathsep.join(map(str, blenders()))
                with_cuda = os.pathsep.join(str(toolkit) for toolkit in toolkits if toolkit)
            # The tests start hundreds of processes. With no bytecode kept, each would compile its libraries again.
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
            run(python, "-m", "pytest", *arguments, VIEWSPLAT_TEST_BPY=with_bpy, VIEWSPLAT_TEST_CUDA=with_cuda)
        case ["zip"]:
            if not (found := blenders()):
                sys.exit(f"This needs Python {' or '.join(BPY_BY_PYTHON)}, which bpy is built for.")
            run(found[0], ROOT / "tools" / "build_extension.py", ROOT / "dist" / "viewsplat.zip")
        case ["lint"]:
            lint(backend("dev"))
        case ["lock", *arguments]:  # Not in .venv, whose lock may no longer fit pyproject.toml
            python = environment(".venv-lock", sys.executable, ["uv"])
            run(python, ROOT / "tools" / "lock.py", *arguments, PYTHONPATH=str(ROOT / "backend"))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
