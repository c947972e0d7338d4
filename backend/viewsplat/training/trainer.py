"""The training loop. What a step sees depends on its number alone, so a resumed run ends where an unbroken one does."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import distributed

from ..errors import ViewSplatError
from ..files.atomic import replacing
from ..progress import Progress, silent, track
from ..stereo.head import ViewHead
from .episodes import GAPS, Episode, cache_key, find_sets, load_episode, prepare
from .loss import add_gradient, load_lpips

LEARNING_RATE, WARM_UP = 5e-3, 30
WIDENING = 0.3  # The share of the run over which the gap between inputs grows to its widest
POOL, STEPS_PER_LOAD = 16, 24  # Episodes in memory, and how often the oldest is replaced
SAVE_EVERY = 100


@dataclass(frozen=True)
class Recipe:
    steps: int = 4500
    batch: int = 2  # Crops for each process in each step
    lpips: float = 0.0
    seed: int = 0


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


@contextmanager
def _processes(device: torch.device) -> Iterator[tuple[int, int]]:
    """This process's rank and the number of processes, which torchrun sets."""
    if not distributed.is_torchelastic_launched():
        yield 0, 1
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


def _episodes(folders: Sequence[Path], run: Path, rank: int, world: int, progress: Progress) -> list[Path]:
    caches = {run / "episodes" / cache_key(folder): folder for folder in find_sets(folders)}
    for cache in track(list(caches)[rank::world], "Preparing episodes", progress):
        prepare(caches[cache], cache)
    if world > 1:
        distributed.barrier()
    if paths := [path for cache in caches for path in sorted(cache.glob("*.pt"))]:
        return paths
    raise ViewSplatError("No folder holds three or more photos that fit together, so there is nothing to train on.")


def train(folders: Sequence[Path], run: Path, recipe: Recipe, cuda: bool, progress: Progress = silent) -> list[float]:
    """Write `run/head.safetensors`, going on from `run/checkpoint.pt` if it is there. Returns each step's loss."""
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if cuda:
        torch.cuda.set_device(device)
    torch.manual_seed(recipe.seed)
    head, losses = ViewHead().to(device), list[float]()
    for parameter in head.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimiser = torch.optim.Adam(head.parameters(), betas=(0.9, 0.99), eps=1e-10)
    if (run / "checkpoint.pt").exists():
        saved = torch.load(run / "checkpoint.pt", device, weights_only=True)
        head.load_state_dict(saved["head"])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]
    perceptual = load_lpips(device) if recipe.lpips else None

    with _processes(device) as (rank, world):
        pool = _Pool(_episodes(folders, run, rank, world, progress), recipe, rank)
        for step in track(range(len(losses), recipe.steps), "Training", progress):
            rng = np.random.default_rng([recipe.seed, rank, step])
            optimiser.zero_grad(set_to_none=False)
            crops = [
                add_gradient(head, pool.draw(step, rng), rng, perceptual, recipe.lpips) for _ in range(recipe.batch)
            ]
            losses.append(float(np.mean(crops)))
            if world > 1:
                for parameter in head.parameters():
                    distributed.all_reduce(parameter.grad)
            schedule = min(1, (step + 1) / WARM_UP) * (1 + math.cos(math.pi * step / recipe.steps)) / 2
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * schedule
            optimiser.step()
            if rank == 0 and (len(losses) % SAVE_EVERY == 0 or len(losses) == recipe.steps):
                with replacing(run / "head.safetensors") as stream:
                    stream.write(safetensors.torch.save(head.state_dict()))
                with replacing(run / "checkpoint.pt") as stream:
                    torch.save(
                        {"head": head.state_dict(), "optimiser": optimiser.state_dict(), "losses": losses}, stream
                    )
    return losses
