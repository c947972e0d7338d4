"""Ask a backend for frames. Viewports share one process and final renders another, so neither waits for the other."""

import itertools
import mmap
from typing import NamedTuple

import numpy as np

from ..backend.viewsplat.protocol import Encoding, FrameMessage, pixel_layout
from .backend_process import BackendProcess
from .preferences import backend_python
from .splat_object import scene_bytes, splats_by_key

_file_numbers = itertools.count()


class Pixels(NamedTuple):
    """Bottom row first. `colour` is float32 or uint8 RGBA, as the encoding says; `depth` is 0 where there is none."""

    colour: np.ndarray
    depth: np.ndarray


class PendingFrame:
    def __init__(self, backend: BackendProcess, loads: list[int], frame: FrameMessage, encoding: Encoding) -> None:
        self.backend, self.frame, self._encoding = backend, frame, encoding
        self._path = backend.folder / f"frame-{next(_file_numbers)}"
        with self._path.open("wb") as file:
            file.truncate(sum(pixel_layout(frame["camera"], encoding)))
        request = {"type": "frame", "frame": frame, "encoding": encoding, "path": str(self._path)}
        self._awaited = [*loads, backend.send(request)]

    def result(self, timeout: float = 0) -> Pixels | None:
        """The frame once it is ready. Raises `BackendError` if it never will be."""
        while self._awaited:
            if self.backend.reply(self._awaited[0], timeout) is None:
                return None
            del self._awaited[0]
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            data = np.frombuffer(mapped, np.uint8).copy()
        self._path.unlink()
        camera = self.frame["camera"]
        colour, depth = np.split(data, [pixel_layout(camera, self._encoding)[0]])
        colour = colour.view(np.float32) if self._encoding == "linear" else colour
        size = camera["height"], camera["width"]
        return Pixels(colour.reshape(*size, 4), depth.view(np.float32).reshape(size))


class FrameSource:
    """Starts its backend on first use and again after a crash, and sends it each scene once."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._backend: BackendProcess | None = None
        self._loaded: set[str] = set()

    def request(self, frame: FrameMessage) -> PendingFrame:
        if self._backend is None or not self._backend.running:
            self.stop()
            self._backend = BackendProcess(backend_python())
        loads = []
        for key in {instance["scene"] for instance in frame["instances"]} - self._loaded:
            splats, path = splats_by_key(), self._backend.folder / f"scene-{next(_file_numbers)}"
            path.write_bytes(scene_bytes(splats[key]))
            self._loaded = self._loaded & splats.keys() | {key}
            loads.append(self._backend.send({"type": "load", "key": key, "path": str(path), "keep": [*self._loaded]}))
        return PendingFrame(self._backend, loads, frame, self._encoding)

    def stop(self) -> None:
        if self._backend:
            self._backend.stop()
        self._backend, self._loaded = None, set()


for_viewports, for_renders = FrameSource("srgb8"), FrameSource("linear")


def stop_all() -> None:
    for_viewports.stop()
    for_renders.stop()
