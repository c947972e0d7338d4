"""What does Blender's side add to a frame? Run with bpy and VIEWSPLAT_PYTHON: `in_blender.py EXTENSION.zip SCENE...`.

It installs the extension, so point BLENDER_USER_RESOURCES at a scratch folder.
"""

import importlib
import os
import sys
import time
from statistics import median
from typing import Any

bpy: Any = importlib.import_module("bpy")
FRAMES = 24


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


def main(archive: str, *splats: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    gpu: Any = importlib.import_module("gpu")
    gpu.init()
    print("| Gaussians | Import, s | Viewport at 640x360, ms | At 1080p | Final render at 1080p, ms |\n|" + "---|" * 5)
    for splat in splats:
        bpy.ops.wm.read_homefile(use_empty=True)
        start = time.perf_counter()
        bpy.ops.viewsplat.import_splat(filepath=splat)
        row = [f"{bpy.context.object.viewsplat.gaussians:,}", f"{time.perf_counter() - start:.1f}"]
        bpy.ops.viewsplat.add_camera_path(kind="orbit", seconds=FRAMES / 24)
        row += ["{:.1f} + {:.1f}".format(*viewport_frames(size)) for size in ((640, 360), (1920, 1080))]
        print("|", " | ".join([*row, f"{animation_frame():.0f}"]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
