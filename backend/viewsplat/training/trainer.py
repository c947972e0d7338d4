"""The training loop. What a step sees depends on its number alone, so a resumed run ends where an unbroken one does."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import distributed

from ..errors import ViewSplatError
from ..files.atomic import replacing
from ..fitting.fitter import rehearse_fit
from ..presets import Device
from ..progress import Progress, silent, track
from ..render.devices import create_renderer
from ..stereo.depth import rehearse_depth
from .network_course import NetworkCourse
from .recipe import Course, Recipe, load_lpips
from .stereo_course import StereoCourse, find_episodes

SAVE_EVERY = 100


@contextmanager
def _processes(memory: str) -> Iterator[tuple[int, int]]:
    """This process's rank and the number of processes, which torchrun sets."""
    if not distributed.is_torchelastic_launched():
        yield 0, 1
        return
    distributed.init_process_group("nccl" if memory == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


def _optimise(course: Course, run: Path, recipe: Recipe, rank: int, world: int, progress: Progress) -> list[float]:
    parameters, losses = course.parameters, list[float]()
    for parameter in parameters.values():
        parameter.grad = torch.zeros_like(parameter)
    optimiser = torch.optim.Adam(parameters.values(), betas=(0.9, 0.99), eps=1e-10)
    if (run / "checkpoint.pt").exists():
        saved = torch.load(run / "checkpoint.pt", "cpu", weights_only=True)
        if {name: t.shape for name, t in saved["head"].items()} != {name: t.shape for name, t in parameters.items()}:
            raise ViewSplatError(f"{run} holds a run that trained something else. Choose another folder.")
        for name, parameter in parameters.items():
            parameter.data.copy_(saved["head"][name])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]
    warm_up = min(recipe.warm_up, max(30, recipe.steps // 10))
    for step in track(range(len(losses), recipe.steps), "Training", progress):
        rng = np.random.default_rng([recipe.seed, rank, step])
        optimiser.zero_grad(set_to_none=False)
        losses.append(float(np.mean([course.add_gradient(step, rng) for _ in range(recipe.batch)])))
        if world > 1:
            for parameter in parameters.values():
                assert parameter.grad is not None
                distributed.all_reduce(parameter.grad)
        schedule = min(1, (step + 1) / warm_up) * (1 + math.cos(math.pi * step / recipe.steps)) / 2
        optimiser.param_groups[0]["lr"] = recipe.rate * schedule
        optimiser.step()
        if rank == 0 and (len(losses) % SAVE_EVERY == 0 or len(losses) == recipe.steps):
            head = {name: parameter.detach().contiguous() for name, parameter in parameters.items()}
            with replacing(run / "head.safetensors") as stream:
                stream.write(safetensors.torch.save(head))
            with replacing(run / "checkpoint.pt") as stream:
                torch.save({"head": head, "optimiser": optimiser.state_dict(), "losses": losses}, stream)
    return losses


def train(
    folders: Sequence[Path], run: Path, recipe: Recipe, device: Device, progress: Progress = silent
) -> list[float]:
    """Write `run/head.safetensors`, going on from `run/checkpoint.pt` if it is there. Returns each step's loss."""
    if recipe.method == "stereo" and (recipe.checkpoint or recipe.unfreeze):
        raise ViewSplatError("--checkpoint and --unfreeze are for the methods spf, spfv2 and spfv2l.")
    if device != "cpu" and torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    renderer = create_renderer(device, rehearse_fit, rehearse_depth)
    perceptual = load_lpips(renderer.memory) if recipe.lpips else None
    torch.manual_seed(recipe.seed)
    with _processes(renderer.memory) as (rank, world):
        course: Course
        if recipe.method == "stereo":
            episodes = find_episodes(folders, run, rank, world, renderer, progress)
            course = StereoCourse(episodes, recipe, rank, renderer, perceptual)
        else:
            course = NetworkCourse(folders, recipe, renderer, perceptual, progress)
        return _optimise(course, run, recipe, rank, world, progress)
