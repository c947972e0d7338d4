"""Answer requests in order, until the pipe closes. The installer uses this too: standard library only."""

import logging
import os
import pkgutil
import queue
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from typing import IO, NoReturn, Protocol

from . import __version__, protocol
from .errors import OUT_OF_MEMORY, ViewSplatError
from .protocol import Message


class Responder(Protocol):
    def handle(self, request: Message) -> Message: ...


class _Warnings(logging.Handler):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__(logging.WARNING)
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        protocol.send(self._replies, {"type": "warning", "text": record.getMessage()})


def _listen(source: int, requests: "queue.SimpleQueue[Message]", on_close: Callable[[], None]) -> None:
    """The pipe closes when the parent ends, however it ends. This process then stops at once, even in mid-job."""
    decoder = protocol.Decoder()
    try:
        while data := os.read(source, 1 << 16):
            for message in decoder.feed(data):
                requests.put(message)
        if scratch := os.environ.get(protocol.SCRATCH_VARIABLE):
            shutil.rmtree(scratch, ignore_errors=True)
    finally:
        on_close()
        os._exit(0)


def serve(responder_class: str, on_close: Callable[[], None] = lambda: None) -> NoReturn:
    """The class, named as `module:Class`, takes a `Progress`. It may be slow to import, so the greeting goes first."""
    # The pipes move to descriptors of their own, so that no library can print into them or wait on them.
    source, replies = os.dup(sys.stdin.fileno()), os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(source, requests, on_close), daemon=True)
    listener.start()
    logging.getLogger("viewsplat").addHandler(_Warnings(replies))
    try:
        protocol.send(replies, {"type": "hello", "protocol": protocol.VERSION, "version": __version__})
        responder = pkgutil.resolve_name(responder_class)(
            lambda stage, done: protocol.send(replies, {"type": "progress", "stage": stage, "done": done})
        )
        while True:
            request = requests.get()
            protocol.send(replies, _answer(responder, request) | {"id": request.get("id")})
    except BrokenPipeError:
        listener.join()
        raise


def _answer(responder: Responder, request: Message) -> Message:
    try:
        return {"type": "done"} | responder.handle(request)
    except ViewSplatError as error:
        return {"type": "error", "text": str(error), "traceback": "".join(getattr(error, "__notes__", ()))}
    except MemoryError:
        return {"type": "error", "text": OUT_OF_MEMORY}
    except Exception as error:  # noqa: BLE001 - the parent gets the message and the traceback, and can go on
        return {"type": "error", "text": f"The backend failed: {error!r}", "traceback": traceback.format_exc()}
