"""The VIEWSPLAT render engine."""

import weakref
from typing import Any

import bpy
import gpu
import numpy as np

from ..backend.viewsplat.protocol import FrameMessage
from .backend_process import BackendError
from .cameras import frame_message
from .drawing import Picture
from .frames import Pixels, for_renders
from .splat_object import splat_instances
from .viewport import Viewport

NOTHING_THERE = 1e10  # Blender's depth for the background


def _world_colour(scene: Any) -> tuple[float, float, float, float]:
    return (0, 0, 0, 0) if scene.render.film_transparent else (*(scene.world.color if scene.world else (0, 0, 0)), 1)  # type: ignore[return-value]


class Engine(bpy.types.RenderEngine):
    bl_idname = "VIEWSPLAT"
    bl_label = "ViewSplat"
    bl_use_postprocess = True  # Without it, the compositor silently skips this engine.
    bl_use_eevee_viewport = True  # Keeps Material Preview.

    _viewport: Viewport | None = None
    _picture: Picture | None = None

    def update_render_passes(self, scene: Any = None, renderlayer: Any = None) -> None:
        self.register_pass(scene, renderlayer, "Combined", 4, "RGBA", "COLOR")
        if renderlayer.use_pass_z:
            self.register_pass(scene, renderlayer, "Depth", 1, "Z", "VALUE")

    def render(self, depsgraph: Any) -> None:
        result: Any = self.begin_result(0, 0, self.resolution_x, self.resolution_y)
        try:
            pixels = self._wait_for(self._final_frame(depsgraph, result))
        except BackendError as error:
            self.report({"ERROR"}, str(error))
            self.error_set(str(error))
            pixels = None
        if pixels:
            colour, depth = pixels
            colour += (1 - colour[..., 3:]) * np.array(_world_colour(depsgraph.scene_eval), np.float32)
            passes = result.layers[0].passes
            passes["Combined"].rect.foreach_set(colour.ravel())
            if "Depth" in passes:
                passes["Depth"].rect.foreach_set(np.where(depth == 0, np.float32(NOTHING_THERE), depth).ravel())
        else:
            for_renders.stop()  # It may still be busy with a frame that no one will collect.
        self.end_result(result, cancel=not pixels)

    def _final_frame(self, depsgraph: Any, result: Any) -> FrameMessage:
        settings, camera = depsgraph.scene_eval.render, self.camera_override.evaluated_get(depsgraph)
        if camera.type != "CAMERA" or camera.data.type not in ("PERSP", "ORTHO"):
            raise BackendError("ViewSplat renders only through perspective and orthographic cameras.")
        width, height = self.resolution_x, self.resolution_y
        aspect = {"scale_x": settings.pixel_aspect_x, "scale_y": settings.pixel_aspect_y}
        projection = camera.calc_matrix_camera(depsgraph, x=width, y=height, **aspect)
        frame = frame_message(projection, camera.matrix_world.normalized(), (width, height), splat_instances(depsgraph))
        if (result.resolution_x, result.resolution_y) != (width, height):
            # A render border. Blender finds its corner by truncating a float32 product.
            frame["camera"]["cx"] -= int(np.float32(settings.border_min_x) * np.float32(width))
            frame["camera"]["cy"] -= int(np.float32(settings.border_min_y) * np.float32(height))
            frame["camera"]["width"], frame["camera"]["height"] = result.resolution_x, result.resolution_y
        return frame

    def _wait_for(self, frame: FrameMessage) -> Pixels | None:
        """None if the user cancels first."""
        pending = for_renders.request(frame)
        while (pixels := pending.result(timeout=0.05)) is None and not self.test_break():
            pass
        while pending.backend.warnings:
            self.report({"WARNING"}, pending.backend.warnings.pop(0))
        return pixels

    def view_update(self, context: Any, depsgraph: Any) -> None:
        """Nothing to prepare: `view_draw` reads the evaluated scene each time."""

    def view_draw(self, context: Any, depsgraph: Any) -> None:
        if self._viewport is None:
            engine = weakref.proxy(self)
            self._viewport = Viewport(lambda: engine.tag_redraw())
        view, size = context.region_data, (context.region.width, context.region.height)
        instances = splat_instances(depsgraph, context.space_data)
        gpu.state.active_framebuffer_get().clear(color=_world_colour(depsgraph.scene_eval), depth=1.0)
        if not instances:
            self._viewport = self._picture = None
            self.update_stats("", "")
            return
        if pixels := self._viewport.update(
            frame_message(view.window_matrix, view.view_matrix.inverted(), size, instances)
        ):
            self._picture = Picture(pixels)
        if self._picture:
            self._picture.draw(view.window_matrix)
        self.update_stats("", self._viewport.message or ("" if self._picture else "Starting ViewSplat"))


classes = (Engine,)
