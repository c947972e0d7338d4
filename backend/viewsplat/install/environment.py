"""Where the environment lies, and whether it is whole. One serves every Blender that has the same Python.

It holds the libraries alone. The backend's code runs from the add-on's folder, and so is never out of step with it.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import ViewSplatError
from ..redaction import without_folders
from .platforms import pins, this_platform, this_python
from .removal import remains, remove_folder

ADD_ON = Path(__file__).parents[3]

State = Literal["missing", "outdated", "orphaned", "ready"]
"""An orphaned one is whole, but the Python that it was made from has gone."""


def data_folder() -> Path:
    """Short, as torch's longest path leaves little of Windows' 260 characters."""
    if chosen := os.environ.get("VIEWSPLAT_HOME"):
        return Path(chosen).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "ViewSplat")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "ViewSplat"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "viewsplat")


def _lock(file: int) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError) as error:
        raise ViewSplatError("Another Blender is installing the backend. Wait until it is done.") from error


class Receipt(NamedTuple):
    build: str
    pins: list[str]
    report: str  # The doctor's, from when it was installed


@dataclass(frozen=True)
class Environment:
    folder: Path

    @staticmethod
    def usual() -> "Environment":
        return Environment(data_folder() / f"py{this_python().replace('.', '')}")

    @property
    def python(self) -> Path:
        return self.folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    @property
    def variables(self) -> dict[str, str]:
        return {
            "PYTHONPATH": str(ADD_ON / "backend"),
            "NUMBA_CACHE_DIR": str(self.folder / "kernels"),  # The add-on's folder may be read-only.
            "NUMBA_THREADING_LAYER": "workqueue",  # For gsply's kernels, which could load a second OpenMP runtime
        }

    @property
    def downloads(self) -> Path:
        """Kept until an install has finished, so that one that was cut short does not fetch them again."""
        return self.folder.with_name(f"{self.folder.name}.downloads")

    @property
    def receipt_file(self) -> Path:
        """Written last, so an install that was cut short has none."""
        return self.folder / "receipt.json"

    def receipt(self) -> Receipt | None:
        try:
            return Receipt(**json.loads(self.receipt_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def state(self) -> State:
        if not (receipt := self.receipt()):
            return "missing"
        if receipt.pins != pins(this_platform(), receipt.build):
            return "outdated"
        return "ready" if self._has_python() else "orphaned"

    def _has_python(self) -> bool:
        """`python` is a link to a Blender's Python, or on Windows a launcher of the one in its `home`."""
        try:
            lines = (self.folder / "pyvenv.cfg").read_text(encoding="utf-8").splitlines()
            home = Path(next(line for line in lines if line.startswith("home")).partition("=")[2].strip())
            return self.python.exists() and (home / "python.exe" if sys.platform == "win32" else home).exists()
        except (OSError, StopIteration):
            return False

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other Blenders from changing it meanwhile. The system lets go when a process ends, however it ends."""
        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with self.folder.with_name(f"{self.folder.name}.lock").open("ab") as file:
                _lock(file.fileno())
                yield
        except OSError as error:
            reason = error.strerror or without_folders(str(error))
            raise ViewSplatError(f"Cannot write to the backend's folder: {reason}.") from error

    def takes_room(self, *others: Path) -> bool:
        """Whether anything is left of it, of its downloads, or of these other folders."""
        return any(folder.exists() or remains(folder) for folder in (self.folder, self.downloads, *others))

    def remove(self, *others: Path) -> None:
        with self.exclusive():
            for folder in (self.folder, self.downloads, *others):
                remove_folder(folder)
        if self.takes_room(*others):
            raise ViewSplatError(
                "The backend is removed, but some of its files are in use or protected, and still take up room. "
                "Restart the computer, and press Remove Backend again."
            )
