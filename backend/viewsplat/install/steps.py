"""Run one program of an install, and name the cause if it fails."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from ..backend_process import NO_WINDOW
from ..errors import ViewSplatError
from ..redaction import without_folders
from .platforms import NEEDS_RUNTIME
from .removal import IN_USE

ANOTHER_DISK = "Free some, or set VIEWSPLAT_HOME to a folder on another disk."
_CAUSES = {  # The first that the program's output matches is the one.
    r"Errno (28|122)\]|WinError (39|112)\]|No space left": f"The disk is full. The backend needs room. {ANOTHER_DISK}",
    r"WinError (126|1114)\]|DLL load failed|Visual C\+\+": NEEDS_RUNTIME,
    r"WinError 32\]": IN_USE,
    r"ensurepip is not|No module named '?(venv|ensurepip)": (
        "This Blender uses the system's Python, which lacks its venv module. Install the package python3-venv."
    ),
}
_NETWORK = r"(?i)connection.?(error|broken|refused|failed)|timed.?out|(ssl|proxy).?error|incomplete.download"
PIP_CAUSES = _CAUSES | {
    "CERTIFICATE_VERIFY_FAILED": "The download's certificate is not trusted. Behind a proxy, name its own in PIP_CERT.",
    _NETWORK: "Could not download the backend. Check the connection, and try again.",
}
_LINES_KEPT = 40


def explain(purpose: str, lines: list[str], causes: Mapping[str, str] = _CAUSES) -> str:
    for pattern, cause in causes.items():
        if any(re.search(pattern, line) for line in lines):
            return cause
    errors = [line for line in lines if line.lower().startswith("error")] or [*filter(None, lines)][-1:]
    return f"Could not {purpose}. {' '.join(map(without_folders, errors))[-600:]}"


def run(
    purpose: str,
    *command: str | Path,
    variables: Mapping[str, str],
    watch: Callable[[str], None] = lambda line: None,
    causes: Mapping[str, str] = _CAUSES,
) -> None:
    """`watch` gets each line that it prints."""
    # pip must not take the package on our PYTHONPATH for part of the new environment.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=inherited | {"PYTHONUNBUFFERED": "1", **variables},
        creationflags=NO_WINDOW,
    ) as child:
        lines = []
        for line in child.stdout or ():
            lines.append(line.strip())
            watch(lines[-1])
    if child.returncode:
        error = ViewSplatError(explain(purpose, lines, causes))
        error.add_note("\n".join(lines[-_LINES_KEPT:]) + "\n")  # For Blender's console
        raise error
