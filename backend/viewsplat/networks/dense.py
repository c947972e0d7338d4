"""A dense prediction (DPT) head: from one view's tokens at four depths to a value for each pixel."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

Job = Literal["points", "gaussians", "view"]


class Style(NamedTuple):
    """How a backbone's heads are built."""

    token_widths: Sequence[int]
    channels: Sequence[int]
    features: int
    vggt: bool  # Its heads normalise their tokens, add position codes, and rectify the input of each skip.


def _conv(inputs: int, outputs: int, size: int = 3, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=bias)


def _resize(maps: Tensor, side: int) -> Tensor:
    return interpolate(maps, (side, side), mode="bilinear", align_corners=True)


def _position_code(maps: Tensor) -> Tensor:
    """Sines, then cosines, of x and then of y, on a square whose half diagonal is 1."""
    count, side = maps.shape[1] // 4, maps.shape[2]
    places = (2 * torch.arange(side, device=maps.device) + 1 - side) / (side * math.sqrt(2))
    phases = 100 ** -(torch.arange(count, device=maps.device)[:, None] / count) * places
    waves = 0.1 * torch.cat([phases.sin(), phases.cos()])
    return torch.cat([waves[:, None].expand(-1, side, -1), waves[:, :, None].expand(-1, -1, side)])


class _Residual(nn.Module):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self.conv1, self.conv2 = (_conv(style.features, style.features) for _ in range(2))
        self._rectifies = style.vggt

    def forward(self, maps: Tensor) -> Tensor:
        rectified = maps.relu()
        return self.conv2(self.conv1(rectified).relu()) + (rectified if self._rectifies else maps)


class _Fusion(nn.Module):
    def __init__(self, style: Style, coarsest: bool) -> None:
        super().__init__()
        self.resConfUnit1, self.resConfUnit2 = nn.Identity() if coarsest else _Residual(style), _Residual(style)
        self.out_conv = _conv(style.features, style.features, 1)

    def forward(self, coarser: Tensor | int, maps: Tensor, side: int) -> Tensor:
        # Checkpoints were trained with the resize first. The two commute, and this order is a quarter of the work.
        return _resize(self.out_conv(self.resConfUnit2(coarser + self.resConfUnit1(maps))), side)


class DenseHead(nn.Module):
    def __init__(self, style: Style, job: Job, outputs: int) -> None:
        super().__init__()
        (a, b, _, d), features, self._coded = style.channels, style.features, style.vggt
        self.norm = nn.LayerNorm(style.token_widths[0]) if style.vggt else nn.Identity()
        self.projects = nn.ModuleList(_conv(*pair, 1) for pair in zip(style.token_widths, style.channels, strict=True))
        ups = nn.ConvTranspose2d(a, a, 4, 4), nn.ConvTranspose2d(b, b, 2, 2)
        self.resize_layers = nn.ModuleList([*ups, nn.Identity(), nn.Conv2d(d, d, 3, 2, 1)])
        self.laterals = nn.ModuleDict({str(i): _conv(c, features, bias=False) for i, c in enumerate(style.channels, 1)})
        self.fusions = nn.ModuleDict({str(i): _Fusion(style, i == 4) for i in range(1, 5)})
        width = features // 2 if style.vggt or job == "points" else features
        self.neck = _conv(features, width) if width < features else nn.Identity()
        self.input_merger = None if job == "points" else nn.Sequential(_conv(3, width, 7), nn.ReLU())
        code = width // 4 if style.vggt and job != "view" else width
        self.first = _conv(width, code, bias=job == "points" or (style.vggt and job == "gaussians"))
        self.second = _conv(code, code) if job == "view" else None
        self.last = _conv(code, outputs, 1)

    def codes(self, tokens: Sequence[Tensor], image: Tensor) -> Tensor:
        """(pixels, code): what the last layer takes."""
        levels = []
        for values, project, resize, lateral in zip(
            tokens, self.projects, self.resize_layers, self.laterals.values(), strict=True
        ):
            maps = project(self.norm(values).unflatten(0, (1, math.isqrt(len(values)), -1)).permute(0, 3, 1, 2))
            levels.append(lateral(resize(maps + _position_code(maps) if self._coded else maps)))
        maps = 0
        for level in (3, 2, 1, 0):
            side = levels[level - 1].shape[2] if level else 2 * levels[0].shape[2]
            maps = self.fusions[str(level + 1)](maps, levels[level], side)
        maps = _resize(self.neck(maps), image.shape[1])
        if self.input_merger:
            maps = maps + self.input_merger(image[None].contiguous(memory_format=torch.channels_last))
        maps = self.first(maps + _position_code(maps) if self._coded else maps).relu()
        return (self.second(maps).relu() if self.second else maps)[0].flatten(1).T

    @property
    def last_layer(self) -> Tensor:
        """(outputs, code + 1), with the bias last."""
        assert self.last.bias is not None
        return torch.cat([self.last.weight.flatten(1), self.last.bias[:, None]], dim=1)

    def forward(self, tokens: Sequence[Tensor], image: Tensor) -> Tensor:
        return apply_layer(self.last_layer, self.codes(tokens, image))


def apply_layer(layer: Tensor, codes: Tensor) -> Tensor:
    return torch.addmm(layer[:, -1], codes, layer[:, :-1].T)
