"""Training for the stereo method's head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor, distributed

from ..errors import ViewSplatError
from ..progress import Progress, track
from ..render.renderer import Renderer
from ..stereo.head import ViewHead
from .episodes import GAPS, Episode, cache_key, find_sets, load_episode, prepare
from .loss import add_gradient
from .recipe import Perceptual, Recipe

WIDENING = 0.3  # The share of the run over which the gap between inputs grows to its widest
POOL, STEPS_PER_LOAD = 16, 24  # Episodes in memory, and how often the oldest is replaced


def find_episodes(
    folders: Sequence[Path], run: Path, rank: int, world: int, renderer: Renderer, progress: Progress
) -> list[Path]:
    caches = {run / "episodes" / cache_key(folder): folder for folder in find_sets(folders)}
    if not caches:
        raise ViewSplatError(f"There are no photos in {', '.join(map(str, folders))}.")
    for cache in track(list(caches)[rank::world], "Preparing episodes", progress):
        prepare(caches[cache], cache, renderer)
    if world > 1:
        distributed.barrier()
    if paths := [path for cache in caches for path in sorted(cache.glob("*.pt"))]:
        return paths
    raise ViewSplatError("No folder holds three or more photos that fit together, so there is nothing to train on.")


class _Pool:
    """A few episodes at a time, as all of them would not fit in memory."""

    def __init__(self, paths: Sequence[Path], recipe: Recipe, rank: int) -> None:
        self._paths, self._recipe, self._rank = paths, recipe, rank
        self._loaded: dict[int, Episode] = {}

    def draw(self, step: int, rng: np.random.Generator) -> Episode:
        oldest = step // STEPS_PER_LOAD
        numbers = range(oldest, oldest + min(POOL, len(self._paths)))
        # Every process loads on the same step, so none waits for another.
        self._loaded = {number: self._loaded.get(number) or self._load(number) for number in numbers}
        return self._loaded[numbers[rng.integers(len(numbers))]]

    def _load(self, number: int) -> Episode:
        rng = np.random.default_rng([self._recipe.seed, self._rank, number, 1])
        widest = GAPS[0] + (GAPS[-1] - GAPS[0]) * number * STEPS_PER_LOAD / (WIDENING * self._recipe.steps)
        allowed = [path for path in self._paths if int(path.stem) <= widest] or self._paths
        return load_episode(allowed[int(rng.integers(len(allowed)))], rng)


class StereoCourse:
    def __init__(
        self, episodes: Sequence[Path], recipe: Recipe, rank: int, renderer: Renderer, perceptual: Perceptual | None
    ) -> None:
        self._head, self._pool = ViewHead().to(renderer.memory), _Pool(episodes, recipe, rank)
        self._renderer, self._perceptual, self._weight = renderer, perceptual, recipe.lpips
        self.parameters: dict[str, Tensor] = dict(self._head.named_parameters())

    def add_gradient(self, step: int, rng: np.random.Generator) -> float:
        return add_gradient(self._renderer, self._head, self._pool.draw(step, rng), rng, self._perceptual, self._weight)
