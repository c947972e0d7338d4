"""An artist's session, run by Blender's Python: `inside.py EXTENSION.zip OUT`.

It only records: pictures go to OUT, and facts to OUT/facts.json. test_blender.py judges them.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import truth

ARCHIVE, OUT = sys.argv[1], Path(sys.argv[2])
PHOTOS = Path(__file__).parents[2] / "examples" / "photos"
facts = {}


def part(name):
    return importlib.import_module(f"bl_ext.user_default.viewsplat.addon.{name}")


def render(name):
    bpy.context.scene.render.filepath = str(OUT / f"{name}.png")
    bpy.ops.render.render(write_still=True)


def failure(action):
    try:
        action()
    except RuntimeError as error:
        return str(error)


def import_sample():
    (OUT / "empty").mkdir()
    facts["no photos"] = failure(lambda: bpy.ops.viewsplat.import_photos(directory=str(OUT / "empty")))
    python, os.environ["VIEWSPLAT_PYTHON"] = os.environ["VIEWSPLAT_PYTHON"], sys.executable
    facts["no backend"] = failure(lambda: bpy.ops.viewsplat.import_photos(directory=str(PHOTOS)))
    os.environ["VIEWSPLAT_PYTHON"] = python
    facts["objects after failures"] = len(bpy.data.objects)
    files = [{"name": path.name} for path in sorted(PHOTOS.iterdir())]
    facts["import"] = list(bpy.ops.viewsplat.import_photos(directory=str(PHOTOS), files=files, quality="draft"))
    bpy.context.view_layer.update()
    facts["engine"] = bpy.context.scene.render.engine
    facts["cameras"] = {c.name: [list(row) for row in c.matrix_world] for c in bpy.context.object.children}
    return bpy.context.object


def add_held_out_camera(scene):
    scene.camera = bpy.data.objects.new("Held out", bpy.data.cameras.new("Held out"))
    scene.collection.objects.link(scene.camera)
    scene.camera.data.lens = truth.CAMERAS["fl_x"] / truth.CAMERAS["w"] * 36
    scene.camera.matrix_world = Matrix(truth.locate(truth.CAMERAS, "heldout/a.jpg", facts["cameras"]).tolist())
    return scene.camera


def render_with(name, *changes):
    before = [getattr(owner, setting) for owner, setting, _ in changes]
    for owner, setting, value in changes:
        setattr(owner, setting, value)
    render(name)
    for (owner, setting, _), value in zip(changes, before, strict=True):
        setattr(owner, setting, value)


def start_gpu(scene):
    import gpu

    if hasattr(gpu, "init"):
        gpu.init()
    else:
        render_with(
            "workbench", (scene.render, "engine", "BLENDER_WORKBENCH"), (scene.render, "resolution_percentage", 5)
        )
    return gpu


def drive_viewport(scene, camera):
    """What `view_draw` does, off screen: bpy as a module has no window to call it from."""
    gpu, size = start_gpu(scene), (scene.render.resolution_x, scene.render.resolution_y)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    projection = camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])
    instances = part("splat_object").splat_instances(depsgraph)
    views = [Matrix.Translation((x, 0, 0)) @ camera.matrix_world for x in (0.3, 0.2, 0.1, 0)]
    wanted = [part("cameras").frame_message(projection, view, size, instances) for view in views]
    redraws = []
    viewport = part("viewport").Viewport(lambda: redraws.append(1))

    def settle(frame):
        while part("viewport").poll():
            time.sleep(0.005)
        return viewport.update(frame)

    facts["frames before the backend answered"] = sum(viewport.update(frame) is not None for frame in wanted)
    settle(wanted[-1])
    pixels = settle(wanted[-1])
    facts["redraws"], facts["idle"] = len(redraws), part("viewport").poll() is None
    screen = gpu.types.GPUOffScreen(*size, format="RGBA32F")
    with screen.bind():
        target = gpu.state.active_framebuffer_get()
        target.clear(color=(0, 0, 0, 0), depth=1.0)
        part("drawing").Picture(pixels).draw(projection)
        drawn = target.read_color(0, 0, *size, 4, 0, "FLOAT")
    drawn.dimensions = size[0] * size[1] * 4
    np.save(OUT / "viewport.npy", np.array(drawn).reshape(size[1], size[0], 4)[::-1])

    part("frames").for_viewports._backend._process.kill()
    viewport.update(wanted[0])
    settle(wanted[0])
    viewport.update(wanted[1])
    facts["viewport after a crash"] = settle(wanted[1]) is not None


def main():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.extensions.package_install_files(filepath=ARCHIVE, repo="user_default", enable_on_install=True)
    splat, scene = import_sample(), bpy.context.scene
    scene.render.dither_intensity, scene.render.film_transparent = 0, True
    render("first photo")
    camera = add_held_out_camera(scene)
    render("held out")
    render_with("static", (splat.viewsplat, "use_adaptation", False))
    render_with("hidden", (splat, "hide_render", True))
    render_with("shifted", (camera.data, "shift_x", 0.1), (camera.data, "shift_y", 0.05))
    render_with("clipped", (camera.data, "clip_end", 1.0))
    render_with("orthographic", (camera.data, "type", "ORTHO"), (camera.data, "ortho_scale", 2.7))
    border = {"use_border": True, "border_min_x": 0.25, "border_min_y": 0.5}
    render_with("border", *((scene.render, *item) for item in border.items()))
    camera.data.type = "PANO"
    facts["panorama"] = failure(lambda: render("panorama"))
    camera.data.type = "PERSP"
    drive_viewport(scene, camera)

    motion = Matrix.Translation((4, -2, 1)) @ Matrix.Rotation(1.1, 4, (1, 2, 3)) @ Matrix.Scale(2.5, 4)
    splat.matrix_world, camera.matrix_world = motion @ splat.matrix_world, motion @ camera.matrix_world
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "saved.blend"))
    part("frames").stop_all()
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "saved.blend"))
    render("moved and reopened")

    backend = part("frames").for_renders._backend
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.viewsplat")
    facts["left behind"] = [backend.running, backend.folder.exists(), hasattr(bpy.types.Object, "viewsplat")]
    facts["heavy modules"] = sorted({"torch", "numba", "PIL"} & set(sys.modules))
    (OUT / "facts.json").write_text(json.dumps(facts))


try:
    main()
except BaseException:  # noqa: BLE001
    sys.excepthook(*sys.exc_info())
sys.stdout.flush()
os._exit(0)  # bpy 4.5 can hang at exit after using the gpu module.
