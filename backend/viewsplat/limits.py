"""The most that ViewSplat takes. Readers check these against a file's header, before they allocate."""

import logging

import psutil

from .errors import ViewSplatError

MAX_PHOTOS, MAX_NETWORK_PHOTOS = 200, 10
MAX_PHOTO_PIXELS, SMALLEST_SIDE = 260_000_000, 64
MAX_VIDEO_MINUTES = 20
MAX_GAUSSIANS = 50_000_000
MAX_SIDE = 16384  # Of a rendered picture, with its supersampling

_log = logging.getLogger(__name__)


def check_gaussians(count: int) -> None:
    if not 0 <= count <= MAX_GAUSSIANS:
        raise ViewSplatError(f"it claims {count:,} Gaussians, and the limit is {MAX_GAUSSIANS:,}.")


def _swap_bytes() -> int:
    try:
        return psutil.swap_memory().total
    except (RuntimeError, OSError):  # On Windows it reads performance counters, which may be turned off.
        return 0


def check_memory(gigabytes: float, cure: str) -> None:
    """Refuse a job that cannot fit, and warn of one that fits only once other programs make room."""
    memory, needs = psutil.virtual_memory(), f"This needs about {gigabytes:.1f} GB of memory"
    if 1e9 * gigabytes > memory.total + _swap_bytes():
        raise ViewSplatError(f"{needs}, and this machine has {memory.total / 1e9:.1f} GB. {cure}")
    if 1e9 * gigabytes > memory.available:
        _log.warning("%s, and only %.1f GB is free. Close other programs. %s", needs, memory.available / 1e9, cure)
