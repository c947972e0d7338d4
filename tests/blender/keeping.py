"""Blender's own tools, used on splats: Unpack Resources, Join, Edit Mode and modifiers."""

import shutil
from pathlib import Path

import bpy
import harness
import numpy as np
from harness import OUT, facts, failure, part, render
from mathutils import Euler, Matrix

RELEASED = Path(__file__).parents[1] / "released" / "0.2.0-packed.blend"
PLACE = Matrix.LocRotScale((0.2, 0.1, -0.1), Euler((0.1, -0.2, 0.15)), (1.2, 0.9, 1.1))


def add(name="a"):
    bpy.ops.viewsplat.import_splat(filepath=str(OUT / name / "capture.vsplat"))
    return bpy.context.object


def stage(name="a"):
    """A splat, and a camera that does not follow it."""
    scene = harness.empty_scene()
    splat = add(name)
    bpy.context.view_layer.update()
    pose = scene.camera.matrix_world.copy()
    harness.add_camera(scene).matrix_world = pose
    scene.camera.data.lens = 25
    scene.render.resolution_x, scene.render.resolution_y = 80, 48
    return splat


def select(*objects):
    """The last is active."""
    bpy.ops.object.select_all(action="DESELECT")
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[-1]


def reopen(path):
    part("addon.session").stop_all()
    bpy.ops.wm.open_mainfile(filepath=str(path))


def unpack_into(folder, name):
    folder.mkdir(exist_ok=True)
    packed = {image.name: image.packed_file.data for image in bpy.data.images if image.packed_file}
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"))
    bpy.ops.file.unpack_all()
    bpy.ops.wm.save_mainfile()
    paths = {name: Path(bpy.path.abspath(bpy.data.images[name].filepath_raw)) for name in packed}
    return sorted([path.suffix, path.read_bytes() == packed[name]] for name, path in paths.items())


def unpacking():
    for name in "ab":
        splat = stage(name)
        bpy.ops.viewsplat.make_world()
        render(f"packed {name}")
        facts[f"unpacked {name}"] = unpack_into(OUT / "project", name)
    reopen(OUT / "project" / "b.blend")
    render("unpacked b")
    splat = bpy.data.objects["capture"]
    file = Path(bpy.path.abspath(splat.viewsplat.data.filepath_raw))
    own = file.read_bytes()
    part("addon.session").stop_all()
    shutil.copy(OUT / "a" / "capture.vsplat", file)
    facts["swapped"] = [
        failure(lambda: render("swapped")),
        failure(lambda: render("swapped")),
        failure(lambda: bpy.ops.viewsplat.export_static(filepath=str(OUT / "swapped.ply"))),
    ]
    file.write_bytes(own)
    render("restored b")

    for label in ("opened", "appended"):
        (textures := OUT / label / "textures").mkdir(parents=True)
        for taken in (".capture.vsplat", "01.jpg", "capture World.png", "capture_World.png"):
            (textures / taken).write_bytes(b"Another project's")
        if label == "opened":
            reopen(RELEASED)
            render("released")
        else:
            harness.empty_scene()
            with bpy.data.libraries.load(str(RELEASED)) as (offered, wanted):
                wanted.objects = offered.objects
                wanted.worlds = offered.worlds
        facts[f"released {label}"] = unpack_into(OUT / label, label)


def describe(splat):
    return {
        "collections": [collection.name for collection in splat.users_collection],
        "children": sorted(child.name for child in splat.children),
        "place": np.round(splat.matrix_world, 5).tolist(),
        "vertices": len(splat.data.vertices),
        "keyframes": bool(splat.animation_data and splat.animation_data.action),
    }


def joining():
    for case in ("another", "linked copy", "into a mesh", "a mesh into it", "redone"):
        first = stage()
        second = first.copy() if case == "linked copy" else add("b")
        if case == "linked copy":
            bpy.context.scene.collection.objects.link(second)
        second.matrix_world = PLACE
        second.viewsplat.exposure = 0.5
        second.viewsplat.keyframe_insert("exposure")
        select(second)
        bpy.ops.viewsplat.add_region(role="ERASE")
        bpy.ops.mesh.primitive_cube_add(location=(0, 0, 50))
        cube = bpy.context.object
        names = (first.name, second.name)
        select(
            *{"into a mesh": (first, second, cube), "a mesh into it": (cube, second, first)}.get(case, (second, first))
        )
        render(f"before joining {case}")
        before = [describe(bpy.data.objects[name]) for name in names]
        bpy.ops.ed.undo_push(message="Selected")
        bpy.ops.object.join("EXEC_DEFAULT", True)
        if case == "redone":
            bpy.ops.ed.undo()
            bpy.ops.ed.redo()
        bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "joined.blend"))
        reopen(OUT / "joined.blend")
        render(f"after joining {case}")
        first = bpy.data.objects[names[0]]
        cube = bpy.data.objects.get("Cube")
        part("addon.stand_in").follow_regions(first, [])
        facts[f"joined {case}"] = {
            "before": before,
            "after": [describe(bpy.data.objects[name]) for name in names],
            "cube": cube and [len(cube.data.vertices), [a.name for a in cube.data.attributes if "splat" in a.name]],
            "area": sum(face.area for face in first.data.polygons),
        }


def deleting():
    for case in ("object", "collection", "but kept"):
        splat = stage()
        if case == "object":
            bpy.ops.object.delete()
        else:
            bpy.data.collections.remove(splat.users_collection[0])
        if case == "but kept":
            bpy.context.view_layer.update()
            splat.use_fake_user = True
        bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "deleted.blend"))
        reopen(OUT / "deleted.blend")
        facts[f"deleted {case}"] = [image.name for image in bpy.data.images if image.packed_file]


def in_edit_mode(*steps):
    def edit(splat):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.reveal()
        bpy.ops.mesh.select_all(action="SELECT")
        for step in steps:
            step()
        bpy.ops.object.mode_set(mode="OBJECT")

    return edit


def with_modifier(kind, apply=True, **settings):
    def modify(splat):
        modifier = splat.modifiers.new(kind, kind)
        for name, value in settings.items():
            setattr(modifier, name, value)
        if apply:
            bpy.ops.object.modifier_apply(modifier=modifier.name)

    return modify


def instanced_by_nodes(splat):
    tree = bpy.data.node_groups.new("Copies", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeMeshLine", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"
    source, line, copies, output = map(tree.nodes.new, kinds)
    tree.links.new(line.outputs[0], copies.inputs["Points"])
    tree.links.new(source.outputs[0], copies.inputs["Instance"])
    tree.links.new(copies.outputs[0], output.inputs[0])
    with_modifier("NODES", apply=False, node_group=tree)(splat)


def converted(splat):
    with_modifier("DISPLACE", apply=False, direction="Z")(splat)
    bpy.ops.object.convert(target="MESH")


def one_vertex(splat):
    splat.data.vertices[1].co.z += 2


def replaced(splat):
    splat.data = bpy.data.meshes.new("Other")
    splat.data.from_pydata([(5, 0, 0), (0, 3, 1), (2, 2, 2), (1, 0, 7)], [], [])


def saved_in_edit_mode(splat):
    in_edit_mode(
        lambda: bpy.ops.transform.translate(value=(1, 0, 0)),
        lambda: render("edited while editing"),
        lambda: bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "editing.blend")),
    )(splat)
    reopen(OUT / "editing.blend")
    bpy.ops.object.mode_set(mode="OBJECT")


EDITS = {
    "moved": in_edit_mode(lambda: bpy.ops.transform.translate(value=(1, 0, 0))),
    "flattened": in_edit_mode(lambda: bpy.ops.transform.resize(value=(1, 1, 0))),
    "emptied": in_edit_mode(lambda: bpy.ops.mesh.delete(type="VERT")),
    "merged": in_edit_mode(lambda: bpy.ops.mesh.merge(type="CENTER")),
    "sorted": in_edit_mode(lambda: bpy.ops.mesh.sort_elements(type="REVERSE", elements={"VERT"})),
    "separated": in_edit_mode(lambda: bpy.ops.mesh.separate(type="SELECTED")),
    "saved": saved_in_edit_mode,
    "scripted": one_vertex,
    "replaced": replaced,
    "displaced": with_modifier("DISPLACE", direction="X"),
    "twisted": with_modifier("SIMPLE_DEFORM"),
    "welded": with_modifier("WELD", merge_threshold=3),
    "mirrored": with_modifier("MIRROR"),
    "converted": converted,
    "instanced": instanced_by_nodes,
}


def editing():
    for name, edit in EDITS.items():
        splat = stage()
        splat.matrix_world = PLACE
        bpy.ops.object.transform_apply(location=False)
        render("unedited")
        edit(splat)
        render(f"edited {name}")
        select(splat := bpy.data.objects["capture"])
        splat.modifiers.clear()
        bpy.ops.object.transform_apply()
        bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
        render(f"applied {name}")

    splat = stage()
    splat.matrix_world = PLACE
    bpy.ops.ed.undo_push(message="Placed")
    bpy.ops.object.transform_apply("EXEC_DEFAULT", True)
    with_modifier("DISPLACE", apply=False, direction="X")(splat)
    bpy.ops.ed.undo_push(message="Added")
    bpy.ops.object.modifier_apply("EXEC_DEFAULT", True, modifier="DISPLACE")
    for number, step in enumerate([bpy.ops.ed.undo] * 3 + [bpy.ops.ed.redo] * 3):
        step()
        render(f"history {number}")

    reopen(RELEASED)
    EDITS["moved"](bpy.context.object)
    render("released and edited")


harness.run(lambda: [step() for step in (unpacking, joining, deleting, editing)])
