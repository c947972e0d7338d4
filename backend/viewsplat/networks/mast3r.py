"""`spf` and `spfv2`: an encoder for each view alone, then one decoder for the first view and one for the rest."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from .attention import Block, DecoderBlock, patch_positions, rotary_angles
from .dense import Style
from .network import Inputs, Network, Size, rigid

_EPS = 1e-6
_LEAST_DIVISOR, _GREATEST_DIVISOR = 0.25, 100.0  # Of a homogeneous translation


class _PoseHead(nn.Module):
    def __init__(self, width: int, homogeneous: bool) -> None:
        super().__init__()
        self.more_mlps = nn.Sequential(
            nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, width // 4), nn.ReLU()
        )
        self.fc_t, self.fc_rot = nn.Linear(width // 4, 3 + homogeneous), nn.Linear(width // 4, 6)

    def forward(self, summaries: Tensor) -> Tensor:
        features = self.more_mlps(summaries)
        translations, (first, second) = self.fc_t(features), self.fc_rot(features).chunk(2, dim=1)
        if translations.shape[1] == 4:
            divisor = softplus(translations[:, 3:], math.log(2) / (1 - _LEAST_DIVISOR)) + _LEAST_DIVISOR
            translations = translations[:, :3] / divisor.clamp(max=_GREATEST_DIVISOR)
        first = normalize(first)
        second = normalize(second - first * (first * second).sum(1, keepdim=True))
        return rigid(torch.stack([first, second, first.cross(second, dim=1)], dim=1), translations)


class Mast3r(Network):
    patch = 16

    def __init__(self, size: Size, masked: bool) -> None:
        """`masked` is spfv2: contexts never attend to targets, and each view has a pose token."""
        wide, narrow = size.width, size.decoder_width
        style = Style((wide, narrow, narrow, narrow), [narrow // n for n in (8, 4, 2, 1)], size.features, vggt=False)
        super().__init__(size, style, point_outputs=3, head_sets=2)
        self.patch_embed, self.intrinsic_encoder = nn.Conv2d(3, wide, self.patch, self.patch), nn.Linear(9, wide)
        self.enc_blocks = nn.ModuleList(Block(wide, _EPS) for _ in range(size.depth))
        self.enc_norm, self.dec_norm = nn.LayerNorm(wide, _EPS), nn.LayerNorm(narrow, _EPS)
        self.decoder_embed = nn.Linear(wide, narrow)
        self.dec_blocks, self.dec_blocks2 = (
            nn.ModuleList(DecoderBlock(narrow, _EPS) for _ in range(size.decoder_depth)) for _ in range(2)
        )
        self.pose_token = nn.Parameter(torch.zeros(1, 1, 1, wide)) if masked else None
        self.pose_head, self.pose_head2 = (_PoseHead(narrow if masked else wide + narrow, not masked) for _ in range(2))

    def shown_to_heads(self, image: Tensor) -> Tensor:
        return 2 * image - 1

    def to_points(self, outputs: Tensor) -> Tensor:
        return normalize(outputs, eps=1e-8) * outputs.norm(dim=1, keepdim=True).expm1()

    def read(self, inputs: Inputs, contexts: int) -> tuple[Sequence[Tensor], Tensor]:
        tokens = self.patch_embed(self.shown_to_heads(inputs.images)).flatten(2).mT
        (views, patches, _), lens = tokens.shape, self.intrinsic_encoder(inputs.intrinsics.flatten(1))[:, None]
        side, sees = math.isqrt(patches), ~torch.eye(views, dtype=torch.bool, device=tokens.device)
        grid = patch_positions(side, tokens.device)
        angles = rotary_angles(
            torch.cat([grid, grid.new_tensor([(side, 0), (side + 1, 0)])])
        )  # Extra tokens lie below.
        if self.pose_token is None:
            tokens = torch.cat([tokens, lens], dim=1)
        for block in self.enc_blocks:
            tokens = block(tokens, angles[: tokens.shape[1]])
        tokens = self.enc_norm(tokens)
        if self.pose_token is not None:
            tokens = torch.cat([tokens, lens, self.pose_token[0].expand_as(lens)], dim=1)
            sees[:contexts, contexts:] = False
        stages, angles, tokens = [tokens], angles[: tokens.shape[1]], self.decoder_embed(tokens)
        for first, rest in zip(self.dec_blocks, self.dec_blocks2, strict=True):
            tokens = torch.cat(
                [first(tokens[:1], tokens, angles, sees[:1]), rest(tokens[1:], tokens, angles, sees[1:])]
            )
            stages.append(tokens)
        depth, stages[-1] = len(self.dec_blocks), self.dec_norm(tokens)
        taps = [stages[i][:, :patches] for i in (0, depth // 2, 3 * depth // 4, depth)]
        summaries = torch.cat([taps[0], taps[-1]], dim=2).mean(1) if self.pose_token is None else stages[-1][:, -1]
        poses = torch.cat([self.pose_head(summaries[:1]), self.pose_head2(summaries[1:])])
        if self.pose_token is None:  # Its unit is the distance between the outer contexts.
            poses = rigid(poses[:, :3, :3], poses[:, :3, 3] / (poses[0] - poses[contexts - 1])[:3, 3].norm())
        return taps, poses
