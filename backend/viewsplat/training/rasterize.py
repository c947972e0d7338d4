"""Differentiable pictures of the head's output: by our kernels on the CPU, by gsplat on CUDA."""

import numpy as np
import torch
from torch import Tensor

from ..kernels.lanes import LANES
from ..render import definition
from ..render.autograd import render_differentiably
from ..render.request import FrameRequest, Instance
from ..render.tables import mlp_table
from ..scene.camera import Camera
from ..stereo.head import CODE, OUTPUTS, assemble

# Only this scene's conventions are read. The tensors that are being trained take the place of its arrays.
_INSTANCE = Instance(assemble(np.empty((0, len(OUTPUTS)), np.float32), np.empty((0, CODE), np.float16), ()))
_WIRING = mlp_table(_INSTANCE.scene)[0]


def with_kernels(camera: Camera, raw: Tensor, codes: Tensor) -> Tensor:
    """(height, width, 4) premultiplied colour. `raw` and `codes` have a multiple of 16 columns, one a Gaussian."""
    blocks = (table.unflatten(1, (-1, LANES)).transpose(0, 1) for table in (raw, codes))
    return render_differentiably(FrameRequest(camera, [_INSTANCE]), _WIRING, *blocks)[0]


def with_gsplat(camera: Camera, raw: Tensor, codes: Tensor) -> Tensor:
    from gsplat import rasterization

    assert _INSTANCE.scene.mlps
    layer = raw.new_tensor(_INSTANCE.scene.mlps.layers[0])
    weights = torch.addmm(layer[:, -1], codes.T, layer[:, :-1].T)
    gaussians = definition.activate(FrameRequest(camera, [_INSTANCE]), _INSTANCE, raw.T, weights)
    cameras = raw.new_tensor(camera.world_to_camera)[None], raw.new_tensor(camera.intrinsics)[None]
    colour, alpha, _ = rasterization(*gaussians, *cameras, camera.width, camera.height)
    return torch.cat([colour[0], alpha[0]], dim=2)
