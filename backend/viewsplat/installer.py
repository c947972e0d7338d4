"""Build the backend's environment. Blender's own Python runs this, as `-m viewsplat.installer`."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .errors import ViewSplatError
from .installation import ADD_ON, NO_WINDOW, Environment, choose_build, requirements, torch_source
from .progress import Progress, overall
from .protocol import Message
from .serving import serve

_SHARES = {"Preparing": 1, "Downloading": 8, "Installing": 5, "Compiling kernels": 7}
_children: list["subprocess.Popen[str]"] = []


def _run(
    purpose: str, *command: str | Path, variables: dict[str, str] | None = None, watch: Callable[[str], None] = print
) -> str:
    # pip must not take the package on our PYTHONPATH for part of the new environment.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=inherited | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"} | (variables or {}),
        creationflags=NO_WINDOW,
    ) as child:
        _children.append(child)
        lines = []
        for line in child.stdout or ():
            lines.append(line.strip())
            watch(lines[-1])
    if child.returncode:
        errors = [line for line in lines if line.lower().startswith("error")] or [*filter(None, lines)][-4:]
        raise ViewSplatError(f"Could not {purpose}. {' '.join(errors)[-600:]}")
    return "\n".join(lines)


class _Installer:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._build = overall(progress, _SHARES), choose_build()
        self._downloaded = self._current = 0

    def _watch_pip(self, line: str) -> None:
        if found := re.fullmatch(r"Progress (\d+) of \d+", line):
            done = int(found[1])
            self._downloaded, self._current = self._downloaded + max(done - self._current, 0), done
            self._progress("Downloading", min(self._downloaded / (1e6 * self._build.megabytes), 1))
        elif line.startswith("Installing collected packages") and "," in line:
            self._progress("Installing", 0)

    def handle(self, request: Message) -> Message:
        environment = Environment(Path(request["folder"]))
        self._progress("Preparing", 0)
        environment.receipt.unlink(missing_ok=True)
        shutil.rmtree(environment.folder, ignore_errors=True)
        _run("make a Python environment", sys.executable, "-m", "venv", environment.folder)
        # Wheels only: building from source would need a compiler.
        pip = environment.python, "-m", "pip", "install", "--no-input", "--only-binary=:all:"
        download = "download the backend. Check the connection and the free disk space"
        _run(download, *pip, "pip>=24.1")  # The first to print progress that a program can read.
        for packages in (["--no-deps", *torch_source(self._build)], [*requirements(), *self._build.kernels]):
            _run(download, *pip, "--progress-bar=raw", *packages, watch=self._watch_pip)

        backend, scene = (environment.python, "-P", "-m", "viewsplat"), environment.folder / "trial.vsplat"
        photos = sorted((ADD_ON / "examples" / "photos").iterdir())[1:3]
        for done, arguments in ((0, ["reconstruct", *photos, "-o", scene]), (0.8, ["doctor"])):
            self._progress("Compiling kernels", done)
            report = _run("run the backend", *backend, *arguments, variables=environment.variables)
        scene.unlink()
        environment.receipt.write_text(json.dumps({"requirements": requirements(), "report": report}))
        return {"report": report}


def _stop_children() -> None:
    for child in _children:
        child.kill()


if __name__ == "__main__":
    serve(_Installer, _stop_children)
