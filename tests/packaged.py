"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys


def run(*line, **options):
    result = subprocess.run([*map(str, line)], capture_output=True, encoding="utf-8", timeout=1800, **options)
    assert result.returncode == 0, result.stderr
    return result


def install(origin, folder):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", folder, origin)


def run_demo(checkout, folder):
    """Leaves `source`, the installed `wheel`, and what the demo writes in `viewsplat-demo`."""
    unwanted = shutil.ignore_patterns(".*", "viewsplat-demo", "__pycache__")
    source = shutil.copytree(checkout, folder / "source", ignore=unwanted)
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", source)
    install(next((folder / "dist").glob("*.whl")), folder / "wheel")
    options = {"env": os.environ | {"PYTHONPATH": str(folder / "wheel")}, "cwd": folder}
    where = run(sys.executable, "-c", "import viewsplat; print(viewsplat.__file__)", **options).stdout
    assert where.startswith(str(folder / "wheel"))
    result = run(shutil.which("viewsplat", path=folder / "wheel" / "bin"), "demo", **options)
    assert "from 6 photos" in result.stdout and not result.stderr.strip()
