from dataclasses import replace

import numpy as np
import pytest
import torch
from cases import (
    CAMERA,
    CASES,
    MIRRORED,
    SINGLE,
    assert_gradients_match_definition,
    assert_matches_definition,
    tensors,
    through_autograd,
    transform,
    with_raw,
)

from viewsplat import FrameRequest, Instance, create_renderer
from viewsplat.render import definition
from viewsplat.render.autograd import render_differentiably
from viewsplat.render.comparison import psnr
from viewsplat.render.encoding import to_linear, to_srgb8
from viewsplat.render.probe import probe_scene
from viewsplat.render.tables import mlp_table
from viewsplat.scene.gaussians import HARMONICS, MEAN, OPACITY, ROTATION, SCALE
from viewsplat.scene.view_mlps import weight_count

ATTRIBUTES = {
    "position": range(MEAN, OPACITY),
    "opacity": range(OPACITY, SCALE),
    "scale": range(SCALE, ROTATION),
    "rotation": range(ROTATION, HARMONICS),
    "colour": range(HARMONICS, HARMONICS + 3),
}
renderer = create_renderer("cpu")
render = renderer.render


def picture(scene, camera=CAMERA, **settings):
    return render(FrameRequest(camera, [Instance(scene, **settings)])).colour


@pytest.mark.parametrize("name", CASES)
def test_frames_match_the_definition(name):
    assert_matches_definition(render(CASES[name]), CASES[name])


def test_many_tiles_and_threads_match_the_definition():
    def shrink(raw):
        raw[:, SCALE:ROTATION] -= 2
        raw[::10, MEAN] *= 0.3
        raw[np.arange(len(raw)) % 10 > 0, 2] *= -1  # Behind the camera, which keeps the definition quick.

    request = FrameRequest(CAMERA.resized(70, 37), [Instance(with_raw(probe_scene(9000, degree=0), shrink))])
    assert_matches_definition(render(request), request)


@pytest.mark.parametrize("name", SINGLE)
def test_gradients_match_the_definition(name):
    assert_gradients_match_definition(renderer, SINGLE[name])


def test_gradients_reach_the_codes_of_a_sparse_layer():
    request = SINGLE["sparse"]
    scene = request.instances[0].scene
    raw, weights = tensors(scene)
    definition.render(request, [(raw, weights)])[0].square().sum().backward()
    codes = torch.tensor(scene.mlps.codes, dtype=torch.float32, requires_grad=True)
    render_differentiably(renderer, request, mlp_table(scene)[0], raw, codes)[0].square().sum().backward()
    expected = weights.grad.numpy() @ scene.mlps.layers[0, :, :-1]
    np.testing.assert_allclose(codes.grad, expected, atol=1e-3)


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_each_attributes_residual_changes_the_picture(attribute):
    scene, columns = probe_scene(degree=0), tuple(ATTRIBUTES[attribute])
    layers = scene.mlps.layers[:, : weight_count(scene.mlps.hidden, len(columns))]
    request = FrameRequest(CAMERA, [Instance(replace(scene, mlps=replace(scene.mlps, layers=layers, outputs=columns)))])
    assert_matches_definition(render(request), request)
    assert np.abs(render(request).colour - picture(scene, adaptation=0)).max() > 0.005


def test_a_zero_output_layer_gives_exactly_the_static_picture():
    scene = probe_scene()
    layers = scene.mlps.layers.copy()
    layers[:, weight_count(scene.mlps.hidden, 0) :] = 0
    zeroed, static = replace(scene, mlps=replace(scene.mlps, layers=layers)), picture(replace(scene, mlps=None))
    (with_every_link, _), _ = through_autograd(renderer, FrameRequest(CAMERA, [Instance(zeroed)]), *tensors(zeroed))
    assert np.array_equal(picture(zeroed), static)
    assert np.array_equal(with_every_link.detach(), static)
    assert np.array_equal(picture(scene, adaptation=0), static)
    assert not np.allclose(picture(scene), static, atol=0.05)


@pytest.mark.parametrize("name", ["degree 3", "orthographic", "paper"])
def test_moving_object_and_camera_together_changes_nothing(name):
    request, motion = CASES[name], transform((1, 2, -0.5), translation=(5, -3, 2))
    camera = replace(request.camera, camera_to_world=motion @ request.camera.camera_to_world)
    moved = replace(request, camera=camera, instances=[Instance(request.instances[0].scene, motion)])
    np.testing.assert_allclose(render(moved).colour, render(request).colour, atol=1e-4)


def test_a_mirrored_object_gives_the_mirrored_picture():
    camera, scene = replace(CAMERA, cx=CAMERA.width / 2, camera_to_world=np.eye(4)), probe_scene()
    mirrored = picture(scene, camera, scene_to_world=transform(scale=(-1, 1, 1)))
    np.testing.assert_allclose(mirrored[:, ::-1], picture(scene, camera), atol=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30, -1e30, 0])
def test_broken_gaussians_leave_the_frame_finite(value):
    def spoil(raw):
        raw[np.arange(raw.shape[1]), np.arange(raw.shape[1])] = value
        raw[-1] = value

    frame = render(FrameRequest(CAMERA, [Instance(with_raw(probe_scene(120), spoil))]))
    assert np.isfinite(frame.colour).all() and np.isfinite(frame.depth).all()
    assert frame.colour[..., 3].max() > 0.5


def test_nothing_to_draw_gives_a_clear_frame():
    flat = Instance(probe_scene(), MIRRORED @ transform(scale=(1, 0, 1)))
    for instances in ([], [flat], [Instance(probe_scene(0))]):
        assert not render(FrameRequest(CAMERA, instances)).colour.any()


def test_encodings_follow_the_srgb_standard():
    frame = render(CASES["degree 3"])
    alpha = frame.colour[..., 3:]
    straight = frame.colour[..., :3] / np.maximum(alpha, 1e-9)
    linear = np.where(straight > 0.04045, ((straight + 0.055) / 1.055) ** 2.4, straight / 12.92)
    np.testing.assert_allclose(to_linear(frame, np.empty_like(frame.colour)), np.dstack([linear * alpha, alpha]), 1e-5)
    np.testing.assert_allclose(to_srgb8(frame), np.dstack([straight, alpha]).clip(0, 1) * 255, atol=0.501)


def test_a_frame_is_not_reused_while_any_part_of_it_is_held():
    held = [render(CASES[f"degree {number % 4}"]).depth[2:] for number in range(8)]
    assert all(np.array_equal(held[i], held[i + 4]) and not np.array_equal(held[i], held[i + 1]) for i in range(4))


def test_a_large_dense_table_is_read_at_half_precision(monkeypatch):
    halved = picture(probe_scene(9000))
    monkeypatch.setattr("viewsplat.render.tables._CACHED_WEIGHTS", 1 << 40)
    assert 45 < psnr(halved, picture(probe_scene(9000))) < 119
