"""The decorators that turn Python functions into machine code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from .sources import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def shared(function: Function) -> Function:
    """Mark a function that kernels call. It is compiled into each caller, for that caller's device.

    Its float literals become float32. As doubles they would pull all the arithmetic around them into doubles.
    """
    constants = (np.float32(value) if isinstance(value, float) else value for value in function.__code__.co_consts)
    function.__code__ = function.__code__.replace(co_consts=tuple(constants))
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def versioned(function: Function) -> Function:
    """Numba checks only a kernel's own file for changes. This ties its cache to all that its file imports as well."""
    function.__qualname__ += f"_{digest(Path(function.__code__.co_filename))}"
    return function


def kernel(function: Function) -> Function:
    """Compile a CPU kernel on first use and keep it on disk. It releases the GIL and cannot allocate."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(versioned(function)))
