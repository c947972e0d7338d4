"""The package as users get it: from a git URL or a wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from conftest import ROOT

from viewsplat import load


def run(*line, **options):
    return subprocess.run([*map(str, line)], check=True, capture_output=True, text=True, timeout=900, **options).stdout


def installed_files(folder):
    files = (path for path in folder.glob("viewsplat*/**/*") if path.is_file() and "dist-info" not in str(path))
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.slow
def test_the_demo_runs_from_an_installed_package(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "viewsplat-demo", "__pycache__")
    )
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
        run("git", *arguments, cwd=source)
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    origins = {"wheel": next((tmp_path / "dist").glob("*.whl")), "git": f"git+{source.as_uri()}"}
    for name, origin in origins.items():
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", tmp_path / name, origin)
    assert installed_files(tmp_path / "wheel") == installed_files(tmp_path / "git")

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "wheel")}
    where = run(sys.executable, "-c", "import viewsplat; print(viewsplat.__file__)", env=environment, cwd=tmp_path)
    assert where.startswith(str(tmp_path / "wheel"))
    run(shutil.which("viewsplat", path=tmp_path / "wheel" / "bin"), "demo", env=environment, cwd=tmp_path)
    output = tmp_path / "viewsplat-demo"
    assert len(load(output / "scene.vsplat").cameras) == 6 and len(load(output / "static.ply").gaussians) > 50_000
    with av.open(output / "fly-through.mp4") as video:
        frames = np.array([frame.to_ndarray(format="gray")[::4, ::4] for frame in video.decode(video=0)], float)
    assert len(frames) == 180 and frames.std(axis=(1, 2)).min() > 15 and np.abs(frames[0] - frames[90]).mean() > 10
