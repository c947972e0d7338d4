import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder ../shared")


def command(*arguments, check=True, **options):
    line = [sys.executable, "-m", "viewsplat", *map(str, arguments)]
    environment = os.environ | {"COLUMNS": "400"}
    result = subprocess.run(line, capture_output=True, text=True, timeout=600, env=environment, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def pixels(path, mode="RGB"):
    return np.asarray(Image.open(path).convert(mode)) / 255


def premultiplied(path):
    image = pixels(path, "RGBA")
    return np.dstack([image[..., :3] * image[..., 3:], image[..., 3]])


@pytest.fixture(scope="session")
def sample_file(tmp_path_factory):
    """The sample, reconstructed by the command at the default quality."""
    path = tmp_path_factory.mktemp("sample") / "scene.vsplat"
    result = command("reconstruct", EXAMPLES / "photos", "-o", path)
    assert "from 6 photos" in result.stdout and not result.stderr.strip()
    return path
