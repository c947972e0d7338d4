"""Schedule the kernels for one frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...kernels.lanes import LANES
from ...kernels.threads import TASKS, pool, spread
from ..recycling import Scratch
from ..renderer import Batch
from ..request import Frame
from .backward import blend_tiles_backward, collect_shares, project_blocks_backward
from .blend import blend_tiles, card_tables
from .project import project_blocks
from .sort import DIGITS, file_splats, sort_tiles
from .tiles import tile_count

_FEWEST_BLOCKS = 256  # A smaller piece is not worth a thread's time to wake.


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


class FramePass:
    """Fills `frame` on construction."""

    def __init__(self, batches: Sequence[Batch], occluder: np.ndarray, scratch: Scratch, frame: Frame) -> None:
        self.colour, self.depth, self._scratch = frame.colour, frame.depth, scratch
        self._batches, self._pieces, self._occluder = batches, _split(batches), occluder
        floats = sum(len(batch.base) for batch in batches) * LANES**2
        self._records = scratch.take("records", floats)[:floats].reshape(-1, LANES)
        counts = np.zeros((len(self._pieces), *map(tile_count, self.depth.shape)), np.int64)
        self._visible = list(pool.map(self._project, self._pieces, counts))
        self._sort(counts)
        spread(blend_tiles, *self._blend_arguments(), card_tables(TASKS))

    def frame(self) -> Frame:
        return Frame(self.colour, self.depth)

    def _zeros(self, name: str, count: int) -> np.ndarray:
        rows = self._scratch.take(name, count * LANES)[: count * LANES].reshape(-1, LANES)
        rows[:] = 0
        return rows

    def backward(
        self, for_colour: np.ndarray, for_depth: np.ndarray, with_weights: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        (batch,), for_entries = self._batches, self._zeros("for entries", len(self._entries))
        spread(blend_tiles_backward, *self._blend_arguments(), (for_colour, for_depth), for_entries)
        for_base = np.zeros(batch.base.shape, np.float32)
        for_weights = np.zeros((len(for_base), batch.weights.shape[1] * with_weights, LANES), np.float32)

        def finish(piece: _Piece, visible: int) -> None:
            for_splats = self._zeros(f"for splats {self._pieces.index(piece)}", visible)
            collect_shares(piece.first_record, self._entries, for_entries, for_splats)
            records = self._records[piece.first_record :]
            project_blocks_backward(
                *self._part(piece)[:4], records, for_splats, for_base[piece.blocks], for_weights[piece.blocks]
            )

        list(pool.map(finish, self._pieces, self._visible))
        return for_base, for_weights

    def _part(self, piece: _Piece) -> Batch:
        batch = self._batches[piece.batch]
        return batch._replace(base=batch.base[piece.blocks], weights=batch.weights[piece.blocks])

    def _project(self, piece: _Piece, counts: np.ndarray) -> int:
        return project_blocks(*self._part(piece), self._records[piece.first_record :], counts)

    def _sort(self, counts: np.ndarray) -> None:
        """Within a tile, pieces file their splats in order: equal depths then blend the same on any machine."""
        lengths = counts.sum(0)
        self._starts = np.append(0, lengths.cumsum())
        self._entries = self._scratch.take("entries", self._starts[-1], "int64")[: self._starts[-1]]
        cursors = self._starts[:-1].reshape(lengths.shape) + counts.cumsum(0) - counts

        def file(piece: _Piece, visible: int, cursor: np.ndarray) -> None:
            file_splats(self._records, piece.first_record, visible, cursor, self._entries)

        list(pool.map(file, self._pieces, self._visible, cursors))
        spare, digits = np.empty((TASKS, lengths.max()), np.int64), np.empty((TASKS, DIGITS), np.uint32)
        spread(sort_tiles, self._starts, self._entries, spare, digits)

    def _blend_arguments(self) -> tuple[np.ndarray, ...]:
        return self._records, self._starts, self._entries, self._occluder, self.colour, self.depth
