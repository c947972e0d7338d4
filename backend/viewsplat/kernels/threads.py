"""Spread kernels over the cores.

Kernels release the GIL and run on plain threads. Numba's own `prange` would load a second OpenMP
runtime beside torch's.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = int(os.environ.get("NUMBA_NUM_THREADS") or _CORES)
TASKS = 2 * THREADS  # More tasks than threads evens out uneven work.

Result = TypeVar("Result")
pool = ThreadPoolExecutor(THREADS, "viewsplat")


def rest_idle_threads() -> None:
    """Make torch's idle OpenMP threads sleep. Spinning, they take cores from our kernels and from other programs.

    It must precede torch's import, and it changes the whole process, so it is for our own programs and not for the API.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def spread(function: Callable[..., Result], *arguments: Any) -> list[Result]:
    """Call `function(task, tasks, *arguments)` for every task, and wait."""
    return list(pool.map(lambda task: function(task, TASKS, *arguments), range(TASKS)))
