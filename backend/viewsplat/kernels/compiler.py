"""The decorators that turn Python functions into machine code."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def _kernel_sources_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    markers = (b"\n@shared", b"\n@intrinsic")
    return hashlib.sha256(b"".join(s for s in sources if any(m in s for m in markers))).hexdigest()[:12]


_DIGEST = _kernel_sources_digest()


def shared(function: Function) -> Function:
    """Mark a function that kernels call. It is compiled into each caller, for that caller's device.

    Its float literals become float32. As doubles they would pull all the arithmetic around them into doubles.
    """
    constants = (np.float32(value) if isinstance(value, float) else value for value in function.__code__.co_consts)
    function.__code__ = function.__code__.replace(co_consts=tuple(constants))
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def versioned(function: Function) -> Function:
    """Numba checks only a kernel's own file for changes. This ties its cache to what it calls as well."""
    function.__qualname__ += f"_{_DIGEST}"
    return function


def kernel(function: Function) -> Function:
    """Compile a CPU kernel on first use and keep it on disk. It releases the GIL and cannot allocate."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(versioned(function)))
