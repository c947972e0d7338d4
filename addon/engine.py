"""The VIEWSPLAT render engine."""

import copy
import os
import sys
from typing import Any, ClassVar, cast

import bpy
import gpu
import numpy as np

from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import FrameMessage
from . import surroundings
from .cameras import cut_out, through_camera
from .canvas import Canvas
from .instances import splat_instances
from .sampling import move_on_lens, shutter_times
from .session import Pending, for_renders
from .views import ENGINE, draw_splats

NOTHING_THERE = 1e10  # Blender's depth for the background
MISSING = 1, 0, 1, 1  # Blender's colour for what it could not load
# A helper scene's Combined is what lies before the meshes. Clear is how much of the world shows through Back.
HELPER_PASSES = (("Back", 4, "RGBA", "COLOR"), ("Clear", 1, "X", "VALUE"))
_RENDER_ARGUMENTS = {"-a", "--render-anim", "-f", "--render-frame"}
_canvas = Canvas(for_renders)


def _served(scene: Any) -> Any:
    """The scene whose camera and settings apply."""
    return scene.background_set if scene.viewsplat.is_helper and scene.background_set else scene


class Engine(bpy.types.RenderEngine):
    bl_idname = ENGINE
    bl_label = "ViewSplat"
    bl_use_postprocess = True  # Without it, the compositor silently skips this engine.
    bl_use_eevee_viewport = True  # Keeps Material Preview.
    bl_use_shading_nodes_custom = False
    last_failure = ""
    collected: ClassVar[list[dict[str, np.ndarray]] | None] = None  # While this is a list, each render adds its passes.

    def update_render_passes(self, scene: Any = None, renderlayer: Any = None) -> None:
        passes = [("Combined", 4, "RGBA", "COLOR"), *[("Depth", 1, "Z", "VALUE")] * renderlayer.use_pass_z]
        for description in (*passes, *HELPER_PASSES * scene.viewsplat.is_helper):
            self.register_pass(scene, renderlayer, *description)

    def render(self, depsgraph: Any) -> None:  # type: ignore[override]
        for description in HELPER_PASSES * depsgraph.scene.viewsplat.is_helper:
            self.add_pass(*description[:3])
        result: Any = self.begin_result(0, 0, self.resolution_x, self.resolution_y)
        passes, size, Engine.last_failure = {}, (result.resolution_x, result.resolution_y), ""
        try:
            passes = self._passes(depsgraph, size)
            if Engine.collected is not None:
                Engine.collected.append(passes)
        except (BackendError, OSError) as error:
            self._fail(str(error))
            if depsgraph.scene.viewsplat.is_helper:  # Blender ignores its errors, and goes on to write the frame.
                passes = {"Combined": np.full((*size, 4), MISSING, np.float32)}
        finally:
            for wanted in result.layers[0].passes:
                if wanted.name in passes:
                    wanted.rect.foreach_set(passes[wanted.name].ravel())
            self.end_result(result, cancel=not passes)

    def _fail(self, message: str) -> None:
        Engine.last_failure = message
        self.report({"ERROR"}, message)  # Blender then stops, and writes no file for this frame.
        if bpy.app.background and _RENDER_ARGUMENTS & set(sys.argv):
            # Blender would still exit with 0, and a farm would count the frame as done.
            print(f"Error: {message}", file=sys.stderr, flush=True)
            for_renders.stop()
            os._exit(1)

    def _passes(self, depsgraph: Any, size: tuple[int, int]) -> dict[str, np.ndarray]:
        """Empty if the user cancels."""
        own = depsgraph.scene_eval
        scene, helper, transparent = _served(own), own.viewsplat.is_helper, own.render.film_transparent
        if scene.render.use_multiview:
            raise BackendError("ViewSplat cannot render stereoscopy. Render each eye with a camera of its own.")
        for caveat in surroundings.caveats(depsgraph, helper):
            self.report({"WARNING"}, caveat)
        supersample, with_depth = scene.viewsplat.supersample, depsgraph.view_layer_eval.use_pass_z
        backdrop, meshes = surroundings.backdrop(scene, transparent), for_renders.new_path(".npz") if helper else None
        if helper and scene.render.engine == ENGINE:  # That scene draws its own splats, and lacks only its world.
            return {"Back": np.full((*size, 4), backdrop, np.float32)}
        if meshes:
            surroundings.write_meshes(depsgraph, meshes)
        samples = self._samples(depsgraph, size)
        if meshes:
            supersample = max(supersample, 1 + (len(samples) == 1))  # Smooths the line where a mesh enters a splat.
        options = {"supersample": supersample, "backdrop": backdrop, "meshes": meshes and str(meshes)}
        options["view_transform"] = surroundings.view_transform(scene)
        if not self._wait_for(_canvas.request(samples, "layers" if helper else "linear", **options)):
            return {}
        colour, depth = _canvas.pixels
        passes = {"Combined": colour[0]}
        if with_depth:
            passes["Depth"] = np.where(depth == 0, np.float32(NOTHING_THERE), depth)
        if meshes:
            meshes.unlink()
            passes["Back"] = colour[1]
            if scene.viewsplat.use_background:
                colour[1] += (1 - colour[1, ..., 3:]) * np.array(backdrop, np.float32)
            if scene.viewsplat.use_background or not transparent:
                passes["Clear"], colour[1, ..., 3] = 1 - colour[1, ..., 3], 1
        return passes

    def _samples(self, depsgraph: Any, size: tuple[int, int]) -> list[FrameMessage]:
        scene = _served(depsgraph.scene_eval)
        chosen: Any = scene.original.camera if depsgraph.scene.viewsplat.is_helper else self.camera_override
        camera = chosen.original
        sharp = self._frame(depsgraph, camera, size)
        count, moving = scene.viewsplat.samples, scene.render.use_motion_blur
        defocused = camera.evaluated_get(depsgraph).data.dof.use_dof
        if not moving and not defocused:
            return [sharp]
        now, samples = (depsgraph.scene.frame_current, depsgraph.scene.frame_subframe), []
        for number, offset in enumerate(shutter_times(scene.original.render, count)):
            if moving:
                frame, subframe = divmod(sum(now) + offset, 1)
                self.frame_set(int(frame), subframe)
            samples.append(self._frame(depsgraph, camera, size) if moving else copy.deepcopy(sharp))
            if defocused:
                move_on_lens(samples[-1], camera.evaluated_get(depsgraph), number, count)
        if moving:
            self.frame_set(*now)
        return samples

    def _frame(self, depsgraph: Any, camera: Any, size: tuple[int, int]) -> FrameMessage:
        render, whole = _served(depsgraph.scene_eval).render, (self.resolution_x, self.resolution_y)
        frame = through_camera(depsgraph, camera, render, whole, splat_instances(depsgraph))
        if size != whole:  # A render border. Blender finds its corner by truncating a float32 product.
            left, bottom = np.multiply((render.border_min_x, render.border_min_y), whole, dtype=np.float32).astype(int)
            cut_out(frame, left, bottom, *size)
        return frame

    def _wait_for(self, pending: Pending) -> bool:
        while pending.result(timeout=0.05) is None:
            if self.test_break():
                for_renders.stop()  # It is still busy with a frame that no one will collect.
                return False
            self.update_progress(pending.backend.progress[1])
        while pending.backend.warnings:
            self.report({"WARNING"}, pending.backend.warnings.pop(0))
        return True

    def view_update(self, context: Any, depsgraph: Any) -> None:
        """Nothing to prepare: `view_draw` reads the evaluated scene."""

    def view_draw(self, context: Any, depsgraph: Any) -> None:
        scene, state = depsgraph.scene_eval, cast(Any, gpu.state)
        state.active_framebuffer_get().clear(color=surroundings.backdrop(scene, scene.render.film_transparent))
        draw_splats(context, depsgraph, among_meshes=False)


classes = (Engine,)
