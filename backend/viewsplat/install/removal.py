"""Delete folders whose files another program may hold: a second Blender, or a virus scanner."""

import itertools
import re
import shutil
import sys
from pathlib import Path

from ..errors import ViewSplatError

IN_USE = "Another Blender is using the backend. Close it, and try again."


def delete(folder: Path) -> None:
    """As much of it as can be deleted."""
    is_on_drive = folder.drive.endswith(":")  # There, this prefix lifts the limit on a path's length.
    shutil.rmtree(rf"\\?\{folder}" if is_on_drive else folder, ignore_errors=True)


def remains(folder: Path) -> list[Path]:
    """What removing this folder has set aside, and not yet deleted."""
    return [path for path in folder.parent.glob("*") if re.fullmatch(rf"{re.escape(folder.name)}\.old\d+", path.name)]


def remove_folder(folder: Path) -> None:
    """Free its name first. Windows refuses to rename a folder in use, which is better than deleting half of it."""
    names = (folder.with_name(f"{folder.name}.old{number}") for number in itertools.count())
    try:
        if folder.exists():
            folder.rename(next(name for name in names if not name.exists()))
    except PermissionError as error:
        if sys.platform == "win32":
            raise ViewSplatError(IN_USE) from error
        raise
    for doomed in remains(folder):
        delete(doomed)
