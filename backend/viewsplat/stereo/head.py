"""The view head: a hypernetwork that reads a Gaussian's evidence and writes the code of its View MLP.

Hidden units come in pairs, relu(s) - relu(s - 1), which ramp from 0 to 1 and stop there, so that no viewpoint can
drive a residual past what training saw. One ramp rises as the camera moves toward each neighbouring photo; it
changes opacity and colour. A fifth rises as the camera leaves the Gaussian's own photo in any direction; it changes
opacity, position, scale and rotation.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import ViewSplatError
from ..scene.camera import Camera
from ..scene.gaussians import COLUMNS_BY_DEGREE, HARMONICS, MEAN, OPACITY, ROTATION, SCALE, SH_CONSTANT, Gaussians
from ..scene.scene import Scene
from ..scene.view_mlps import INPUTS, ViewMlps
from ..scene.viewpoints import USUAL_DISTANCE
from .evidence import NEIGHBOURS, OWN_FEATURES, PAIR_FEATURES, Layer

SHIPPED_WEIGHTS = Path(__file__).with_name("head.safetensors")
RAMPS, WIDTH = NEIGHBOURS + 1, 48
HIDDEN, OUTPUTS = 2 * RAMPS, tuple(range(COLUMNS_BY_DEGREE[0]))

# A ramp's code is its direction (3) and bias, then its residuals. Each of those feeds these raw columns.
_PAIR_RESIDUALS = [[OPACITY], *([HARMONICS + i] for i in range(3))]
_OWN_RESIDUALS = [[OPACITY], *([MEAN + i] for i in range(3)), [SCALE, SCALE + 1, SCALE + 2]]
_OWN_RESIDUALS += [[ROTATION + i] for i in range(4)]
_PAIR_CODE = 4 + len(_PAIR_RESIDUALS)
CODE = NEIGHBOURS * _PAIR_CODE + 4 + len(_OWN_RESIDUALS) + 1  # The last is a correction to the fifth ramp's bias.
CHUNK = 4096  # Gaussians whose activations fit in cache
FADE = 14.0  # The most that one ramp takes from the opacity's logit
_SMALLEST_STEP = 0.004  # Radians. Photos that are closer in direction are not told apart.


def last_layer() -> np.ndarray:
    """The fixed, sparse layer from a code to W1, b1, W2 and b2."""
    w1, b1 = np.zeros((HIDDEN, INPUTS, CODE + 1)), np.zeros((HIDDEN, CODE + 1))
    w2, b2 = np.zeros((len(OUTPUTS), HIDDEN, CODE + 1)), np.zeros((len(OUTPUTS), CODE + 1))
    for ramp in range(RAMPS):
        first, units = ramp * _PAIR_CODE, slice(2 * ramp, 2 * ramp + 2)
        w1[units, :3, first : first + 3] = np.eye(3)
        b1[units, first + 3], b1[units, CODE] = 1, (0, -1)
        for i, columns in enumerate(_PAIR_RESIDUALS if ramp < NEIGHBOURS else _OWN_RESIDUALS):
            w2[columns, units, first + 4 + i] = 1, -1
    b1[-2:, CODE - 1] = 1
    return np.concatenate([part.reshape(-1, CODE + 1) for part in (w1, b1, w2, b2)]).astype(np.float32)


def assemble(raw: np.ndarray, codes: np.ndarray, cameras: Sequence[Camera]) -> Scene:
    mlps = ViewMlps(codes, last_layer()[None], (0,), HIDDEN, OUTPUTS, USUAL_DISTANCE)
    return Scene(Gaussians(raw, antialiased=True), mlps, tuple(cameras))


def to_half(codes: Tensor, towards: Tensor) -> Tensor:
    """Round (CODE, n) codes. Steep ramps need each bias to make up for the rounding of its direction."""
    halves = codes.half()
    for first in range(0, RAMPS * _PAIR_CODE, _PAIR_CODE):
        bias = codes[first + 3] + ((codes[first : first + 3] - halves[first : first + 3]) * towards).sum(0)
        halves[first + 3] = bias
    halves[-1] = bias - bias.half()
    return halves


class _Dense(nn.Linear):
    """A linear layer on (..., features, Gaussians), the layout that keeps element-wise work fast."""

    def forward(self, values: Tensor) -> Tensor:
        if values.ndim == 2:
            return torch.addmm(self.bias[:, None], self.weight, values)
        return torch.baddbmm(self.bias[:, None], self.weight.expand(len(values), -1, -1), values)


class ViewHead(nn.Module):
    """Untrained, its output layers are zero and it leaves the picture static."""

    def __init__(self) -> None:
        super().__init__()
        self.read_own, self.read_pair = _Dense(OWN_FEATURES, WIDTH), _Dense(PAIR_FEATURES, WIDTH)
        self.mix, self.advise = _Dense(2 * WIDTH, WIDTH), _Dense(WIDTH, WIDTH)
        self.think_own, self.think_pair = _Dense(WIDTH, WIDTH), _Dense(WIDTH, WIDTH)
        self.write_own, self.write_pair = _Dense(WIDTH, 9), _Dense(WIDTH, 5)
        for parameter in (*self.write_own.parameters(), *self.write_pair.parameters()):
            nn.init.zeros_(parameter)

    @classmethod
    def load(cls, path: Path = SHIPPED_WEIGHTS) -> "ViewHead":
        head = cls()
        try:
            head.load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ViewSplatError(f"Cannot use {path}: it is not a view head from `viewsplat train`.") from error
        return head

    def forward(self, layer: Layer) -> tuple[Tensor, Tensor]:
        """(14, n) Gaussians and (CODE, n) codes. The MLP's output bias is added to the former, not stored."""
        pairs, own = layer.pairs.float(), self.read_own(layer.own.float())
        present = pairs[:, :1]
        each = (self.read_pair(pairs) + own).relu_()
        both = self.mix(torch.cat([own.relu(), (each * (present / 2)).sum(0)])).relu_()
        per_pair = self.write_pair((self.think_pair(each) + self.advise(both)).relu_()).tanh()
        for_own = self.write_own(self.think_own(both).relu_()).tanh()
        return _corrected(layer, for_own[5:]), _codes(layer, per_pair, for_own[:5], present)


def _corrected(layer: Layer, controls: Tensor) -> Tensor:
    opacity, shift, growth, sharpening = controls[:, None]
    changes = [layer.towards * layer.slack * shift, 6 * opacity, growth.expand(3, -1)]
    changes += [torch.zeros_like(layer.turn), layer.detail * (2 / SH_CONSTANT) * sharpening]
    return layer.raw + torch.cat(changes)


def _codes(layer: Layer, per_pair: Tensor, own: Tensor, present: Tensor) -> Tensor:
    start, length, fade, blend, expose = per_pair[:, :, None].unbind(1)
    squares = layer.steps.square().sum(1, keepdim=True) + _SMALLEST_STEP**2
    way = layer.steps / squares  # (direction - towards) · way runs from 0 at the own photo to 1 at the neighbour.
    steepness = torch.exp(0.1 - 0.8 * length)
    bias = -((way * layer.towards).sum(1, keepdim=True) + 0.25 * (1 + start)) * steepness
    tints = layer.tints.float()
    colour = (tints[:, :3] * blend + tints[:, 3:] * expose) / SH_CONSTANT
    pair_codes = torch.cat([way * steepness, bias, FADE * fade * present, colour], dim=1).flatten(0, 1)

    reach, fade, shift, growth, turn = own[:, None]
    closest = torch.where(present > 0, squares, 1).amin(0).clamp(1e-3, 0.5)
    steepness = 3 / closest * torch.exp(1.5 * reach)  # 1 - direction · towards is half the squared angle.
    residuals = [FADE / 2 * fade, layer.towards * layer.slack * shift, 1.5 * growth, layer.turn * turn]
    return torch.cat([pair_codes, -layer.towards * steepness, steepness, *residuals, torch.zeros_like(steepness)])
