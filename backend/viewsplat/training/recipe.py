"""What a training run is asked to do, and what each method must offer it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from torch import Tensor

from ..errors import ViewSplatError
from ..presets import Method

Perceptual = Callable[[Tensor, Tensor], Tensor]
"""A distance between two (1, 3, height, width) pictures with values from -1 to 1."""


@dataclass(frozen=True)
class Recipe:
    steps: int = 4500
    batch: int = 2  # Pictures for each process in each step
    lpips: float = 0.0
    seed: int = 0
    rate: float = 5e-3
    warm_up: int = 30
    method: Method = "stereo"
    checkpoint: Path | None = None
    unfreeze: bool = False  # Whether a network's base is trained too


PAPER = Recipe(steps=400_000, batch=12, lpips=0.05, rate=1e-4, warm_up=2000)


class Course(Protocol):
    parameters: dict[str, Tensor]  # Those that are trained

    def add_gradient(self, step: int, rng: np.random.Generator) -> float:
        """Add one picture's gradient to the parameters', and return its loss."""


def load_lpips(device: str) -> Perceptual:
    try:
        from lpips import LPIPS
    except ImportError as error:
        raise ViewSplatError("The LPIPS loss needs the lpips package: pip install lpips. Or pass --lpips 0.") from error
    return LPIPS(net="vgg", verbose=False).to(device).requires_grad_(False)


def picture_loss(picture: Tensor, truth: Tensor, perceptual: Perceptual | None, weight: float) -> Tensor:
    """MSE + `weight` LPIPS, of (3, height, width) pictures."""
    loss = (picture - truth).square().mean()
    return loss + weight * perceptual(2 * picture[None] - 1, 2 * truth[None] - 1).mean() if perceptual else loss
