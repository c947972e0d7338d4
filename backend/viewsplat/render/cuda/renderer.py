"""The renderer for NVIDIA cards. torch owns the memory."""

import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from numba import cuda
from torch import Tensor

from ..cpu.renderer import CpuRenderer
from ..recycling import Frames, Scratch
from ..renderer import Batch, Renderer, Result
from ..request import FrameRequest
from .frame_pass import FramePass

_attempting: ContextVar[Renderer | None] = ContextVar("attempting", default=None)
_log = logging.getLogger(__name__)


def _is_out_of_memory(error: Exception) -> bool:
    """torch, cuBLAS and the driver each have their own words for it."""
    text = str(error).lower().replace("_", " ")
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in text or "alloc failed" in text


class CudaRenderer(Renderer):
    device = "cuda"

    def __init__(self, memory: str = "cuda") -> None:
        """Under Numba's simulator, `memory` is "cpu"."""
        super().__init__()
        self.memory, self._scratch = memory, Scratch(self._allocate)
        self._frames = Frames(lambda count: torch.empty(count, pin_memory=memory != "cpu").numpy())
        self._relief: CpuRenderer | None = None

    def _allocate(self, count: int, dtype: str) -> Tensor:
        return torch.empty(count, dtype=getattr(torch, dtype), device=self.memory)

    def put(self, array: Any) -> Any:
        if isinstance(array, Tensor):
            return array.detach().contiguous()
        if array.dtype.names:  # torch has no records.
            return cuda.to_device(array)
        array = np.require(array.view(np.float16) if array.dtype == np.uint16 else array, requirements=["C", "W"])
        return torch.from_numpy(array).to(self.memory)

    def get(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def draw(self, request: FrameRequest, batches: Sequence[Batch]) -> FramePass:
        return FramePass(request, batches, self._scratch, self._frames)

    def attempt(self, job: Callable[[Renderer], Result]) -> Result:
        if _attempting.get() is self:  # The outer job has arrays on the GPU too, so it must start again as a whole.
            return job(self)
        if not self._relief:
            outermost = _attempting.set(self)
            try:
                return job(self)
            except Exception as error:
                if not _is_out_of_memory(error):
                    raise
            finally:
                _attempting.reset(outermost)
            _log.warning("The GPU is out of memory. Going on with the CPU, which is slower.")
            self._resident.clear()
            self._relief, self._scratch, self.device = CpuRenderer(), Scratch(self._allocate), "cpu"
            torch.cuda.empty_cache()
        return job(self._relief)
