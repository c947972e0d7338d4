"""Shared memory that the backend draws frames in. It holds one at a time."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..backend.viewsplat import frame_memory
from ..backend.viewsplat.protocol import Encoding, FrameMessage, pixel_layout
from .session import Pending, Session


class Pixels(NamedTuple):
    """Bottom row first. They last until the canvas is next drawn in."""

    colour: np.ndarray  # (layers, height, width, 4): uint8 or float32, as the encoding says
    depth: np.ndarray  # 0 where there is none


class Canvas:
    pixels: Pixels

    def __init__(self, session: Session) -> None:
        self._session, self._bytes = session, np.empty(0, np.uint8)
        self._path: Path | None = None

    def request(self, samples: list[FrameMessage], encoding: Encoding, **options: Any) -> Pending:
        """`pixels` holds the frame once the reply has come."""
        camera = samples[0]["camera"]
        colour_bytes, depth_bytes = pixel_layout(camera, encoding)
        needed, size = colour_bytes + depth_bytes, (camera["height"], camera["width"])
        if not self._path or self._path.parent != self._session.backend.folder or len(self._bytes) < needed:
            self.close()
            self._path = self._session.new_path()
            self._bytes = np.frombuffer(frame_memory.attach(self._path, needed, create=True), np.uint8)
        colour = self._bytes[:colour_bytes].view(np.uint8 if encoding == "srgb8" else np.float32)
        self.pixels = Pixels(colour.reshape(-1, *size, 4), self._bytes[colour_bytes:needed].view("f4").reshape(size))
        request = {"type": "frame", "samples": samples, "encoding": encoding}
        memory = {"path": str(self._path), "size": len(self._bytes)}
        return self._session.ask(request | memory | options, (i for sample in samples for i in sample["instances"]))

    def close(self) -> None:
        path, self._path, self._bytes = self._path, None, np.empty(0, np.uint8)
        if path:
            path.unlink(missing_ok=True)
