"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import ViewSplatError


def check_writable(path: Path) -> None:
    """Refuse an output path before the long job that would end there."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise ViewSplatError(f"Cannot write {path}: it is a folder.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ViewSplatError(f"Cannot write {path}: {folder} is not a folder that you may write to.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once the block has finished."""
    check_writable(path)
    target = path.resolve()  # Write through a link instead of replacing it.
    partial = target.with_name(f".viewsplat-{secrets.token_hex(6)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise ViewSplatError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)
