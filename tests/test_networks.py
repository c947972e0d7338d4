"""The paper's networks at a tiny size: loading, downloading, reconstruction, training and scoring."""

import argparse
import hashlib
import io
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cases import tensors
from conftest import EXAMPLES, command, repeats
from PIL import Image
from safetensors.torch import load_file
from scipy import ndimage
from tiny_networks import write_tiny

from viewsplat import FrameRequest, Instance, ViewSplatError, create_renderer, load, reconstruct, save
from viewsplat.files.photos import read_photo
from viewsplat.networks.checkpoints import load_network
from viewsplat.networks.conversion import centred_square, to_inputs, to_scene, whole_camera
from viewsplat.render import definition
from viewsplat.render.comparison import psnr
from viewsplat.training import trainer
from viewsplat.training.network_course import draw_target, reprojection_loss
from viewsplat.training.recipe import PAPER

VARIANTS = ["spfv2", "spf", "spfv2l"]
PATHS = sorted((EXAMPLES / "photos").iterdir())
PHOTOS = [read_photo(path.name, path, 1e6) for path in PATHS[:3]]
renderer = create_renderer("cpu")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return {
        method: write_tiny(method, folder / f"{method}.ckpt", settings=argparse.Namespace(a=1)) for method in VARIANTS
    }


@pytest.mark.parametrize("method", VARIANTS)
def test_the_command_makes_an_ordinary_scene(method, tiny, tmp_path):
    command("reconstruct", *PATHS[:3], "-o", tmp_path / "a.vsplat", "--method", method, "--checkpoint", tiny[method])
    scene = load(tmp_path / "a.vsplat")
    assert [(c.name, c.width, c.height, round(c.fx)) for c in scene.cameras] == [
        (p.name, 540, 360, 600) for p in PATHS[:3]
    ]
    assert len(scene.gaussians) == 3 * (56 if method == "spfv2l" else 64) ** 2 and len(scene.mlps.outputs) == 59
    request = FrameRequest(scene.cameras[1].resized(36, 24), [Instance(scene)])
    adaptive, static = (renderer.render(replace(request, instances=[Instance(scene, adaptation=a)])) for a in (1, 0))
    assert adaptive.colour[..., 3].max() > 0.9 and psnr(adaptive.colour, static.colour) < 40
    colour = definition.render(request, [tensors(scene)])[0].detach().numpy()
    assert psnr(adaptive.colour, colour) > 45


def test_its_scene_bakes_and_honours_masks(tiny, tmp_path):
    whole, masked = (
        reconstruct(PATHS[:2], method="spfv2", checkpoint=tiny["spfv2"], masks=m) for m in (None, EXAMPLES / "masks")
    )
    assert 0.1 < len(masked.gaussians) / len(whole.gaussians) < 0.5
    save(masked, tmp_path / "a.ply")
    pictures = (
        renderer.render(FrameRequest(masked.cameras[0], [Instance(s)])).colour
        for s in (masked, load(tmp_path / "a.ply"))
    )
    assert psnr(*pictures) > 25


@pytest.mark.parametrize("size", [(540, 360), (301, 500)])
def test_a_camera_fits_the_whole_photo_as_the_networks_fits_its_square(size):
    image = Image.new("L", size)
    image.paste(255, (size[0] // 2 + 40, size[1] // 2 - 90, size[0] // 2 + 70, size[1] // 2 - 60))
    photo = replace(PHOTOS[0], size=size, image=image)
    rays = []
    for camera, picture in (centred_square(photo, 256), (whole_camera(photo, 256, np.eye(4)), image)):
        y, x = np.add(ndimage.center_of_mass(np.asarray(picture, float)), 0.5)
        rays.append(((x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy))
    assert rays[0] == pytest.approx(rays[1], abs=2e-4)


@pytest.mark.parametrize("method", ["spfv2", "spfv2l"])
def test_a_target_does_not_reach_the_contexts_tokens(method, tiny):
    network = load_network(method, tiny[method])
    alone, together = (network.read(to_inputs(PHOTOS[:count], network.side, "cpu"), 2)[0][-1][:2] for count in (2, 3))
    torch.testing.assert_close(alone, together, atol=1e-4, rtol=1e-4)


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_a_bad_checkpoint_is_refused_by_name_and_runs_no_code(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved, whole = torch.load(tiny["spfv2"], weights_only=False), tiny["spfv2"].read_bytes()
    tensors, norm = saved["state_dict"], "encoder.dec_norm.bias"
    faults = {
        "cut off": lambda path: path.write_bytes(whole[: len(whole) // 2]),
        "damaged": lambda path: path.write_text("<html>Not found</html>"),
        "No such file": lambda path: None,
        "not a ViewSplat checkpoint": lambda path: torch.save([1, 2], path),
        "it is for spf\\.": lambda path: path.write_bytes(tiny["spf"].read_bytes()),
        "lacks dec_norm.bias": lambda path: torch.save(saved | {"state_dict": tensors | {norm: Trap()}}, path),
        r"dec_norm.bias is \(3,\)": lambda path: torch.save(
            saved | {"state_dict": tensors | {norm: torch.ones(3)}}, path
        ),
        "unknown tensor, more": lambda path: torch.save(
            saved | {"state_dict": tensors | {"encoder.more": torch.ones(1)}}, path
        ),
    }
    for number, (words, make) in enumerate(faults.items()):
        make(path := tmp_path / f"bad{number}.ckpt")
        with pytest.raises(ViewSplatError, match=f"bad{number}.ckpt.*{words}"):
            load_network("spfv2", path)
    assert not (tmp_path / "sprung").exists()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the hub, whose first answer breaks off midway."""
    padding = torch.zeros(3_000_000)  # The client keeps only whole pieces of 10 MB.
    data, asked = write_tiny("spfv2", tmp_path / "served.ckpt", padding=padding).read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append((self.command, self.headers["Range"]))
            first = int((self.headers["Range"] or "bytes=0-")[6:-1])
            found = self.path == "/myeon01/ViewSplat/resolve/main/re10k_spfv2_viewsplat.ckpt"
            self.send_response(404 if not found else 206 if first else 200)
            tag = hashlib.sha256(data).hexdigest()
            for name, value in {
                "X-Repo-Commit": 40 * "a",
                "ETag": f'"{tag}"',
                "Content-Length": found * (len(data) - first),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            if found and self.command == "GET":
                self.wfile.write(data[first:] if first else data[:-99])

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_ETAG_TIMEOUT"):
            monkeypatch.delenv(name, raising=False)
        yield asked
        server.shutdown()


@pytest.mark.slow
def test_a_download_is_announced_survives_a_break_and_then_needs_no_network(hub, tmp_path):
    line = "reconstruct", *PATHS[:2], "-o", tmp_path / "a.vsplat", "--method"
    notice = command(*line, "spfv2").stderr
    assert "is a download of 0.0 GB" in notice and "non-commercial" in notice
    whole, rest = (span for kind, span in hub if kind == "GET")
    assert whole is None and int(rest[6:-1]) > 10e6
    hub.clear()
    assert not command(*line, "spfv2").stderr.strip() and not hub
    assert "Cannot download re10k_spf_viewsplat.ckpt" in command(*line, "spf", check=False).stderr


def test_progress_never_runs_backwards_through_a_xet_download_and_the_import_after_it(tmp_path, monkeypatch):
    from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

    from viewsplat.networks import download
    from viewsplat.reconstruction import Options
    from viewsplat.service.importing import from_photos

    def fetch(*_, tqdm_class):
        bars = XetDownloadProgressReporter(reconstruction_desc="", total=100, log_level=0, tqdm_class=tqdm_class)
        for written, received in ((0, 30), (10, 60), (40, 80), (100, 90)):
            report = SimpleNamespace(total_bytes=100, total_bytes_completed=written)
            report.total_transfer_bytes_completed = received
            report.total_bytes_completion_rate = report.total_transfer_bytes_completion_rate = 1
            bars.update_progress(report)
            for bar in (bars.transfer_bar, bars.reconstruction_bar):
                bar.refresh()
        return write_tiny("spfv2", tmp_path / "tiny.ckpt")

    monkeypatch.setattr(download, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(download, "get_hf_file_metadata", lambda url: SimpleNamespace(size=100))
    monkeypatch.setattr(download, "hf_hub_download", fetch)
    alone = []
    whole = []
    download.find_checkpoint("spfv2", None, True, lambda stage, done: alone.append(done))
    assert alone == sorted(alone) and sorted(set(alone)) == [0, 0.3, 0.6, 0.8, 0.9, 1]
    from_photos(PATHS[:2], None, Options(method="spfv2"), tmp_path, lambda stage, done: whole.append(done))
    assert whole == sorted(whole) and 0.9 in whole and len({done for done in whole if done > 0.9}) > 2
    assert whole[-1] == pytest.approx(1)


@pytest.fixture
def chunk(tmp_path):
    """Two clips of the sample, a third that the index leaves out, and a fourth of another size."""

    def clip(key, size):
        images = []
        for path in PATHS:
            Image.open(path).resize(size).save(stream := io.BytesIO(), "JPEG", quality=95)
            images.append(torch.frombuffer(bytearray(stream.getvalue()), dtype=torch.uint8))
        poses = [(np.eye(4) + 0.3 * n * np.eye(4, k=3))[:3].ravel() for n in range(len(PATHS))]
        cameras = torch.tensor([[600 / 540, 600 / 360, 0.5, 0.5, 0, 0, *pose] for pose in poses], dtype=torch.float32)
        return {"key": key, "url": "", "timestamps": torch.arange(len(PATHS)), "cameras": cameras, "images": images}

    (tmp_path / "data" / "test").mkdir(parents=True)
    torch.save(
        [*(clip(key, (540, 360)) for key in "abc"), clip("d", (300, 200))], tmp_path / "data" / "test" / "000000.torch"
    )
    entry = {"context": [0, 2], "target": [1], "overlap": 0.5}
    (tmp_path / "index.json").write_text(
        json.dumps({"a": entry, "b": {"context": [1, 4], "target": [2, 3]}, "c": None, "d": entry})
    )
    return tmp_path / "data", "--index", tmp_path / "index.json"


@pytest.mark.slow
def test_evaluate_scores_the_clips_of_an_index(tiny, chunk):
    result = command("evaluate", *chunk, "--method", "spfv2", "--checkpoint", tiny["spfv2"], "--json")
    scores, network = json.loads(result.stdout), load_network("spfv2", tiny["spfv2"])
    picture, truth, _ = draw_target(network, renderer, PHOTOS[::2], PHOTOS[1], 0)
    assert list(scores["clips"]) == ["a", "b"] and "2 of the index's 3 clips" in result.stderr
    assert scores["clips"]["a"]["psnr"] == pytest.approx(
        psnr(*(p.permute(1, 2, 0).numpy() for p in (picture, truth))), abs=0.05
    )
    assert scores["psnr"] == pytest.approx(np.mean([clip["psnr"] for clip in scores["clips"].values()]))
    assert json.loads(command("evaluate", *chunk, "--quality", "draft", "--json").stdout)["psnr"] > 20


def loss_of(network):
    with torch.no_grad():
        picture, truth, _ = draw_target(network, renderer, PHOTOS[::2], PHOTOS[1], 0)
    return (picture - truth).square().mean()


@pytest.mark.parametrize("method", [VARIANTS[0], *repeats(*VARIANTS[1:])])
def test_training_starts_static_lowers_the_loss_and_changes_only_the_view_head(method, tiny, tmp_path, monkeypatch):
    fresh, calls = load_network(method, tiny[method], new_view_heads=True), []
    scene = to_scene(fresh(to_inputs(PHOTOS[:2], fresh.side, "cpu")), PHOTOS[:2])
    adaptive, static = (
        renderer.render(FrameRequest(scene.cameras[0], [Instance(scene, adaptation=a)])) for a in (1, 0)
    )
    assert static.colour.any() and np.array_equal(adaptive.colour, static.colour)

    monkeypatch.setattr(trainer, "load_lpips", lambda device: lambda a, b: calls.append(1) or (a - b).abs())
    recipe = replace(PAPER, steps=12, batch=1, rate=3e-3, warm_up=1, method=method, checkpoint=tiny[method])
    trainer.train([EXAMPLES / "photos"], tmp_path, recipe, "cpu")
    trained = load_network(method, tiny[method], tmp_path / "head.safetensors")
    assert len(calls) == 12 and loss_of(trained) < 0.9 * loss_of(fresh)
    assert all(name.startswith("view_heads.") for name in load_file(tmp_path / "head.safetensors"))
    changed = [
        name for name, tensor in trained.state_dict().items() if not torch.equal(tensor, fresh.state_dict()[name])
    ]
    assert changed and all(name.startswith("view_heads.") for name in changed)


@pytest.mark.slow
def test_an_unfrozen_base_trains_on_chunks_through_the_command(tiny, chunk, tmp_path):
    options = "--method", "spfv2", "--checkpoint", tiny["spfv2"], "--steps", 2, "--batch", 1, "--lpips", 0, "--unfreeze"
    command("train", chunk[0] / "test", "-o", tmp_path / "run", *options)
    before, after = load_network("spfv2", tiny["spfv2"]).state_dict(), load_file(tmp_path / "run" / "head.safetensors")
    assert not any(
        torch.equal(before[name], after[name])
        for name in ("enc_norm.bias", "pose_head2.fc_t.bias", "point_heads.1.last.bias")
    )


def test_the_reprojection_loss_is_zero_for_means_on_their_pixels():
    inputs = to_inputs(PHOTOS[:2], 16, "cpu")
    pixels = torch.tensor([(x / 16, y / 16, 1) for y in range(16) for x in range(16)])
    means, poses = 3 * pixels @ inputs.intrinsics.inverse().mT, torch.eye(4).repeat(2, 1, 1)
    assert reprojection_loss(means, poses, inputs, 0) < 1e-4
    shift = torch.tensor([3 / 16 / inputs.intrinsics[0, 0, 0], 0, 0])  # One pixel
    assert reprojection_loss(means + shift, poses, inputs, 0) == pytest.approx(1.5, abs=0.01)
