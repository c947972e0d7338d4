"""A coarse mesh of the splat's surfaces, to snap to and to catch shadows."""

from typing import Any

import bpy
import numpy as np

from ..addon import compositing, plates
from ..addon.session import Pending, Session
from ..addon.splat_object import add_beside
from ..addon.stand_in import scene_to_object
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import Message
from .job_operator import JobOperator, find
from .on_splat import OnSplat, active_instance, active_splat


def _material() -> Any:
    """Grey in Cycles, which only catches shadows with it. EEVEE has no shadow catchers, so there it is clear."""
    material: Any = bpy.data.materials.new("ViewSplat Ground")
    material.use_nodes, material.surface_render_method = True, "BLENDED"
    nodes = material.node_tree.nodes
    nodes.clear()
    for row, (target, kind) in enumerate((("CYCLES", "ShaderNodeBsdfDiffuse"), ("EEVEE", "ShaderNodeBsdfTransparent"))):
        shader, output = nodes.new(kind), nodes.new("ShaderNodeOutputMaterial")
        shader.location, output.location, output.target = (0, -200 * row), (200, -200 * row), target
        material.node_tree.links.new(shader.outputs[0], output.inputs[0])
    return material


class AddGround(OnSplat, JobOperator):
    """Add a coarse mesh of the splat's surfaces. Objects snap to it, and in Cycles it catches their shadows"""

    bl_idname = "viewsplat.add_ground"
    bl_label = "Add Ground"
    bl_options = {"UNDO"}

    def start(self, context: Any, session: Session) -> Pending:
        self._splat_uid = active_splat(context).session_uid
        instance = active_instance(context)
        return session.ask({"type": "ground", "instance": instance}, [instance])

    def finish(self, context: Any, reply: Message) -> None:
        if not (splat := find(bpy.data.objects, self._splat_uid)):
            raise BackendError("The splat was deleted, so it gets no ground.")
        scene, layer = self.origin(context)
        mesh: Any = bpy.data.meshes.new(f"{splat.name} Ground")
        matrix = scene_to_object(splat)
        mesh.from_pydata(
            (np.array(reply["vertices"]) @ matrix[:3, :3].T + matrix[:3, 3]).tolist(), [], reply["triangles"]
        )
        mesh.shade_smooth()
        mesh.materials.append(_material())
        ground: Any = bpy.data.objects.new(mesh.name, mesh)
        ground.parent, ground.display_type = splat, "WIRE"
        ground.viewsplat.is_ground = ground.is_shadow_catcher = True
        # Light and reflections come from the world and the lamps, which a guessed mesh must not block.
        ground.visible_shadow = ground.visible_diffuse = ground.visible_glossy = ground.visible_transmission = False
        add_beside(splat, scene, ground)
        if compositing.is_set_up(scene) and not plates.are_in_use(scene):
            compositing.set_up(scene, layer)
        self.report({"INFO"}, f"Added {ground.name}. It catches shadows in Cycles, under Render With Meshes.")


classes = (AddGround,)
