"""What the two imports share: the dialog, and adding the result to the scene."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty

from ..addon import compositing
from ..addon.instances import splats_by_key
from ..addon.packing import scene_file
from ..addon.session import for_viewports
from ..addon.splat_object import add_splat, select_alone
from ..addon.views import ENGINE
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import Message
from ..ui.notices import announce
from .job_operator import JobOperator, offer_install

HIDDEN: set[Any] = {"HIDDEN", "SKIP_SAVE"}


def _has_no_geometry(scene: Any) -> bool:
    return all(obj.type in ("CAMERA", "LIGHT", "EMPTY") and not obj.is_instancer for obj in scene.objects)


def _look_from(context: Any, scene: Any, camera: Any) -> None:
    """Stand the scene's 3D views at a photo's viewpoint, orbiting the subject. From far off, a splat is a smear."""
    screens = [window.screen for window in context.window_manager.windows if window.scene == scene]
    for area in (area for screen in screens for area in screen.areas if area.type == "VIEW_3D"):
        view, pose = area.spaces.active.region_3d, camera.matrix_basis
        if view.view_perspective != "CAMERA":
            view.view_perspective, view.view_rotation = "PERSP", pose.to_quaternion()
            view.view_distance = pose.translation.length
            view.view_location = pose.translation - pose.col[2].xyz * view.view_distance


class SceneOptions:
    use_standard: BoolProperty(
        name="Standard View Transform",
        description="Set the view transform to Standard, for the photos' colours. If off, the splat is compensated",
        default=True,
    )
    set_up_scene: BoolProperty(
        name="Set Up Empty Scene",
        description="If the scene has no geometry, choose the ViewSplat engine, and the first photo's camera and size",
        default=True,
    )


class ImportOperator(JobOperator):
    bl_options = {"UNDO"}  # No REGISTER: the redo panel would run the job again on every change.
    given_option = splat_name = ""

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if offer_install(context):
            return {"CANCELLED"}
        if self.properties.is_property_set(self.given_option, ghost=False):  # Dropped on the viewport
            return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Import")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.label(text="Scene settings to change:")
        layout.prop(self, "use_standard")
        if _has_no_geometry(context.scene):
            layout.prop(self, "set_up_scene", text="Engine, Camera and Resolution")

    def finish(self, context: Any, reply: Message) -> None:
        options: Any = self
        scene, layer = self.origin(context)
        set_up = options.set_up_scene and _has_no_geometry(scene)
        if context.mode != "OBJECT":  # Only a script's import gets here: an artist's waits for that mode.
            bpy.ops.object.mode_set(mode="OBJECT")
        splat, cameras = add_splat(scene, self.splat_name or "Splat", reply)
        select_alone(layer, splat)
        if options.use_standard and scene.view_settings.view_transform in ("AgX", "Filmic"):
            scene.view_settings.view_transform = "Standard"
        elif scene.view_settings.view_transform in ("AgX", "Filmic") and len(splats_by_key()) == 1:
            scene.viewsplat.compensate = True
        if set_up:
            scene.render.engine = ENGINE
        if set_up and cameras:
            scene.camera, first = cameras[0], reply["cameras"][0]
            scene.render.resolution_x, scene.render.resolution_y = first["width"], first["height"]
        notes = self._job.pending.backend.warnings
        if not splat.viewsplat.data.packed_file:
            notes.append(f"Blender cannot pack more than 2 GiB. Keep this file with the .blend: {scene_file(splat)}")
        if self._timer:
            with suppress(BackendError, OSError):  # The viewport tries again, and says what is wrong.
                for_viewports.hand_over(splat, Path(reply["path"]))
            if cameras:
                _look_from(context, scene, cameras[len(cameras) // 2])
            if notes:
                announce(self._job.title, notes)
        rendered = scene.render.engine == ENGINE or compositing.is_set_up(scene)
        advice = "" if rendered else " To see it in renders, press Render With Meshes in the ViewSplat tab."
        added = splat.name if scene == context.scene else f"{splat.name} to the scene {scene.name}"
        self.report({"INFO"}, f"Added {added}: {reply['gaussians']:,} Gaussians, {len(cameras)} cameras.{advice}")
