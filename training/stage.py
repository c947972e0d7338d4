"""Build a random scene in Blender: things on a floor, in a room or under the sky. The subject is about 2 wide."""

from typing import Any

import bpy
import numpy as np
from numpy.random import Generator
from textures import SIZE, colour, texture

_KINDS = ["cube", "cube", "uv_sphere", "cylinder", "cone", "torus", "monkey", "plant", "plant", "rods", "heap"]


def _image(pixels: np.ndarray) -> Any:
    image: Any = bpy.data.images.new("Texture", SIZE, SIZE)
    image.pixels.foreach_set(np.dstack([pixels, np.ones((SIZE, SIZE))]).astype(np.float32).ravel())
    image.pack()
    return image


def _material(rng: Generator, size: float, plain: float, shiny: float) -> Any:
    material: Any = bpy.data.materials.new("Surface")
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader, picture = nodes["Principled BSDF"], nodes.new("ShaderNodeTexImage")
    position, mapping = nodes.new("ShaderNodeNewGeometry"), nodes.new("ShaderNodeMapping")
    picture.image, picture.projection = _image(texture(rng, plain)), "BOX"
    mapping.inputs["Scale"].default_value = [1 / (size * rng.uniform(0.7, 2))] * 3
    glossy = rng.random() < shiny
    shader.inputs["Roughness"].default_value = rng.uniform(0.05, 0.35) if glossy else rng.uniform(0.45, 1)
    shader.inputs["Metallic"].default_value = float(glossy and rng.random() < 0.45)
    links.new(position.outputs["Position"], mapping.inputs["Vector"])
    links.new(mapping.outputs["Vector"], picture.inputs["Vector"])
    links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    return material


def _link(data: Any, location: Any) -> Any:
    obj = bpy.data.objects.new(data.name, data)
    obj.location = location
    scene: Any = bpy.context.scene
    scene.collection.objects.link(obj)
    return obj


def _solid(kind: str, location: Any, scale: Any, turn: Any, material: Any) -> Any:
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=location, rotation=turn)
    obj: Any = bpy.context.object
    obj.scale = scale
    obj.data.materials.append(material)
    if kind != "cube":
        obj.data.shade_smooth()
        obj.data.set_sharp_from_angle(angle=0.9)
    return obj


def _plant(rng: Generator, root: np.ndarray, size: float, material: Any) -> None:
    """Arching stems with a row of narrow leaves on each side: thin parts, and gaps to see through."""
    corners = []
    for _ in range(rng.integers(8, 30)):
        azimuth, lean, count = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 1.3), rng.integers(6, 28)
        out, side = np.array([np.cos(azimuth), np.sin(azimuth), 0]), np.array([-np.sin(azimuth), np.cos(azimuth), 0])
        t = np.linspace(0, 1, count + 1)[:, None]
        stem = size * (out * lean * t + np.array([0, 0, 1]) * (2.4 * t - (0.6 + lean) * t**2))
        for a, b, along in zip(stem[:-1], stem[1:], t[1:, 0], strict=True):
            corners += [a, a + side * size * 0.025, b]
            for sign in (-1, 1):
                tip = sign * side * size * 0.25 * np.sin(3 * along) + rng.normal(0, 0.02 * size, 3)
                corners += [a, a + 0.8 * (b - a), b + tip]
    mesh = bpy.data.meshes.new("Plant")
    mesh.from_pydata(np.array(corners).tolist(), [], np.arange(len(corners)).reshape(-1, 3).tolist())
    mesh.materials.append(material)
    _link(mesh, root)


def _thing(rng: Generator, at: np.ndarray, size: float, material: Any) -> None:
    kind = rng.choice(_KINDS)
    scale = size * rng.uniform(0.5, 1.1, 3)
    if kind == "plant":
        _plant(rng, at, 1.3 * size, material)
    elif kind == "rods":
        for _ in range(rng.integers(3, 9)):
            spot, thickness = at + rng.normal(0, size / 2, 3), size * rng.uniform(0.015, 0.07)
            _solid("cylinder", spot, (thickness, thickness, 2 * size), rng.normal(0, 0.4, 3), material)
    elif kind == "heap":
        for _ in range(rng.integers(8, 20)):
            spot = at + np.array([0, 0, size * 0.7]) + rng.normal(0, size * 0.4, 3)
            _solid("cube", spot, size * rng.uniform(0.05, 0.4, 3), rng.uniform(0, 6, 3), material)
    else:
        turn = rng.uniform(0, 6, 3) * ((1, 1, 1) if rng.random() < 0.4 else (0, 0, 1))
        obj = _solid(kind, at + np.array([0, 0, scale[2]]), scale, turn, material)
        if kind in ("uv_sphere", "monkey", "torus"):
            obj.modifiers.new("Smooth", "SUBSURF").render_levels = 2
            bumps = obj.modifiers.new("Bumps", "DISPLACE")
            bumps.texture, bumps.strength = bpy.data.textures.new("Bumps", "CLOUDS"), rng.choice([0, 0.1, 0.35])


def _light(rng: Generator) -> None:
    sun: Any = bpy.data.lights.new("Sun", "SUN")
    sun.energy, sun.angle = rng.uniform(1, 5), rng.uniform(0.03, 0.7)
    _link(sun, (0, 0, 9)).rotation_euler = (rng.uniform(0.2, 0.9), 0, rng.uniform(0, 2 * np.pi))
    world: Any = bpy.data.worlds.new("Sky")
    world.use_nodes = True
    background = world.node_tree.nodes["Background"]
    background.inputs["Color"].default_value = (*(0.7 + 0.3 * colour(rng)), 1)
    background.inputs["Strength"].default_value = rng.uniform(0.5, 1.1)
    scene: Any = bpy.context.scene
    scene.world = world


def build(rng: Generator, clearance: float, all_round: bool) -> None:
    """Cameras stand within `clearance` of the middle: on the -Y side, or anywhere if `all_round`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    _light(rng)
    _solid("cube", (0, 0, -1), (60, 60, 1), (0, 0, 0), _material(rng, 4, plain=0.12, shiny=0.2))
    walls = clearance + rng.uniform(1, 5)
    if rng.random() < 0.75:
        back = walls if all_round else rng.choice([1.3, 3, walls])
        for x, y in ((walls, 0), (-walls, 0), (0, back), (0, -walls)):
            scale = (0.05, 30, 4) if x else (30, 0.05, 4)
            wall = _solid("cube", (x, y, 4), scale, (0, 0, 0), _material(rng, 6, plain=0.35, shiny=0.1))
            wall.visible_shadow = False
    for _ in range(rng.integers(3, 10)):
        at = np.append(np.clip(rng.normal(0, (0.8, 0.6)), -1.4, 1.4), rng.choice([0, 0, 0.6]))
        _thing(rng, at, rng.uniform(0.3, 0.9), _material(rng, 1.6, plain=0.15, shiny=0.45))
    clutter = [_material(rng, 3, plain=0.3, shiny=0.25) for _ in range(5)]
    for _ in range(rng.integers(14, 40)):
        angle = rng.uniform(0, 2 * np.pi if all_round else np.pi)
        at = rng.uniform(clearance + 1.2 if all_round else 2.5, walls + 2) * np.array([np.cos(angle), np.sin(angle), 0])
        at[2] = rng.choice([0, 0, 1.5])
        _thing(rng, at, rng.uniform(0.5, 1.4), clutter[rng.integers(len(clutter))])
