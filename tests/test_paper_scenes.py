"""The scene type can hold what the paper's networks produce."""

import numpy as np
import pytest
import torch
from cases import assert_matches_definition
from conftest import SHARED, needs_shared

from viewsplat import Camera, FrameRequest, Instance, Scene, create_renderer, load
from viewsplat.files import vsplat
from viewsplat.render import definition
from viewsplat.scene.gaussians import Gaussians
from viewsplat.scene.view_mlps import ViewMlps


@needs_shared
@pytest.mark.parametrize("variant", ["spf", "spfv2", "spfv2l"])
def test_the_authors_refined_gaussians_are_reproduced(variant):
    expected = np.load(SHARED / "parity" / f"{variant}.2views.npz")
    first, w2, b2 = np.split(expected["view_mlp"], [80, 80 + 86 * 16], axis=1)
    count = len(first)
    # Their harmonics go channel by channel, run to a dead fourth degree, and are damped by degree.
    live = [*range(11), *(11 + 25 * channel + k for k in range(16) for channel in range(3))]
    damping = np.float32([1] * 14 + [0.1 * 0.25 ** int(k**0.5) for k in range(1, 16) for _ in range(3)])
    w2 = (w2.reshape(count, 86, 16)[:, live] * damping[:, None]).reshape(count, -1)
    weights = np.hstack([first, w2, b2[:, live] * damping])
    layer = np.hstack([weights.T, np.zeros((weights.shape[1], 1), np.float32)])
    mlps = ViewMlps(np.eye(count, dtype=np.float16), layer[None], (0,), 16, tuple(range(59)), 1.0, "inverse_pose")
    scene = load(vsplat.encode(Scene(Gaussians(expected["base_raw"][:count, live] * damping, "softplus"), mlps)))

    camera = Camera(32, 32, 4, 4, 16, 16, expected["target_camera_to_world"].astype(float))
    request = FrameRequest(camera, [Instance(scene)])
    tensors = torch.tensor(scene.gaussians.raw), torch.tensor(scene.mlps.expand())
    found = definition.activate(request, request.instances[0], *tensors)
    for name, values in zip(("means", "rotations", "scales", "opacities"), found, strict=False):
        np.testing.assert_allclose(values, expected[name][:count], rtol=1e-3, atol=1e-5)
    assert_matches_definition(create_renderer("cpu").render(request), request)
