"""Final renders, compositing and exports, of the small splats that the test wrote to OUT."""

import bpy
import harness
from harness import OUT, facts, failure, part, render
from mathutils import Euler, Matrix, Vector

MARK = Vector((0.5, 0.4, 0.3))


def stage(name, size=(160, 120)):
    scene = harness.empty_scene()
    bpy.ops.viewsplat.import_splat(filepath=str(OUT / name))
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    splat, camera = bpy.context.object, harness.add_camera(scene)
    camera.location, camera.rotation_euler = (0, -4, 0), (1.5708, 0, 0)
    return scene, splat, camera


def glow(obj, colour):
    material = bpy.data.materials.new("Glow")
    material.use_nodes = True
    tree = material.node_tree
    emission = tree.nodes.new("ShaderNodeEmission")
    emission.inputs[0].default_value = colour
    tree.links.new(emission.outputs[0], tree.nodes["Material Output"].inputs[0])
    obj.data.materials.append(material)
    return obj


def markers():
    scene, splat, camera = stage("dot.ply")
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.06, location=MARK)
    ball, lens, output = bpy.context.object, camera.data, scene.render
    splat.location, camera.rotation_euler = MARK, (1.6, 0.2, -0.05)
    border = [(output, name, value) for name, value in (("border_min_x", 0.337), ("border_min_y", 0.213))]
    cases = {
        "plain": [],
        "vertical fit": [(lens, "sensor_fit", "VERTICAL"), (lens, "sensor_height", 30)],
        "horizontal fit": [(lens, "sensor_fit", "HORIZONTAL"), (output, "resolution_y", 200)],
        "portrait": [(output, "resolution_y", 200)],
        "shift": [(lens, "shift_x", 0.13), (lens, "shift_y", -0.07)],
        "pixel aspect": [(output, "pixel_aspect_x", 1.6), (lens, "shift_y", 0.05)],
        "tall pixels": [(output, "pixel_aspect_y", 1.9), (lens, "shift_x", 0.05)],
        "orthographic": [(lens, "type", "ORTHO"), (lens, "ortho_scale", 3), (lens, "shift_x", 0.1)],
        "percentage": [(output, "resolution_percentage", 73)],
        "border": [(output, "use_border", True), *border],
        "cropped border": [(output, "use_border", True), (output, "use_crop_to_border", True), *border],
        "scaled camera": [(camera, "scale", Vector((3, 3, 3)))],
        "supersampled": [(scene.viewsplat, "supersample", 3)],
        "defocused": [(lens.dof, "use_dof", True), (lens.dof, "focus_distance", 2), (lens.dof, "aperture_fstop", 0.12)],
        "moving": [(output, "use_motion_blur", True), (output, "motion_blur_position", "START")],
    }
    facts["camera settings"], scene.cycles.samples, scene.viewsplat.samples = list(cases), 128, 64
    for frame in (0, 2, 4):
        camera.location.x = 0.5 * (frame - 1)
        camera.keyframe_insert("location", frame=frame)
    for name, changes in cases.items():
        render(f"dot {name}", (ball, "hide_render", True), *changes)
        render(f"ball {name}", (output, "engine", "CYCLES"), *changes)
    render("clipped far", (lens, "clip_end", 3))
    render("clipped near", (lens, "clip_start", 5))
    facts["panorama"] = failure(lambda: render("panorama", (lens, "type", "PANO")))
    facts["stereo"] = failure(lambda: render("stereo", (output, "use_multiview", True)))
    facts["caveats"] = list(part("addon.surroundings").caveats(bpy.context.evaluated_depsgraph_get(), False))

    holder = bpy.data.objects.new("Instance", None)
    holder.instance_type, holder.instance_collection, holder.location.x = "COLLECTION", splat.users_collection[0], -1
    scene.collection.objects.link(holder)
    render("instanced")

    bpy.context.view_layer.use_pass_z = True
    versions = part("addon.versions")
    versions.switch_compositor(scene, True)
    source, tree = part("addon.compositing")._source(scene, bpy.context.view_layer), versions.compositor(scene)
    tree.links.new(source.outputs["Depth"], source.outputs["Image"].links[0].to_socket)
    render("depth", (output.image_settings, "file_format", "OPEN_EXR"))
    facts["depths"] = sorted(set(bpy.data.images.load(str(OUT / "depth.exr")).pixels[:][::4]))
    facts["true depth"] = -(camera.matrix_world.inverted() @ MARK).z


def animation():
    scene, splat, fixed = stage("probe.vsplat", (96, 64))
    facts["imported cameras"], scene.render.film_transparent = len(splat.children), False
    for kind in ("sway", "fly-through", "orbit"):
        bpy.ops.viewsplat.add_camera_path(kind=kind, seconds=0.5)
        poses = []
        for frame in range(1, 14):
            scene.frame_set(frame)
            poses.append(scene.camera.matrix_world.copy())
        facts[kind] = [list(pose.translation) for pose in poses]
    moving = scene.camera
    other = next(child for child in splat.children if child.type == "CAMERA")
    scene.timeline_markers.new("A", frame=1).camera = moving
    scene.timeline_markers.new("B", frame=11).camera = other
    moving.data.driver_add("lens").driver.expression = "20 + frame"
    facts["frame range"] = scene.frame_start, scene.frame_end
    render("frame", animation=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "animation.blend"))
    part("addon.session").stop_all()
    render("split", (scene, "frame_start", 7), animation=True)
    scene.timeline_markers.clear()
    scene.camera = fixed
    for frame in (1, 4, 9, 12):
        switched = frame >= 11
        fixed.matrix_world = other.matrix_world if switched else poses[frame - 1]
        fixed.data = (other if switched else moving).data.copy()
        fixed.data.animation_data_clear()
        fixed.data.lens = fixed.data.lens if switched else 20 + frame
        render(f"still{frame:04}")

    with harness.crash_in_mid_request():
        facts["killed frame"] = failure(lambda: render("killed"))
    render("restarted")

    bpy.ops.wm.open_mainfile(filepath=str(OUT / "animation.blend"))
    output = bpy.context.scene.render
    if hasattr(output.image_settings, "media_type"):
        output.image_settings.media_type = "VIDEO"
    output.image_settings.file_format = "FFMPEG"
    output.ffmpeg.format, output.ffmpeg.codec, output.ffmpeg.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
    render("clip.mp4", animation=True)


def with_meshes():
    """A red bar that passes through a green wall of splats, in front of a blue world."""
    scene, _, camera = stage("wall.ply")
    scene.render.film_transparent, scene.world = False, bpy.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = 0, 0, 1, 1
    render("splat alone")
    bpy.ops.mesh.primitive_cube_add(scale=(1.3, 0.01, 0.15), rotation=(0, 0, 0.6))
    glow(bpy.context.object, (1, 0, 0, 1))
    scene.render.engine = "CYCLES"
    versions = part("addon.versions")
    versions.switch_compositor(scene, True)
    source, tree = part("addon.compositing")._source(scene, bpy.context.view_layer), versions.compositor(scene)
    own = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(own.outputs[0], source.outputs["Image"].links[0].to_socket)
    tree.links.new(source.outputs["Image"], own.inputs["Color"])

    def state():
        links = sorted((link.from_node.name, link.to_node.name) for link in tree.links)
        counts = map(len, (tree.nodes, bpy.data.scenes, bpy.data.objects, bpy.data.cameras))
        return [links, *counts, scene.render.film_transparent, bpy.context.view_layer.use_pass_environment]

    other = harness.add_camera(scene, "Other")
    other.location, other.rotation_euler, scene.camera = (0, 4, 0.5), (1.5708, 0, 3.1416), camera
    before = state()
    render("mesh alone", (own, "mute", True))
    for _ in range(2):
        bpy.ops.viewsplat.render_with_meshes()
    render("inverted")
    render("together", (own, "mute", True))
    with harness.crash_in_mid_request():
        render("failed layers", (own, "mute", True))
    render("switched back", (own, "mute", True), (scene.render, "engine", "VIEWSPLAT"))
    scene.timeline_markers.new("A", frame=1).camera = camera
    scene.timeline_markers.new("B", frame=2).camera = other
    render("cut", (own, "mute", True), (scene, "frame_end", 2), animation=True)
    bpy.ops.viewsplat.stop_rendering_with_meshes()
    facts["restored"] = state() == before


def exports():
    scene, splat, camera = stage("static.ply")
    splat.matrix_world = Matrix.LocRotScale((0.3, -1, 0.2), Euler((0.3, -0.4, 0.2)), (-0.8, 0.6, 1.2))
    render("placed", (splat.viewsplat, "antialias", False))
    for name, axes in (("z.ply", "z-up"), ("y.ply", "y-down"), ("y.spz", "z-up")):
        bpy.ops.viewsplat.export_static(filepath=str(OUT / name), axes=axes)
    facts["export camera"] = [list(row) for row in camera.matrix_world]
    facts["point cloud"] = failure(lambda: bpy.ops.viewsplat.import_splat(filepath=str(OUT / "points.ply")))
    if part("addon.versions").HAS_NATIVE_SPLATS:
        bpy.ops.viewsplat.convert_to_native()
        facts["native"] = bpy.context.object.data.type
        render("native", (scene.render, "engine", "CYCLES"))
    for name in ("y.ply", "y.spz"):
        _, splat, _ = stage(name)
        render(f"again {name[2:]}", (splat.viewsplat, "antialias", False))

    scene, splat, camera = stage("probe.vsplat")
    splat.viewsplat.antialias, splat.viewsplat.use_crop, splat.viewsplat.exposure = False, True, 0.5
    splat.viewsplat.crop_size.x /= 2
    render("adaptive")
    bpy.ops.viewsplat.export_static(filepath=str(OUT / "frozen.ply"), look="freeze")
    for name in ("cameras.json", "whole.vsplat"):
        bpy.ops.viewsplat.export_static(filepath=str(OUT / name))
    _, splat, _ = stage("frozen.ply")
    render("frozen", (splat.viewsplat, "antialias", False))


harness.run(lambda: [step() for step in (markers, animation, with_meshes, exports)])
