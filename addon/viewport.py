"""A viewport's stream of frames. One is in flight at a time, and the next is always of the newest view."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import bpy
from mathutils import Matrix

from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import FrameMessage, resized
from .canvas import Canvas
from .drawing import Picture
from .session import Pending, for_viewports

POLL_SECONDS, REST_SECONDS, RETRY_SECONDS = 0.002, 0.15, 1.0
FRAME_SECONDS, FEWEST_PIXELS = 0.025, 640 * 360  # While the view moves, resolution drops to meet the one, to the other.


class Look(NamedTuple):
    show_change: bool = False
    view_transform: tuple[str, str, str] | None = None  # To compensate for


_PLAIN = Look()


class _Wish(NamedTuple):
    frame: FrameMessage
    look: Look


def _pixels(frame: FrameMessage) -> int:
    return frame["camera"]["width"] * frame["camera"]["height"]


class Viewport:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self.message, self.timing = "Starting ViewSplat", ""
        self._redraw, self._canvas = redraw, Canvas(for_viewports)
        self._wanted: _Wish | None = None
        self._asked: _Wish | None = None  # Before any drop in resolution
        self._sent: FrameMessage | None = None  # What the canvas holds, or soon will, that is not yet on the GPU
        self._pending: Pending | None = None
        self._picture: Picture | None = None
        self._affordable, self.sharp = float(FEWEST_PIXELS), False
        self._moved_at, self._failed_at, self._failures = 0.0, -math.inf, 0

    def draw(self, frame: FrameMessage, world_to_clip: Matrix, among_meshes: bool, look: Look = _PLAIN) -> None:
        """Draw the newest picture, and ask for `frame` if that is not it. Never waits."""
        if self._sent and not self._pending:
            compensated = bool(self._asked and self._asked.look.view_transform)
            self._picture, self._sent = Picture(self._canvas.pixels, self._sent, compensated), None
        if (wish := _Wish(frame, look)) != self._wanted:
            self._wanted, self._moved_at = wish, time.monotonic()
        if self.advance(collect=False):
            _busy.add(self)
            if not bpy.app.timers.is_registered(poll):
                bpy.app.timers.register(poll, first_interval=POLL_SECONDS, persistent=True)
        if self._picture:
            self._picture.draw(world_to_clip, frame["instances"], among_meshes)

    def advance(self, collect: bool = True) -> bool:
        """Take a reply or send a request, if either is due. Returns whether there is more to wait for."""
        try:
            if self._pending:
                return not (collect and self._collect(self._pending))
            return not self._sent and self._ask()
        except BackendError as error:
            self.message, self._failed_at, self._failures = str(error), time.monotonic(), self._failures + 1
            self._pending = self._sent = None
            # After one failure it tries again by itself; after more, only when the view changes.
            self._asked, self.sharp = (None if self._failures == 1 else self._wanted), True
            self._redraw()
            return self._failures == 1

    def _ask(self) -> bool:
        wanted, now = self._wanted, time.monotonic()
        if not wanted or (wanted == self._asked and self.sharp):
            return False
        moving = now - self._moved_at < REST_SECONDS
        if now - self._failed_at < RETRY_SECONDS or (moving and wanted == self._asked):
            return True
        camera, scale = wanted.frame["camera"], math.sqrt(self._affordable / _pixels(wanted.frame))
        self._asked, self.sharp, self._sent = wanted, not moving or scale > 0.9, wanted.frame
        if not self.sharp:
            self._sent = resized(wanted.frame, math.ceil(camera["width"] * scale), math.ceil(camera["height"] * scale))
        self._pending = self._canvas.request([self._sent], "srgb8", **wanted.look._asdict())
        return True

    def _collect(self, pending: Pending) -> bool:
        if (reply := pending.result()) is None:
            return False
        assert self._sent
        self._affordable = max(FEWEST_PIXELS, _pixels(self._sent) * FRAME_SECONDS / reply["seconds"])
        self.timing = f"{1000 * reply['seconds']:.0f} ms a frame on {reply['device'].upper()}"
        self.message = (
            f"{self.message} It has restarted." if self._failures == 1 else " ".join(pending.backend.warnings)
        )
        self._pending, self._failures = None, 0
        self._redraw()
        return True

    def close(self) -> None:
        _busy.discard(self)
        self._canvas.close()


_busy: set[Viewport] = set()


def poll() -> float | None:
    """A timer that runs only while frames are due, so that an idle viewport costs nothing."""
    _busy.difference_update([viewport for viewport in _busy if not viewport.advance()])
    return POLL_SECONDS if _busy else None
