"""Write the active splat for other programs."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..addon.cameras import through_camera
from ..addon.properties import ExportChoices
from ..addon.session import Pending, Session
from ..backend.viewsplat.errors import BackendError
from ..backend.viewsplat.presets import AXES, TO_Z_UP, Axes, export_megabytes, export_shape
from ..backend.viewsplat.protocol import Message
from .importing import HIDDEN
from .job_operator import JobOperator, offer_install
from .on_splat import OnSplat, active_instance, active_splat

_FORMATS = (
    (".ply", "PLY", "A static splat in the standard 3DGS format"),
    (".spz", "SPZ", "A static splat, about a tenth of the size"),
    (".vsplat", "ViewSplat", "The whole view-adaptive scene, without the object's transform and settings"),
    (".json", "Cameras", "The photos' cameras, as nerfstudio's transforms.json"),
)
_SUFFIXES = [suffix for suffix, _, _ in _FORMATS]
_LOOKS = (
    ("bake", "Bake", "Fit a static splat to all the viewpoints that the photos cover"),
    ("freeze", "Freeze", "Keep the look from the scene's camera. It is quick, and best near that camera"),
)


def chosen_target(choices: Any) -> dict[str, Any]:
    degree = None if choices.degree == "auto" else int(choices.degree)
    return {"budget": choices.budget or None, "degree": degree, "spz_version": int(choices.spz_version)}


def draw_choices(layout: Any, choices: Any, splat: Any, suffix: str, baked: bool) -> None:
    for name in ("budget", "degree", *["spz_version"] * (suffix == ".spz")):
        layout.prop(choices, name)
    settings, target = splat.viewsplat, chosen_target(choices)
    baked = baked and settings.adaptive and settings.use_adaptation and settings.adaptation > 0
    count, degree = export_shape(settings.gaussians, settings.degree, baked, target["budget"], target["degree"])
    layout.label(text=f"Up to {count:,}: about {export_megabytes(count, degree, suffix):.1f} MB", icon="INFO")


def ask_for_export(
    context: Any,
    session: Session,
    path: Path,
    look: str,
    world_to_file: np.ndarray,
    target: dict[str, Any],
    reopen: bool = False,
) -> Pending:
    instance, camera, scene = active_instance(context), None, context.scene
    instance["scene_to_world"] = (world_to_file @ instance["scene_to_world"]).tolist()
    if look == "freeze":
        if not scene.camera:
            raise BackendError("The scene has no camera to freeze the look from.")
        size = scene.render.resolution_x, scene.render.resolution_y
        camera = through_camera(context.evaluated_depsgraph_get(), scene.camera, scene.render, size, [])["camera"]
        camera["camera_to_world"] = (world_to_file @ camera["camera_to_world"]).tolist()
    request = {"instance": instance, "path": str(path), "target": target | {"frozen_for": camera}, "reopen": reopen}
    return session.ask({"type": "export"} | request, [instance])


class ExportStatic(ExportChoices, OnSplat, JobOperator):
    """Write the active splat as PLY, SPZ or .vsplat, or its cameras as JSON"""

    bl_idname = "viewsplat.export_static"
    bl_label = "Export Splat"

    filepath: StringProperty(subtype="FILE_PATH", options=HIDDEN)
    check_existing: BoolProperty(default=True, options=HIDDEN)
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in _SUFFIXES), options=HIDDEN)
    file_format: EnumProperty(name="Format", items=_FORMATS)
    look: EnumProperty(name="Look", items=_LOOKS)
    axes: EnumProperty(name="Axes", items=AXES)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        if offer_install(context):
            return {"CANCELLED"}
        self.filepath, self._format = (
            bpy.path.clean_name(active_splat(context).name) + self.file_format,
            self.file_format,
        )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        """Keep the file's name and the chosen format in step, so that the browser warns of the right overwrite."""
        path, before = Path(self.filepath), (self.filepath, self.file_format)
        if not path.name or self.filepath.endswith(("/", "\\")):
            return False
        known = path.suffix.lower() in _SUFFIXES
        if known and self.file_format == self._format:
            self.file_format = path.suffix.lower()
        else:
            self.filepath = self.filepath.removesuffix(path.suffix * known) + self.file_format
        self._format = self.file_format
        return before != (self.filepath, self.file_format)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "file_format")
        if self.file_format in (".ply", ".spz"):
            layout.prop(self, "look", expand=True)
            if splat := active_splat(context):
                draw_choices(layout, self, splat, self.file_format, self.look == "bake")
        if self.file_format in (".ply", ".json"):
            layout.prop(self, "axes")

    def start(self, context: Any, session: Session) -> Pending:
        path = Path(bpy.path.abspath(self.filepath)).absolute()
        path = path if path.suffix else path.with_suffix(self.file_format)
        axes: Axes = "y-down" if path.suffix.lower() == ".spz" else self.axes  # The SPZ writer turns that into its own.
        target = chosen_target(self) | {"up": TO_Z_UP[axes][2][:3]}
        return ask_for_export(context, session, path, self.look, np.transpose(TO_Z_UP[axes]), target)

    def finish(self, context: Any, reply: Message) -> None:
        self.report({"INFO"}, reply["report"])


classes = (ExportStatic,)
