"""Runs a scenario in Blender's Python: `SCENARIO.py EXTENSION.zip OUT`.

A scenario only records: pictures go to OUT, and facts to OUT/facts.json. The test_blender files judge them.
"""

import importlib
import json
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np

ARCHIVE, OUT = sys.argv[1], Path(sys.argv[2])
EXAMPLES = Path(__file__).parents[2] / "examples"
MODULE = "bl_ext.user_default.viewsplat"
facts = {}


def part(name):
    return importlib.import_module(f"{MODULE}.{name}")


@contextmanager
def changed(*changes):
    before = [getattr(owner, setting) for owner, setting, _ in changes]
    before = [value.copy() if hasattr(value, "to_tuple") or hasattr(value, "to_3x3") else value for value in before]
    for owner, setting, value in changes:
        setattr(owner, setting, value)
    try:
        yield
    finally:
        for (owner, setting, _), value in reversed(list(zip(changes, before, strict=True))):
            setattr(owner, setting, value)


def crash_in_mid_request():
    process = part("backend.viewsplat.backend_process").BackendProcess

    def send(self, request):
        self._process.kill()  # Before it can answer
        return 0

    return changed((process, "send", send))


def render(name, *changes, **options):
    bpy.context.scene.render.filepath = str(OUT / name)
    with changed(*changes):
        bpy.ops.render.render(write_still=True, **options)


def failure(action):
    try:
        action()
    except RuntimeError as error:
        return str(error)


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.dither_intensity, scene.render.film_transparent = 0, True
    return scene


def add_camera(scene, name="Camera"):
    scene.camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    scene.collection.objects.link(scene.camera)
    return scene.camera


def settle():
    """Blender's timers do not run without a window."""
    while part("addon.viewport").poll():
        time.sleep(0.002)


def draw_off_screen(size, draw, depth=1.0):
    import gpu

    screen = gpu.types.GPUOffScreen(*size, format="RGBA32F")
    with screen.bind():
        target = gpu.state.active_framebuffer_get()
        gpu.state.depth_mask_set(True)
        target.clear(color=(0, 0, 0, 0), depth=depth)
        draw()
        drawn = target.read_color(0, 0, *size, 4, 0, "FLOAT")
    drawn.dimensions = size[0] * size[1] * 4
    return np.array(drawn, np.float32).reshape(size[1], size[0], 4)[::-1]


def start_gpu():
    import gpu

    if hasattr(gpu, "init"):
        gpu.init()
    else:
        settings = bpy.context.scene.render
        render("workbench", (settings, "engine", "BLENDER_WORKBENCH"), (settings, "resolution_percentage", 5))


def run(scenario):
    try:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.ops.extensions.package_install_files(filepath=ARCHIVE, repo="user_default", enable_on_install=True)
        scenario()
        (OUT / "facts.json").write_text(json.dumps(facts))
    except BaseException:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
    sys.stdout.flush()
    os._exit(0)  # bpy 4.5 can hang at exit after using the gpu module.
