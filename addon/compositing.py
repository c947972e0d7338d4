"""Splats together with Cycles or EEVEE.

A helper scene has the user's scene as its background, and so sees the same objects. It renders the splats as two
layers, split at the meshes. Nodes put the user's render between them, ahead of the user's own nodes.
"""

from typing import Any

import bpy

from . import versions
from .views import ENGINE

PREFIX = "ViewSplat "
PLATES = {"Combined": "Front Plate", "Back": "Back Plate", "Clear": "Clear Plate", "Depth": "Depth Plate"}  # By pass
_NODES = ("Layers", "Back", "World", "Front", "Shadow", "Back Shadow", "Front Shadow", *PLATES.values())
_ROW = 190  # Between nodes


def helper_of(scene: Any) -> Any:
    scenes: Any = bpy.data.scenes
    return next((other for other in scenes if other.viewsplat.is_helper and other.background_set == scene), None)


def is_set_up(scene: Any) -> bool:
    return bool(helper_of(scene) and versions.compositor_is_on(scene) and our_node(scene, "Front"))


def has_ground(scene: Any) -> bool:
    return any(obj.viewsplat.is_ground for obj in scene.objects)


def our_node(scene: Any, name: str) -> Any:
    return (tree := versions.compositor(scene)) and tree.nodes.get(PREFIX + name)


def _colours(sockets: Any) -> list[Any]:
    """By type and order, as these sockets' names change between versions."""
    return [socket for socket in sockets if socket.type == "RGBA" and socket.enabled]


def _new_helper(scene: Any, layer: Any) -> Any:
    helper: Any = bpy.data.scenes.new(f"{scene.name} Splats")
    helper.background_set, helper.render.engine, helper.viewsplat.is_helper = scene, ENGINE, True
    helper.render.fps, helper.render.fps_base = scene.render.fps, scene.render.fps_base
    # Blender asks for a camera here, though the engine looks through the other scene's.
    helper.camera = bpy.data.objects.new(PREFIX + "Stand-in", bpy.data.cameras.new(PREFIX + "Stand-in"))
    helper.collection.objects.link(helper.camera)
    helper.render.film_transparent = scene.render.film_transparent
    helper.viewsplat.had_environment_pass = layer.use_pass_environment
    helper.viewsplat.had_shadow_pass = not has_ground(scene) or layer.cycles.use_pass_shadow_catcher
    helper.viewsplat.had_compositing = versions.compositor_is_on(scene)
    helper.view_layers[0].update_render_passes()
    return helper


def _source(scene: Any, layer: Any) -> Any:
    """The node that brings in the user's render. If the tree has none, one is added."""
    tree = versions.compositor(scene)
    for node in tree.nodes:
        if node.type == "R_LAYERS" and node.scene == scene and node.layer == layer.name:
            return node
    node = tree.nodes.new("CompositorNodeRLayers")
    node.scene, node.layer = scene, layer.name
    if not any(other.bl_idname == versions.OUTPUT_NODE for other in tree.nodes):
        output = tree.nodes.new(versions.OUTPUT_NODE)
        output.location.x = 5 * _ROW
        tree.links.new(node.outputs["Image"], output.inputs[0])
    return node


def add_node(scene: Any, kind: str, name: str, beside: Any, column: float, row: float) -> Any:
    node = versions.compositor(scene).nodes.new(kind)
    node.name = node.label = PREFIX + name
    node.location = beside.location.x + column * _ROW, beside.location.y + row * _ROW
    return node


def _join(scene: Any, name: str, blend: str, source: Any, place: tuple[float, float], *inputs: Any) -> Any:
    """A node that puts its second input over its first, or mixes the two. Returns the node's output."""
    node = add_node(scene, "CompositorNodeAlphaOver" if blend == "OVER" else versions.MIX_NODE, name, source, *place)
    if blend != "OVER":
        node.blend_type, node.inputs[0].default_value = blend, 1
        if hasattr(node, "data_type"):
            node.data_type = "RGBA"
        for socket in _colours(node.inputs):
            socket.default_value = (*[blend != "ADD"] * 3, 1)  # A missing pass then changes nothing.
    for output, socket in zip(inputs, _colours(node.inputs), strict=True):
        if output:
            node.id_data.links.new(output, socket)
    return _colours(node.outputs)[0]


def set_up(scene: Any, layer: Any) -> None:
    take_out(scene)
    engine, shadows = scene.render.engine, has_ground(scene)
    if shadows:  # Only Cycles offers the shadow pass. A link to it waits there while another engine is chosen.
        scene.render.engine = "CYCLES"
    _add_nodes(scene, layer, shadows)
    scene.render.engine = engine


def _add_nodes(scene: Any, layer: Any, shadows: bool) -> None:
    helper = _new_helper(scene, layer)
    # The meshes need an alpha to go over the splats behind them. The world comes back from its own pass.
    scene.render.film_transparent = layer.use_pass_environment = True
    if shadows:
        layer.cycles.use_pass_shadow_catcher = True
    layer.update_render_passes()
    versions.switch_compositor(scene, True)
    tree, source = versions.compositor(scene), _source(scene, layer)
    users = [link.to_socket for link in source.outputs["Image"].links]
    splats = add_node(scene, "CompositorNodeRLayers", "Layers", source, -1.5, 2)
    splats.scene = helper
    back, front = splats.outputs["Back"], splats.outputs["Image"]
    if shadows:
        # The pass is a ratio, which runs wild where the ground is unlit. It may only darken.
        shadow = _join(scene, "Shadow", "DARKEN", source, (-0.7, 4.4), None, source.outputs.get("Shadow Catcher"))
        back = _join(scene, "Back Shadow", "MULTIPLY", source, (0.4, 2), back, shadow)
        front = _join(scene, "Front Shadow", "MULTIPLY", source, (0.4, 3.3), front, shadow)
    picture = _join(scene, "Back", "OVER", source, (1.5, 2), back, source.outputs["Image"])
    picture = _join(scene, "World", "ADD", source, (2.5, 2), picture, source.outputs.get(versions.ENVIRONMENT_SOCKET))
    tree.links.new(splats.outputs["Clear"], picture.node.inputs[0])
    picture = _join(scene, "Front", "OVER", source, (3.5, 2), picture, front)
    for socket in users:
        tree.links.new(picture, socket)


def take_out(scene: Any) -> None:
    """Leave the compositor and the settings as `set_up` found them."""
    tree, back, front = versions.compositor(scene), our_node(scene, "Back"), our_node(scene, "Front")
    source = next((link.from_socket for link in _colours(back.inputs)[1].links), None) if back else None
    for socket in [link.to_socket for link in front.outputs[0].links] if front and source else ():
        tree.links.new(source, socket)
    for name in _NODES:
        if node := our_node(scene, name):
            tree.nodes.remove(node)
    if not (helper := helper_of(scene)):
        return
    scene.render.film_transparent = helper.render.film_transparent
    if source and (layer := scene.view_layers.get(getattr(source.node, "layer", ""))):
        layer.use_pass_environment = helper.viewsplat.had_environment_pass
        if not helper.viewsplat.had_shadow_pass:
            layer.cycles.use_pass_shadow_catcher = False
    if not helper.viewsplat.had_compositing and tree and len(tree.nodes) > 2:
        versions.switch_compositor(scene, False)
    stand_ins = [obj.data for obj in helper.collection.objects if obj.name.startswith(PREFIX + "Stand-in")]
    bpy.data.batch_remove([*stand_ins, *(obj for obj in helper.collection.objects if obj.data in stand_ins)])
    bpy.data.scenes.remove(helper)
