"""How a long job tells its caller where it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Progress = Callable[[str, float], None]
"""Called with the name of a stage and the fraction of it that is done. Raising from it cancels the job."""

Item = TypeVar("Item")


def silent(stage: str, done: float) -> None:
    """Ignore progress."""


def track(items: Sequence[Item], stage: str, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items):
        progress(stage, done / len(items))
        yield item
    progress(stage, 1.0)
