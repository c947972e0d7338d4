"""The loss on one random crop of a held-out photo."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import ViewSplatError
from ..kernels.lanes import LANES
from ..stereo.sheets import inset, project
from .episodes import Episode
from .rasterize import with_gsplat, with_kernels

CROP = 96
Perceptual = Callable[[Tensor, Tensor], Tensor]
"""A distance between two (1, 3, height, width) pictures with values from -1 to 1."""


def load_lpips(device: torch.device) -> Perceptual:
    try:
        from lpips import LPIPS
    except ImportError as error:
        raise ViewSplatError("The LPIPS loss needs the lpips package: pip install lpips") from error
    return LPIPS(net="vgg", verbose=False).to(device).requires_grad_(False)


def crop_loss(
    head: nn.Module, episode: Episode, rng: np.random.Generator, perceptual: Perceptual | None, weight: float
) -> Tensor:
    """MSE + `weight` LPIPS. The backdrop is a random colour, so that the head gains nothing from a hole."""
    device = next(head.parameters()).device
    camera, photo = episode.targets[rng.integers(len(episode.targets))]
    side = min(CROP, camera.width, camera.height)
    left, top = (int(rng.integers(size - side + 1)) for size in (camera.width, camera.height))
    camera = replace(camera, width=side, height=side, cx=camera.cx - left, cy=camera.cy - top)
    x, y, nearness = project(camera, episode.layer.raw[:3])
    (near,) = (inset(camera, x, y) > -1.5 - 2 * episode.layer.footprint * nearness * camera.fx).nonzero().T
    layer = episode.layer.select(near[len(near) % LANES :]).to(device)

    colour = (with_gsplat if device.type == "cuda" else with_kernels)(camera, *head(layer))
    picture = (colour[..., :3] + (1 - colour[..., 3:]) * colour.new_tensor(rng.random(3))).permute(2, 0, 1)
    truth = photo[:, top : top + side, left : left + side].to(device)
    loss = (picture - truth).square().mean()
    return loss + weight * perceptual(2 * picture[None] - 1, 2 * truth[None] - 1).mean() if perceptual else loss
