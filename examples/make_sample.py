"""Build the sample still life and photograph it with Cycles.

Run it with a Python that has bpy and Pillow. It rewrites `photos/`, `heldout/`, `masks/` and `cameras.json`.
With `--ring FOLDER` it stands the still life in the middle of a room, and photographs it from all round.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector
from PIL import ExifTags, Image

Colour = tuple[float, float, float]

WIDTH, HEIGHT, LENS_MM = 540, 360, 40
TARGET = Vector((0.0, 0.0, 0.36))
# Azimuth and elevation in degrees, then distance: an uneven arc, as a person would walk it.
VIEWS: dict[str, tuple[float, int, float]] = {
    "photos/01.jpg": (-27, 17, 3.0),
    "photos/02.jpg": (-17, 25, 2.9),
    "photos/03.jpg": (-6, 16, 3.05),
    "photos/04.jpg": (5, 24, 2.95),
    "photos/05.jpg": (16, 16, 3.0),
    "photos/06.jpg": (26, 23, 3.1),
    "heldout/a.jpg": (-11, 20, 2.9),
    "heldout/b.jpg": (11, 20, 2.9),
}
RING = {f"photos/{step:02}.jpg": (7.5 * step, 24, 3.0) for step in range(48) if step % 2 == 0 or step % 3 == 0}
RING |= {f"heldout/view-{i}.jpg": (11.25 + 138.75 * i, 24, 3.0) for i in range(8)}


def material(colours: list[Colour], scale: Colour, roughness: float, metallic: float = 0, swirl: float = 0) -> Any:
    """A surface whose colour runs through `colours` with a fractal noise."""
    result: Any = bpy.data.materials.new("Surface")
    result.use_nodes = True
    nodes, links = result.node_tree.nodes, result.node_tree.links
    shader = nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = roughness
    shader.inputs["Metallic"].default_value = metallic
    position, stretch = nodes.new("ShaderNodeNewGeometry"), nodes.new("ShaderNodeMapping")
    noise, ramp = nodes.new("ShaderNodeTexNoise"), nodes.new("ShaderNodeValToRGB")
    stretch.inputs["Scale"].default_value = scale
    for name, value in {"Scale": 1, "Detail": 8, "Roughness": 0.68, "Distortion": swirl}.items():
        noise.inputs[name].default_value = value
    stops = ramp.color_ramp.elements
    for i, colour in enumerate(colours):
        stop = stops[i] if i < 2 else stops.new(1)
        stop.position, stop.color = 0.38 + 0.24 * i / (len(colours) - 1), (*colour, 1)
    links.new(position.outputs["Position"], stretch.inputs["Vector"])
    links.new(stretch.outputs["Vector"], noise.inputs["Vector"])
    links.new(noise.outputs[0], ramp.inputs[0])
    links.new(ramp.outputs["Color"], shader.inputs["Base Color"])
    return result


def add(data: Any, location: Colour) -> Any:
    obj = bpy.data.objects.new(data.name, data)
    obj.location = location
    scene: Any = bpy.context.scene
    scene.collection.objects.link(obj)
    return obj


def turned(profile: list[tuple[float, float]], location: Colour, surface: Any) -> None:
    """Spin a (radius, height) outline about the vertical, as on a potter's wheel."""
    mesh = bpy.data.meshes.new("Turned")
    mesh.from_pydata([(r, 0, z) for r, z in profile], [(i, i + 1) for i in range(len(profile) - 1)], [])
    mesh.materials.append(surface)
    obj = add(mesh, location)
    screw = obj.modifiers.new("Spin", "SCREW")
    screw.render_steps, screw.use_merge_vertices = 24, True
    obj.modifiers.new("Smooth", "SUBSURF").render_levels = 3


def ball(radius: float, location: Colour, surface: Any) -> None:
    angles = [math.pi * i / 12 for i in range(13)]
    turned([(radius * math.sin(a), radius * (1 - math.cos(a))) for a in angles], location, surface)


def box(size: Colour, location: Colour, surface: Any, turn: float = 0) -> None:
    bpy.ops.mesh.primitive_cube_add(size=1, location=location, rotation=(0, 0, turn))
    obj: Any = bpy.context.object
    obj.scale = size
    obj.data.materials.append(surface)


def aim(obj: Any) -> None:
    obj.rotation_euler = (TARGET - obj.location).to_track_quat("-Z", "Y").to_euler()


def build_still_life(all_round: bool) -> None:
    wood = material([(0.09, 0.035, 0.015), (0.28, 0.13, 0.05), (0.46, 0.27, 0.12)], (2.5, 16, 16), 0.45, swirl=1.2)
    plaster = material([(0.07, 0.15, 0.17), (0.2, 0.31, 0.31), (0.46, 0.48, 0.4)], (5, 5, 5), 0.9, swirl=0.4)
    china = material([(0.01, 0.04, 0.3), (0.1, 0.22, 0.6), (0.8, 0.8, 0.78), (0.8, 0.8, 0.78)], (9, 9, 9), 0.08, 0, 2)
    brass = material([(0.5, 0.26, 0.08), (0.9, 0.62, 0.25), (0.95, 0.75, 0.4)], (14, 14, 14), 0.22, metallic=1)
    steel = material([(0.55, 0.55, 0.58), (0.85, 0.85, 0.85)], (20, 20, 20), 0.15, metallic=1)
    apple = material([(0.35, 0.01, 0.01), (0.6, 0.05, 0.02), (0.7, 0.45, 0.06)], (22, 22, 5), 0.3)
    lime = material([(0.1, 0.25, 0.02), (0.45, 0.55, 0.06)], (25, 25, 25), 0.35)
    cloth = material([(0.16, 0.015, 0.02), (0.42, 0.1, 0.06)], (24, 24, 24), 0.7)
    paper = material([(0.45, 0.38, 0.25), (0.8, 0.74, 0.6)], (4, 4, 120), 0.8)
    if all_round:
        box((14, 14, 0.1), (0, 0, -0.05), wood)
        for x, y in ((4, 0), (-4, 0), (0, 4), (0, -4)):
            box((0.1, 8, 2) if x else (8, 0.1, 2), (x, y, 1), plaster)
    else:
        box((14, 8, 0.1), (0, -2, -0.05), wood)
        box((14, 0.1, 6), (0, 1.0, 3), plaster)
    for z, thickness, inset, surface in ((0.01, 0.02, 0, cloth), (0.07, 0.1, 0.03, paper), (0.13, 0.02, 0, cloth)):
        box((0.66 - inset, 0.48 - inset, thickness), (0.58, 0.08, z), surface, turn=-0.35)
    vase = [(0, 0), (0.17, 0), (0.15, 0.05), (0.3, 0.35), (0.29, 0.6), (0.09, 0.78), (0.09, 0.92), (0.17, 1.0)]
    turned([*vase, (0.14, 1.0), (0.06, 0.9), (0, 0.8)], (-0.12, 0.3, 0), china)
    cup = [(0, 0), (0.16, 0), (0.15, 0.03), (0.03, 0.06), (0.03, 0.2), (0.16, 0.27), (0.19, 0.42), (0.19, 0.52)]
    turned([*cup, (0.17, 0.52), (0.15, 0.32), (0, 0.28)], (0.58, 0.1, 0.14), brass)
    ball(0.19, (-0.72, -0.02, 0), steel)
    ball(0.13, (-0.25, -0.36, 0), apple)
    ball(0.1, (0.1, -0.42, 0), lime)
    for location, watts in (((-2.6, -2.4, 3.0), 170), ((3.0, -2.0, 1.8), 50)):
        light: Any = bpy.data.lights.new("Window", "AREA")
        light.energy, light.size = watts, 1.6
        aim(add(light, location))
    world: Any = bpy.data.worlds.new("Room")
    world.use_nodes = True
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.3, 0.3, 0.32, 1)
    scene: Any = bpy.context.scene
    scene.world = world


def render_mask(path: Path) -> None:
    """The outline of all that stands on the table."""
    scene: Any = bpy.context.scene
    room, samples = [obj for obj in scene.objects if obj.scale.x > 10], scene.cycles.samples
    for masking in (True, False):
        scene.render.film_transparent, scene.cycles.samples = masking, 16 if masking else samples
        for obj in room:
            obj.is_holdout = masking
        if masking:
            bpy.ops.render.render(write_still=True)
    path.parent.mkdir(exist_ok=True)
    Image.open(scene.render.filepath).getchannel("A").save(path, optimize=True)


def photograph(folder: Path, views: dict[str, tuple[float, int, float]], samples: int) -> None:
    scene: Any = bpy.context.scene
    scene.render.engine, scene.cycles.samples = "CYCLES", samples
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.view_settings.view_transform = "Standard"
    camera = scene.camera = add(bpy.data.cameras.new("Camera"), (0, 0, 0))
    camera.data.lens = LENS_MM
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = LENS_MM
    frames = []
    for name, (azimuth, elevation, distance) in views.items():
        a, e = math.radians(azimuth), math.radians(elevation)
        back = Vector((math.sin(a) * math.cos(e), -math.cos(a) * math.cos(e), math.sin(e)))
        camera.location = TARGET + distance * back
        aim(camera)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            scene.render.filepath = str(Path(scratch, "frame.png"))
            bpy.ops.render.render(write_still=True)
            Image.open(scene.render.filepath).convert("RGB").save(folder / name, quality=93, exif=exif)
            if views is VIEWS:
                render_mask(folder / "masks" / f"{Path(name).stem}.png")
        frames.append({"file_path": name, "transform_matrix": [list(row) for row in camera.matrix_world]})
    focal = WIDTH * LENS_MM / camera.data.sensor_width
    lens = {"w": WIDTH, "h": HEIGHT, "fl_x": focal, "fl_y": focal, "cx": WIDTH / 2, "cy": HEIGHT / 2}
    (folder / "cameras.json").write_text(json.dumps(lens | {"frames": frames}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ring", type=Path, metavar="FOLDER")
    ring = parser.parse_args().ring
    bpy.ops.wm.read_factory_settings(use_empty=True)
    build_still_life(all_round=bool(ring))
    photograph(*((ring, RING, 10) if ring else (Path(__file__).parent, VIEWS, 96)))
