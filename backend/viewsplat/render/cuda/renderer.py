"""Schedule the GPU kernels. torch owns the memory and does the sorts; both use CUDA's default stream."""

from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numba import cuda
from torch import Tensor

from ...scene.scene import Scene
from ..maths.layout import DEPTH, SPLAT_ROWS
from ..request import Frame, FrameRequest
from ..tables import Wiring, mlp_table
from ..view import make_view
from .kernels import THREADS, TILE, blend_tiles, file_splats, project_gaussians


def _launch(kernel: Any, grid: Any, block: Any, *arguments: Any) -> None:
    def shared_with_numba(tensor: Tensor) -> Any:
        return tensor.numpy() if tensor.is_cpu else cuda.as_cuda_array(tensor)

    kernel[grid, block](*(shared_with_numba(a) if isinstance(a, Tensor) else a for a in arguments))


class CudaRenderer:
    device = "cuda"

    def __init__(self, memory: str = "cuda") -> None:
        """`memory` is the torch device that holds the arrays: "cpu" under Numba's simulator."""
        self._memory = memory
        self._resident: WeakKeyDictionary[Scene, tuple[Wiring, list[Any]]] = WeakKeyDictionary()

    def render(self, request: FrameRequest) -> Frame:
        width, height = request.camera.width, request.camera.height
        grid = ceil(width / TILE), ceil(height / TILE)
        splats, touched = self._project(request)
        starts, entries = self._sort(splats, touched, *grid)
        colour, depth = self._empty(height, width, 4), self._empty(height, width)
        _launch(blend_tiles, grid, (TILE, TILE), splats, starts, entries, self._upload(request.occluder), colour, depth)
        return Frame(colour.cpu().numpy(), depth.cpu().numpy())

    def _empty(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self._memory)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._memory).contiguous()

    def _project(self, request: FrameRequest) -> tuple[Tensor, Tensor]:
        instances = request.visible_instances
        sizes = [len(instance.scene.gaussians) for instance in instances]
        splats, touched = self._empty(sum(sizes), SPLAT_ROWS), self._empty(sum(sizes), dtype=torch.int32)
        for instance, *outputs in zip(instances, splats.split(sizes), touched.split(sizes), strict=True):
            scene = instance.scene
            if scene not in self._resident:
                wiring, weights = mlp_table(scene)
                tables = [self._upload(table.T).float() for table in (scene.gaussians.raw, weights)]
                self._resident[scene] = wiring, [cuda.to_device(wiring.links), *tables]
            wiring, tables = self._resident[scene]
            view = make_view(request, instance, wiring)
            _launch(project_gaussians, ceil(len(scene.gaussians) / THREADS), THREADS, view, *tables, *outputs)
        return splats, touched

    def _sort(self, splats: Tensor, touched: Tensor, columns: int, rows: int) -> tuple[Tensor, Tensor]:
        """Sort the splats by depth, then their entries by tile. Both sorts are stable."""
        order = touched.nonzero().flatten()
        order = order[splats[order, DEPTH].argsort(stable=True)]
        ends = touched[order].cumsum(0)
        tiles, entries = self._empty(2, int(ends[-1]) if len(ends) else 0, dtype=torch.int32)
        if len(order):
            _launch(file_splats, ceil(len(order) / THREADS), THREADS, splats, order, ends, columns, tiles, entries)
        tiles, by_tile = tiles.sort(stable=True)
        every_tile = torch.arange(columns * rows + 1, dtype=torch.int32, device=self._memory)
        return torch.searchsorted(tiles, every_tile), entries[by_tile]
