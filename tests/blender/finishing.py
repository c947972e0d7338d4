"""Finish shots with the sample's scene, which the test wrote to OUT: clean up, ground, world, colour, plates, web."""

import bpy
import harness
import numpy as np
from harness import EXAMPLES, OUT, draw_off_screen, facts, failure, part, render, settle
from mathutils import Vector

SIZE = 270, 180
ops = bpy.ops.viewsplat


def stage(**options):
    scene = harness.empty_scene()
    ops.import_splat(filepath=str(OUT / "sample.vsplat"), **options)
    scene.camera, (scene.render.resolution_x, scene.render.resolution_y) = bpy.data.objects["03"], SIZE
    scene.cycles.samples, scene.cycles.use_denoising = 24, False
    return scene, bpy.context.object


def frame_of(scene):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    instances = part("addon.instances").splat_instances(depsgraph)
    return part("addon.cameras").through_camera(depsgraph, scene.camera, scene.render, SIZE, instances)


def under(scene, x, y):
    """The splat's surface at a pixel, counted from the top."""
    return part("operators.picking").surface_at(frame_of(scene), x, SIZE[1] - y)


def colour():
    scene, _ = stage(use_standard=False)
    facts["kept transform"] = scene.view_settings.view_transform, scene.viewsplat.compensate
    render("standard", (scene.view_settings, "view_transform", "Standard"))
    render("AgX")
    render("Filmic", (scene.view_settings, "view_transform", "Filmic"))
    render("uncompensated", (scene.viewsplat, "compensate", False))
    render("compensated", (scene.render.image_settings, "file_format", "OPEN_EXR"))
    np.save(
        OUT / "compensated.npy",
        np.reshape(bpy.data.images.load(str(OUT / "compensated.exr")).pixels[:], (*SIZE[::-1], 4))[::-1],
    )
    harness.start_gpu()
    viewport, frame = part("addon.viewport").Viewport(lambda: None), frame_of(scene)
    look = part("addon.viewport").Look(False, part("addon.surroundings").view_transform(scene))
    to_clip = (
        scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), x=SIZE[0], y=SIZE[1])
        @ scene.camera.matrix_world.inverted()
    )
    for _ in range(3):
        settle()
        np.save(OUT / "viewport.npy", draw_off_screen(SIZE, lambda: viewport.draw(frame, to_clip, False, look)))


def clean_up():
    scene, splat = stage()
    scene.cursor.location = apple = under(scene, 108, 132)
    ops.add_region(role="ERASE", shape="SPHERE")
    eraser = bpy.context.object
    eraser.scale = 0.3, 0.3, 0.3
    render("erased")
    render("hidden eraser", (eraser, "hide_render", True), (eraser, "hide_viewport", True))
    render("eraser off", (eraser.viewsplat, "region", "NONE"))
    ops.export_static(filepath=str(OUT / "erased.ply"), look="freeze", axes="z-up")
    facts["apple"] = list(apple)
    for frame in (1, 2):
        eraser.keyframe_insert("location", frame=frame)
        eraser.location.z += 9
    render("eraser moved", (scene, "frame_current", 2))
    scene.frame_set(1)

    for shape, point in (("CUBE", under(scene, 120, 80)), ("SPHERE", under(scene, 195, 75))):
        ops.add_region(role="KEEP", shape=shape)
        bpy.context.object.location, bpy.context.object.scale = point, (0.2, 0.2, 0.2)
    render("kept")
    render("on red", (scene.viewsplat, "use_background", True), (scene.viewsplat, "background", (1, 0, 0)))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    part("addon.stand_in").follow_regions(
        splat, part("addon.regions").region_messages(splat.evaluated_get(depsgraph), depsgraph)
    )
    facts["stand-in size"] = float(np.ptp([vertex.co for vertex in splat.data.vertices[4:]], axis=0).max())

    before = len(bpy.data.objects), len(bpy.data.images), len(bpy.data.meshes), len(bpy.data.collections)
    scene.viewsplat.budget, scene.viewsplat.degree = 5000, "0"
    ops.preview_export()
    preview = bpy.context.object
    facts["preview"] = preview.viewsplat.gaussians, preview.viewsplat.degree, splat.hide_get(), preview.hide_render
    render("preview", (preview, "hide_render", False), (splat, "hide_render", True))
    ops.end_preview()
    after = len(bpy.data.objects), len(bpy.data.images), len(bpy.data.meshes), len(bpy.data.collections)
    facts["preview ended"] = before == after and not splat.hide_get() and bpy.context.object == splat


def ground_and_plates():
    scene, splat = stage()
    spot = under(scene, 200, 155)
    ops.add_ground()
    ground = next(child for child in splat.children if child.viewsplat.is_ground)
    hits = [
        ground.closest_point_on_mesh(under(scene, x, y))[1] - under(scene, x, y)
        for x, y in ((200, 155), (30, 160), (240, 30))
    ]
    facts["ground"] = (
        len(ground.data.polygons),
        max(hit.length for hit in hits),
        ground.closest_point_on_mesh(spot)[2].z,
    )
    bpy.ops.object.light_add(type="SUN", rotation=(0, -0.9, 0))
    bpy.ops.mesh.primitive_cube_add(size=0.2, location=spot + Vector((0, 0, 0.1)))
    cube = bpy.context.object
    ops.render_with_meshes()
    facts["engine"] = scene.render.engine
    render("no cube", (cube, "hide_render", True))
    render("cube")
    render("cube alone", (ground, "hide_render", True))
    scene.render.engine = "BLENDER_WORKBENCH"
    ops.render_with_meshes()
    bpy.context.view_layer.update()
    scene.render.engine = "CYCLES"
    render("cube again")

    ops.add_camera_path(kind="sway", seconds=0.25)
    scene.frame_start, scene.frame_end, scene.cycles.samples, scene.render.resolution_percentage = 2, 4, 4, 50
    render("live", animation=True)
    facts["unsaved"] = failure(ops.bake_plates)
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "shot.blend"))
    ops.bake_plates()
    facts["plate paths"] = sorted(
        image.filepath.replace("\\", "/") for image in bpy.data.images if image.source == "SEQUENCE"
    )
    depth = bpy.data.images.load(str(OUT / "shot_Scene_plates" / "splat_depth_0003.exr"))
    facts["plate depth"] = float(np.median(depth.pixels[:][::4]))
    bpy.ops.wm.save_mainfile()

    bpy.ops.preferences.addon_disable(module=harness.MODULE)
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "shot.blend"))
    render("plate", animation=True)
    for _ in range(2):
        bpy.ops.wm.save_mainfile()
        bpy.ops.wm.open_mainfile(filepath=str(OUT / "shot.blend"))
    bpy.ops.preferences.addon_enable(module=harness.MODULE)
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "shot.blend"))
    ops.render_with_meshes()
    render("resaved", animation=True)


def world():
    scene, _ = stage()
    scene.cursor.location, scene.world = scene.camera.location, bpy.data.worlds.new("Own")
    ops.make_world()
    render("world", (scene.render, "engine", "CYCLES"), (scene.render, "film_transparent", False))
    facts["world"] = bpy.data.worlds["Own"].use_fake_user, min(bpy.data.images[scene.world.name].pixels[:][::404])


def released():
    bpy.ops.wm.open_mainfile(filepath=str(EXAMPLES.parent / "tests" / "released" / "version-1.blend"))
    for frame in (8, 1, 3):
        bpy.context.scene.frame_set(frame)
        render(f"released {frame}")
    bpy.context.object.animation_data_clear()
    ops.add_region(from_crop=True)
    facts["crop after conversion"] = bpy.context.object.parent.viewsplat.use_crop
    render("converted")


def other_imports():
    files = [{"name": name} for name in ("02.jpg", "03.jpg")]
    for name, options in {
        "network": {"method": "spfv2", "checkpoint": str(OUT / "tiny.ckpt")},
        "masked": {"masks": "../masks"},
    }.items():
        scene = harness.empty_scene()
        ops.import_photos(directory=str(EXAMPLES / "photos"), files=files, quality="draft", **options)
        scene.camera = bpy.data.objects["03"]
        render(name, (bpy.context.object.viewsplat, "antialias", False))
        ops.export_static(filepath=str(OUT / f"{name}.vsplat"))
    facts["offline"] = failure(lambda: ops.import_photos(directory=str(EXAMPLES / "photos"), method="spf"))


harness.run(lambda: [step() for step in (colour, clean_up, world, released, other_imports, ground_and_plates)])
