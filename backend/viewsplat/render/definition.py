"""What a frame is, in plain torch. Tests hold the kernels to it; it is far too slow for real scenes."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from ..scene.gaussians import HARMONICS, MEAN, OPACITY, ROTATION, SCALE, SOFTPLUS_GAIN, SOFTPLUS_LIMIT
from ..scene.view_mlps import DISTANCE_EPSILON, INPUTS, ViewMlps
from .request import FrameRequest, Instance
from .view import STRETCH_MARGIN, eyes, strength


def residuals(mlps: ViewMlps, weights: Tensor, to_eye: Tensor) -> Tensor:
    hidden, outputs = mlps.hidden, len(mlps.outputs)
    w1, b1, w2, b2 = weights.split([hidden * INPUTS, hidden, outputs * hidden, outputs], dim=1)
    distance = to_eye.norm(dim=1, keepdim=True) + DISTANCE_EPSILON
    inputs = torch.cat([to_eye / distance, distance.log()], dim=1)
    units = (torch.einsum("nhi,ni->nh", w1.view(-1, hidden, INPUTS), inputs) + b1).relu()
    return torch.einsum("noh,nh->no", w2.view(-1, outputs, hidden), units) + b2


def harmonics(directions: Tensor, count: int) -> Tensor:
    """The first `count` real spherical harmonics, from the associated Legendre recurrence."""
    x, y, z = directions.unbind(1)
    basis = []
    for index in range(count):
        degree = math.isqrt(index)
        order = index - degree * (degree + 1)
        m = abs(order)
        before, legendre = torch.zeros_like(z), torch.full_like(z, (-1) ** m * math.prod(range(1, 2 * m, 2)))
        for n in range(m + 1, degree + 1):
            before, legendre = legendre, ((2 * n - 1) * z * legendre - (n + m - 1) * before) / (n - m)
        wave = torch.complex(x, y) ** m * (math.sqrt(2) if m else 1)
        norm = math.sqrt((2 * degree + 1) / (4 * math.pi) * math.factorial(degree - m) / math.factorial(degree + m))
        basis.append(norm * legendre * (wave.imag if order < 0 else wave.real))
    return torch.stack(basis, dim=1)


def rotation_matrices(quaternions: Tensor) -> Tensor:
    w, x, y, z = quaternions.unbind(1)
    zero = torch.zeros_like(w)
    cross = torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], dim=1).view(-1, 3, 3)
    return torch.eye(3, device=w.device) + 2 * w[:, None, None] * cross + 2 * cross @ cross


def shown(instance: Instance, means: Tensor) -> Tensor:
    kept = torch.full_like(means[:, 0], not any(region.keep for region in instance.all_regions), dtype=torch.bool)
    for region in sorted(instance.all_regions, key=lambda region: not region.keep):
        matrix = means.new_tensor(region.scene_to_unit)
        inside = (means @ matrix[:3, :3].T + matrix[:3, 3]).norm(2 if region.shape == "sphere" else math.inf, 1) <= 1
        kept = kept | inside if region.keep else kept & ~inside
    return kept


def activate(request: FrameRequest, instance: Instance, raw: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    """The refined Gaussians' means, quaternions, scales, opacities and colours."""
    scene, perspective = instance.scene, not request.camera.orthographic
    eye, mlp_eye = map(raw.new_tensor, eyes(request, instance))
    inside = shown(instance, raw[:, MEAN:OPACITY])
    if scene.mlps:
        change = residuals(scene.mlps, weights, mlp_eye - perspective * raw[:, MEAN:OPACITY])
        raw = raw.index_add(
            1, torch.tensor(scene.mlps.outputs, device=raw.device), strength(request, instance) * change
        )
    means, scales, coefficients = raw[:, MEAN:OPACITY], raw[:, SCALE:ROTATION], raw[:, HARMONICS:].unflatten(1, (-1, 3))
    exponential = scene.gaussians.scale_activation == "exp"
    scales = scales.exp() if exponential else (SOFTPLUS_GAIN * softplus(scales)).clamp(max=SOFTPLUS_LIMIT)
    basis = harmonics(normalize(perspective * means - eye), coefficients.shape[1])
    colours = (torch.einsum("nk,nkc->nc", basis, coefficients) + 0.5).relu() * instance.gain
    opacities = raw[:, OPACITY].sigmoid() * instance.opacity * inside
    return means, normalize(raw[:, ROTATION:HARMONICS]), scales * instance.splat_size, opacities, colours


def splats(request: FrameRequest, instance: Instance, raw: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    """Centres, screen covariances, opacities, colours and depths."""
    camera, perspective = request.camera, not request.camera.orthographic
    means, quaternions, scales, opacities, colours = activate(request, instance, raw, weights)
    to_camera = raw.new_tensor(camera.world_to_camera @ instance.scene_to_world)
    points = means @ to_camera[:3, :3].T + to_camera[:3, 3]
    focal, centre, size = raw.new_tensor(
        [[camera.fx, camera.fy], [camera.cx, camera.cy], [camera.width, camera.height]]
    )
    zoom = focal / points[:, 2:] ** perspective
    centres = points[:, :2] * zoom + centre
    slopes = perspective * (centres.clamp(-STRETCH_MARGIN * size, (1 + STRETCH_MARGIN) * size) - centre) / focal
    jacobians = zoom[..., None] * (to_camera[:2, :3] - slopes[..., None] * to_camera[2, :3])
    axes = jacobians @ rotation_matrices(quaternions) * scales[:, None]
    bare = axes @ axes.mT
    added = (0.3 - instance.antialiased * 2 * bare.det() / (bare[:, 0, 0] + bare[:, 1, 1])).relu()
    covariances = bare + added[:, None, None] * torch.eye(2, device=raw.device)
    if instance.antialiased:
        opacities = opacities * (bare.det().clamp(min=1e-20) / covariances.det()).sqrt().clamp(min=0.03)
    return centres, covariances, opacities, colours, points[:, 2]


def render(request: FrameRequest, tensors: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Colour and depth. `tensors` holds each instance's raw Gaussians and expanded View MLP weights."""
    parts = [splats(request, instance, *pair) for instance, pair in zip(request.instances, tensors, strict=True)]
    centres, covariances, opacities, colours, depths = (torch.cat(values) for values in zip(*parts, strict=True))
    order = depths.argsort(stable=True)
    order = order[(depths[order] > request.near) & (depths[order] < request.far)]

    pixels = torch.meshgrid(torch.arange(request.camera.width), torch.arange(request.camera.height), indexing="xy")
    offsets = torch.stack(pixels, dim=2)[:, :, None] + 0.5 - centres[order]
    distances = torch.einsum("yxni,nij,yxnj->yxn", offsets, covariances[order].inverse(), offsets)
    alphas = (opacities[order] * torch.exp(-distances / 2)).clamp(max=0.99)
    alphas = alphas * (alphas >= 1 / 255)
    if request.mesh_depth is not None:
        alphas = alphas * (depths[order] < torch.tensor(request.mesh_depth)[..., None])
    clear = (1 - alphas).cumprod(2) / (1 - alphas)
    shares = alphas * clear * (clear > 1e-4)
    alpha = shares.sum(2)
    return torch.dstack([shares @ colours[order], alpha]), shares @ depths[order] / torch.where(alpha > 0, alpha, 1)
