"""An artist's first minutes, inside a real Blender window. tour.py starts it. Each step yields seconds to wait."""

import importlib
import os
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import Any

Steps = Iterator[float]
bpy: Any = importlib.import_module("bpy")
ARCHIVE, PHOTOS, OUT = sys.argv[-3], Path(sys.argv[-2]), Path(sys.argv[-1])
_numbers = count(1)


def part(name: str) -> Any:
    return importlib.import_module(f"bl_ext.user_default.viewsplat.addon.{name}")


def window() -> Any:
    return bpy.context.window_manager.windows[0]


def view() -> Any:
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def call(operator: Any, *arguments: Any, **options: Any) -> None:
    with bpy.context.temp_override(window=window(), area=view(), region=view().regions[-1]):
        operator(*arguments, **options)


def event(kind: str, value: str, x: int = 600, y: int = 500) -> Steps:
    window().event_simulate(kind, value, x=x, y=y)
    yield 0.05


def press(kind: str, x: int = 600, y: int = 500) -> Steps:
    for step in (("MOUSEMOVE", "NOTHING"), (kind, "PRESS"), (kind, "RELEASE")):
        yield from event(*step, x, y)
    yield 0.3


def until(condition: Callable[[], Any], seconds: float = 400) -> Steps:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Timed out"
        yield 0.02


def screenshot(name: str, at_rest: bool = True) -> Steps:
    if at_rest:
        yield 0.5
        yield from until(lambda: not part("viewport")._busy)
        yield 1
    shutil.copy(OUT / "Xvfb_screen0", OUT / f"{next(_numbers):02}-{name}.xwd")


def start_import(**options: str) -> Steps:
    files = [{"name": path.name} for path in sorted(PHOTOS.iterdir())]
    call(bpy.ops.viewsplat.import_photos, "INVOKE_DEFAULT", directory=str(PHOTOS), files=files, **options)
    yield from screenshot("dialog")
    yield from press("RET")
    yield from until(lambda: part("jobs").running, 5)


def import_photos() -> Steps:
    yield from start_import()
    (running,) = part("jobs").running
    yield 2
    yield from press("ESC")
    assert part("jobs").running == [running]
    call(bpy.ops.viewsplat.cancel_job, job=str(id(running)))
    yield from until(lambda: not running.pending.backend.folder.exists(), 10)
    assert not bpy.data.objects and not part("jobs").running
    yield from start_import()
    yield from until(lambda: part("jobs").running[0].status()[1] > 0.4)
    yield from screenshot("importing")
    moments = [time.monotonic()]
    while part("jobs").running:
        yield 0.001
        moments.append(time.monotonic())
    print(f"The interface's longest pauses, in ms: {sorted(round(1000 * (b - a)) for a, b in pairwise(moments))[-4:]}")
    yield from screenshot("imported")
    call(bpy.ops.ed.undo)
    assert not bpy.data.objects
    call(bpy.ops.ed.redo)


def orbit() -> Steps:
    yield from press("NUMPAD_0")
    yield from screenshot("camera")
    yield from event("MIDDLEMOUSE", "PRESS")
    for step in range(12):
        yield from event("MOUSEMOVE", "NOTHING", 600 - 4 * step, 500 - step)
    yield from screenshot("orbiting", at_rest=False)
    yield from event("MIDDLEMOUSE", "RELEASE", 556, 489)
    yield from screenshot("orbited")
    view().spaces.active.shading.type = "RENDERED"
    yield from screenshot("rendered")
    view().spaces.active.shading.type = "SOLID"


def use_tools() -> Steps:
    splat, scene = bpy.context.view_layer.objects.active, bpy.context.scene
    scene.viewsplat.show_change = True
    yield from screenshot("adaptation")
    scene.viewsplat.show_change, before = False, splat.matrix_world.copy()
    call(bpy.ops.viewsplat.level_ground, "INVOKE_DEFAULT")
    for number, point in enumerate(((380, 230), (900, 230), (620, 160))):
        yield from press("LEFTMOUSE", *point)
        if number == 1:
            yield from screenshot("picking")
    assert splat.matrix_world != before
    call(bpy.ops.ed.undo)
    splat = bpy.context.view_layer.objects.active
    call(bpy.ops.viewsplat.add_region, "EXEC_DEFAULT", True, role="KEEP", shape="CUBE")
    bpy.context.view_layer.objects.active.scale = 0.9, 0.8, 0.7
    call(bpy.ops.viewsplat.add_region, "EXEC_DEFAULT", True, role="ERASE", shape="SPHERE")
    yield from screenshot("regions")
    yield from press("G")
    for step in range(8):
        yield from event("MOUSEMOVE", "NOTHING", 600 + 15 * step, 500 - 6 * step)
    yield from screenshot("region-in-mid-move")
    yield from press("RET", 705, 458)
    bpy.data.batch_remove([child for child in splat.children if child.type == "EMPTY"])
    yield from screenshot("regions-deleted")
    splat.select_set(False)
    yield from press("LEFTMOUSE")
    assert splat.select_get()


def render(name: str) -> Steps:
    yield from press("F12")
    yield 1
    yield from until(lambda: not bpy.app.is_job_running("RENDER"))
    yield from screenshot(name)
    assert not part("engine").Engine.last_failure
    yield from press("ESC")


def beside_a_mesh() -> Steps:
    call(bpy.ops.viewsplat.add_camera_path, kind="orbit")
    call(bpy.ops.mesh.primitive_torus_add, location=(0, -0.2, -0.1), rotation=(0.3, 0.3, 0), minor_radius=0.05)
    call(bpy.ops.object.shade_smooth)
    bpy.context.view_layer.objects.active.scale = 0.7, 0.7, 0.7
    call(bpy.ops.object.light_add, type="SUN", location=(0, 0, 3))
    yield from screenshot("with-a-mesh")
    call(bpy.ops.screen.region_quadview)
    yield from screenshot("quad-view")
    call(bpy.ops.screen.region_quadview)
    call(bpy.ops.viewsplat.render_with_meshes)
    bpy.context.scene.eevee.taa_render_samples = 8
    yield from render("eevee")
    view().spaces.active.shading.type = "MATERIAL"
    yield from screenshot("material-preview")


def job(operator: Any, **options: Any) -> Steps:
    call(operator, "INVOKE_DEFAULT", True, **options)
    assert part("jobs").running
    yield from until(lambda: not part("jobs").running)


def character() -> Steps:
    scene, splat = bpy.context.scene, bpy.data.objects["examples"]
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type in ("MESH", "LIGHT") and obj != splat])
    view().spaces.active.shading.type, bpy.context.view_layer.objects.active = "SOLID", splat
    yield from job(bpy.ops.viewsplat.add_ground)
    ground = next(child for child in splat.children if child.viewsplat.is_ground)
    spot = ground.ray_cast((0.4, -0.85, 0), (0, 0, -1))[1]
    scene.cursor.location = spot.x, spot.y, spot.z + 0.2
    yield from job(bpy.ops.viewsplat.make_world)
    call(
        bpy.ops.mesh.primitive_monkey_add,
        size=0.3,
        location=(spot.x, spot.y, spot.z + 0.075),
        rotation=(-0.62, 0, -0.3),
    )
    call(bpy.ops.object.subdivision_set, level=2)
    call(bpy.ops.object.shade_smooth)
    material = bpy.data.materials.new("Steel")
    material.use_nodes = True
    for name, value in (("Metallic", 0.7), ("Roughness", 0.25)):
        material.node_tree.nodes["Principled BSDF"].inputs[name].default_value = value
    bpy.context.view_layer.objects.active.data.materials.append(material)
    call(bpy.ops.object.light_add, type="SUN", location=(0, 0, 3), rotation=(0.1, -0.95, 0))
    sun = bpy.context.view_layer.objects.active.data
    sun.energy, sun.angle, scene.camera = 3.5, 0.15, bpy.data.objects["04"]
    yield from screenshot("ground")
    yield from render("ground-in-eevee")
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 96, False
    yield from render("character")
    bpy.data.images["Render Result"].save_render(str(OUT / "character.png"))
    call(bpy.ops.wm.save_as_mainfile, filepath=str(OUT / "shot.blend"))
    call(bpy.ops.viewsplat.bake_plates, "INVOKE_DEFAULT", True, last=3)
    yield from screenshot("plates-dialog")
    yield from press("RET")
    yield from until(lambda: part("plates").are_in_use(scene), 60)
    yield from screenshot("plates")


def product_for_the_web() -> Steps:
    bpy.data.batch_remove(bpy.data.objects)
    call(bpy.ops.viewsplat.stop_rendering_with_meshes)
    call(bpy.ops.viewsplat.import_photos, "INVOKE_DEFAULT", directory=f"{PHOTOS}/", method="spfv2")
    yield from screenshot("file-browser")
    yield from press("ESC")
    yield from start_import(masks="../masks", method="stereo")
    yield from until(lambda: not part("jobs").running)
    scene = bpy.context.scene
    scene.viewsplat.use_background, view().spaces.active.shading.type = True, "RENDERED"
    call(bpy.ops.viewsplat.add_camera_path, kind="orbit")
    scene.frame_set(30)
    yield from press("NUMPAD_0")
    view().spaces.active.overlay.show_overlays = False
    yield from screenshot("product")
    scene.viewsplat.budget, scene.viewsplat.degree = 30_000, "1"
    yield from job(bpy.ops.viewsplat.preview_export)
    yield from screenshot("web-preview")
    call(bpy.ops.viewsplat.end_preview)
    yield 1  # The sidebar's panels slide into place. Covered meanwhile, they would stay where they were.
    call(bpy.ops.viewsplat.export_static, "INVOKE_DEFAULT", file_format=".spz", budget=30_000)
    yield from screenshot("export-browser")
    yield from press("ESC")


def accidents() -> Steps:
    """An import that ends during other work, Ctrl+J, an edit of the stand-in, and a job whose file is closed."""
    scene = bpy.context.scene
    first = bpy.context.view_layer.objects.active
    scene.viewsplat.use_background = False
    view().spaces.active.shading.type = "SOLID"
    view().spaces.active.overlay.show_overlays = True
    yield from start_import(quality="draft")
    (running,) = part("jobs").running
    call(bpy.ops.object.mode_set, mode="EDIT")
    yield from until(lambda: running.waiting_for == "Object Mode")
    call(bpy.ops.mesh.reveal)
    call(bpy.ops.mesh.select_all, action="SELECT")
    call(bpy.ops.transform.translate, value=(0, 0, 0.5))
    yield from screenshot("waiting-in-edit-mode")
    scene.viewsplat.samples = 200
    scene.render.use_motion_blur = True
    call(bpy.ops.render.render, "INVOKE_DEFAULT")
    yield from until(lambda: running.waiting_for == "the render to end", 10)
    yield from until(lambda: not bpy.app.is_job_running("RENDER"))
    yield from press("ESC")
    call(bpy.ops.object.mode_set, mode="OBJECT")
    yield from until(lambda: not part("jobs").running, 10)
    assert (part("stand_in").upright_to_object(first).diagonal() == 1).all() and first.location.z == 0
    second = bpy.context.view_layer.objects.active
    names = {first.name, second.name}
    second.location.x = 1.5
    first.select_set(True)
    call(bpy.ops.ed.undo_push)
    yield from event("MOUSEMOVE", "NOTHING")
    window().event_simulate("J", "PRESS", x=600, y=500, ctrl=True)
    yield from screenshot("joined")
    yield from press("ESC")
    for step in (bpy.ops.ed.undo, bpy.ops.ed.redo):
        call(step)
        yield 0.3
        assert len(names) == 2 and names <= set(bpy.context.scene.objects.keys())
    yield from start_import(quality="draft")
    call(bpy.ops.wm.read_homefile, load_ui=False)
    yield from screenshot("file-closed")
    assert not part("jobs").running
    yield from press("ESC")


def tour() -> Steps:
    preferences = bpy.context.preferences
    preferences.view.render_display_type, preferences.view.smooth_view = "AREA", 0
    preferences.view.filebrowser_display_type = "SCREEN"
    bpy.ops.extensions.package_install_files(filepath=ARCHIVE, repo="user_default", enable_on_install=True)
    yield from press("ESC")
    bpy.data.batch_remove(bpy.data.objects)
    call(bpy.ops.ed.undo_push)
    view().spaces.active.show_region_ui = True
    yield 1
    next(region for region in view().regions if region.type == "UI").active_panel_category = "ViewSplat"
    for steps in (
        import_photos(),
        orbit(),
        use_tools(),
        render("f12"),
        beside_a_mesh(),
        character(),
        product_for_the_web(),
        accidents(),
    ):
        yield from steps
    call(bpy.ops.preferences.addon_show, module="bl_ext.user_default.viewsplat")
    yield from screenshot("preferences")


def advance(steps: Steps = tour()) -> float:  # noqa: B008
    try:
        return next(steps)
    except StopIteration:
        os._exit(0)
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        shutil.copy(OUT / "Xvfb_screen0", OUT / "failure.xwd")
        os._exit(1)


sys.stdout = sys.stderr
bpy.app.timers.register(advance, first_interval=2, persistent=True)
