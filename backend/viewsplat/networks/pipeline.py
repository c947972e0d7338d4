"""The steps of a feed-forward method, in order."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ..files.photos import Photo
from ..limits import check_memory
from ..progress import Progress, track
from ..reconstruction import Options, Views
from ..render.devices import create_renderer
from ..scene.scene import Scene
from .checkpoints import load_network
from .conversion import centred_square, to_inputs, to_scene
from .download import find_checkpoint

_PIXELS = 1_000_000
_BASE_GIGABYTES, _GIGABYTES_PER_PHOTO = 1.0, 0.2  # Beside the weights
_log = logging.getLogger(__name__)


class FeedForward:
    def __init__(self, options: Options, progress: Progress) -> None:
        path = find_checkpoint(options.method, options.checkpoint, options.online, progress)
        self._network = load_network(options.method, path, Path(options.head) if options.head else None)
        self._renderer = create_renderer(options.device)
        self.stage_shares = {"Reading photos": 1.0, "Relating photos": 6, "Making Gaussians": 10}

    def pixels_for(self, count: int) -> float:
        return _PIXELS

    def reconstruct(
        self, photos: Sequence[Photo], held_out: Sequence[Photo], progress: Progress
    ) -> tuple[Scene, Views]:
        weights = sum(parameter.nbytes for parameter in self._network.parameters()) / 1e9
        check_memory(weights + _BASE_GIGABYTES + _GIGABYTES_PER_PHOTO * len(photos), "The stereo method needs less.")
        if not all(photo.focal for photo in photos):
            _log.warning("These photos have no focal length in their EXIF data, so a phone's usual one is assumed.")
        return self._renderer.attempt(lambda renderer: self._run(photos, held_out, renderer.memory, progress))

    @torch.no_grad()
    def _run(
        self, photos: Sequence[Photo], held_out: Sequence[Photo], memory: str, progress: Progress
    ) -> tuple[Scene, Views]:
        network, side, views = self._network.to(memory), self._network.side, []
        inputs = to_inputs(photos, side, memory)
        scene = to_scene(network(inputs, progress), photos)
        if not held_out:
            return scene, [(camera, photo.image) for camera, photo in zip(scene.cameras, photos, strict=True)]
        for photo in track(held_out, "Placing held-out photos", progress):  # One at a time, as the authors do
            pose = network.locate(inputs, to_inputs([photo], side, memory))[-1].double().cpu().numpy()
            camera, image = centred_square(photo, side)
            views.append((replace(camera, camera_to_world=pose), image))
        return scene, views
