"""The steps of the stereo method, in order."""

from collections.abc import Sequence
from pathlib import Path

import torch

from ..errors import ViewSplatError
from ..files.photos import Photo
from ..fitting.fitter import rehearse_fit
from ..limits import check_memory
from ..presets import PRESETS
from ..progress import Progress, track
from ..reconstruction import Options, Views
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
from .shots import FEWEST_POINTS, Shot, among_themselves

_OUTLINE_PASSES = 4  # Even a draft is refined if it has masks, or its outline would be ragged.
_FINEST = 4  # Pixels for each Gaussian of the budget. A sharper picture than that could not be kept.
_BASE_GIGABYTES, _BYTES_PER_GAUSSIAN, _BYTES_PER_DEPTH = 0.7, 850, 40  # Fitted to the peaks in docs/measurements.md


@torch.no_grad()
def predict(
    shots: Sequence[Shot], sheets: Sequence[Sheet], head: ViewHead, budget: int, memory: str, progress: Progress
) -> Scene:
    """The feed-forward scene: one layer of Gaussians for each photo, with the head's View MLPs."""
    head, raws, codes = head.to(memory), [], []
    layers = make_layers(shots, sheets, _FINEST * budget, budget)
    for _, layer in zip(track(shots, "Making Gaussians", progress), layers, strict=True):
        for part in layer.to(memory).split(CHUNK if memory == "cpu" else 32 * CHUNK):
            raw, code = head(part)
            raws.append(raw.T.cpu())
            codes.append(to_half(code, part.towards).T.cpu())
    return assemble(torch.cat(raws).numpy(), torch.cat(codes).numpy(), [shot.camera for shot in shots])


class Stereo:
    def __init__(self, options: Options) -> None:
        self.preset, self._seed = PRESETS[options.quality], options.seed
        self._head = ViewHead.load(Path(options.head or SHIPPED_WEIGHTS))
        self._renderer = create_renderer(options.device, rehearse_depth, rehearse_fit)
        self.stage_shares = {"Reading photos": 1.0, "Finding features": 5, "Matching photos": 2, "Placing cameras": 4}
        self.stage_shares |= {"Measuring depth": 12, "Making Gaussians": 11, "Refining": 1.2 * self.preset.passes}

    def pixels_for(self, count: int) -> float:
        return min(self.preset.colour_pixels, max(self.preset.feature_pixels, _FINEST * self.preset.budget(count)))

    def reconstruct(
        self, photos: Sequence[Photo], held_out: Sequence[Photo], progress: Progress
    ) -> tuple[Scene, Views]:
        self._check_memory(photos)
        shots = self.place(sorted([*photos, *held_out], key=lambda p: p.name) if held_out else photos, progress)
        judges = [shot for shot in shots if shot.camera.name in {photo.name for photo in held_out}]
        if held_out:
            shots = among_themselves([shot for shot in shots if shot not in judges] or shots[:1])
            if not judges or min(len(shot.points) for shot in shots) < FEWEST_POINTS:
                raise ViewSplatError("The photos do not overlap enough once some are held out.")
        return self.build(shots, progress), [(shot.camera, shot.picture()) for shot in judges or shots]

    def _check_memory(self, photos: Sequence[Photo]) -> None:
        pixels, budget = [photo.image.width * photo.image.height for photo in photos], self.preset.budget(len(photos))
        size = sum(
            _BYTES_PER_GAUSSIAN * min(p, budget) + _BYTES_PER_DEPTH * min(p, self.preset.depth_pixels) for p in pixels
        )
        check_memory(_BASE_GIGABYTES + size / 1e9, "A lower quality, or fewer photos, needs less.")

    def place(self, photos: Sequence[Photo], progress: Progress) -> list[Shot]:
        from .poses import place_photos  # Only this step needs pycolmap.

        return place_photos(photos, self.preset.feature_pixels, self._seed, progress)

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
