"""Keep a reconstruction to the subject that the photos' masks show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .filters import highest, inpaint
from .sheets import Sheet, inset, pixel_centres, project, sample, unproject
from .shots import Shot

LEEWAY = 2  # Pixels by which a mask, or a camera, may be off
_STEPS = sorted(np.linspace(-0.25, 0.25, 51).tolist(), key=abs)  # Changes of log depth to try


def isolate(shot: Shot) -> Shot:
    """Paint the subject's colours out over its background, so that none of that can fringe the outline."""
    if (mask := shot.mask_at(shot.camera.resized(*shot.image.size))) is None:
        return shot
    solid = -highest(-mask[None], 1)[0] > 0.9
    painted = inpaint(shot.at(np.inf)[1], (solid if solid.any() else mask > 0.5).float())
    return replace(shot, image=Image.fromarray((255 * painted).round().byte().permute(1, 2, 0).numpy()))


class Hull:
    """The space that lies inside the mask of every photo that sees it."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._views = [(s.camera, highest(s.mask[None], LEEWAY)) for s in sheets if s.mask is not None]

    def holds(self, points: Tensor) -> Tensor:
        inside = torch.ones_like(points[0], dtype=torch.bool)
        for camera, mask in self._views:
            x, y, _ = project(camera, points)
            inside &= (inset(camera, x, y) < 0) | (sample(mask, x, y, "nearest")[0] > 0.5)
        return inside

    def snap(self, sheet: Sheet) -> Tensor:
        """The sheet's inverse depth, with each point of its subject moved along its ray the least way into the hull."""
        nearness, (x, y) = sheet.planes[0].flatten().clone(), (c.flatten() for c in pixel_centres(sheet.camera))
        (outside,) = sheet.subject.flatten().nonzero().T
        for step in _STEPS if self._views else ():
            tried = nearness[outside] * np.exp(-step)
            inside = self.holds(unproject(sheet.camera, x[outside], y[outside], tried))
            nearness[outside[inside]], outside = tried[inside], outside[~inside]
            if not len(outside):
                break
        return nearness.view_as(sheet.trust)
