"""Schedule the kernels for one frame. Once the scratch has grown to fit, a frame allocates nothing."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...kernels.gpu import THREADS, launch
from ...kernels.lanes import LANES
from ..recycling import Frames, Scratch
from ..renderer import Batch
from ..request import Frame, FrameRequest
from .blend import blend_tiles, blend_tiles_backward
from .project import RECORD, TILE, file_splats, project_gaussians, project_gaussians_backward, reserve_lists
from .sort import sort_tiles


class FramePass:
    """Draws on construction, into the GPU's memory."""

    def __init__(self, request: FrameRequest, batches: Sequence[Batch], scratch: Scratch, frames: Frames) -> None:
        self._batches, self._scratch, self._frames = batches, scratch, frames
        width, height = request.camera.width, request.camera.height
        columns, splats = -(-width // TILE), LANES * sum(len(batch.base) for batch in batches)
        self._tiles = tiles = columns * -(-height // TILE)
        records, first = scratch.take("records", splats * RECORD), 0
        counts, ends = scratch.take("counts", tiles + 1, "int64").zero_(), scratch.take("ends", tiles, "int64")
        for batch in batches:
            threads, regions = LANES * len(batch.base), self._stage("regions", batch.regions)
            launch(project_gaussians, threads, *batch[:4], regions, first, records, columns, counts)
            first += threads
        launch(reserve_lists, tiles, tiles, counts, ends)
        total = int(counts[tiles])  # The frame's one wait, before the one for its pixels
        entries, spare = (scratch.take(name, total, "int64") for name in ("entries", "spare"))
        launch(file_splats, splats, splats, records, columns, ends, entries)
        launch(sort_tiles, tiles * THREADS, counts, ends, entries, spare)
        self._lists = records, counts, ends, entries, self._stage("occluder", request.occluder)
        pixels = scratch.take("pixels", 5 * height * width)
        launch(blend_tiles, tiles * THREADS, *self._lists, width, height, pixels)
        self.colour = pixels[: 4 * height * width].view(height, width, 4)
        self.depth = pixels[4 * height * width : 5 * height * width].view(height, width)

    def _stage(self, name: str, values: np.ndarray) -> Tensor:
        staged = self._scratch.take(name, len(values))[: len(values)]
        return staged.copy_(torch.from_numpy(values))

    def frame(self) -> Frame:
        frame = self._frames.take(*self.depth.shape)
        torch.from_numpy(frame.colour).copy_(self.colour)
        torch.from_numpy(frame.depth).copy_(self.depth)
        return frame

    def backward(self, for_colour: Tensor, for_depth: Tensor, with_weights: bool) -> tuple[Tensor, Tensor]:
        """Sums are atomic, so the last bits of a gradient vary from run to run."""
        (batch,), records = self._batches, self._lists[0]
        for_splats = self._scratch.take("for splats", len(batch.base) * LANES * RECORD).zero_()
        given = self.colour, self.depth, for_colour, for_depth
        launch(blend_tiles_backward, self._tiles * THREADS, *self._lists, *given, for_splats)
        for_base = torch.zeros_like(batch.base)
        for_weights = for_base.new_zeros(len(for_base), batch.weights.shape[1] * with_weights, LANES)
        launch(
            project_gaussians_backward, LANES * len(for_base), *batch[:4], records, for_splats, for_base, for_weights
        )
        return for_base, for_weights
