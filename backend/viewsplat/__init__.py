"""View-adaptive Gaussian splats from a few ordinary photos.

Blender imports this package to reach `protocol`, so the public names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import ViewSplatError
    from .files.formats import load, save
    from .files.transforms import read_cameras
    from .reconstruction import reconstruct
    from .render.devices import create_renderer
    from .render.request import Frame, FrameRequest, Instance, Region
    from .scene.camera import Camera
    from .scene.scene import Scene

__version__ = "0.3.0"
__all__ = [
    "Camera",
    "Frame",
    "FrameRequest",
    "Instance",
    "Region",
    "Scene",
    "ViewSplatError",
    "create_renderer",
    "load",
    "read_cameras",
    "reconstruct",
    "save",
]

_MODULES = {
    ".errors": ("ViewSplatError",),
    ".files.formats": ("load", "save"),
    ".files.transforms": ("read_cameras",),
    ".render.devices": ("create_renderer",),
    ".render.request": ("Frame", "FrameRequest", "Instance", "Region"),
    ".scene.camera": ("Camera",),
    ".scene.scene": ("Scene",),
    ".reconstruction": ("reconstruct",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
