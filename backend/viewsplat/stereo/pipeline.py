"""The steps of the stereo method that follow the cameras, in order."""

from collections.abc import Sequence
from pathlib import Path

import torch

from ..fitting.fitter import rehearse_fit
from ..presets import FINEST, PRESETS
from ..progress import Progress, track
from ..reconstruction import Options
from ..render.devices import create_renderer
from ..scene.scene import Scene
from .depth import match_depth, rehearse_depth
from .exposure import level_exposure
from .filling import fill_depth
from .head import CHUNK, SHIPPED_WEIGHTS, ViewHead, assemble, to_half
from .layers import make_layers
from .masks import isolate
from .refine import refine
from .sheets import Sheet
from .shots import Shot

_OUTLINE_PASSES = 4  # Even a draft is refined if it has masks, or its outline would be ragged.


@torch.no_grad()
def predict(
    shots: Sequence[Shot], sheets: Sequence[Sheet], head: ViewHead, budget: int, memory: str, progress: Progress
) -> Scene:
    """The feed-forward scene: one layer of Gaussians for each photo, with the head's View MLPs."""
    head, raws, codes = head.to(memory), [], []
    layers = make_layers(shots, sheets, FINEST * budget, budget)
    for _, layer in zip(track(shots, "Making Gaussians", progress), layers, strict=True):
        for part in layer.to(memory).split(CHUNK if memory == "cpu" else 32 * CHUNK):
            raw, code = head(part)
            raws.append(raw.T.cpu())
            codes.append(to_half(code, part.towards).T.cpu())
    return assemble(torch.cat(raws).numpy(), torch.cat(codes).numpy(), [shot.camera for shot in shots])


class Pipeline:
    def __init__(self, options: Options) -> None:
        self.preset, self._seed = PRESETS[options.quality], options.seed
        self._head = ViewHead.load(Path(options.head or SHIPPED_WEIGHTS))
        self._renderer = create_renderer(options.device, rehearse_depth, rehearse_fit)

    def measure(self, shots: Sequence[Shot], progress: Progress) -> tuple[list[Shot], list[Sheet]]:
        """The shots with their exposure levelled, and a sheet with whole depth for each."""
        shots, pixels = [isolate(shot) for shot in shots], self.preset.depth_pixels
        sheets = self._renderer.attempt(lambda renderer: match_depth(shots, pixels, self._seed, renderer, progress))
        return level_exposure(shots, fill_depth(shots, sheets))

    def build(self, shots: Sequence[Shot], progress: Progress) -> Scene:
        (shots, sheets), preset, attempt = self.measure(shots, progress), self.preset, self._renderer.attempt
        scene = attempt(lambda r: predict(shots, sheets, self._head, preset.budget(len(shots)), r.memory, progress))
        if passes := max(preset.passes, _OUTLINE_PASSES * any(shot.mask for shot in shots)):
            scene = attempt(lambda renderer: refine(scene, shots, passes, self._seed, renderer, progress))
        scene.gaussians.round_attributes()
        return scene
