"""The package as users get it, and its demo."""

import av
import numpy as np
import pytest
from packaged import install, run

from viewsplat import load

pytestmark = pytest.mark.slow


def installed_files(folder):
    files = (path for path in folder.glob("viewsplat*/**/*") if path.is_file())
    kept = (path for path in files if "dist-info" not in str(path) and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in kept}


def test_a_git_url_installs_what_the_wheel_does(demo, tmp_path):
    source = demo.with_name("source")
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
        run("git", *arguments, cwd=source)
    install(f"git+{source.as_uri()}", tmp_path)
    assert installed_files(tmp_path) == installed_files(demo.with_name("wheel")) != {}


def test_the_demo_runs_from_an_installed_package(demo):
    assert len(load(demo / "scene.vsplat").cameras) == 6 and len(load(demo / "static.ply").gaussians) > 50_000
    with av.open(demo / "fly-through.mp4") as video:
        frames = np.array([frame.to_ndarray(format="gray")[::4, ::4] for frame in video.decode(video=0)], float)
    assert len(frames) == 180 and frames.std(axis=(1, 2)).min() > 15 and np.abs(frames[0] - frames[90]).mean() > 10
