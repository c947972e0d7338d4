"""The stereo method: cameras in a process of their own, and then everything that needs torch."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from ..errors import ViewSplatError
from ..files.photos import Photo
from ..kernels.threads import pool
from ..limits import check_memory
from ..presets import FINEST, PRESETS
from ..progress import Progress
from ..reconstruction import Options, Views
from ..scene.scene import Scene
from ..sfm.client import CameraSolver
from ..sfm.exchange import FEWEST_POINTS

if TYPE_CHECKING:
    from .pipeline import Pipeline
    from .shots import Shot

# Fitted to the peaks in docs/measurements.md
_BASE_GIGABYTES = 0.7
_BYTES_PER_GAUSSIAN = 850
_BYTES_PER_DEPTH = 40


class Stereo:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._preset = PRESETS[options.quality]
        self._solver: CameraSolver | None = CameraSolver()
        self.stage_shares = {"Reading photos": 1.0, "Finding features": 5, "Matching photos": 2, "Placing cameras": 4}
        self.stage_shares |= {"Measuring depth": 12, "Making Gaussians": 11, "Refining": 1.2 * self._preset.passes}
        if options.head:  # A file of the user's is checked before any work is done.
            _ = self.pipeline

    @cached_property
    def pipeline(self) -> "Pipeline":
        from .pipeline import Pipeline

        return Pipeline(self._options)

    def pixels_for(self, count: int) -> float:
        return min(self._preset.colour_pixels, max(self._preset.feature_pixels, FINEST * self._preset.budget(count)))

    def reconstruct(
        self, photos: Sequence[Photo], held_out: Sequence[Photo], progress: Progress
    ) -> tuple[Scene, Views]:
        self._check_memory(photos)
        shots = self.place(sorted([*photos, *held_out], key=lambda p: p.name) if held_out else photos, progress)
        judges = [shot for shot in shots if shot.camera.name in {photo.name for photo in held_out}]
        if held_out:
            from .shots import among_themselves

            shots = among_themselves([shot for shot in shots if shot not in judges] or shots[:1])
            if not judges or min(len(shot.points) for shot in shots) < FEWEST_POINTS:
                raise ViewSplatError("The photos do not overlap enough once some are held out.")
        return self.pipeline.build(shots, progress), [(shot.camera, shot.picture()) for shot in judges or shots]

    def _check_memory(self, photos: Sequence[Photo]) -> None:
        pixels = [photo.image.width * photo.image.height for photo in photos]
        budget = self._preset.budget(len(photos))
        size = sum(
            _BYTES_PER_GAUSSIAN * min(p, budget) + _BYTES_PER_DEPTH * min(p, self._preset.depth_pixels) for p in pixels
        )
        check_memory(_BASE_GIGABYTES + size / 1e9, "A lower quality, or fewer photos, needs less.")

    def place(self, photos: Sequence[Photo], progress: Progress) -> "list[Shot]":
        """torch loads meanwhile, on another thread, which leaves this one to pass progress on."""
        solver = self._solver or CameraSolver()
        self._solver = None
        loading = pool.submit(import_module, ".pipeline", __package__)
        placements = solver.solve(photos, self._preset.feature_pixels, self._options.seed, progress)
        loading.result()
        from .poses import make_shots

        return make_shots(photos, placements)
