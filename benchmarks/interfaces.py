"""From a file to 1080p frames, through the Python API and the command: `interfaces.py`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import psutil
from synthetic import camera_at, print_head, print_row, scene_file

from viewsplat.files import transforms

FIRST_FRAME = """
import sys, time, viewsplat as v
(camera,), renderer = v.read_cameras(sys.argv[2]), v.create_renderer()
renderer.render(v.FrameRequest(camera.resized(8, 8), [v.Instance(v.load(sys.argv[3]))]))
start = time.perf_counter()
scene = v.load(sys.argv[1])
loaded = time.perf_counter()
renderer.render(v.FrameRequest(camera, [v.Instance(scene)]))
print([loaded - start, time.perf_counter() - start])
"""


def run(*arguments: object) -> tuple[str, float, float]:
    """Its output, its seconds, and its peak resident megabytes."""
    start, peak = perf_counter(), 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            sleep(0.01)
        assert process.returncode == 0
        return process.stdout.read(), perf_counter() - start, peak / 1e6


def main(scratch: Path) -> None:
    (cameras := scratch / "cameras.json").write_bytes(transforms.encode([camera_at(0.02, 1920)]))
    print_head(
        "Gaussians", "File, MB", "API: load, s", "To first frame, s", "`bench`, ms", "`render` one PNG, s", "Peak, MB"
    )
    for count in (100_000, 500_000, 1_000_000, 5_000_000):
        path = scene_file(count)
        runs = [json.loads(run("-c", FIRST_FRAME, path, cameras, scene_file(100_000))[0]) for _ in range(5)]
        load, first = map(median, zip(*runs, strict=True))
        bench = json.loads(run("-m", "viewsplat", "bench", path, "--cameras", cameras, "--json")[0])
        _, seconds, peak = run("-m", "viewsplat", "render", path, "--cameras", cameras, "-o", scratch)
        print_row(bench["gaussians"], path.stat().st_size / 1e6, load, first, bench["frame_ms"], seconds, peak)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
