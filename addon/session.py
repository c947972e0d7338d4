"""A backend that starts on first use and again after a crash, and is sent each scene once."""

import itertools
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bpy

from ..backend.viewsplat.backend_process import BackendProcess, Launch
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import InstanceMessage, Message
from . import launching
from .instances import splats_by_key
from .packing import scene_file

_file_numbers = itertools.count()


class Pending:
    """A request, with the loads that went before it."""

    def __init__(self, backend: BackendProcess, numbers: list[int], on_failure: Callable[[], None]) -> None:
        self.backend = backend
        self._awaited = numbers
        self._on_failure = on_failure

    def result(self, timeout: float = 0) -> Message | None:
        """The reply, once it has come. Raises `BackendError` if it never will."""
        try:
            while (reply := self.backend.reply(self._awaited[0], timeout)) is not None and len(self._awaited) > 1:
                del self._awaited[0]
        except BackendError:
            self._on_failure()
            raise
        return reply

    def wait(self) -> Message:
        while (reply := self.result(0.1)) is None:
            pass
        return reply


def _release(backend: BackendProcess) -> None:
    """Stop it, without holding the interface while a large process ends."""

    def reap() -> None:
        backend.stop()

    backend.hang_up()
    bpy.app.timers.register(reap, first_interval=2, persistent=True)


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

    def hand_over(self, splat: Any, copy: Path | None = None) -> int:
        """Load a splat's scene. If there is a `copy` of its packed file, that is used up."""
        key = splat.viewsplat.key
        packed = splat.viewsplat.data.packed_file
        path = self.new_path() if packed else scene_file(splat)
        if packed and copy:
            shutil.move(copy, path)
        elif packed:
            path.write_bytes(packed.data)
        self._loaded = self._loaded & splats_by_key().keys() | {key}
        name = f"the data of the splat {splat.name}" + ("" if packed else f", {path}")
        file = {"path": str(path), "temporary": bool(packed), "name": name}
        return self.backend.send({"type": "load", "key": key, "keep": [*self._loaded]} | file)

    def ask(self, request: Message, instances: Iterable[InstanceMessage] = ()) -> Pending:
        backend = self.backend
        keys = {instance["scene"] for instance in instances}
        loads = [self.hand_over(splats_by_key()[key]) for key in keys - self._loaded]
        # After a failure they are sent again, as the user may have mended a file.
        return Pending(backend, [*loads, backend.send(request)], lambda: self._loaded.difference_update(keys))

    def stop(self, wait: bool = True) -> None:
        if self._backend and wait:
            self._backend.stop()
        elif self._backend:
            _release(self._backend)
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
