"""The CPU pass as a torch operation."""

from typing import Any

import torch
from torch import Tensor

from .cpu.frame_pass import Batch, FramePass
from .request import FrameRequest
from .tables import Wiring
from .view import make_view


class _Render(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, request: FrameRequest, wiring: Wiring, base: Tensor, weights: Tensor) -> Any:
        (instance,) = request.instances
        tables = (table.detach().contiguous().numpy() for table in (base, weights))
        context.frame_pass = FramePass(request, [Batch(make_view(request, instance, wiring), wiring.links, *tables)])
        frame = context.frame_pass.frame
        outputs = torch.from_numpy(frame.colour), torch.from_numpy(frame.depth)
        context.save_for_backward(base, weights, *outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *given: Tensor) -> Any:
        _ = context.saved_tensors  # Raises if one of the arrays that the kernels are about to read was edited.
        arrays = (gradient.contiguous().numpy() for gradient in given)
        ((for_base, for_weights),) = context.frame_pass.backward(*arrays, [context.needs_input_grad[3]])
        return None, None, torch.from_numpy(for_base), None if for_weights is None else torch.from_numpy(for_weights)


def render_differentiably(
    request: FrameRequest, wiring: Wiring, base: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """A frame's colour and depth, with gradients for `base` and `weights`, which are laid out by `to_blocks`.

    They take the place of the arrays of the request's one scene. Its conventions still apply.
    """
    return _Render.apply(request, wiring, base, weights)
