"""What makes an object a splat. These names are stored in .blend files."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty, StringProperty


class SplatSettings(bpy.types.PropertyGroup):
    # A packed image is the one kind of data-block that carries a large blob without slowing every undo step.
    data: PointerProperty(type=bpy.types.Image, name="Packed Scene")  # type: ignore[valid-type]
    key: StringProperty(name="Digest of the Packed Scene")  # type: ignore[valid-type]
    gaussians: IntProperty(name="Gaussians")  # type: ignore[valid-type]
    use_adaptation: BoolProperty(  # type: ignore[valid-type]
        name="View Adaptation", description="Correct each Gaussian for the current camera", default=True
    )
    adaptation: FloatProperty(  # type: ignore[valid-type]
        name="Strength", description="How much of the correction to apply", default=1, min=0, max=1, subtype="FACTOR"
    )
    opacity: FloatProperty(  # type: ignore[valid-type]
        name="Opacity", description="Multiplies each Gaussian's opacity", default=1, min=0, max=1, subtype="FACTOR"
    )
    splat_size: FloatProperty(  # type: ignore[valid-type]
        name="Splat Size", description="Multiplies each Gaussian's size", default=1, min=0, soft_max=3, max=10
    )


def is_splat(obj: Any) -> bool:
    return obj is not None and obj.viewsplat.data is not None


def attach() -> None:
    bpy.types.Object.viewsplat = PointerProperty(type=SplatSettings)  # type: ignore[attr-defined]


def detach() -> None:
    del bpy.types.Object.viewsplat  # type: ignore[attr-defined]


classes = (SplatSettings,)
