"""How a long job tells its caller where it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

Progress = Callable[[str, float], None]
"""Called with the name of a stage and the fraction of it that is done. Raising from it cancels the job."""

Item = TypeVar("Item")


def silent(stage: str, done: float) -> None:
    """Ignore progress."""


def forwards(progress: Progress) -> Progress:
    """Never report less than before, even when work starts again."""
    furthest = 0.0

    def report(stage: str, done: float) -> None:
        nonlocal furthest
        furthest = max(furthest, done)
        progress(stage, furthest)

    return report


def overall(progress: Progress, shares: Mapping[str, float]) -> Progress:
    """Report the fraction of a whole job, whose stages take these shares of the time. Other stages count as none."""
    progress = forwards(progress)
    starts = dict(zip(shares, accumulate(shares.values(), initial=0), strict=False))
    total = sum(shares.values())
    return lambda stage, done: progress(stage, (starts.get(stage, 0) + done * shares.get(stage, 0)) / total)


def track(items: Sequence[Item], stage: str, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items):
        progress(stage, done / len(items))
        yield item
    progress(stage, 1.0)
