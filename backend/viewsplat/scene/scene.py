"""The one type that every method produces and every renderer and exporter takes."""

from dataclasses import dataclass, field

import numpy as np

from ..errors import ViewSplatError
from ..presets import TO_Z_UP
from .camera import Camera
from .gaussians import Gaussians
from .view_mlps import ViewMlps

Y_DOWN_TO_Z_UP = np.array(TO_Z_UP["y-down"], float)


@dataclass(frozen=True, eq=False)
class Scene:
    """Gaussians, View MLPs and source cameras, all in the scene's own frame. A static splat has no MLPs.

    Renderers keep a copy for as long as the scene lives, so make a new scene instead of editing its arrays.
    """

    gaussians: Gaussians
    mlps: ViewMlps | None = None
    cameras: tuple[Camera, ...] = ()
    scene_to_upright: np.ndarray = field(default_factory=Y_DOWN_TO_Z_UP.copy)  # Stands it up in a Z-up world.

    def __post_init__(self) -> None:
        if self.scene_to_upright.shape != (4, 4) or not np.isfinite(self.scene_to_upright).all():
            raise ViewSplatError("The upright transform must be a 4 by 4 matrix.")
        if self.mlps is None:
            return
        if len(self.mlps.codes) != len(self.gaussians):
            raise ViewSplatError("There must be one View MLP for each Gaussian.")
        if not all(0 <= column < self.gaussians.raw.shape[1] for column in self.mlps.outputs):
            raise ViewSplatError("The View MLPs change an attribute that the Gaussians lack.")
