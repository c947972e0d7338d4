"""Splats together with Cycles or EEVEE.

A helper scene has the user's scene as its background, and so sees the same objects. It renders the splats as two
layers, split at the meshes. Three nodes put the user's render between them, ahead of the user's own nodes.
"""

from typing import Any

import bpy

from . import versions
from .regions import ENGINE

_PREFIX = "ViewSplat "
_ROW = 190  # Between nodes


def helper_of(scene: Any) -> Any:
    scenes: Any = bpy.data.scenes
    return next((other for other in scenes if other.viewsplat.is_helper and other.background_set == scene), None)


def is_set_up(scene: Any) -> bool:
    return bool(helper_of(scene) and versions.compositor_is_on(scene) and _ours(scene, "Front"))


def _ours(scene: Any, name: str) -> Any:
    return (tree := versions.compositor(scene)) and tree.nodes.get(_PREFIX + name)


def _colours(sockets: Any) -> list[Any]:
    """By type and order, as these sockets' names change between versions."""
    return [socket for socket in sockets if socket.type == "RGBA" and socket.enabled]


def _new_helper(scene: Any, layer: Any) -> Any:
    helper: Any = bpy.data.scenes.new(f"{scene.name} Splats")
    helper.background_set, helper.render.engine, helper.viewsplat.is_helper = scene, ENGINE, True
    helper.render.fps, helper.render.fps_base = scene.render.fps, scene.render.fps_base
    # Blender asks for a camera here, though the engine looks through the other scene's.
    helper.camera = bpy.data.objects.new(_PREFIX + "Stand-in", bpy.data.cameras.new(_PREFIX + "Stand-in"))
    helper.collection.objects.link(helper.camera)
    helper.render.film_transparent = scene.render.film_transparent
    helper.viewsplat.had_environment_pass = layer.use_pass_environment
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


def set_up(scene: Any, layer: Any) -> None:
    take_out(scene)
    helper = _new_helper(scene, layer)
    # The meshes need an alpha to go over the splats behind them. The world comes back from its own pass.
    scene.render.film_transparent = layer.use_pass_environment = True
    layer.update_render_passes()
    versions.switch_compositor(scene, True)
    tree, source = versions.compositor(scene), _source(scene, layer)
    kinds = {"Layers": "CompositorNodeRLayers", "Back": "CompositorNodeAlphaOver", "World": versions.MIX_NODE}
    splats, back, world, front = nodes = [tree.nodes.new(kind) for kind in (*kinds.values(), kinds["Back"])]
    for column, (node, name) in enumerate(zip(nodes, (*kinds, "Front"), strict=True)):
        node.name = node.label = _PREFIX + name
        node.location = source.location.x + (column + 0.5 * bool(column)) * _ROW, source.location.y + 2 * _ROW
    splats.scene, world.blend_type = helper, "ADD"
    if hasattr(world, "data_type"):
        world.data_type = "RGBA"
    _colours(world.inputs)[1].default_value = 0, 0, 0, 1
    for socket in [link.to_socket for link in source.outputs["Image"].links]:
        tree.links.new(front.outputs[0], socket)
    for node, inputs in (
        (back, (splats.outputs["Back"], source.outputs["Image"])),
        (world, (back.outputs[0], source.outputs.get(versions.ENVIRONMENT_SOCKET))),
        (front, (_colours(world.outputs)[0], splats.outputs["Image"])),
    ):
        for output, socket in zip(inputs, _colours(node.inputs), strict=True):
            if output:
                tree.links.new(output, socket)
    tree.links.new(splats.outputs["Clear"], world.inputs[0])


def take_out(scene: Any) -> None:
    """Leave the compositor and the settings as `set_up` found them."""
    tree, back, front = versions.compositor(scene), _ours(scene, "Back"), _ours(scene, "Front")
    source = next((link.from_socket for link in _colours(back.inputs)[1].links), None) if back else None
    for socket in [link.to_socket for link in front.outputs[0].links] if front and source else ():
        tree.links.new(source, socket)
    for name in ("Layers", "Back", "World", "Front"):
        if node := _ours(scene, name):
            tree.nodes.remove(node)
    if not (helper := helper_of(scene)):
        return
    scene.render.film_transparent = helper.render.film_transparent
    if source and (layer := scene.view_layers.get(getattr(source.node, "layer", ""))):
        layer.use_pass_environment = helper.viewsplat.had_environment_pass
    if not helper.viewsplat.had_compositing and tree and len(tree.nodes) > 2:
        versions.switch_compositor(scene, False)
    stand_ins = [obj.data for obj in helper.collection.objects if obj.name.startswith(_PREFIX + "Stand-in")]
    bpy.data.batch_remove([*stand_ins, *(obj for obj in helper.collection.objects if obj.data in stand_ins)])
    bpy.data.scenes.remove(helper)
