"""Compile and launch CUDA kernels on torch's tensors. Both libraries use CUDA's default stream."""

import warnings
from typing import Any

from numba import cuda
from torch import Tensor

from .compiler import Function, versioned
from .lanes import LANES

THREADS = 256  # In every block

# Small launches are meant, as in the self-test. Numba would print a warning, with a path, for each.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-utilization")


def gpu_kernel(function: Function) -> Any:
    """Compile a kernel on first use and keep it on disk."""
    return cuda.jit(cache=True)(versioned(function))


@cuda.jit(device=True)
def group_and_lane() -> tuple[int, int]:
    return cuda.grid(1) // LANES, cuda.grid(1) % LANES


def _for_numba(value: Any) -> Any:
    if hasattr(value, "_fields") and any(isinstance(field, Tensor) for field in value):
        return type(value)(*map(_for_numba, value))
    if not isinstance(value, Tensor):
        return value
    if value.is_cpu:  # Under Numba's simulator
        return value.numpy()
    if "numba_view" not in vars(value):  # The view does not own the tensor, or neither would be freed at once.
        vars(value)["numba_view"] = cuda.from_cuda_array_interface(value.__cuda_array_interface__, sync=False)
    return vars(value)["numba_view"]


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Start at least this many threads, without waiting for them."""
    if threads:
        kernel[-(-threads // THREADS), THREADS](*map(_for_numba, arguments))
