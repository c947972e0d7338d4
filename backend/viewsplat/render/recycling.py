"""Memory that one frame after another reuses. Fresh pages would cost a quarter of a frame."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .request import Frame


class Scratch:
    """Flat arrays by name, which grow when they must."""

    def __init__(self, allocate: Callable[[int, str], Any] = np.empty) -> None:
        self._allocate, self._buffers = allocate, dict[str, Any]()

    def take(self, name: str, count: int, dtype: str = "float32") -> Any:
        """At least `count` items."""
        if name not in self._buffers or len(self._buffers[name]) < count:
            self._buffers.pop(name, None)
            self._buffers[name] = self._allocate(count + count // 4 + 1, dtype)
        return self._buffers[name]


class Frames:
    """Three frames' memory, each lent again once nothing refers to its last frame. Any more get ordinary arrays."""

    def __init__(self, allocate: Callable[[int], np.ndarray] = lambda count: np.empty(count, np.float32)) -> None:
        self._allocate, self._free = allocate, [np.empty(0, np.float32)] * 3

    def take(self, height: int, width: int) -> Frame:
        pixels = height * width
        if self._free:
            buffer = self._free.pop()
            buffer = buffer if len(buffer) >= 5 * pixels else self._allocate(5 * pixels)
            values = np.frombuffer(buffer.data, np.float32, 5 * pixels)  # Every view of it keeps this very array alive.
            weakref.finalize(values, self._free.append, buffer)
        else:
            values = np.empty(5 * pixels, np.float32)
        return Frame(values[: 4 * pixels].reshape(height, width, 4), values[4 * pixels :].reshape(height, width))
