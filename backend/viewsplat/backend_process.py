"""Start a process that `serving` runs in, and talk to it. Blender imports this module: standard library only.

Blender allows no lasting threads, so callers poll, and nothing here waits unasked.
"""

import contextlib
import itertools
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from pathlib import Path
from typing import IO, NamedTuple

from . import protocol
from .errors import BackendError
from .process_tree import kill_tree
from .progress import Progress, silent
from .protocol import Message

NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_GRACE_SECONDS, _REMOVAL_SECONDS = 0.5, 2.0


class Launch(NamedTuple):
    python: str
    module: str
    variables: dict[str, str]


def _read_available(pipe: int, timeout: float) -> bytes | None:
    """What the pipe holds: None if nothing yet, and empty once it has closed."""
    if sys.platform == "win32":  # There, select() takes sockets only.
        import _winapi
        import msvcrt

        deadline = time.monotonic() + timeout
        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
                if time.monotonic() >= deadline:
                    return None
                time.sleep(0.001)
        except BrokenPipeError:
            return b""
    elif not select.select([pipe], [], [], timeout)[0]:
        return None
    return os.read(pipe, 1 << 20)


def _hang_up(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    with contextlib.suppress(OSError):
        process.stdin.close()


def _clean_up(process: "subprocess.Popen[bytes]", log: IO[bytes], folder: Path) -> None:
    _hang_up(process)
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        kill_tree(process.pid)
        process.kill()
    with contextlib.suppress(OSError), process:  # Closes the pipes and reaps the process.
        pass
    log.close()
    # On Windows that process was only a launcher. The Python behind it holds its files for a moment longer.
    deadline = time.monotonic() + _REMOVAL_SECONDS
    shutil.rmtree(folder, ignore_errors=True)
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
        shutil.rmtree(folder, ignore_errors=True)


def _variables(launch: Launch, scratch: Path) -> dict[str, str]:
    # Blender's own Python settings would point the backend at the wrong libraries.
    inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    # Whatever a library leaves in the temporary folder then goes with the process.
    folders = dict.fromkeys((protocol.SCRATCH_VARIABLE, "TMPDIR", "TEMP", "TMP"), str(scratch))
    # The log's last line is shown to the user, so it must be readable, and not some library's warning.
    return inherited | folders | {"PYTHONUTF8": "1", "PYTHONWARNINGS": "ignore"} | launch.variables


class BackendProcess:
    def __init__(self, launch: Launch) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="viewsplat-"))
        self.progress = ("Starting", 0.0)
        self.warnings: list[str] = []
        self._decoder = protocol.Decoder()
        self._ids = itertools.count()
        self._replies: dict[int, Message] = {}
        # The system deletes this with its last handle. In the folder, it would keep Windows from removing that.
        self._log = tempfile.TemporaryFile(prefix="viewsplat.", suffix=".log")  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [launch.python, "-P", "-m", launch.module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=_variables(launch, self.folder),
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            self._log.close()
            shutil.rmtree(self.folder)
            raise BackendError(f"Cannot start the ViewSplat backend with {launch.python}: {error.strerror}.") from error
        self.stop = weakref.finalize(self, _clean_up, self._process, self._log, self.folder)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def hang_up(self) -> None:
        """Tell it to end, without waiting. `stop` must still follow."""
        _hang_up(self._process)

    def send(self, request: Message) -> int:
        """Returns the number to ask `reply` with."""
        number = next(self._ids)
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # If it has died, `reply` says why.
            protocol.send(self._process.stdin, request | {"id": number})
        return number

    def reply(self, number: int, timeout: float = 0, progress: Progress = silent) -> Message | None:
        """The answer to a request, or None if it has not come. Raises if the request or the backend failed."""
        while number not in self._replies:
            if not self._receive(timeout, progress):
                return None
            timeout = 0
        reply = self._replies.pop(number)
        if reply["type"] == "error":
            print(reply.get("traceback", ""), end="", file=sys.stderr)
            raise BackendError(reply["text"])
        return reply

    def _receive(self, timeout: float, progress: Progress) -> bool:
        if not self.stop.alive:
            raise BackendError("The ViewSplat backend was stopped.")
        assert self._process.stdout
        data = _read_available(self._process.stdout.fileno(), timeout)
        if data == b"":
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise self._fail(f"stopped unexpectedly. {last_words}")
        try:
            messages = self._decoder.feed(data or b"")
        except protocol.ProtocolError as error:
            raise self._fail(f"is not answering properly: {error}.") from error
        for message in messages:
            match message["type"]:
                case "hello" if message["protocol"] != protocol.VERSION:
                    raise self._fail(f"is version {message['version']}. Install the one that came with this add-on.")
                case "progress":
                    self.progress = message["stage"], message["done"]
                    progress(*self.progress)
                case "warning":
                    self.warnings.append(message["text"])
                case "done" | "error":
                    self._replies[message["id"]] = message
        return data is not None

    def _fail(self, reason: str) -> BackendError:
        self.stop()
        return BackendError(f"The ViewSplat backend {reason}".strip())
