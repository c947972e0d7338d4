"""Transformer blocks. Tokens are (views, tokens, width). Attributes have the names that checkpoints give them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

HEAD_WIDTH, ROTARY_BASE = 64, 100.0


def patch_positions(side: int, device: torch.device) -> Tensor:
    """(side², 2) rows and columns."""
    return torch.cartesian_prod(*[torch.arange(side, device=device)] * 2)


def rotary_angles(positions: Tensor) -> Tensor:
    """(tokens, 2, frequencies): half of each head turns with the token's row, and half with its column."""
    count = HEAD_WIDTH // 4
    return positions[..., None] * ROTARY_BASE ** -(torch.arange(count, device=positions.device) / count)


def _rotate(values: Tensor, angles: Tensor | None) -> Tensor:
    if angles is None:
        return values
    a, b = values.unflatten(-1, (2, 2, -1)).unbind(-2)
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([a * cos - b * sin, b * cos + a * sin], dim=-2).flatten(-3)


def _by_head(values: Tensor, head_width: int = HEAD_WIDTH) -> Tensor:
    return values.unflatten(-1, (-1, head_width)).transpose(1, 2)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
    return scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)


class Mlp(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(gelu(self.fc1(tokens)))


class SelfAttention(nn.Module):
    def __init__(self, width: int, head_width: int = HEAD_WIDTH, normed: bool = False) -> None:
        super().__init__()
        self.qkv, self.proj, self._head_width = nn.Linear(width, 3 * width), nn.Linear(width, width), head_width
        self.q_norm, self.k_norm = (nn.LayerNorm(head_width) if normed else nn.Identity() for _ in range(2))

    def forward(self, tokens: Tensor, angles: Tensor | None, mask: Tensor | None = None) -> Tensor:
        query, key, value = _by_head(self.qkv(tokens), self._head_width).chunk(3, dim=1)
        return self.proj(_attend(_rotate(self.q_norm(query), angles), _rotate(self.k_norm(key), angles), value, mask))


class CrossAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.projq, self.projk, self.projv, self.proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, tokens: Tensor, everyone: Tensor, angles: Tensor, sees: Tensor) -> Tensor:
        """`sees` is (views of `tokens`, views of `everyone`): which may be attended to."""
        keys, values = _rotate(_by_head(self.projk(everyone)), angles), _by_head(self.projv(everyone))
        queries = _rotate(_by_head(self.projq(tokens)), angles).split(1)
        chosen = ([part[row].transpose(0, 1).flatten(1, 2)[None] for part in (keys, values)] for row in sees)
        return self.proj(torch.cat([_attend(query, *pair) for query, pair in zip(queries, chosen, strict=True)]))


class Block(nn.Module):
    def __init__(
        self, width: int, eps: float, scaled: bool = False, normed: bool = False, head_width: int = HEAD_WIDTH
    ) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.attn, self.mlp = SelfAttention(width, head_width, normed), Mlp(width, 4 * width, width)
        self.ls1, self.ls2 = (nn.Parameter(torch.ones(width)) if scaled else 1.0 for _ in range(2))

    def forward(self, tokens: Tensor, angles: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        tokens = tokens + self.ls1 * self.attn(self.norm1(tokens), angles, mask)
        return tokens + self.ls2 * self.mlp(self.norm2(tokens))


class DecoderBlock(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.norm1, self.norm2, self.norm3, self.norm_y = (nn.LayerNorm(width, eps) for _ in range(4))
        self.attn, self.cross_attn, self.mlp = SelfAttention(width), CrossAttention(width), Mlp(width, 4 * width, width)

    def forward(self, tokens: Tensor, everyone: Tensor, angles: Tensor, sees: Tensor) -> Tensor:
        tokens = tokens + self.attn(self.norm1(tokens), angles)
        tokens = tokens + self.cross_attn(self.norm2(tokens), self.norm_y(everyone), angles, sees)
        return tokens + self.mlp(self.norm3(tokens))
