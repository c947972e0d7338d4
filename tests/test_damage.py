"""Whatever is in a splat file, it opens and draws safely or is refused by name. Past a limit, that is quick."""

import contextlib
import gzip
import json
import os
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import psutil
import pytest
from cases import CAMERA
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from viewsplat import FrameRequest, Instance, Scene, ViewSplatError, create_renderer, limits, load, reconstruct, save
from viewsplat.files import ply, vsplat
from viewsplat.files.transforms import to_frame
from viewsplat.render.probe import probe_scene
from viewsplat.scene.gaussians import COLUMNS_BY_DEGREE, Gaussians

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
KINDS = ["a.vsplat", "a.ply", "compressed.ply", "a.spz", "four.spz", "a.splat", "a.sog"]
renderer = create_renderer("cpu")
raws = st.tuples(st.integers(0, 40), st.sampled_from(COLUMNS_BY_DEGREE)).flatmap(
    lambda shape: arrays(
        np.float32, shape, elements=st.floats(width=32) | st.floats(-3, 3, width=32), fill=st.floats(-3, 3, width=32)
    )
)


def write_sog(path, **changes):
    book, rng = np.linspace(-3, 0, 256).tolist(), np.random.default_rng(0)
    means = {"mins": [-1, -1, 1], "maxs": [1, 1, 2], "files": ["l.webp", "u.webp"]}
    meta = {"version": 2, "count": 16, "means": means, "quats": {"files": ["q.webp"]}}
    meta |= {name: {"codebook": book, "files": [f"{name}.webp"]} for name in ("scales", "sh0")}
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.writestr("meta.json", json.dumps(meta | changes))
        for name in ("l", "u", "q", "scales", "sh0"):
            pixels = rng.integers((0, 0, 0, 252), 256, (4, 4, 4)).astype(np.uint8)
            with bundle.open(f"{name}.webp", "w") as stream:
                Image.fromarray(pixels).save(stream, "WEBP", lossless=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import gsply

    folder, scene = tmp_path_factory.mktemp("damage"), probe_scene(20, degree=1)
    save(scene, folder / "a.vsplat")
    for name, version in (("a.ply", 3), ("a.spz", 3), ("four.spz", 4)):
        save(replace(scene, mlps=None), folder / name, spz_version=version)
    (folder / "compressed.ply").write_bytes(gsply.compress_to_bytes(gsply.plyread(folder / "a.ply")))
    shapes = np.hstack([scene.gaussians.means, np.full((20, 3), 0.2, np.float32)]).view(np.uint8)
    (folder / "a.splat").write_bytes(np.hstack([shapes, np.full((20, 8), 200, np.uint8)]).tobytes())
    write_sog(folder / "a.sog")
    return folder


def assert_draws_safely(scene):
    frame = renderer.render(FrameRequest(CAMERA, [Instance(scene)]))
    assert np.isfinite(frame.colour).all() and np.isfinite(frame.depth).all() and frame.colour[..., 3].max() <= 1
    return frame


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_opens_whole(folder, kind):
    assert assert_draws_safely(load(folder / kind)).colour.any()


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_a_cut_off_file_is_refused_by_name(folder, kind, data):
    whole = (folder / kind).read_bytes()
    length = data.draw(st.integers(0, len(whole) - 1).filter(lambda length: kind != "a.splat" or length % 32))
    (folder / f"cut-{kind}").write_bytes(whole[:length])
    with pytest.raises(ViewSplatError, match=f"Cannot open .*cut-{kind}"):
        load(folder / f"cut-{kind}")


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_changed_bytes_are_refused_or_draw_safely(folder, kind, data):
    whole, zipped = (folder / kind).read_bytes(), kind == "a.spz"
    changed = bytearray(gzip.decompress(whole) if zipped else whole)
    places = st.integers(0, min(len(changed), 1100) - 1) | st.integers(0, len(changed) - 1) | st.integers(0, 15)
    for place, byte in data.draw(
        st.lists(st.tuples(places, st.sampled_from(b'0189-."[ \n\x00\x7f\xff')), min_size=1, max_size=3)
    ):
        changed[place] = byte
    (folder / f"changed-{kind}").write_bytes(gzip.compress(changed) if zipped else changed)
    try:
        scene = load(folder / f"changed-{kind}")
    except ViewSplatError as error:
        assert f"changed-{kind}" in str(error)
    else:
        assert_draws_safely(scene)


@given(raws)
def test_any_values_survive_a_round_trip_and_draw_safely(raw):
    for encode in (vsplat.encode, ply.encode):
        scene = load(encode(Scene(Gaussians(raw))))
        assert np.array_equal(scene.gaussians.raw, raw, equal_nan=True)
    assert_draws_safely(scene)


@pytest.mark.slow
def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    """With Numba's checks on. They cover the tile lists; `rows` is unchecked, and is indexed from those lists."""
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "any_values or (changed and vsplat)",
    ]
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "2 passed" in result.stdout, result.stdout[-3000:]


def test_a_sog_cannot_name_files_outside_its_folder(tmp_path):
    write_sog(tmp_path / "a.sog", quats={"files": ["../q.webp"]})
    zipfile.ZipFile(tmp_path / "a.sog").extractall(tmp_path / "sog")
    (tmp_path / "sog" / "q.webp").rename(tmp_path / "q.webp")
    with pytest.raises(ViewSplatError, match="damaged SOG"):
        load(tmp_path / "sog")


def too_many_photos(folder):
    for number in range(limits.MAX_PHOTOS + 1):
        (folder / f"{number}.jpg").touch()
    return ["reconstruct", folder, "-o", folder / "a.vsplat"], "2 to 200 photos"


def too_many_for_a_network(folder):
    return [*too_many_photos(folder)[0], "--method", "spfv2"], "2 to 10 photos"


def too_many_pixels(folder):
    Image.new("L", (64, 64)).save(folder / "a.png")
    data = bytearray((folder / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (folder / "b.png").write_bytes(data)
    return ["reconstruct", folder, "-o", folder / "a.vsplat"], "b.png: it claims 3,600 megapixels"


def too_long_a_video(folder):
    with av.open(folder / "a.mp4", "w") as video:
        track = video.add_stream("libx264", Fraction(1, 600), width=64, height=64)
        for frame in [av.VideoFrame(64, 64, "yuv420p") for _ in range(4)] + [None]:
            video.mux(track.encode(frame))
    return ["reconstruct", folder / "a.mp4", "-o", folder / "a.vsplat"], "minutes, and the limit is 20"


def too_large_a_picture(folder):
    (folder / "a.json").write_text(json.dumps({"frames": [to_frame(CAMERA) | {"w": 90_000, "h": 90_000}]}))
    save(probe_scene(), folder / "a.vsplat")
    return ["render", folder / "a.vsplat", "--cameras", folder / "a.json", "-o", folder], "16384 pixels a side"


def too_many_in_a_ply(folder, count=4_000_000_000):
    data = ply.encode(probe_scene(20)).replace(b"vertex 20", b"vertex %d" % count)
    (folder / "a.ply").write_bytes(data)
    return ["info", folder / "a.ply"], "limit is 50,000,000" if count > 5e7 else "claims more than the file holds"


def more_than_a_ply_holds(folder):
    return too_many_in_a_ply(folder, 49_000_000)


def too_many_in_an_spz(folder):
    (folder / "a.spz").write_bytes(gzip.compress(struct.pack("<4sIIBBBB", b"NGSP", 3, 4_000_000_000, 3, 12, 0, 0)))
    return ["info", folder / "a.spz"], "limit is 50,000,000"


def too_many_in_a_sog(folder):
    write_sog(folder / "a.sog", count=10**10)
    return ["info", folder / "a.sog"], "limit is 50,000,000"


def too_many_in_a_scene(folder):
    header = {"__metadata__": {"viewsplat": '{"version": 1}'}, "means": {"dtype": "F32", "shape": [10**10, 3]}}
    (folder / "a.vsplat").write_bytes(struct.pack("<Q", len(text := json.dumps(header).encode())) + text)
    return ["info", folder / "a.vsplat"], "limit is 50,000,000"


OVER_LIMIT = [value for name, value in list(globals().items()) if name.startswith(("too_", "more_than"))]


@pytest.mark.parametrize("make", OVER_LIMIT)
def test_input_past_a_limit_is_refused_at_once(make, tmp_path):
    """It is held to processor time, which a busy machine does not stretch."""
    (arguments, cause), peak, seconds = make(tmp_path), 0, 0
    with psutil.Popen([sys.executable, "-m", "viewsplat", *arguments], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak, seconds = max(peak, process.memory_info().rss), max(seconds, sum(process.cpu_times()[:2]))
            time.sleep(0.01)
        assert process.returncode == 1 and cause in process.stderr.read()
    print(f"{seconds:.2f} s, {peak / 1e6:.0f} MB")
    assert 0 < peak < 2e9 and seconds < 2


def test_a_job_that_cannot_fit_in_memory_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e9, available=1e9))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    stages = set()
    with pytest.raises(ViewSplatError, match=r"needs about 1\.\d GB of memory, and this machine has 1\.0 GB"):
        reconstruct(EXAMPLES / "photos", progress=lambda stage, done: stages.add(stage))
    assert stages == {"Reading photos"}
