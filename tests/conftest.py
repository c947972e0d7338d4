import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from PIL import Image

from viewsplat.kernels.threads import rest_idle_threads

rest_idle_threads()

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder ../shared")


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
def sample_file(tmp_path_factory):
    """The sample, reconstructed by the command at the default quality. Parallel workers share one."""
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "sample" / "scene.vsplat"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.parent.with_suffix(".lock")):
        if not path.exists():
            result = command("reconstruct", EXAMPLES / "photos", "-o", path)
            assert "from 6 photos" in result.stdout and not result.stderr.strip()
    return path
