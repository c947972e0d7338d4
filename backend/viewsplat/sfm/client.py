"""Solve cameras from a process that may load torch."""

import logging
import os
import sys
from collections.abc import Sequence

from ..backend_process import BackendProcess, Launch
from ..errors import ViewSplatError
from ..files.photos import Photo
from ..progress import Progress, silent
from ..protocol import Message
from .exchange import Placement, read_placement, write_photo

_POLL_SECONDS = 0.1  # Short, as Windows does not interrupt a wait for Ctrl+C.
_log = logging.getLogger(__name__)


class CameraSolver:
    """One use of the solver's process. That starts at once, and loads its libraries while the caller reads photos."""

    def __init__(self) -> None:
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),  # It finds this package wherever the caller did.
            "OPENBLAS_NUM_THREADS": "1",  # It spreads the work over the cores itself.
        }
        self._process = BackendProcess(Launch(sys.executable, "viewsplat.sfm", variables))

    def solve(self, photos: Sequence[Photo], pixels: float, seed: int, progress: Progress) -> list[Placement]:
        """The photos that fit together, in their given order. Features are found at about this many pixels."""
        try:
            request = {"type": "solve", "photos": self._write(photos), "pixels": pixels, "seed": seed}
            reply = self._ask(request | {"folder": str(self._process.folder)}, progress)
            return [read_placement(path) for path in reply["placements"]]
        finally:
            self._process.stop()

    def check(self) -> None:
        """Raises if its libraries do not load."""
        try:
            self._ask({"type": "check"}, silent)
        finally:
            self._process.stop()

    def _write(self, photos: Sequence[Photo]) -> list[Message]:
        try:
            return [write_photo(photo, self._process.folder / f"{number}.npy") for number, photo in enumerate(photos)]
        except OSError as error:
            raise ViewSplatError(f"Cannot write to the temporary folder: {error.strerror or 'it is full'}.") from error

    def _ask(self, request: Message, progress: Progress) -> Message:
        number = self._process.send(request)
        try:
            while (reply := self._process.reply(number, _POLL_SECONDS, progress)) is None:
                pass
        finally:
            for warning in self._process.warnings:
                _log.warning("%s", warning)
        return reply
