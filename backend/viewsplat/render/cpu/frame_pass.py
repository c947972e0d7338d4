"""Schedule the kernels for one frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...kernels.lanes import LANES
from ...kernels.threads import TASKS, pool, spread
from ..request import Frame, FrameRequest
from ..view import View
from .backward import blend_tiles_backward, collect_shares, project_blocks_backward
from .blend import blend_tiles
from .project import project_blocks
from .sort import DIGITS, file_splats, sort_tiles
from .tiles import tile_count

_FEWEST_BLOCKS = 256  # A smaller piece is not worth a thread's time to wake.


class Batch(NamedTuple):
    """Gaussians that share a view. `base` and `weights` are laid out by `to_blocks`."""

    view: View
    links: np.ndarray
    base: np.ndarray
    weights: np.ndarray


class _Piece(NamedTuple):
    batch: int
    blocks: slice
    first_record: int


def _split(batches: Sequence[Batch]) -> list[_Piece]:
    pieces, first = [], 0
    for number, batch in enumerate(batches):
        blocks = len(batch.base)
        cuts = np.linspace(0, blocks, min(TASKS, blocks // _FEWEST_BLOCKS + 1) + 1).astype(int).tolist()
        pieces += [_Piece(number, slice(a, b), (first + a) * LANES) for a, b in pairwise(cuts)]
        first += blocks
    return pieces


class Scratch:
    """Memory that one pass after another reuses. Fresh pages would cost a quarter of a frame."""

    def __init__(self) -> None:
        self._buffers: dict[type, np.ndarray] = {}

    def take(self, count: int, dtype: type) -> np.ndarray:
        if dtype not in self._buffers or len(self._buffers[dtype]) < count:
            self._buffers[dtype] = np.empty(count + count // 4, dtype)
        return self._buffers[dtype][:count]


class FramePass:
    """Renders on construction, and keeps what `backward` needs until its scratch is next used."""

    def __init__(self, request: FrameRequest, batches: Sequence[Batch], scratch: Scratch | None = None) -> None:
        self._scratch = scratch or Scratch()
        width, height = request.camera.width, request.camera.height
        self._batches, self._pieces, self._occluder = batches, _split(batches), request.occluder
        self._records = self._scratch.take(sum(len(b.base) for b in batches) * LANES**2, np.float32).reshape(-1, LANES)
        counts = np.zeros((len(self._pieces), tile_count(height), tile_count(width)), np.int64)
        self._visible = list(pool.map(self._project, self._pieces, counts))
        self._sort(counts)
        self.frame = Frame(np.empty((height, width, 4), np.float32), np.empty((height, width), np.float32))
        spread(blend_tiles, *self._blend_arguments())

    def backward(
        self, for_colour: np.ndarray, for_depth: np.ndarray, with_weights: Sequence[bool]
    ) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each batch's gradient for its base Gaussians and, where asked, for its weights."""
        for_entries = np.zeros((len(self._entries), LANES), np.float32)
        spread(blend_tiles_backward, *self._blend_arguments(), (for_colour, for_depth), for_entries)
        gradients = [
            (np.zeros(batch.base.shape, np.float32), np.zeros(batch.weights.shape, np.float32) if wanted else None)
            for batch, wanted in zip(self._batches, with_weights, strict=True)
        ]

        def finish(piece: _Piece, visible: int) -> None:
            for_splats = np.zeros((visible, LANES), np.float32)
            collect_shares(piece.first_record, self._entries, for_entries, for_splats)
            batch, (for_base, for_weights) = self._part(piece), gradients[piece.batch]
            scratch = np.zeros_like(batch.weights[:1], np.float32)
            for_weights = scratch if for_weights is None else for_weights[piece.blocks]
            records = self._records[piece.first_record :]
            project_blocks_backward(*batch, records, for_splats, for_base[piece.blocks], for_weights)

        list(pool.map(finish, self._pieces, self._visible))
        return gradients

    def _part(self, piece: _Piece) -> Batch:
        batch = self._batches[piece.batch]
        return batch._replace(base=batch.base[piece.blocks], weights=batch.weights[piece.blocks])

    def _project(self, piece: _Piece, counts: np.ndarray) -> int:
        return project_blocks(*self._part(piece), self._records[piece.first_record :], counts)

    def _sort(self, counts: np.ndarray) -> None:
        """Within a tile, pieces file their splats in order: equal depths then blend the same on any machine."""
        lengths = counts.sum(0)
        self._starts = np.append(0, lengths.cumsum())
        self._entries = self._scratch.take(self._starts[-1], np.int64)
        cursors = self._starts[:-1].reshape(lengths.shape) + counts.cumsum(0) - counts

        def file(piece: _Piece, visible: int, cursor: np.ndarray) -> None:
            file_splats(self._records, piece.first_record, visible, cursor, self._entries)

        list(pool.map(file, self._pieces, self._visible, cursors))
        spare, digits = np.empty((TASKS, lengths.max()), np.int64), np.empty((TASKS, DIGITS), np.uint32)
        spread(sort_tiles, self._starts, self._entries, spare, digits)

    def _blend_arguments(self) -> tuple[np.ndarray, ...]:
        return self._records, self._starts, self._entries, self._occluder, self.frame.colour, self.frame.depth
