import contextlib
import io
import os
import subprocess
import sys

import pytest
from conftest import EXAMPLES, ROOT, imports
from hypothesis import given
from hypothesis import strategies as st

from viewsplat import __version__, protocol

SHARED_WITH_BLENDER = ("protocol", "presets", "errors", "backend_process", "frame_memory", "install")
RUN_BY_BLENDERS_PYTHON = (*SHARED_WITH_BLENDER, "serving", "process_tree", "progress", "redaction")


@given(st.lists(st.text()), st.integers(1, 40))
def test_messages_survive_any_chopping(texts, size):
    stream, decoder, messages = io.BytesIO(), protocol.Decoder(), [{"type": text} for text in texts]
    for message in messages:
        protocol.send(stream, message)
    data = stream.getvalue()
    assert [m for i in range(0, len(data), size) for m in decoder.feed(data[i : i + size])] == messages


@pytest.mark.parametrize("data", [b"Python 3.11.7\n", b"\x02\0\0\0{]", b"\x02\0\0\0[]"])
def test_other_output_is_refused(data):
    with pytest.raises(protocol.ProtocolError):
        protocol.Decoder().feed(data)


@given(st.data())
def test_cut_or_changed_bytes_give_messages_or_one_kind_of_error(data):
    protocol.send(stream := io.BytesIO(), {"type": "frame", "near": float("nan"), "samples": [[1.5, "é"]]})
    changed = bytearray(2 * stream.getvalue())
    changed[data.draw(st.integers(0, len(changed) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(protocol.ProtocolError):
        messages = protocol.Decoder().feed(bytes(changed[: data.draw(st.integers(0, len(changed)))]))
        assert len(messages) <= 2 and all("type" in message for message in messages)


def test_the_backend_greets_survives_a_bad_request_and_ends_with_its_pipe(tmp_path):
    line = [sys.executable, "-m", "viewsplat.service"]
    environment = os.environ | {protocol.SCRATCH_VARIABLE: str(tmp_path)}
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as backend:
        job = {
            "photos": [str(EXAMPLES / "photos")],
            "masks": None,
            "options": {"quality": "best"},
            "folder": str(tmp_path),
        }
        protocol.send(backend.stdin, {"type": "dance", "id": 7})
        protocol.send(backend.stdin, {"type": "reconstruct", "id": 8} | job)
        decoder, messages = protocol.Decoder(), []
        while len(messages) < 3:
            data = backend.stdout.read1()
            assert data
            messages += decoder.feed(data)
        backend.stdin.close()
        assert backend.wait(5) == 0
    assert messages[0] == {"type": "hello", "protocol": protocol.VERSION, "version": __version__}
    assert messages[1]["id"] == 7 and "dance" in messages[1]["text"]
    assert messages[2]["type"] == "progress" and not tmp_path.exists()


def test_each_side_imports_only_what_it_has():
    bundled = {"blf", "bmesh", "bpy", "gpu", "gpu_extras", "mathutils", "numpy", ""} | sys.stdlib_module_names
    for path in (path for folder in ("addon", "operators", "ui") for path in (ROOT / folder).rglob("*.py")):
        for name in imports(path):
            assert name.split(".")[0] in bundled, (path, name)
            assert not name.startswith("..backend") or name.split(".")[4] in SHARED_WITH_BLENDER, (path, name)
    package = ROOT / "backend" / "viewsplat"
    installing = [*(package / "install").glob("*.py")]
    for path in [*installing, *(package / f"{name}.py" for name in RUN_BY_BLENDERS_PYTHON if name != "install")]:
        ours = {*RUN_BY_BLENDERS_PYTHON, "__version__", *(file.stem for file in installing if path in installing)}
        for name in imports(path):
            assert name.lstrip(".").split(".")[0] in (ours if name[0] == "." else sys.stdlib_module_names), (path, name)
    assert not [path for path in (ROOT / "backend").rglob("*.py") if any(n.startswith("bpy") for n in imports(path))]
    assert f'\nversion = "{__version__}"' in (ROOT / "blender_manifest.toml").read_text()
