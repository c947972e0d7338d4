"""Answer requests in order, until Blender closes the pipe."""

import logging
import os
import queue
import sys
import threading
import traceback
from typing import IO

from .. import __version__, protocol
from ..errors import ViewSplatError
from ..protocol import Message


class _Warnings(logging.Handler):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__(logging.WARNING)
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        protocol.send(self._replies, {"type": "warning", "text": record.getMessage()})


def _listen(source: int, requests: "queue.SimpleQueue[Message]") -> None:
    """The pipe closes when Blender ends, however it ends. The backend then stops at once, even in mid-job."""
    decoder = protocol.Decoder()
    try:
        while data := os.read(source, 1 << 16):
            for message in decoder.feed(data):
                requests.put(message)
    finally:
        os._exit(0)


def main() -> None:
    # The pipes move to descriptors of their own, so that no library can print into them or wait on them.
    source, replies = os.dup(sys.stdin.fileno()), os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    protocol.send(replies, {"type": "hello", "protocol": protocol.VERSION, "version": __version__})
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    logging.getLogger("viewsplat").addHandler(_Warnings(replies))
    from .handlers import Handlers

    def progress(stage: str, done: float) -> None:
        protocol.send(replies, {"type": "progress", "stage": stage, "done": done})

    handlers = Handlers(progress)
    while True:
        request = requests.get()
        try:
            reply = {"type": "done"} | handlers.handle(request)
        except ViewSplatError as error:
            reply = {"type": "error", "text": str(error)}
        except Exception as error:  # noqa: BLE001 - Blender gets the message and the traceback, and can go on
            reply = {"type": "error", "text": f"The backend failed: {error!r}", "traceback": traceback.format_exc()}
        protocol.send(replies, reply | {"id": request.get("id")})


main()
