"""Spread kernels over the cores.

Kernels release the GIL and run on plain threads. Numba's own `prange` would load a second OpenMP
runtime beside those of torch and COLMAP.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

THREADS: int = numba.config.NUMBA_NUM_THREADS
TASKS = 2 * THREADS  # More tasks than threads evens out uneven work.

Result = TypeVar("Result")
pool = ThreadPoolExecutor(THREADS, "viewsplat")


def spread(function: Callable[..., Result], *arguments: Any) -> list[Result]:
    """Call `function(task, tasks, *arguments)` for every task, and wait."""
    return list(pool.map(lambda task: function(task, TASKS, *arguments), range(TASKS)))
