"""A frame as a torch operation."""

from typing import Any

import torch
from torch import Tensor

from ..kernels.lanes import LANES
from .renderer import Renderer, Tables
from .request import FrameRequest
from .tables import Wiring


class _Render(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, renderer: Renderer, request: FrameRequest, wiring: Wiring, base: Tensor, weights: Tensor
    ) -> Any:
        (instance,) = request.instances
        tables = Tables(wiring, *map(renderer.put, (wiring.links, base.detach(), weights.detach())))
        context.renderer, context.frame_pass = renderer, renderer.draw(request, [tables.batch(request, instance)])
        return torch.as_tensor(context.frame_pass.colour).clone(), torch.as_tensor(context.frame_pass.depth).clone()

    @staticmethod
    def backward(context: Any, *given: Tensor) -> Any:
        arrays, with_weights = (context.renderer.put(g.contiguous()) for g in given), context.needs_input_grad[4]
        for_base, for_weights = map(torch.as_tensor, context.frame_pass.backward(*arrays, with_weights))
        return None, None, None, for_base, for_weights if with_weights else None


def _to_blocks(table: Tensor) -> Tensor:
    padded = torch.nn.functional.pad(table.float(), (0, 0, 0, -len(table) % LANES), value=torch.nan)
    return padded.unflatten(0, (-1, LANES)).transpose(1, 2).contiguous()


def render_differentiably(
    renderer: Renderer, request: FrameRequest, wiring: Wiring, raw: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """A frame's colour and depth, with gradients for `raw` and `weights`. Take them before the renderer next draws.

    They have a row for each Gaussian, and take the place of the arrays of the request's one scene. Its conventions
    still apply.
    """
    return _Render.apply(renderer, request, wiring, _to_blocks(raw), _to_blocks(weights))
