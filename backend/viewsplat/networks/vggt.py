"""`spfv2l`: DINOv2 for each view alone, then attention within each view and across all of them, in turn."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, layer_norm, normalize, pad

from ..render.definition import rotation_matrices
from .attention import HEAD_WIDTH, Block, Mlp, patch_positions, rotary_angles
from .dense import Style
from .network import Inputs, Network, Size, rigid

_PATCH, _REGISTERS, _TRAINED_PATCHES = 14, 4, 37
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_TAPS = (4, 11, 17, 23)  # Of 24 blocks
_POSE, _POSE_ROUNDS = 9, 4  # Translation, quaternion with w last, and two fields of view


def _tokens(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(1, *shape))


class _Dino(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.patch_embed, self.norm = nn.Conv2d(3, size.width, _PATCH, _PATCH), nn.LayerNorm(size.width, 1e-6)
        self.cls_token, self.register_tokens = _tokens(1, size.width), _tokens(_REGISTERS, size.width)
        self.pos_embed = _tokens(1 + _TRAINED_PATCHES**2, size.width)
        self.blocks = nn.ModuleList(Block(size.width, 1e-6, scaled=True) for _ in range(size.depth))

    def forward(self, images: Tensor) -> Tensor:
        mean, deviation = images.new_tensor([_MEAN, _DEVIATION])[..., None, None]
        maps, places = self.patch_embed((images - mean) / deviation), self.pos_embed[:, 1:].mT
        maps = maps + interpolate(
            places.unflatten(2, (_TRAINED_PATCHES, -1)), maps.shape[2:], mode="bicubic", antialias=True
        )
        extras = torch.cat([self.cls_token + self.pos_embed[:, :1], self.register_tokens], dim=1)
        tokens = torch.cat([extras.expand(len(maps), -1, -1), maps.flatten(2).mT], dim=1)
        for block in self.blocks:
            tokens = block(tokens)
        return self.norm(tokens)[:, extras.shape[1] :]


class _CameraHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*(Block(width, 1e-5, scaled=True, head_width=2 * HEAD_WIDTH) for _ in range(4)))
        self.token_norm, self.trunk_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.empty_pose_tokens, self.embed_pose = _tokens(1, _POSE), nn.Linear(_POSE, width)
        self.poseLN_modulation = nn.Sequential(nn.SiLU(), nn.Linear(width, 3 * width))
        self.pose_branch = Mlp(width, width // 2, _POSE)

    def forward(self, summaries: Tensor) -> Tensor:
        """Each round sees the last one's poses, and adds a correction."""
        tokens = self.token_norm(summaries)[None]
        plain, poses = layer_norm(tokens, tokens.shape[2:], eps=1e-6), tokens.new_zeros(_POSE)
        for done in range(_POSE_ROUNDS):
            guess = poses.detach() if done else self.empty_pose_tokens
            shift, scale, gate = self.poseLN_modulation(self.embed_pose(guess)).chunk(3, dim=2)
            steered = tokens + gate * (plain * (1 + scale) + shift)
            poses = poses.detach() + self.pose_branch(self.trunk_norm(self.trunk(steered)))
        return rigid(rotation_matrices(normalize(poses[0, :, [6, 3, 4, 5]])), poses[0, :, :3]).inverse()


class Vggt(Network):
    patch = _PATCH

    def __init__(self, size: Size) -> None:
        width = size.width
        style = Style([2 * width] * 4, [width // 4, width // 2, width, width], size.features, vggt=True)
        super().__init__(size, style, point_outputs=4, head_sets=1)
        self.patch_embed, self.intrinsic_encoder = _Dino(size), nn.Linear(9, width)
        self.camera_token, self.register_token = _tokens(2, 1, width), _tokens(2, _REGISTERS, width)
        self.frame_blocks, self.global_blocks = (
            nn.ModuleList(Block(width, 1e-5, scaled=True, normed=True) for _ in range(size.depth)) for _ in range(2)
        )
        self.camera_head = _CameraHead(2 * width)

    def shown_to_heads(self, image: Tensor) -> Tensor:
        return image

    def to_points(self, outputs: Tensor) -> Tensor:
        return outputs[:, :3].sign() * outputs[:, :3].abs().expm1()

    def read(self, inputs: Inputs, contexts: int) -> tuple[Sequence[Tensor], Tensor]:
        patches = self.patch_embed(inputs.images)
        views, count = torch.arange(len(patches), device=patches.device), patches.shape[1]
        extras = torch.cat([self.camera_token, self.register_token], dim=2)[0, views.clamp(max=1)]
        tokens = torch.cat([self.intrinsic_encoder(inputs.intrinsics.flatten(1))[:, None], extras, patches], dim=1)
        positions = pad(patch_positions(math.isqrt(count), patches.device) + 1, (0, 0, tokens.shape[1] - count, 0))
        angles, is_context, stages = rotary_angles(positions), (views < contexts).repeat_interleave(len(positions)), []
        mask = None if contexts == len(views) else is_context | ~is_context[:, None]
        for within, across in zip(self.frame_blocks, self.global_blocks, strict=True):
            alone = within(tokens, angles)
            tokens = across(alone.flatten(0, 1)[None], angles.repeat(len(views), 1, 1), mask).view_as(alone)
            stages.append(torch.cat([alone, tokens], dim=2))
        # The camera head reads each view's first token. Here that is the intrinsics', not the camera token.
        return [stages[tap * len(stages) // 24][:, -count:] for tap in _TAPS], self.camera_head(stages[-1][:, 0])
