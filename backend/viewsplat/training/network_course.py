"""Training for a network's view head, by the paper's recipe: two contexts, and a target from between them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import ViewSplatError
from ..files import chunks
from ..files.photo_sets import files_in
from ..files.photos import Photo, read_photo
from ..networks.checkpoints import load_network
from ..networks.conversion import LIVE, assemble, centred_square, live_columns, live_layer, to_inputs
from ..networks.dense import apply_layer
from ..networks.download import find_checkpoint
from ..networks.network import HIDDEN, Inputs, Network
from ..progress import Progress
from ..render.autograd import render_differentiably
from ..render.renderer import Renderer
from ..render.request import FrameRequest, Instance
from ..render.tables import wire_directly
from ..scene.view_mlps import weight_count
from .episodes import GAPS, find_sets
from .recipe import Perceptual, Recipe, picture_loss

VIDEO_GAPS = (25, 150)  # Frames between the contexts, at the start of a run and from midway on
REPROJECTION = 0.001
SOFT_LIMITS, HARD_LIMIT = (51, 1), 1000  # Pixels of reprojection error. The first shrinks over the run.
_PIXELS = 400_000

# Only this scene's conventions are read. The tensors that are being trained take the place of its arrays.
_LAYERS = np.empty((1, weight_count(HIDDEN, len(LIVE)), 1), np.float32)
_SCENE = assemble(np.empty((0, len(LIVE)), np.float32), np.empty((0, 0), np.float16), _LAYERS, (0,), 1.0)


class _Sequence(NamedTuple):
    length: int
    gaps: tuple[int, int]
    photo: Callable[[int], Photo]


def _photo_sequence(folder: Path) -> _Sequence:
    paths = files_in(folder)
    return _Sequence(len(paths), (GAPS[0], GAPS[-1]), lambda i: read_photo(paths[i].name, paths[i], _PIXELS))


@lru_cache(1)
def _clip_sequences(path: Path) -> list[_Sequence]:
    return [
        _Sequence(len(clip.images), VIDEO_GAPS, clip.photo) for clip in chunks.read_chunk(path) if len(clip.images) > 2
    ]


def reprojection_loss(means: Tensor, poses: Tensor, inputs: Inputs, done: float) -> Tensor:
    """How far each view's base means land from their own pixels. Later views share one view's weight, as published."""
    side, to_camera = inputs.images.shape[2], poses.inverse()
    seen = (means @ to_camera[:, :3, :3].mT + to_camera[:, None, :3, 3]) @ inputs.intrinsics.mT
    pixels = torch.cartesian_prod(*[torch.arange(side, device=means.device)] * 2).flip(1)
    errors = (side * seen[..., :2] / seen[..., 2:].clamp(min=1e-6) - pixels).norm(dim=2)
    limit, counted = float(np.interp(done, (0, 1), SOFT_LIMITS)), errors < HARD_LIMIT
    each = (limit * (errors / limit).tanh() * counted).sum(1) / counted.sum(1).clamp(min=1)
    return each[0] + each[1:].sum() / len(each)


def draw_target(
    network: Network, renderer: Renderer, contexts: Sequence[Photo], target: Photo, done: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The target's picture from the pose head's camera, its photo, and the reprojection loss."""
    inputs, wanted = (to_inputs(photos, network.side, renderer.memory) for photos in (contexts, [target]))
    prediction, poses = network(inputs), network.locate(inputs, wanted)
    layers = [live_layer(layer) for layer in prediction.layers]
    weights = torch.cat([apply_layer(layers[min(i, len(layers) - 1)], c) for i, c in enumerate(prediction.codes)])
    raw = live_columns(prediction.base).flatten(0, 1)
    if poses.requires_grad:  # The kernels have no gradient for a camera. Moving the means the other way gives it one.
        still = poses[-1].detach() @ poses[-1].inverse()
        raw = torch.cat([raw[:, :3] @ still[:3, :3].T + still[:3, 3], raw[:, 3:]], dim=1)
    camera = replace(centred_square(target, network.side)[0], camera_to_world=poses[-1].detach().double().cpu().numpy())
    assert _SCENE.mlps
    colour = render_differentiably(
        renderer, FrameRequest(camera, [Instance(_SCENE)]), wire_directly(_SCENE.mlps), raw, weights
    )[0]
    return (
        colour[..., :3].permute(2, 0, 1),
        wanted.images[0],
        reprojection_loss(prediction.base[..., :3], poses[:-1], inputs, done),
    )


class NetworkCourse:
    def __init__(
        self,
        folders: Sequence[Path],
        recipe: Recipe,
        renderer: Renderer,
        perceptual: Perceptual | None,
        progress: Progress,
    ) -> None:
        self._recipe, self._renderer, self._perceptual = recipe, renderer, perceptual
        sets = [sequence for sequence in map(_photo_sequence, find_sets(folders)) if sequence.length > 2]
        files = [path for folder in folders for path in files_in(folder, chunks.SUFFIXES)]
        self._sources: list[Callable[[], list[_Sequence]]] = [partial(_clip_sequences, path) for path in files]
        self._sources += [lambda: sets] * bool(sets)
        if not self._sources:
            raise ViewSplatError(
                "No folder holds three or more photos, or .torch chunks, so there is nothing to train on."
            )
        path = find_checkpoint(recipe.method, recipe.checkpoint, True, progress)
        self._network = load_network(recipe.method, path, new_view_heads=True).to(renderer.memory)
        (self._network if recipe.unfreeze else self._network.view_heads).requires_grad_(True)
        self.parameters: dict[str, Tensor] = {n: p for n, p in self._network.named_parameters() if p.requires_grad}

    def add_gradient(self, step: int, rng: np.random.Generator) -> float:
        recipe, done = self._recipe, step / self._recipe.steps
        # A step draws on one chunk, as loading one takes longer than a picture does.
        if not (sequences := self._sources[np.random.default_rng([recipe.seed, step]).integers(len(self._sources))]()):
            return 0.0
        length, (narrowest, widest), photo = sequences[rng.integers(len(sequences))]
        gap = min(int(rng.integers(narrowest, int(np.interp(done, (0, 0.5), (narrowest, widest))) + 1)), length - 1)
        first = int(rng.integers(length - gap))
        contexts, target = [photo(first), photo(first + gap)], photo(first + int(rng.integers(1, gap)))
        picture, truth, reprojection = draw_target(self._network, self._renderer, contexts, target, done)
        loss = (
            picture_loss(picture, truth, self._perceptual, recipe.lpips) + recipe.unfreeze * REPROJECTION * reprojection
        )
        loss.backward()
        return loss.item()
