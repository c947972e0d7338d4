import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from packaged import run_demo
from PIL import Image

from viewsplat.kernels.threads import rest_idle_threads

rest_idle_threads()

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder ../shared")


def repeats(*values):
    """Parameters that repeat a slow check in a further configuration."""
    return [pytest.param(value, marks=pytest.mark.repeat) for value in values]


def pytest_addoption(parser):
    parser.addoption("--torch-index", action="store_true", help="Let Install Backend use PyTorch's own index.")


def command(*arguments, check=True, variables=None, **options):
    line = [sys.executable, "-m", "viewsplat", *map(str, arguments)]
    environment = os.environ | {"COLUMNS": "400"} | (variables or {})
    result = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=600, env=environment, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ("." * node.level + f"{node.module or ''}.{alias.name}" for alias in node.names)


def pixels(path, mode="RGB"):
    return np.asarray(Image.open(path).convert(mode)) / 255


def premultiplied(path):
    image = pixels(path, "RGBA")
    return np.dstack([image[..., :3] * image[..., 3:], image[..., 3]])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What the demo writes, when run from an installed wheel. It takes minutes, so parallel workers share one run."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "demo"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            run_demo(ROOT, folder)
    return folder / "viewsplat-demo"


@pytest.fixture(scope="session")
def sample_file(demo):
    """The sample, reconstructed at the default quality."""
    return demo / "scene.vsplat"
