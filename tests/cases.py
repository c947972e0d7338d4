"""Frame requests that between them reach every branch of the renderer."""

from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from viewsplat import FrameRequest, Instance
from viewsplat.render import definition
from viewsplat.render.autograd import render_differentiably
from viewsplat.render.probe import PROBE_CAMERA, probe_scene
from viewsplat.render.request import Region
from viewsplat.render.tables import STATIC, wire_directly
from viewsplat.scene.gaussians import OPACITY, ROTATION, SCALE, Gaussians


def transform(rotation=(0, 0, 0), scale=(1, 1, 1), translation=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(rotation).as_matrix() * scale
    matrix[:3, 3] = translation
    return matrix


def with_raw(scene, edit, **changes):
    raw = scene.gaussians.raw.copy()
    edit(raw)
    return replace(scene, gaussians=Gaussians(raw, **changes))


def paper_style():
    def widen(raw):
        raw[:, SCALE:ROTATION] = np.random.default_rng(1).uniform(-30, 400, (len(raw), 3))

    scene = with_raw(probe_scene(), widen, scale_activation="softplus")
    return replace(scene, mlps=replace(scene.mlps, viewpoint="inverse_pose"))


def sparse():
    scene = probe_scene(degree=0)
    layers = scene.mlps.layers[:1] * 2 * (np.random.default_rng(3).random(scene.mlps.layers.shape[1:]) < 0.2)
    return replace(scene, mlps=replace(scene.mlps, layers=layers, starts=(0,)))


def opaque():
    def thicken(raw):
        raw[:, OPACITY] += 7
        raw[:, SCALE:ROTATION] += 1.5

    return with_raw(probe_scene(300, degree=0), thicken)


CAMERA = replace(PROBE_CAMERA, camera_to_world=transform((0.1, -0.15, 0.3), translation=(0.3, 0.2, -0.4)))
MIRRORED = transform((0.2, 0.1, -0.4), (-1.3, 0.7, 1.1), (0.2, -0.1, 0.3))
MESH_DEPTH = np.random.default_rng(2).uniform(2, 6, (CAMERA.height, CAMERA.width)).astype(np.float32)
CROP = transform((0, 0, 0.4), (0.6, 1, 0.8), (0.2, 0, -2.6))
REGIONS = (
    Region(CROP),
    Region(transform((0, 0, 0), (0.5,) * 3, (-1, 0, -2)), "sphere"),
    Region(transform(translation=(0, 0, -3)), "sphere", keep=False),
)
INSIDE = transform(translation=(0, 0, 3.5))

SINGLE = {
    **{f"degree {d}": FrameRequest(CAMERA, [Instance(probe_scene(degree=d, seed=d))]) for d in range(4)},
    "static": FrameRequest(CAMERA, [Instance(replace(probe_scene(), mlps=None))]),
    "lens shift": FrameRequest(replace(CAMERA, cx=4.0, cy=30.0), [Instance(probe_scene())]),
    "orthographic": FrameRequest(
        replace(CAMERA, orthographic=True, fx=8, fy=9, camera_to_world=INSIDE), [Instance(probe_scene())], near=-9
    ),
    "mirrored": FrameRequest(CAMERA, [Instance(probe_scene(), MIRRORED, adaptation=0.6, opacity=0.8, splat_size=1.4)]),
    "antialiased": FrameRequest(CAMERA, [Instance(probe_scene(), splat_size=0.3, antialias=True)]),
    "distant": FrameRequest(CAMERA, [Instance(probe_scene(), splat_size=0.12, antialias=True)]),
    "cropped": FrameRequest(CAMERA, [Instance(probe_scene(), exposure=0.7, scene_to_crop=CROP)]),
    "regions": FrameRequest(CAMERA, [Instance(probe_scene(), regions=REGIONS)]),
    "erased": FrameRequest(CAMERA, [Instance(probe_scene(), regions=REGIONS[2:])]),
    "clipped": FrameRequest(CAMERA, [Instance(probe_scene())], near=3, far=4.5),
    "mesh depth": FrameRequest(CAMERA, [Instance(probe_scene())], mesh_depth=MESH_DEPTH),
    "paper": FrameRequest(CAMERA, [Instance(paper_style())]),
    "sparse": FrameRequest(CAMERA, [Instance(sparse())]),
    "opaque": FrameRequest(CAMERA, [Instance(opaque())]),
}
CASES = SINGLE | {
    "two objects": FrameRequest(CAMERA, [Instance(probe_scene()), Instance(probe_scene(37, 1, seed=5), MIRRORED)]),
    "all behind": FrameRequest(CAMERA, [Instance(probe_scene(), transform(translation=(0, 0, -20)))]),
}


def tensors(scene):
    weights = scene.mlps.expand() if scene.mlps else np.empty((len(scene.gaussians), 0))
    return tuple(torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in (scene.gaussians.raw, weights))


def assert_matches_definition(frame, request):
    colour, depth = definition.render(request, [tensors(instance.scene) for instance in request.instances])
    np.testing.assert_allclose(frame.colour, colour.detach(), atol=2e-4)
    np.testing.assert_allclose(frame.depth, depth.detach(), atol=1e-3)


def through_autograd(renderer, request, raw, weights):
    mlps = request.instances[0].scene.mlps
    tables = [table.detach().float().to(renderer.memory).requires_grad_() for table in (raw, weights)]
    return render_differentiably(renderer, request, wire_directly(mlps) if mlps else STATIC, *tables), tables


def assert_gradients_match_definition(renderer, request):
    inputs = tensors(request.instances[0].scene)
    expected = definition.render(request, [inputs])
    generator = torch.Generator().manual_seed(0)
    given = [torch.randn(output.shape, generator=generator) for output in expected]
    torch.autograd.backward(expected, [gradient.double() for gradient in given])
    outputs, tables = through_autograd(renderer, request, *inputs)
    torch.autograd.backward(outputs, [gradient.to(renderer.memory) for gradient in given])
    for ours, theirs in zip(tables, inputs, strict=True):
        if theirs.numel():
            size = theirs.grad.abs().amax(0) + 1e-6
            np.testing.assert_allclose(ours.grad.cpu() / size, theirs.grad / size, atol=2e-3)
    assert inputs[0].grad[:, :14].abs().amax(0).min() > 0


def crowded():
    """Lists of several runs of the GPU's sort, of uneven lengths."""

    def thin(raw):
        raw[:, OPACITY] = -4
        raw[:, SCALE:ROTATION] -= 1.5

    scene = with_raw(replace(probe_scene(900, degree=0), mlps=None), thin)
    return FrameRequest(replace(CAMERA.resized(20, 10), fx=8, fy=8), [Instance(scene)])


def wide():
    """Splats that cover more tiles than one GPU thread files."""
    return FrameRequest(
        replace(CAMERA, width=420, height=3, cx=200, cy=0, fx=900, fy=1), [Instance(probe_scene(12), splat_size=4)]
    )
