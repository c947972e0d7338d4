"""What does Blender's side add to a frame? Run with bpy and VIEWSPLAT_PYTHON: `in_blender.py EXTENSION.zip SCENE`.

It installs the extension, so point BLENDER_USER_RESOURCES at a scratch folder.
"""

import importlib
import os
import sys
import time
from statistics import median
from typing import Any

bpy: Any = importlib.import_module("bpy")
FRAMES = 48


def part(name: str) -> Any:
    return importlib.import_module(f"bl_ext.user_default.viewsplat.addon.{name}")


def viewport_frames(size: tuple[int, int]) -> tuple[float, float]:
    """The backend's median milliseconds for a frame along an orbit, and what transport and upload add."""
    scene, canvas, own, added = bpy.context.scene, part("canvas").Canvas(part("session").for_viewports), [], []
    for number in range(FRAMES):
        scene.frame_set(1 + number)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        instances = part("instances").splat_instances(depsgraph)
        frame = part("cameras").through_camera(depsgraph, scene.camera, scene.render, size, instances)
        start = time.perf_counter()
        own.append(canvas.request([frame], "srgb8").wait()["seconds"])
        part("drawing").Picture(canvas.pixels, frame)
        added.append(time.perf_counter() - start - own[-1])
    return 1000 * median(own), 1000 * median(added)


def animation_frame() -> float:
    """A whole render of each frame, with no file written."""
    scene, spans = bpy.context.scene, []
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    for number in range(FRAMES):
        scene.frame_current, start = 1 + number, time.perf_counter()
        bpy.ops.render.render()
        spans.append(time.perf_counter() - start)
    return 1000 * median(spans)


def main(archive: str, splat: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    bpy.ops.viewsplat.import_splat(filepath=splat)
    bpy.ops.viewsplat.add_camera_path(kind="orbit", seconds=FRAMES / 24)
    gpu: Any = importlib.import_module("gpu")
    gpu.init()
    for size in ((640, 360), (1920, 1080)):
        own, added = viewport_frames(size)
        print(f"Viewport at {size}: {own:.1f} ms + {added:.1f} ms, {1000 / (own + added):.1f} frames a second")
    print(
        f"Animation at 1080p: {(whole := animation_frame()):.1f} ms, {whole / own:.2f} times the backend's", flush=True
    )


if __name__ == "__main__":
    main(*sys.argv[1:3])
    os._exit(0)
