"""Base Gaussians, as the raw values that View MLPs add their residuals to."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ..errors import ViewSplatError

# The first column of each attribute. Channel c of harmonic k is column HARMONICS + 3 * k + c.
MEAN, OPACITY, SCALE, ROTATION, HARMONICS = 0, 3, 4, 7, 11
COLUMNS_BY_DEGREE = tuple(HARMONICS + 3 * (degree + 1) ** 2 for degree in range(4))
SH_CONSTANT = 0.28209479177387814

ScaleActivation = Literal["exp", "softplus"]
SOFTPLUS_GAIN, SOFTPLUS_LIMIT = 0.001, 0.3


@dataclass(frozen=True, eq=False)
class Gaussians:
    """One float32 row a Gaussian: mean 3, opacity 1, scale 3, rotation 4 (w, x, y, z), then harmonics.

    Activation takes the sigmoid of opacity and normalises rotation. Scale becomes exp(x), as in 3DGS,
    or min(0.001 softplus(x), 0.3), as in the paper's networks. Colour is 0.5 plus the harmonics, in sRGB values.
    """

    raw: np.ndarray
    scale_activation: ScaleActivation = "exp"
    antialiased: bool = False  # They were fitted under the anti-aliasing filter, not the fixed dilation of 3DGS.

    def __post_init__(self) -> None:
        if self.raw.ndim != 2 or self.raw.shape[1] not in COLUMNS_BY_DEGREE or self.raw.dtype != np.float32:
            raise ViewSplatError(f"Gaussians must be float32 rows of one of {COLUMNS_BY_DEGREE} values.")
        if self.scale_activation not in get_args(ScaleActivation):
            raise ViewSplatError(f"Unknown scale activation {self.scale_activation!r}.")

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def degree(self) -> int:
        return COLUMNS_BY_DEGREE.index(self.raw.shape[1])

    @property
    def means(self) -> np.ndarray:
        return self.raw[:, MEAN:OPACITY]

    @property
    def log_scales(self) -> np.ndarray:
        scales = self.raw[:, SCALE:ROTATION]
        if self.scale_activation == "exp":
            return scales
        return np.log(np.clip(SOFTPLUS_GAIN * np.logaddexp(0, scales), 1e-30, SOFTPLUS_LIMIT))

    def round_attributes(self) -> None:
        """Round all but the means to half precision. The loss is too fine to see, and files then store them so."""
        self.raw[:, OPACITY:] = self.raw[:, OPACITY:].clip(-6e4, 6e4).astype(np.float16)

    def sample_means(self, count: int) -> np.ndarray:
        """Up to `count` finite means, the same ones on every call."""
        means = self.means[np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)]
        return means[np.isfinite(means).all(1)]
