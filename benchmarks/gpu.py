"""Check and time the CUDA pass on an NVIDIA card: `gpu.py`. It prints a table to paste, and fails if a check does.

It needs `pip install ".[cuda]" gsplat pytest hypothesis`, but not pycolmap or bpy. It makes its own scenes.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import gsplat
import numpy as np
import torch
from synthetic import (
    ANGLES,
    DISTANCES,
    VIEWS,
    camera_at,
    milliseconds,
    photograph,
    print_head,
    print_row,
    shots_and_sheets,
    stereo_scene,
)
from torch import Tensor

from viewsplat import Camera, FrameRequest, Instance, Scene, create_renderer
from viewsplat.fitting.fitter import rehearse_fit
from viewsplat.networks.conversion import DAMPING, LIVE, assemble, live_layer
from viewsplat.networks.dense import apply_layer
from viewsplat.networks.network import HIDDEN, OUTPUTS
from viewsplat.presets import Device
from viewsplat.progress import silent
from viewsplat.reconstruction import Options
from viewsplat.render.autograd import render_differentiably
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import PROBE_CAMERA, probe_scene
from viewsplat.render.renderer import Renderer
from viewsplat.render.tables import STATIC
from viewsplat.scene.gaussians import HARMONICS, OPACITY, ROTATION, SCALE, SOFTPLUS_GAIN, SOFTPLUS_LIMIT
from viewsplat.scene.view_mlps import weight_count
from viewsplat.stereo.depth import rehearse_depth
from viewsplat.stereo.pipeline import Pipeline

PAPER_GAUSSIANS, PAPER_CODE = 131_072, 256
Activated = tuple[Tensor, ...]


def activate(raw: Tensor, scale: Callable[[Tensor], Tensor] = torch.exp) -> Activated:
    harmonics = raw[:, HARMONICS:].unflatten(1, (-1, 3))
    parts = (
        raw[:, :OPACITY],
        raw[:, ROTATION:HARMONICS],
        scale(raw[:, SCALE:ROTATION]),
        raw[:, OPACITY].sigmoid(),
        harmonics,
    )
    return tuple(part.contiguous() for part in parts)


def by_gsplat(camera: Camera, gaussians: Activated, mode: str = "RGB") -> Tensor:
    """Colour, then depth if the mode has it, then alpha."""
    pose, lens = (gaussians[0].new_tensor(matrix)[None] for matrix in (camera.world_to_camera, camera.intrinsics))
    degree = round(gaussians[4].shape[1] ** 0.5) - 1
    size = camera.width, camera.height
    colour, alpha, _ = gsplat.rasterization(
        *gaussians, pose, lens, *size, sh_degree=degree, render_mode=mode, packed=False
    )
    return torch.cat([colour[0], alpha[0]], dim=2)


def to_host(camera: Camera, draw: Callable[[], Tensor], device: str) -> Callable[[], object]:
    """A peer's frame ends in pinned host memory, as ours does."""
    host = torch.empty(camera.height, camera.width, 5, pin_memory=device == "cuda")
    return lambda: host.copy_(draw())


def check_against_gsplat(renderer: Renderer) -> None:
    scene, camera = replace(probe_scene(400), mlps=None), PROBE_CAMERA.resized(160, 96)
    scene.gaussians.raw[:, OPACITY] = scene.gaussians.raw[:, OPACITY].clip(max=2)  # The two cap alpha differently.
    ours, theirs = (torch.tensor(scene.gaussians.raw, device=renderer.memory, requires_grad=True) for _ in range(2))
    request, pictures = FrameRequest(camera, [Instance(scene)]), [by_gsplat(camera, activate(theirs))]
    pictures.append(render_differentiably(renderer, request, STATIC, ours, ours.detach()[:, :0])[0])
    torch.autograd.backward(pictures, [torch.randn_like(pictures[0])] * 2)
    assert ours.grad is not None and theirs.grad is not None
    likeness, error = (
        psnr(*(p.detach().cpu().numpy() for p in pictures)),
        float((ours.grad - theirs.grad).norm() / theirs.grad.norm()),
    )
    print(f"Against gsplat: pictures {likeness:.1f} dB, gradients within {error:.2%}.")
    assert likeness > 45 and error < 0.02


def check_reconstruction(device: Device) -> None:
    shots, between = shots_and_sheets(640)[0], camera_at(float(ANGLES[2:4].mean()), 640)
    truth, scores = np.asarray(photograph(between)[0]) / 255, []
    for where in (device, "cpu"):
        pipeline = Pipeline(Options(device=where))
        start = perf_counter()
        scene = pipeline.build(shots, silent)
        seconds, frame = perf_counter() - start, create_renderer("cpu").render(FrameRequest(between, [Instance(scene)]))
        scores.append(psnr(frame.colour, truth))
        print(f"Six photos with given cameras, on {where}: {seconds:.1f} s, {scores[-1]:.1f} dB on a held-out view.")
    assert scores[0] > max(25, scores[1] - 0.5)


def time_stereo_scene(renderer: Renderer, count: int) -> None:
    scene = stereo_scene(count)
    tables, static = renderer.load(scene), activate(torch.tensor(scene.gaussians.raw, device=renderer.memory))
    for width, distance in VIEWS:
        camera = camera_at(0.02, width, DISTANCES[distance])
        requests = [FrameRequest(camera, [Instance(scene, adaptation=amount)]) for amount in (1, 0)]
        ours, bare = (milliseconds(partial(renderer.render, request), 30) for request in requests)
        peer = milliseconds(to_host(camera, partial(by_gsplat, camera, static, "RGB+ED"), renderer.memory), 30)
        drawn = renderer.draw(requests[0], [tables.batch(requests[0], requests[0].instances[0])])
        backward = milliseconds(lambda d=drawn: float(d.backward(d.colour, d.depth, False)[0][0, 0, 0]))  # type: ignore[misc]
        picture = f"{camera.width}x{camera.height}, {distance}"
        print_row(len(scene.gaussians), picture, ours, ours / bare, backward, "gsplat, static", peer, peer / ours)


def paper_layout(device: str) -> tuple[Scene, Tensor]:
    """A scene as the networks give it, and the same View MLPs with all 86 outputs written out."""
    raw, generator = stereo_scene(int(1.2 * PAPER_GAUSSIANS)).gaussians.raw[:PAPER_GAUSSIANS], torch.manual_seed(0)
    raw = np.pad(raw, ((0, 0), (0, len(LIVE) - raw.shape[1])))
    raw[:, SCALE:ROTATION] = np.exp(raw[:, SCALE:ROTATION]) / SOFTPLUS_GAIN
    codes = torch.randn(len(raw), PAPER_CODE, generator=generator).half()
    layer = 1e-3 * torch.randn(weight_count(HIDDEN, OUTPUTS), PAPER_CODE + 1, generator=generator)
    scene = assemble(raw, codes.numpy(), live_layer(layer)[None].numpy(), (0,), DISTANCES["usual"])
    return scene, apply_layer(layer, codes.float()).to(device)


def time_paper_layout(renderer: Renderer) -> None:
    scene, weights = paper_layout(renderer.memory)
    raw = torch.tensor(scene.gaussians.raw, device=renderer.memory)
    damping, live = raw.new_tensor(DAMPING), torch.tensor(LIVE, device=raw.device)
    w1, b1, w2, b2 = (
        part.contiguous() for part in weights.split([4 * HIDDEN, HIDDEN, OUTPUTS * HIDDEN, OUTPUTS], dim=1)
    )

    def papers_way(camera: Camera) -> Tensor:
        to_eye = raw.new_tensor(camera.world_to_camera[:3, 3]) - raw[:, :OPACITY]
        distance = to_eye.norm(dim=1, keepdim=True) + 1e-6
        inputs = torch.cat([to_eye / distance, distance.log()], dim=1)[..., None]
        hidden = torch.baddbmm(b1[..., None], w1.view(-1, HIDDEN, 4), inputs).relu()
        residuals = torch.baddbmm(b2[..., None], w2.view(-1, OUTPUTS, HIDDEN), hidden)[:, live, 0] * damping
        refined = activate(
            raw + residuals, lambda s: (SOFTPLUS_GAIN * torch.nn.functional.softplus(s)).clamp(max=SOFTPLUS_LIMIT)
        )
        return by_gsplat(camera, refined, "RGB+ED")

    for camera in (camera_at(0.02, width) for width in (512, 1920)):
        requests = [FrameRequest(camera, [Instance(scene, adaptation=amount)]) for amount in (1, 0)]
        assert psnr(renderer.render(requests[0]).colour, papers_way(camera).cpu().numpy()) > 40
        ours, bare = (milliseconds(partial(renderer.render, request), 30) for request in requests)
        peer = milliseconds(to_host(camera, partial(papers_way, camera), renderer.memory), 30)
        print_row(
            len(raw),
            f"{camera.width}x{camera.height}, the paper's layout",
            ours,
            ours / bare,
            "",
            "the paper's way",
            peer,
            peer / ours,
        )


def main() -> None:
    tests = Path(__file__).parents[1] / "tests" / "test_cuda_kernels.py"
    renderer = create_renderer("cuda", rehearse_depth, rehearse_fit)
    if renderer.device != "cuda" or subprocess.call([sys.executable, "-m", "pytest", "-q", tests]):
        sys.exit("The CUDA kernels do not work here.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, gsplat {gsplat.__version__}")
    check_against_gsplat(renderer)
    check_reconstruction("cuda")
    print_head("Gaussians", "Picture", "Adaptive, ms", "Over static", "Backward, ms", "Peer", "Its ms", "Times as fast")
    time_paper_layout(renderer)
    for count in (100_000, 1_000_000, 5_000_000):
        time_stereo_scene(renderer, count)
    assert renderer.device == "cuda", "The GPU ran out of memory, so some rows are the CPU's."


if __name__ == "__main__":
    main()
