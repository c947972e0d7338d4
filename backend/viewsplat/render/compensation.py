"""Undo a view transform ahead of time, so that a splat comes out of it with its photos' colours."""

from functools import lru_cache

import numpy as np

from ..errors import ViewSplatError
from ..protocol import COMPENSATED_PEAK

SIDE = 48


@lru_cache(4)
def compensation(config: str, display: str, view: str) -> np.ndarray:
    """A flat (3, red, green, blue) table from sRGB values to the fourth root of linear ones over `COMPENSATED_PEAK`."""
    import PyOpenColorIO

    colours = np.ascontiguousarray(np.indices([SIDE] * 3).reshape(3, -1).T / (SIDE - 1), np.float32)
    try:
        loaded = PyOpenColorIO.Config.CreateFromFile(config)
        display = "sRGB" if view in list(loaded.getViews("sRGB")) else display  # The photos' values are sRGB.
        transform = PyOpenColorIO.DisplayViewTransform(src="scene_linear", display=display, view=view)
        loaded.getProcessor(transform, PyOpenColorIO.TRANSFORM_DIR_INVERSE).getDefaultCPUProcessor().applyRGB(colours)
    except (PyOpenColorIO.Exception, PyOpenColorIO.ExceptionMissingFile) as error:
        raise ViewSplatError(f"Cannot compensate for the view transform {view}: {error}") from error
    return (np.nan_to_num(colours.T / COMPENSATED_PEAK).clip(0, 1) ** 0.25).ravel()
