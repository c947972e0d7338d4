"""The networks at full size, with stand-in weights, against what the authors' code computed from those."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import SHARED, needs_shared, repeats
from PIL import Image

from viewsplat import Camera, FrameRequest, Instance, load, save
from viewsplat.files.photos import Photo
from viewsplat.fitting.freeze import settled
from viewsplat.networks.checkpoints import build, load_network, our_names
from viewsplat.networks.conversion import to_scene
from viewsplat.networks.dense import apply_layer
from viewsplat.networks.network import HIDDEN, OUTPUTS, Inputs, Size
from viewsplat.render import definition
from viewsplat.render.view import eyes
from viewsplat.scene.view_mlps import ViewMlps

pytestmark = needs_shared
VARIANTS = ["spfv2", "spf", "spfv2l"]
PARITY = SHARED / "parity"


def error(ours, theirs):
    return np.linalg.norm(np.asarray(ours, float) - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_tensor_of_ours_is_one_of_the_authors(variant):
    with torch.device("meta"):
        ours = {name: list(tensor.shape) for name, tensor in build(variant, Size()).state_dict().items()}
    assert our_names(json.loads((PARITY / f"{variant}.tensors.json").read_text())) == ours


@pytest.fixture(scope="module", params=VARIANTS)
def network(request, tmp_path_factory):
    if request.param != "spfv2" and "parity" not in request.config.option.markexpr:
        pytest.skip("runs under `-m parity`")
    path = tmp_path_factory.mktemp("parity") / "stand-in.ckpt"
    line = [sys.executable, PARITY / "stand_in_weights.py", PARITY / f"{request.param}.tensors.json", path]
    subprocess.run(line, check=True)
    yield request.param, load_network(request.param, path)
    if os.name != "nt":  # It is still mapped, and it is gigabytes.
        path.unlink()


def refined_by_definition(prediction, expected, request):
    """The arrays of a parity file, from all 86 outputs."""
    index, pixels = expected["index"], prediction.base.shape[1]
    base, layers = prediction.base.flatten(0, 1)[index], prediction.layers
    codes = prediction.codes.flatten(0, 1)[index]
    weights = torch.where(torch.tensor(index < pixels)[:, None], *(apply_layer(layers[end], codes) for end in (0, -1)))
    to_eye = base.new_tensor(eyes(request, request.instances[0])[1]) - base[:, :3]
    shape = ViewMlps(np.empty((0, 0)), np.empty((1, weights.shape[1], 1)), (0,), HIDDEN, tuple(range(OUTPUTS)), 1)
    residual, distance = definition.residuals(shape, weights, to_eye), to_eye.norm(dim=1, keepdim=True) + 1e-6
    means, opacities, scales, rotations, harmonics = (base + residual).split([3, 1, 3, 4, 75], dim=1)
    damping = torch.tensor([0.1 * 0.25 ** int(k**0.5) if k else 1 for k in range(25)])
    return {
        "base_raw": base,
        "view_mlp": weights[:48],
        "mlp_input": torch.cat([to_eye / distance, distance.log()], dim=1),
        "residual_raw": residual,
        "means": means,
        "opacities": opacities.sigmoid()[:, 0],
        "scales": (0.001 * torch.nn.functional.softplus(scales)).clamp(max=0.3),
        "rotations": torch.nn.functional.normalize(rotations),
        "sh": harmonics.unflatten(1, (3, 25)) * damping,
    }


@pytest.mark.slow
@pytest.mark.parity
@pytest.mark.parametrize("views", [2, *repeats(3)])
def test_the_network_and_its_saved_scene_match_the_authors(network, views, tmp_path):
    variant, network = network
    expected = dict(np.load(PARITY / f"{variant}.{views}views.npz"))
    images = expected.pop("images")
    inputs = Inputs(torch.tensor(images).permute(0, 3, 1, 2) / 255, torch.tensor(expected.pop("intrinsics")))
    prediction = network(inputs)
    photos = [Photo(f"{i}.png", image.shape[:2], Image.fromarray(image), None, "") for i, image in enumerate(images)]
    save(to_scene(prediction, photos), tmp_path / "scene.vsplat")
    scene, camera = (
        load(tmp_path / "scene.vsplat"),
        Camera(8, 8, 8, 8, 4, 4, expected.pop("target_camera_to_world").astype(float)),
    )

    ours = refined_by_definition(prediction, expected, FrameRequest(camera, [Instance(scene)]))
    ours["camera_to_world"], index = prediction.camera_to_world, expected.pop("index")
    if views == 3:
        contexts, target = (Inputs(*(values[part] for values in inputs)) for part in (slice(2), slice(2, 3)))
        ours["camera_to_world_with_target"] = network.locate(contexts, target)
    assert ours.keys() == expected.keys()
    errors = {name: error(ours[name], expected[name]) for name in expected}
    print(variant, views, "largest error", max(errors.values()))
    assert max(errors.values()) < 1e-4, errors

    raw = torch.tensor(settled(Instance(scene), camera)[index])  # By the fast kernels
    fast = {
        "means": raw[:, :3],
        "opacities": raw[:, 3].sigmoid(),
        "scales": raw[:, 4:7].exp(),
        "rotations": torch.nn.functional.normalize(raw[:, 7:11]),
        "sh": raw[:, 11:].unflatten(1, (16, 3)).mT,
    }
    errors = {
        name: error(values, expected[name][..., :16] if name == "sh" else expected[name])
        for name, values in fast.items()
    }
    print("fast kernels", max(errors.values()))
    assert max(errors.values()) < 2**-10, errors
    assert views > 2 or (tmp_path / "scene.vsplat").stat().st_size < 90e6
