"""Light and reflect objects with what the splats show from the 3D cursor."""

from typing import Any

import bpy

from ..addon.instances import splat_instances
from ..addon.packing import packed_picture
from ..addon.session import Pending, Session
from ..backend.viewsplat.protocol import Message
from .job_operator import JobOperator
from .on_splat import OnSplat, active_splat

_NEAR = 0.02  # Of the splat's size. Nearer Gaussians would each blot out a whole side.


class MakeWorld(OnSplat, JobOperator):
    """Render a panorama of the splats from the 3D cursor, fill its gaps, and make it the scene's world"""

    bl_idname = "viewsplat.make_world"
    bl_label = "Make World from Splat"
    bl_options = {"UNDO"}

    def start(self, context: Any, session: Session) -> Pending:
        instances, splat = splat_instances(context.evaluated_depsgraph_get()), active_splat(context)
        self._name, self._path = f"{splat.name} World", session.new_path(".png")
        place = {"centre": context.scene.cursor.location[:], "near": _NEAR * max(splat.dimensions)}
        return session.ask({"type": "panorama", "instances": instances, "path": str(self._path)} | place, instances)

    def finish(self, context: Any, reply: Message) -> None:
        world: Any = bpy.data.worlds.new(self._name)
        world.use_nodes = True
        texture = world.node_tree.nodes.new("ShaderNodeTexEnvironment")
        texture.image = packed_picture(world.name, self._path)
        texture.location.x = -300
        background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
        world.node_tree.links.new(texture.outputs[0], background.inputs[0])
        scene = self.origin(context)[0]
        if scene.world:
            scene.world.use_fake_user = True  # Or the world that it replaces would be lost on saving.
        scene.world = world


classes = (MakeWorld,)
