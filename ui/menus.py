"""Entries in Blender's own menus and status bar."""

from typing import Any

import bpy

from ..operators.export_static import ExportStatic
from ..operators.import_photos import ImportPhotos
from ..operators.import_splat import ImportSplat
from .progress import draw_jobs


def _draw_import(menu: Any, context: Any) -> None:
    menu.layout.operator(ImportPhotos.bl_idname, text="Photos or Video as ViewSplat")
    menu.layout.operator(ImportSplat.bl_idname, text="Gaussian Splat (.vsplat, .ply, .spz, .sog, .splat)")


def _draw_export(menu: Any, context: Any) -> None:
    menu.layout.operator(ExportStatic.bl_idname, text="Gaussian Splat (.ply, .spz, .vsplat)")


def _draw_status(header: Any, context: Any) -> None:
    draw_jobs(header.layout, width=22)


_ENTRIES = {
    "TOPBAR_MT_file_import": _draw_import,
    "TOPBAR_MT_file_export": _draw_export,
    "STATUSBAR_HT_header": _draw_status,
}


def attach() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def detach() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
