"""Each Gaussian's View MLP, held as a short code and the linear layer that expands it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from ..errors import ViewSplatError

INPUTS = 4
MAX_HIDDEN = 32
DISTANCE_EPSILON = 1e-6

Viewpoint = Literal["centre", "inverse_pose"]


def weight_count(hidden: int, outputs: int) -> int:
    return hidden * (INPUTS + 1) + outputs * (hidden + 1)


@dataclass(frozen=True, eq=False)
class ViewMlps:
    """Gaussian i, in range r, has the weights `layers[r] @ [*codes[i], 1]`: W1, b1, W2, b2, row-major.

    With d = viewpoint - base mean and r = |d| + 1e-6, the input is x = (d / r, log r), and
    W2 relu(W1 x + b1) + b2 is added to the raw columns that `outputs` lists.
    """

    codes: np.ndarray  # (Gaussians, code) float16 or float32
    layers: np.ndarray  # (ranges, weights, code + 1) float32
    starts: tuple[int, ...]  # The first Gaussian of each range.
    hidden: int
    outputs: tuple[int, ...]
    usual_distance: float  # From the source cameras to the scene: where an orthographic camera is taken to stand.
    viewpoint: Viewpoint = "centre"  # "inverse_pose" is -Rᵀt of camera_to_world, which the paper's networks learned.

    def __post_init__(self) -> None:
        if not 0 < self.hidden <= MAX_HIDDEN:
            raise ViewSplatError(f"View MLPs take 1 to {MAX_HIDDEN} hidden units, not {self.hidden}.")
        if self.viewpoint not in get_args(Viewpoint) or not 0 < self.usual_distance < np.inf:
            raise ViewSplatError("The View MLPs' input convention is unknown.")
        shape = (len(self.starts), weight_count(self.hidden, len(self.outputs)), self.codes.shape[-1] + 1)
        if self.codes.ndim != 2 or self.layers.shape != shape:
            raise ViewSplatError("The View MLPs' codes and layers do not fit each other.")
        if self.starts[:1] != (0,) or any(part.start > part.stop for part in self.ranges):
            raise ViewSplatError("The View MLPs' ranges must start at 0 and rise.")

    @property
    def ranges(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise((*self.starts, len(self.codes)))]

    def expand(self, which: np.ndarray | slice = slice(None), gaussians: slice = slice(None)) -> np.ndarray:
        """The chosen weights of a run of Gaussians, as float32 (Gaussians, weights)."""
        (first, last, _), parts = gaussians.indices(len(self.codes)), []
        for layer, part in zip(self.layers[:, which], self.ranges, strict=True):
            codes = self.codes[max(part.start, first) : min(part.stop, last)]
            parts.append(codes.astype(np.float32) @ layer[:, :-1].T + layer[:, -1])
        return np.concatenate(parts)
