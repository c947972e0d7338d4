"""Entries in Blender's own menus."""

from typing import Any

from ..operators.import_photos import ImportPhotos


def draw_import(menu: Any, context: Any) -> None:
    menu.layout.operator(ImportPhotos.bl_idname, text="Photos as ViewSplat")
