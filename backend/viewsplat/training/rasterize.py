"""Differentiable pictures of the head's output: by our kernels on the CPU, by gsplat on CUDA."""

import math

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
_TILE, _DEVIATIONS = 16, 3.33


def with_kernels(camera: Camera, raw: Tensor, codes: Tensor) -> Tensor:
    """(height, width, 4) premultiplied colour. `raw` and `codes` have a multiple of 16 columns, one a Gaussian."""
    blocks = (table.unflatten(1, (-1, LANES)).transpose(0, 1) for table in (raw, codes))
    return render_differentiably(FrameRequest(camera, [_INSTANCE]), _WIRING, *blocks)[0]


def with_gsplat(camera: Camera, raw: Tensor, codes: Tensor) -> Tensor:
    """gsplat sorts and blends. Its own projection has another anti-aliasing filter, so the definition's is used."""
    import gsplat

    assert _INSTANCE.scene.mlps
    layer, request = raw.new_tensor(_INSTANCE.scene.mlps.layers[0]), FrameRequest(camera, [_INSTANCE])
    weights = torch.addmm(layer[:, -1], codes.T, layer[:, :-1].T)
    splats = definition.splats(request, _INSTANCE, raw.T, weights)
    centres, covariances, opacities, colours, depths = (values[splats[-1] > request.near][None] for values in splats)
    radii = (_DEVIATIONS * covariances.diagonal(dim1=2, dim2=3).sqrt()).clamp(max=1e6).ceil().int()
    tiles = math.ceil(camera.width / _TILE), math.ceil(camera.height / _TILE)
    _, keys, entries = gsplat.isect_tiles(centres, radii, depths, _TILE, *tiles)
    blended = centres, covariances.inverse().flatten(2)[..., [0, 1, 3]], colours, opacities
    starts = gsplat.isect_offset_encode(keys, 1, *tiles)
    colour, alpha = gsplat.rasterize_to_pixels(*blended, camera.width, camera.height, _TILE, starts, entries)
    return torch.cat([colour[0], alpha[0]], dim=2)
