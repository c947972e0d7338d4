"""Keep and erase regions: empties that are children of a splat and are drawn as a cube or a sphere."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..backend.viewsplat.protocol import RegionMessage
from .properties import is_region
from .stand_in import scene_to_object, upright_to_object


def crop_to_object(splat: Any) -> np.ndarray:
    """The crop box of version 0.1, from the cube that reaches to ±1."""
    settings = splat.viewsplat
    box = Matrix.LocRotScale(settings.crop_centre, settings.crop_rotation, settings.crop_size / 2)
    return upright_to_object(splat) @ np.array(box)


def _unit_to_object(region: Any) -> np.ndarray:
    """A region that is disabled in this depsgraph has no evaluated matrix, and counts all the same."""
    moved = region.is_evaluated and len(region.constraints) > 0
    local = region.matrix_local if moved else region.matrix_parent_inverse @ region.matrix_basis
    return np.array(local) * [*[region.empty_display_size] * 3, 1]


def region_messages(splat: Any, depsgraph: Any) -> list[RegionMessage]:
    """Those of an evaluated splat."""
    children = (child.evaluated_get(depsgraph) for child in splat.original.children if is_region(child))
    regions = [
        (_unit_to_object(c), c.empty_display_type, c.viewsplat.region) for c in children if c.viewsplat.region != "NONE"
    ]
    regions += [(crop_to_object(splat), "CUBE", "KEEP")] * splat.viewsplat.use_crop
    far_off = 1e6 * np.eye(4, k=3)  # What one that is scaled to nothing gets, so that it holds nothing
    return [
        RegionMessage(
            scene_to_unit=(
                np.linalg.solve(matrix, scene_to_object(splat)) if np.linalg.det(matrix) else far_off
            ).tolist(),
            shape="sphere" if shape == "SPHERE" else "box",
            keep=role == "KEEP",
        )
        for matrix, shape, role in regions
    ]


def new_region(splat: Any, role: str, shape: str, unit_to_object: np.ndarray) -> Any:
    region: Any = bpy.data.objects.new(f"{role.title()} {'Sphere' if shape == 'SPHERE' else 'Box'}", None)
    region.empty_display_type, region.empty_display_size, region.show_in_front = shape, 1, True
    region.parent, region.matrix_basis, region.viewsplat.region = splat, Matrix(unit_to_object.tolist()), role
    return region
