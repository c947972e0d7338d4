"""What a frame is asked with, and what comes back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..errors import ViewSplatError
from ..scene.camera import Camera
from ..scene.scene import Scene

GAMMA = 2.2  # The power that comes closest to sRGB's curve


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
    scene_to_crop: np.ndarray | None = None  # Shows only the base means that this takes to within ±1 on every axis.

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
        """The mesh depth as kernels take it: float32, and empty if there is none."""
        return np.array(np.empty((0, 0)) if self.mesh_depth is None else self.mesh_depth, np.float32, order="C")

    @property
    def visible_instances(self) -> list[Instance]:
        """Leaves out empty scenes and those scaled to nothing."""
        return [i for i in self.instances if len(i.scene.gaussians) and abs(np.linalg.det(i.scene_to_world)) > 0]


@dataclass(frozen=True, eq=False)
class Frame:
    """A finished picture in host memory, top row first."""

    colour: np.ndarray  # (height, width, 4) float32: sRGB values premultiplied by alpha, then alpha.
    depth: np.ndarray  # (height, width) float32: the blended Gaussians' mean depth, and 0 where there are none.


class Renderer(Protocol):
    device: str

    def render(self, request: FrameRequest) -> Frame: ...
