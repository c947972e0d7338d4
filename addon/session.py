"""A backend that starts on first use and again after a crash, and is sent each scene once."""

import itertools
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bpy

from ..backend.viewsplat.protocol import InstanceMessage, Message
from . import launching
from .backend_process import BackendProcess, Launch
from .instances import scene_bytes, splats_by_key

_file_numbers = itertools.count()


class Pending:
    """A request, with the loads that went before it."""

    def __init__(self, backend: BackendProcess, numbers: list[int]) -> None:
        self.backend, self._awaited = backend, numbers

    def result(self, timeout: float = 0) -> Message | None:
        """The reply, once it has come. Raises `BackendError` if it never will."""
        while (reply := self.backend.reply(self._awaited[0], timeout)) is not None and len(self._awaited) > 1:
            del self._awaited[0]
        return reply

    def wait(self) -> Message:
        while (reply := self.result(0.1)) is None:
            pass
        return reply


class Session:
    def __init__(self, launch: Callable[[], Launch] = launching.service) -> None:
        self._launch = launch
        self._backend: BackendProcess | None = None
        self._loaded: set[str] = set()

    @property
    def backend(self) -> BackendProcess:
        if self._backend is None or not self._backend.running:
            self.stop()
            self._backend = BackendProcess(self._launch())
        return self._backend

    def new_path(self, suffix: str = "") -> Path:
        return self.backend.folder / f"{next(_file_numbers)}{suffix}"

    def hand_over(self, key: str, path: Path) -> int:
        """Load a .vsplat file, and use it up."""
        moved = shutil.move(path, self.new_path())
        self._loaded = self._loaded & splats_by_key().keys() | {key}
        return self.backend.send({"type": "load", "key": key, "path": str(moved), "keep": [*self._loaded]})

    def ask(self, request: Message, instances: Iterable[InstanceMessage] = ()) -> Pending:
        backend, loads = self.backend, []
        for key in {instance["scene"] for instance in instances} - self._loaded:
            (path := self.new_path()).write_bytes(scene_bytes(splats_by_key()[key]))
            loads.append(self.hand_over(key, path))
        return Pending(backend, [*loads, backend.send(request)])

    def stop(self, wait: bool = True) -> None:
        if self._backend and wait:
            self._backend.stop()
        elif self._backend:
            self._backend.release()
        self._backend, self._loaded = None, set()


# Viewports share one process and final renders another, so that neither waits for the other.
for_viewports, for_renders = Session(), Session()


def is_rendering() -> bool:
    """While this is so, `for_renders` belongs to Blender's render thread."""
    app: Any = bpy.app
    return app.is_job_running("RENDER")


def stop_all() -> None:
    for_viewports.stop()
    for_renders.stop()
