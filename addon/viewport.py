"""A viewport's stream of frames. One is in flight at a time, and the next is always of the newest view."""

import contextlib
from collections.abc import Callable

import bpy

from ..backend.viewsplat.protocol import FrameMessage
from .backend_process import BackendError
from .frames import PendingFrame, Pixels, for_viewports

POLL_SECONDS = 0.004


class Viewport:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self.message = ""
        self._redraw = redraw
        self._asked: FrameMessage | None = None
        self._arrived: Pixels | None = None

    def update(self, wanted: FrameMessage) -> Pixels | None:
        """Ask for `wanted` unless it is here or another is on its way. Returns a frame if a new one has come."""
        if wanted != self._asked and self not in _in_flight:
            self._asked = wanted
            try:
                _in_flight[self] = for_viewports.request(wanted)
            except BackendError as error:
                self.message = str(error)
            if not bpy.app.timers.is_registered(poll):
                bpy.app.timers.register(poll, first_interval=POLL_SECONDS, persistent=True)
        arrived, self._arrived = self._arrived, None
        return arrived

    def collect(self, pending: PendingFrame) -> bool:
        """Take the frame or its failure, if either has come."""
        try:
            self._arrived = pending.result()
            if self._arrived is None:
                return False
            self.message = " ".join(pending.backend.warnings)
        except BackendError as error:
            self.message = str(error)
        with contextlib.suppress(ReferenceError):  # The viewport may have closed in the meantime.
            self._redraw()
        return True


_in_flight: dict[Viewport, PendingFrame] = {}


def poll() -> float | None:
    """A timer that runs only while frames are in flight, so that an idle viewport costs nothing."""
    for viewport, pending in list(_in_flight.items()):
        if viewport.collect(pending):
            del _in_flight[viewport]
    return POLL_SECONDS if _in_flight else None


def stop_polling() -> None:
    _in_flight.clear()
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)
