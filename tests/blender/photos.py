"""Import the sample photos, then treat the result as any other object."""

import os
import sys

import bpy
import harness
import numpy as np
from harness import EXAMPLES, OUT, draw_off_screen, facts, failure, part, render, settle
from mathutils import Matrix, Vector

sys.path.insert(0, str(EXAMPLES))
import truth

PHOTOS = EXAMPLES / "photos"


def import_sample():
    (OUT / "empty").mkdir()
    facts["no photos"] = failure(lambda: bpy.ops.viewsplat.import_photos(directory=str(OUT / "empty")))
    python, os.environ["VIEWSPLAT_PYTHON"] = os.environ["VIEWSPLAT_PYTHON"], sys.executable
    facts["no backend"] = failure(lambda: bpy.ops.viewsplat.import_photos(directory=str(PHOTOS)))
    os.environ["VIEWSPLAT_PYTHON"] = python
    with harness.crash_in_mid_request():
        facts["killed import"] = failure(lambda: bpy.ops.viewsplat.import_photos(directory=str(PHOTOS)))
    facts["data after failures"] = len(bpy.data.objects) + len(bpy.data.images) + len(part("addon.jobs").running)

    bpy.ops.ed.undo_push(message="Start")
    files = [{"name": path.name} for path in sorted(PHOTOS.iterdir())]
    outcome = bpy.ops.viewsplat.import_photos("EXEC_DEFAULT", True, directory=str(PHOTOS), files=files, quality="draft")
    facts["import"] = list(outcome)
    bpy.ops.ed.undo()
    facts["after undo"] = [len(bpy.data.objects), len(bpy.data.collections), len(bpy.data.images)]
    bpy.ops.ed.redo()
    bpy.context.view_layer.update()
    splat = bpy.context.view_layer.objects.active
    facts["engine"] = bpy.context.scene.render.engine
    facts["cameras"] = {c.name: [list(row) for row in c.matrix_world] for c in splat.children}
    facts["backgrounds"] = [list(c.data.background_images[0].image.size) for c in splat.children]
    facts["size"] = list(splat.dimensions)
    return splat


def drive_viewport(scene, camera):
    """What a 3D view does, off screen: bpy as a module has no window."""
    harness.start_gpu()
    size, depsgraph = (scene.render.resolution_x, scene.render.resolution_y), bpy.context.evaluated_depsgraph_get()
    projection = camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])
    instances, redraws = part("addon.instances").splat_instances(depsgraph), []
    viewport = part("addon.viewport").Viewport(lambda: redraws.append(1))

    def draw(shift, depth=1.0):
        pose = Matrix.Translation((shift, 0, 0)) @ camera.matrix_world
        frame = part("addon.cameras").frame_message(projection, pose, size, instances)
        return draw_off_screen(size, lambda: viewport.draw(frame, projection @ pose.inverted(), True), depth)

    def finished(shift):
        for _ in range(3):
            draw(shift)
            settle()
        return draw(shift)

    facts["drawn before the backend answered"] = any(draw(shift).any() for shift in (0.3, 0.2, 0.1, 0))
    np.save(OUT / "viewport.npy", finished(0))
    facts["redraws"], facts["idle"] = len(redraws), part("addon.viewport").poll() is None
    wall = projection @ Vector((0, 0, -2.5, 1))
    np.save(OUT / "behind a wall.npy", draw(0, 0.5 + 0.5 * wall.z / wall.w))
    with harness.changed((part("addon.versions"), "HAS_FRAGMENT_DEPTH", False)):  # As in Blender 4.3 and 4.4
        np.save(OUT / "by the grid.npy", draw(0))
        np.save(OUT / "behind a wall, by the grid.npy", draw(0, 0.5 + 0.5 * wall.z / wall.w))
    facts["shader without fragment depth"] = part("addon.frame_shader").sources(fragment_depth=False)
    np.save(OUT / "late.npy", draw(0.15))
    np.save(OUT / "on time.npy", finished(0.15))

    with harness.crash_in_mid_request():
        draw(0.1)
    np.save(OUT / "after a crash.npy", finished(0))
    facts["message"] = viewport.message


def use_tools(splat, camera):
    cameras, depsgraph = part("addon.cameras"), bpy.context.evaluated_depsgraph_get()

    def pick(x, y):
        instances = part("addon.instances").splat_instances(depsgraph)
        frame = cameras.through_camera(depsgraph, camera, bpy.context.scene.render, (540, 360), instances)
        return part("operators.picking").surface_at(frame, x, y)

    ground = [pick(x, y) for x, y in ((40, 30), (500, 30), (30, 120), (270, 15))]
    local = [splat.matrix_world.inverted() @ point for point in ground]
    bpy.ops.viewsplat.level_ground(first=ground[0], second=ground[1], third=ground[2])
    first, second = (splat.matrix_world @ point for point in local[:2])
    bpy.ops.viewsplat.set_real_size(first=first, second=second, distance=0.5)
    facts["ground"] = [list(splat.matrix_world @ point) for point in local]
    bpy.context.view_layer.update()
    facts["camera height"] = splat.children[0].matrix_world.translation.z


def scenario():
    harness.empty_scene()
    splat, scene = import_sample(), bpy.context.scene
    render("first photo")
    camera, settings = harness.add_camera(scene, "Held out"), splat.viewsplat
    camera.data.lens = truth.CAMERAS["fl_x"] / truth.CAMERAS["w"] * 36
    camera.matrix_world = Matrix(truth.locate(truth.CAMERAS, "heldout/a.jpg", facts["cameras"]).tolist())
    render("held out")
    render("static", (settings, "use_adaptation", False))
    render("darker", (settings, "exposure", -1))
    render("cropped", (settings, "use_crop", True), (settings, "crop_size", Vector((1, 9, 9))))
    render("hidden", (splat, "hide_render", True))
    for frame, opacity in ((2, 0), (1, 1)):
        settings.opacity = opacity
        settings.keyframe_insert("opacity", frame=frame)
    render("faded", (scene, "frame_current", 2))
    scene.frame_set(1)
    splat.animation_data_clear()
    drive_viewport(scene, camera)

    camera.parent = splat
    splat.matrix_world = Matrix.Translation((4, -2, 1)) @ Matrix.Rotation(1.1, 4, (1, 2, 3)) @ Matrix.Scale(2.5, 4)
    render("moved")
    use_tools(splat, camera)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    render("applied")
    bpy.ops.object.duplicate()
    render("duplicate", (splat, "hide_render", True))
    facts["blobs"] = sum(image.name.endswith(".vsplat") for image in bpy.data.images)
    bpy.ops.object.delete()
    name, collection = splat.name, splat.users_collection[0]
    collection.objects.link(camera)
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "saved.blend"))
    part("addon.session").stop_all()
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "saved.blend"))
    render("reopened")
    for label, link in (("appended", False), ("linked", True)):
        scene = harness.empty_scene()
        part("addon.session").stop_all()
        with bpy.data.libraries.load(str(OUT / "saved.blend"), link=link) as (_, wanted):
            wanted.collections = [name]
        scene.collection.children.link(wanted.collections[0])
        scene.camera, scene.render.engine = bpy.data.objects["Held out"], "VIEWSPLAT"
        scene.render.resolution_x, scene.render.resolution_y, scene.view_settings.view_transform = 540, 360, "Standard"
        render(label)

    facts["policy warnings"] = sys.modules["addon_utils"]._extensions_warnings_get().get(harness.MODULE, [])
    backend = part("addon.session").for_renders.backend
    bpy.ops.preferences.addon_disable(module=harness.MODULE)
    facts["left behind"] = [backend.running, backend.folder.exists(), hasattr(bpy.types.Object, "viewsplat")]
    facts["heavy modules"] = sorted({"torch", "numba", "PIL"} & set(sys.modules))


harness.run(scenario)
