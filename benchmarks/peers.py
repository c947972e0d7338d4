"""Time the command against peers, in one run: `peers.py BENCH PHOTOS SPLAT.ply CAMERAS.json`.

BENCH is the folder that holds plain_renderer.py and score.py.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pycolmap

sys.path.insert(0, sys.argv[1])
import plain_renderer
import score


def sparse_seconds(photos: Path) -> float:
    """pycolmap's default sparse reconstruction."""
    pycolmap.logging.minloglevel = int(pycolmap.logging.Level.FATAL)
    with tempfile.TemporaryDirectory() as scratch:
        database, start = Path(scratch, "database.db"), time.perf_counter()
        pycolmap.extract_features(database, photos)
        pycolmap.match_exhaustive(database)
        pycolmap.incremental_mapping(database, photos, scratch)
        return time.perf_counter() - start


def plain_milliseconds(splat: Path, cameras: Path) -> float:
    splats, medians = plain_renderer.read_ply(splat), []
    for frame in score.read_frames(cameras).values():
        moments = []
        for _ in range(5):
            start = time.perf_counter()
            plain_renderer.render(splats, frame)
            moments.append(time.perf_counter() - start)
        medians.append(statistics.median(moments))
    return 1000 * statistics.mean(medians)


def main(photos: Path, splat: Path, cameras: Path) -> None:
    bench = [sys.executable, "-m", "viewsplat", "bench", str(splat), "--cameras", str(cameras), "--json"]
    ours, plain = json.loads(subprocess.check_output(bench))["frame_ms"], plain_milliseconds(splat, cameras)
    print(f"A frame: {ours:.1f} ms, and {plain:.0f} ms by the plain renderer: {plain / ours:.1f} times as fast")
    sparse = statistics.median(sparse_seconds(photos) for _ in range(3))
    print(f"pycolmap, sparse: {sparse:.1f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for quality in ("draft", "standard", "best"):
            seconds, peak = score.viewsplat("reconstruct", photos, "-o", f"{scratch}/a.vsplat", "--quality", quality)
            print(
                f"{quality}: {seconds:.1f} s, {seconds / sparse:.1f} times pycolmap's; peak {peak:.0f} MB", flush=True
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[2:]))
