"""What the three variants share: a backbone, and dense heads that give each pixel a Gaussian and a View MLP."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from ..progress import Progress, silent, track
from ..scene.view_mlps import weight_count
from .dense import DenseHead, Style

HIDDEN = 16
OUTPUTS = 86  # Mean 3, opacity 1, scale 3, rotation 4, then 25 harmonics for each channel in turn


class Size(NamedTuple):
    """The published networks have these sizes. A checkpoint may record others, under the key "size"."""

    width: int = 1024
    depth: int = 24
    decoder_width: int = 768
    decoder_depth: int = 12
    features: int = 256
    patches: int = 16  # Along each side of the input


class Inputs(NamedTuple):
    images: Tensor  # (views, 3, side, side) sRGB values
    intrinsics: Tensor  # (views, 3, 3), divided by the side

    def join(self, others: "Inputs") -> "Inputs":
        return Inputs(*map(torch.cat, zip(self, others, strict=True)))


class Prediction(NamedTuple):
    """In the first camera's frame. Gaussians are counted by view, row and column."""

    camera_to_world: Tensor  # (views, 4, 4)
    base: Tensor  # (views, pixels, OUTPUTS)
    codes: Tensor  # (views, pixels, code)
    layers: list[Tensor]  # From a code to a View MLP: the first view's, then the other views' if they have their own


class Network(nn.Module):
    patch: int

    def __init__(self, size: Size, style: Style, point_outputs: int, head_sets: int) -> None:
        super().__init__()
        self.side = self.patch * size.patches
        self.point_heads = nn.ModuleList(DenseHead(style, "points", point_outputs) for _ in range(head_sets))
        self.gaussian_heads = nn.ModuleList(DenseHead(style, "gaussians", OUTPUTS - 3) for _ in range(head_sets))
        self._style = style
        self.view_heads = self.new_view_heads()

    def new_view_heads(self) -> nn.ModuleList:
        """Their View MLPs have a zero output layer, and so leave the picture static."""
        heads = [DenseHead(self._style, "view", weight_count(HIDDEN, OUTPUTS)) for _ in self.point_heads]
        for parameter in (parameter for head in heads for parameter in head.last.parameters()):
            parameter.data[weight_count(HIDDEN, 0) :] = 0
        return nn.ModuleList(heads)

    def read(self, inputs: Inputs, contexts: int) -> tuple[Sequence[Tensor], Tensor]:
        """Patch tokens at four depths, and each view's pose. The views after the first `contexts` are targets."""
        raise NotImplementedError

    def shown_to_heads(self, image: Tensor) -> Tensor:
        raise NotImplementedError

    def to_points(self, outputs: Tensor) -> Tensor:
        raise NotImplementedError

    def locate(self, contexts: Inputs, targets: Inputs) -> Tensor:
        """The poses of both together."""
        poses = self.read(contexts.join(targets), len(contexts.images))[1]
        return poses[0].inverse() @ poses

    def forward(self, inputs: Inputs, progress: Progress = silent) -> Prediction:
        progress("Relating photos", 0)
        (tokens, poses), bases, codes = self.read(inputs, len(inputs.images)), [], []
        for view in track(range(len(poses)), "Making Gaussians", progress):
            own, given = (
                min(view, len(self.view_heads) - 1),
                ([t[view] for t in tokens], self.shown_to_heads(inputs.images[view])),
            )
            bases.append(
                torch.cat([self.to_points(self.point_heads[own](*given)), self.gaussian_heads[own](*given)], 1)
            )
            codes.append(cast(DenseHead, self.view_heads[own]).codes(*given))
        layers = [cast(DenseHead, head).last_layer for head in self.view_heads]
        return Prediction(poses[0].inverse() @ poses, torch.stack(bases), torch.stack(codes), layers)


def rigid(rotations: Tensor, translations: Tensor) -> Tensor:
    last_row = torch.eye(4, device=rotations.device)[3].expand(len(rotations), 1, 4)
    return torch.cat([torch.cat([rotations, translations[..., None]], dim=2), last_row], dim=1)
