import json
import shutil
import subprocess
import sys

import av
import pytest
from conftest import EXAMPLES, ROOT, SHARED, command, needs_shared, pixels, premultiplied

from viewsplat import save
from viewsplat.files.transforms import to_frame
from viewsplat.render.comparison import psnr
from viewsplat.render.probe import PROBE_CAMERA, probe_scene


@pytest.fixture
def probe(tmp_path):
    save(probe_scene(), tmp_path / "scene.vsplat")
    frame = to_frame(PROBE_CAMERA.resized(81, 49))
    frames = [frame | {"file_path": name} for name in ("../images/a.jpg", "C:\\photos\\b.2.jpg", "other/a.jpg")]
    (tmp_path / "cameras.json").write_text(json.dumps({"frames": frames}))
    return tmp_path / "scene.vsplat", "--cameras", tmp_path / "cameras.json"


def test_render_writes_a_picture_for_each_camera_and_the_same_as_video(probe, tmp_path):
    command("render", *probe, "-o", tmp_path / "adaptive")
    command("render", *probe, "-o", tmp_path / "static", "--static")
    command("render", *probe, "-o", tmp_path / "clip.mp4")
    assert sorted(path.name for path in (tmp_path / "adaptive").iterdir()) == ["a-2.png", "a.png", "b.2.png"]
    adaptive = premultiplied(tmp_path / "adaptive/a.png")
    assert 10 < psnr(adaptive, premultiplied(tmp_path / "static/a.png")) < 40
    with av.open(tmp_path / "clip.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") / 255 for frame in video.decode(video=0)]
    assert len(frames) == 3 and psnr(frames[0][:49, :81], adaptive) > 25


def test_a_background_colour_fills_the_picture(probe, tmp_path):
    command("render", *probe, "-o", tmp_path / "clear")
    command("render", *probe, "-o", tmp_path / "blue", "--background", "#0000ff")
    clear, blue = premultiplied(tmp_path / "clear/a.png"), pixels(tmp_path / "blue/a.png", "RGBA")
    assert blue[..., 3].min() == 1 and psnr(blue, clear[..., :3] + (1 - clear[..., 3:]) * (0, 0, 1)) > 33
    assert "#RRGGBB" in command("render", *probe, "-o", tmp_path / "no", "--background", "bleu", check=False).stderr


def test_bench_and_info_report_on_a_scene(probe):
    figures = json.loads(command("bench", *probe, "--json", "--device", "cpu").stdout)
    assert figures["frame_ms"] > 0 and figures["static_frame_ms"] > 0 and figures["gaussians"] == 60
    assert "4 -> 8 -> 59" in command("info", probe[0]).stdout


@pytest.mark.slow
def test_evaluate_scores_held_out_photos(tmp_path):
    photos = sorted((EXAMPLES / "photos").iterdir())[1:4]
    scores = json.loads(command("evaluate", *photos, "-o", tmp_path, "--quality", "draft", "--json").stdout)
    assert list(scores["photos"]) == ["03.jpg"]
    assert 22 < scores["static_psnr"] < 40 and 22 < scores["psnr"] < 40 and 0.7 < scores["ssim"] < 1
    picture = pixels(tmp_path / "03.png")
    assert psnr(picture[:360, :540], picture[:360, 540:1080]) == pytest.approx(scores["psnr"], abs=0.1)


@pytest.mark.slow
def test_the_python_example_in_the_manual_runs(tmp_path):
    example = (ROOT / "docs" / "command.md").read_text().partition("```python")[2].partition("```")[0]
    (tmp_path / "examples" / "photos").mkdir(parents=True)
    for name in ("02.jpg", "03.jpg"):
        shutil.copy(EXAMPLES / "photos" / name, tmp_path / "examples" / "photos")
    assert subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path) == b"(360, 540, 4) (360, 540)\n"


@needs_shared
def test_the_biker_matches_the_plain_renderer(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "bench")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import plain_renderer

    splat, cameras = (SHARED / "splats" / "playcanvas" / name for name in ("biker.ply", "biker.cameras.json"))
    command("render", splat, "--cameras", cameras, "-o", tmp_path)
    splats = plain_renderer.read_ply(splat)
    for frame in json.loads(cameras.read_text())["frames"]:
        assert psnr(premultiplied(tmp_path / frame["file_path"]), plain_renderer.render(splats, frame)) >= 45
