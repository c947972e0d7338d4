"""Handles in the viewport that move and resize the crop box."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..addon.properties import is_splat
from ..addon.stand_in import upright_to_object
from ..addon.versions import make_undoable


def _settings() -> Any:
    context: Any = bpy.context
    return context.object.viewsplat


def _read() -> list[float]:
    """The box within its own rotated frame, column by column."""
    settings = _settings()
    centre = settings.crop_centre @ settings.crop_rotation.to_matrix()
    return np.array(Matrix.LocRotScale(centre, None, settings.crop_size)).T.ravel().tolist()


def _write(values: list[float]) -> None:
    settings, box = _settings(), Matrix(np.reshape(values, (4, 4)).T.tolist())
    settings.crop_centre = settings.crop_rotation.to_matrix() @ box.translation
    settings.crop_size = np.abs(np.array(box.to_scale()))


class CropBox(bpy.types.GizmoGroup):
    bl_idname, bl_label = "VIEWSPLAT_GGT_crop", "Crop Box"
    bl_space_type, bl_region_type, bl_options = "VIEW_3D", "WINDOW", {"3D", "PERSISTENT", "SCALE"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        obj = context.object
        return is_splat(obj) and obj.viewsplat.use_crop and obj.select_get() and obj.is_editable

    def setup(self, context: Any) -> None:
        cage: Any = self.gizmos.new("GIZMO_GT_cage_3d")
        cage.transform, cage.color, cage.color_highlight = {"TRANSLATE", "SCALE"}, (1, 0.6, 0.1), (1, 1, 1)
        make_undoable(cage)
        cage.target_set_handler("matrix", get=_read, set=_write)

    def draw_prepare(self, context: Any) -> None:
        splat, cage = context.object, self.gizmos[0]
        frame = splat.matrix_world @ Matrix(upright_to_object(splat).tolist())
        cage.matrix_space = frame @ splat.viewsplat.crop_rotation.to_matrix().to_4x4()
        if not cage.is_modal:
            cage.matrix_offset = Matrix(np.reshape(_read(), (4, 4)).T.tolist())


classes = (CropBox,)
