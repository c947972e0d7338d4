"""One backend process. Blender allows no lasting threads, so callers poll it, and nothing here waits unasked."""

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
from typing import NamedTuple

import bpy

from ..backend.viewsplat import protocol
from ..backend.viewsplat.installation import NO_WINDOW
from ..backend.viewsplat.protocol import Message


class BackendError(Exception):
    """A message for the user."""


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


def _clean_up(process: "subprocess.Popen[bytes]", folder: Path) -> None:
    _hang_up(process)
    with contextlib.suppress(subprocess.TimeoutExpired):  # It gets a moment to end its own children.
        process.wait(0.5)
    process.kill()
    with contextlib.suppress(OSError), process:  # Closes the pipes and reaps the process.
        pass
    shutil.rmtree(folder, ignore_errors=True)


class BackendProcess:
    def __init__(self, launch: Launch) -> None:
        python = launch.python
        self.folder = Path(tempfile.mkdtemp(prefix="viewsplat-"))
        self.progress = ("Starting", 0.0)
        self.warnings: list[str] = []
        self._decoder, self._ids = protocol.Decoder(), itertools.count()
        self._replies: dict[int, Message] = {}
        # Blender's own Python settings would point the backend at the wrong libraries.
        environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
        try:
            with (self.folder / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [python, "-P", "-m", launch.module],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment | launch.variables | {protocol.SCRATCH_VARIABLE: str(self.folder)},
                    creationflags=NO_WINDOW,
                )
        except OSError as error:
            shutil.rmtree(self.folder)
            raise BackendError(f"Cannot start the ViewSplat backend with {python}: {error.strerror}.") from error
        self.stop = weakref.finalize(self, _clean_up, self._process, self.folder)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def release(self) -> None:
        """Stop, without holding the interface while a large process ends."""

        def reap() -> None:
            self.stop()

        _hang_up(self._process)
        bpy.app.timers.register(reap, first_interval=2, persistent=True)

    def send(self, request: Message) -> int:
        """Returns the number to ask `reply` with."""
        number = next(self._ids)
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # If it has died, `reply` says why.
            protocol.send(self._process.stdin, request | {"id": number})
        return number

    def reply(self, number: int, timeout: float = 0) -> Message | None:
        """The answer to a request, or None if it has not come. Raises if the request or the backend failed."""
        while number not in self._replies:
            if not self._receive(timeout):
                return None
            timeout = 0
        reply = self._replies.pop(number)
        if reply["type"] == "error":
            print(reply.get("traceback", ""), end="", file=sys.stderr)
            raise BackendError(reply["text"])
        return reply

    def _receive(self, timeout: float) -> bool:
        if not self.stop.alive:
            raise BackendError("The ViewSplat backend was stopped.")
        assert self._process.stdout
        data = _read_available(self._process.stdout.fileno(), timeout)
        if data == b"":
            last_words = (self.folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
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
                case "warning":
                    self.warnings.append(message["text"])
                case "done" | "error":
                    self._replies[message["id"]] = message
        return data is not None

    def _fail(self, reason: str) -> BackendError:
        self.stop()
        return BackendError(f"The ViewSplat backend {reason}".strip())
