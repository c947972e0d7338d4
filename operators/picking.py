"""Operators that start with clicks on a splat's surface."""

from typing import Any

import bpy
import gpu
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ..addon.cameras import cut_out, frame_message
from ..addon.canvas import Canvas
from ..addon.session import for_viewports
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.protocol import FrameMessage
from .on_splat import OnSplat, active_instance

_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NUMPAD", "NDOF", "TIMER")


def surface_at(frame: FrameMessage, x: float, y: float) -> Vector | None:
    """The point of a splat that shows at this position in the frame."""
    cut_out(frame, x - 0.5, y - 0.5, 1, 1)
    canvas, camera = Canvas(for_viewports), frame["camera"]
    canvas.request([frame], "srgb8").wait()
    alpha, depth = int(canvas.pixels.colour[0, 0, 0, 3]), float(canvas.pixels.depth[0, 0])
    canvas.close()
    reach = 1 if camera["orthographic"] else depth
    local = (0.5 - camera["cx"]) / camera["fx"] * reach, (0.5 - camera["cy"]) / camera["fy"] * reach, depth, 1
    return Vector([Vector(row).dot(local) for row in camera["camera_to_world"][:3]]) if alpha > 127 else None


def _draw_marks(points: list[Vector]) -> None:
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    context: Any = bpy.context
    arm = 0.01 * context.region_data.view_distance
    tips = [Vector(axis) * side for axis in ((arm, 0, 0), (0, arm, 0), (0, 0, arm)) for side in (1, -1)]
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    shader.uniform_float("lineWidth", 3)
    shader.uniform_float("color", (1, 0.6, 0.1, 1))
    if points:
        batch_for_shader(shader, "LINES", {"pos": [(point + tip)[:] for point in points for tip in tips]}).draw(shader)


class PickingOperator(OnSplat, bpy.types.Operator):
    point_names: tuple[str, ...]
    prompt: str

    def picked(self, context: Any) -> set[Any]:
        return self.execute(context)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        self._points: list[Vector] = []
        self._area = context.area
        space: Any = bpy.types.SpaceView3D
        self._marks = space.draw_handler_add(_draw_marks, (self._points,), "WINDOW", "POST_VIEW")
        self._area.header_text_set(f"{self.prompt} Esc cancels.")
        context.window.cursor_modal_set("EYEDROPPER")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "LEFTMOUSE" or event.value != "PRESS" or event.alt:
            return {"PASS_THROUGH" if event.type.startswith(_NAVIGATION) or event.alt else "RUNNING_MODAL"}
        try:
            self._click(context, event)
        except BackendError as error:
            self.cancel(context)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if len(self._points) < len(self.point_names):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        for name, point in zip(self.point_names, self._points, strict=True):
            setattr(self, name, point)
        return self.picked(context)

    def _click(self, context: Any, event: Any) -> None:
        for region in self._area.regions:
            x, y, size = event.mouse_x - region.x, event.mouse_y - region.y, (region.width, region.height)
            if region.type == "WINDOW" and 0 <= x < region.width and 0 <= y < region.height:
                view, instances = region.data, [active_instance(context)]
                frame = frame_message(view.window_matrix, view.view_matrix.inverted(), size, instances)
                if (point := surface_at(frame, x + 0.5, y + 0.5)) is not None:
                    self._points.append(point)
                    region.tag_redraw()

    def cancel(self, context: Any) -> None:
        if not hasattr(self, "_marks"):  # Blender also calls this when a dialog is dismissed.
            return
        bpy.types.SpaceView3D.draw_handler_remove(self._marks, "WINDOW")
        self._area.header_text_set(None)
        self._area.tag_redraw()
        context.window.cursor_modal_restore()
