"""The loss and its gradient on one random crop of a held-out photo."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..render.autograd import render_differentiably
from ..render.renderer import Renderer
from ..render.request import FrameRequest, Instance
from ..render.tables import wire
from ..scene.camera import Camera
from ..scene.gaussians import OPACITY
from ..stereo.evidence import Layer
from ..stereo.head import CHUNK, CODE, HIDDEN, OUTPUTS, ViewHead, assemble, last_layer
from ..stereo.sheets import inset, project
from .episodes import Episode
from .recipe import Perceptual, picture_loss

CROP = 96
# Only this scene's conventions are read. The tensors that are being trained take the place of its arrays.
_INSTANCE = Instance(assemble(np.empty((0, len(OUTPUTS)), np.float32), np.empty((0, CODE), np.float16), ()))
_WIRING = wire(HIDDEN, OUTPUTS, last_layer())


def draw(renderer: Renderer, camera: Camera, raw: Tensor, codes: Tensor) -> Tensor:
    """(height, width, 4) premultiplied colour, of what the head gives."""
    return render_differentiably(renderer, FrameRequest(camera, [_INSTANCE]), _WIRING, raw.T, codes.T)[0]


def crop(episode: Episode, rng: np.random.Generator) -> tuple[Camera, Tensor, Layer]:
    camera, photo = episode.targets[rng.integers(len(episode.targets))]
    side = min(CROP, camera.width, camera.height)
    left, top = (int(rng.integers(size - side + 1)) for size in (camera.width, camera.height))
    camera = replace(camera, width=side, height=side, cx=camera.cx - left, cy=camera.cy - top)
    x, y, nearness = project(camera, episode.layer.raw[:3])
    (near,) = (inset(camera, x, y) > -1.5 - 2 * episode.layer.footprint * nearness * camera.fx).nonzero().T
    return camera, photo[:, top : top + side, left : left + side], episode.layer.select(near)


def add_gradient(
    renderer: Renderer,
    head: ViewHead,
    episode: Episode,
    rng: np.random.Generator,
    perceptual: Perceptual | None,
    weight: float,
) -> float:
    """Add one crop's gradient to the head's, and return its loss: MSE + `weight` LPIPS."""
    device = renderer.memory
    camera, truth, layer = crop(episode, rng)
    truth, layer = truth.to(device), layer.to(device)
    with torch.no_grad():
        raw, codes = (torch.cat(parts, dim=1) for parts in zip(*map(head, layer.split(CHUNK)), strict=True))
    colour = draw(renderer, camera, raw.requires_grad_(), codes.requires_grad_())
    # The backdrop is a random colour, so that the head gains nothing from a hole.
    picture = (colour[..., :3] + (1 - colour[..., 3:]) * colour.new_tensor(rng.random(3))).permute(2, 0, 1)
    loss = picture_loss(picture, truth, perceptual, weight)
    # The root keeps the few worst crops from deciding every step.
    for_raw, for_codes = torch.autograd.grad((loss + 1e-5).sqrt(), [raw, codes])

    # The head's gradient is a sum over Gaussians. A sample of those that matter most estimates it without bias.
    importance = for_raw[OPACITY:].abs().sum(0).double().cpu().numpy()
    if importance.sum() > 0:
        chances = importance / importance.sum()
        picked = np.sort(rng.choice(len(chances), CHUNK, p=chances))
        which, shares = torch.from_numpy(picked).to(device), raw.new_tensor(1 / (CHUNK * chances[picked]))
        torch.autograd.backward(head(layer.select(which)), [for_raw[:, which] * shares, for_codes[:, which] * shares])
    return loss.item()
