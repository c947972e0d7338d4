"""What differs between the versions of Blender."""

from typing import Any

import bpy

HAS_NATIVE_SPLATS = bpy.app.version >= (5, 3)
# Before this, a shader could not declare that it writes `gl_FragDepth`. Metal then does not know the name, and OpenGL
# is promised that depth is unchanged, so a card may ignore what is written.
HAS_FRAGMENT_DEPTH = bpy.app.version >= (4, 5)
_FIVE = bpy.app.version >= (5, 0)
EEVEE = "BLENDER_EEVEE" if _FIVE else "BLENDER_EEVEE_NEXT"
MIX_NODE = "ShaderNodeMix" if _FIVE else "CompositorNodeMixRGB"
OUTPUT_NODE = "NodeGroupOutput" if _FIVE else "CompositorNodeComposite"
ENVIRONMENT_SOCKET = "Environment" if _FIVE else "Env"


def compositor(scene: Any) -> Any:
    """The scene's compositing tree, or None."""
    return scene.compositing_node_group if _FIVE else scene.node_tree


def compositor_is_on(scene: Any) -> bool:
    return bool(scene.render.use_compositing and compositor(scene) and (_FIVE or scene.use_nodes))


def switch_compositor(scene: Any, on: bool) -> None:
    """Turning it on makes a tree if the scene has none."""
    scene.render.use_compositing = on
    if not _FIVE:
        scene.use_nodes = on
    elif on and not compositor(scene):
        groups: Any = bpy.data.node_groups
        tree = scene.compositing_node_group = groups.new("Compositing", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")


def world_nodes(world: Any) -> Any:
    return world.node_tree if _FIVE or world.use_nodes else None


def fcurves(owner: Any) -> Any:
    animation = owner.animation_data
    if bpy.app.version < (4, 4):
        return animation.action.fcurves
    return animation.action.layers[0].strips[0].channelbag(animation.action_slot).fcurves
