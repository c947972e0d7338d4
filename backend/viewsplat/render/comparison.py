"""Compare pictures."""

import numpy as np

from .request import Frame

_FULL_CHANGE = 0.15  # The difference in an sRGB value that shows as the hottest colour


def psnr(a: np.ndarray, b: np.ndarray) -> float:
    """On premultiplied RGB, clipped."""
    return float(-10 * np.log10(np.mean((a[..., :3].clip(0, 1) - b[..., :3].clip(0, 1)) ** 2) + 1e-12))


def over(frame: Frame, backdrop: np.ndarray) -> np.ndarray:
    return (frame.colour[..., :3] + (1 - frame.colour[..., 3:]) * backdrop).clip(0, 1)


def change_map(frame: Frame, other: Frame) -> Frame:
    """`frame` in dim grey, glowing from red to yellow where the other differs."""
    red, green, blue, alpha = np.moveaxis(frame.colour, 2, 0)
    heat = (np.abs(frame.colour - other.colour) @ np.full(4, 1 / (3 * _FULL_CHANGE), np.float32)).clip(max=1)
    grey = (0.15 * red + 0.3 * green + 0.05 * blue) * (1 - heat)
    glow = [(grey + 2 * heat).clip(max=1), grey + heat**2, grey]
    return Frame(np.dstack([*(channel * alpha for channel in glow), alpha]), frame.depth)
