"""What a frame is asked with, and what comes back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from ..errors import ViewSplatError
from ..presets import Shape
from ..scene.camera import Camera
from ..scene.scene import Scene

GAMMA = 2.2  # The power that comes closest to sRGB's curve


@dataclass(frozen=True, eq=False)
class Region:
    """A Gaussian shows if its base mean is in no erase region and, if there are keep regions, in one of those."""

    scene_to_unit: np.ndarray  # Takes the region to the cube that reaches to ±1, or to the ball of radius 1.
    shape: Shape = "box"
    keep: bool = True

    def __post_init__(self) -> None:
        if self.shape not in get_args(Shape) or self.scene_to_unit.shape != (4, 4):
            raise ViewSplatError("A region is a box or a sphere, with a 4 by 4 matrix.")


@dataclass(frozen=True, eq=False)
class Instance:
    """A scene placed in the world. Any affine transform will do, uneven and mirroring ones too."""

    scene: Scene
    scene_to_world: np.ndarray = field(default_factory=lambda: np.eye(4))
    adaptation: float = 1.0  # Multiplies the residuals: 0 gives the static picture.
    opacity: float = 1.0
    splat_size: float = 1.0
    exposure: float = 0.0  # In stops
    antialias: bool = False  # Use the anti-aliasing filter even if the scene was fitted without it.
    scene_to_crop: np.ndarray | None = None  # Short for one more region: a box to keep.
    regions: Sequence[Region] = ()

    @property
    def all_regions(self) -> list[Region]:
        return [*self.regions, *([] if self.scene_to_crop is None else [Region(self.scene_to_crop)])]

    @property
    def gain(self) -> float:
        """What the exposure multiplies sRGB values by."""
        return 2 ** (self.exposure / GAMMA)

    @property
    def antialiased(self) -> bool:
        return self.antialias or self.scene.gaussians.antialiased


@dataclass(frozen=True, eq=False)
class FrameRequest:
    """Everything that a frame depends on. Depths are measured along the camera's axis, in world units."""

    camera: Camera
    instances: Sequence[Instance]
    near: float = 0.01
    far: float = math.inf
    mesh_depth: np.ndarray | None = None  # (height, width). It hides the Gaussians whose centres lie behind it.

    def __post_init__(self) -> None:
        if self.mesh_depth is not None and self.mesh_depth.shape != (self.camera.height, self.camera.width):
            raise ViewSplatError("The mesh depth must have the camera's height and width.")

    @property
    def occluder(self) -> np.ndarray:
        """The mesh depth as kernels take it: flat float32, and empty if there is none."""
        return np.array(() if self.mesh_depth is None else self.mesh_depth, np.float32).ravel()

    @property
    def visible_instances(self) -> list[Instance]:
        """Leaves out empty scenes and those scaled to nothing."""
        return [i for i in self.instances if len(i.scene.gaussians) and abs(np.linalg.det(i.scene_to_world)) > 0]


@dataclass(frozen=True, eq=False)
class Frame:
    """A finished picture in host memory, top row first."""

    colour: np.ndarray  # (height, width, 4) float32: sRGB values premultiplied by alpha, then alpha.
    depth: np.ndarray  # (height, width) float32: the blended Gaussians' mean depth, and 0 where there are none.
