"""What makes an object a splat, and a scene's render settings. These names are stored in .blend files."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..backend.viewsplat.presets import SPZ_VERSIONS

REGION_ROLES = (
    ("NONE", "Off", "Leave the splat as it is"),
    ("KEEP", "Keep", "Show only what is inside this or another keep region"),
    ("ERASE", "Erase", "Hide what is inside"),
)


def _changed(settings: Any, context: Any) -> None:
    """Without this, a value that a script sets reaches neither the evaluated scene nor the viewport."""
    settings.id_data.update_tag()


def _factor(name: str, description: str) -> Any:
    return FloatProperty(name=name, description=description, default=1, min=0, max=1, subtype="FACTOR", update=_changed)


class SplatSettings(bpy.types.PropertyGroup):
    # A packed image is the one kind of data-block that carries a large blob without slowing every undo step.
    data: PointerProperty(type=bpy.types.Image, name="Packed Scene")
    key: StringProperty(name="Digest of the Packed Scene")
    scene_to_upright: FloatVectorProperty(size=(4, 4), subtype="MATRIX", options={"HIDDEN"})
    gaussians: IntProperty(name="Gaussians", options=set())
    megabytes: FloatProperty(name="Memory", options=set())
    degree: IntProperty(name="Degree of Its Harmonics", options=set())
    preview_of: PointerProperty(type=bpy.types.Object, name="Splat Whose Export This Previews")
    adaptive: BoolProperty(name="Has View MLPs", options=set())

    # What stand_in.py knew of the object when it last looked. With no vertices, it has not looked yet.
    upright_to_object: FloatVectorProperty(size=(4, 4), subtype="MATRIX", options={"HIDDEN"})
    vertex_count: IntProperty(options={"HIDDEN"})
    modifier_count: IntProperty(options={"HIDDEN"})
    edited_as: StringProperty(name="Its Name in Edit Mode", options={"HIDDEN"})
    has_our_fake_user: BoolProperty(options={"HIDDEN"})  # See joining.py.

    use_adaptation: BoolProperty(
        name="View Adaptation",
        description="Correct each Gaussian for the current camera",
        default=True,
        update=_changed,
    )
    adaptation: _factor("Strength", "How much of the correction to apply")
    opacity: _factor("Opacity", "Multiplies each Gaussian's opacity")
    exposure: FloatProperty(name="Exposure", description="In stops", min=-10, max=10, step=5, update=_changed)
    splat_size: FloatProperty(
        name="Splat Size", description="Multiplies each Gaussian's size", default=1, min=0, max=10, update=_changed
    )
    antialias: BoolProperty(
        name="Anti-Aliasing",
        description="Keep distant views from shimmering and brightening. Turn off to draw as 3DGS viewers do",
        default=True,
        update=_changed,
    )
    # The crop box of version 0.1, in the upright frame. It counts as one more keep region.
    use_crop: BoolProperty(name="Crop", description="Show only what is inside the crop box", update=_changed)
    crop_centre: FloatVectorProperty(name="Centre", subtype="TRANSLATION", update=_changed)
    crop_rotation: FloatVectorProperty(name="Rotation", subtype="EULER", update=_changed)
    crop_size: FloatVectorProperty(name="Size", subtype="XYZ_LENGTH", default=(2, 2, 2), min=1e-4, update=_changed)

    # On a splat's children
    region: EnumProperty(name="Region", items=REGION_ROLES, update=_changed)
    is_ground: BoolProperty(options={"HIDDEN"})


class ExportChoices:
    """Both the export operator and the scene, for its preview, have these."""

    budget: IntProperty(
        name="Gaussians", description="The most to export. With 0, a bake keeps 40%", min=0, options=set()
    )
    degree: EnumProperty(
        name="Harmonics",
        description="Higher degrees keep more of how colours change with the view, in a larger file",
        items=[("auto", "Automatic", ""), *((str(n), f"Degree {n}", "") for n in range(4))],
        options=set(),
    )
    spz_version: EnumProperty(
        name="SPZ Version",
        description="Version 3 opens in more viewers",
        items=[(str(n), f"Version {n}", "") for n in SPZ_VERSIONS],
        options=set(),
    )


class SceneSettings(ExportChoices, bpy.types.PropertyGroup):
    supersample: IntProperty(
        name="Supersampling", description="Render splats this many times larger, then reduce", default=1, min=1, max=4
    )
    samples: IntProperty(
        name="Blur Samples",
        description="Frames that are averaged for depth of field and motion blur",
        default=32,
        min=2,
        max=1024,
    )
    show_change: BoolProperty(
        name="Show Adaptation",
        description="In the viewport, glow where view adaptation changes the picture",
        options=set(),
        update=_changed,
    )
    use_background: BoolProperty(
        name="Background", description="Show splats on one colour, in place of the world", update=_changed
    )
    background: FloatVectorProperty(
        name="Background Colour", subtype="COLOR", default=(1, 1, 1), min=0, soft_max=1, update=_changed
    )
    compensate: BoolProperty(
        name="Keep Photo Colours",
        description="Compensate splats for the view transform, so that under AgX or Filmic they look like their photos",
        options=set(),
        update=_changed,
    )
    web_format: EnumProperty(name="Format", items=[(".spz", "SPZ", ""), (".ply", "PLY", "")], options=set())
    # Set on the scene that renders the splats of its background scene for that scene's compositor
    is_helper: BoolProperty(options={"HIDDEN"})
    had_environment_pass: BoolProperty(options={"HIDDEN"})
    had_shadow_pass: BoolProperty(default=True, options={"HIDDEN"})
    had_compositing: BoolProperty(options={"HIDDEN"})


def is_splat(obj: Any) -> bool:
    return obj is not None and obj.type == "MESH" and obj.viewsplat.data is not None


def is_region(obj: Any) -> bool:
    return obj.type == "EMPTY" and obj.empty_display_type in ("CUBE", "SPHERE") and is_splat(obj.parent)


def attach() -> None:
    types: Any = bpy.types
    pointer: Any = PointerProperty
    types.Object.viewsplat, types.Scene.viewsplat = pointer(type=SplatSettings), pointer(type=SceneSettings)


def detach() -> None:
    types: Any = bpy.types
    del types.Object.viewsplat, types.Scene.viewsplat


classes = (SplatSettings, SceneSettings)
