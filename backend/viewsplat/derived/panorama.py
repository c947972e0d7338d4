"""What splats show in every direction from one point, as Blender's environment textures lay it out."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..errors import ViewSplatError
from ..render.renderer import Renderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.viewpoints import looking_at

HEIGHT, FACE, COARSE = 1024, 640, 32
_FACES = [(way * axis, np.roll(axis, 1)) for axis in np.eye(3) for way in (1, -1)]


def _directions(height: int) -> np.ndarray:
    """(height, 2 height, 3), with z up and +x in the middle."""
    down, around = np.meshgrid(*((np.arange(n) + 0.5) * np.pi / height for n in (height, 2 * height)), indexing="ij")
    return np.dstack([-np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])


def _fill(picture: np.ndarray) -> np.ndarray:
    """Colour for every direction from those nearby that have some. It works on the sphere, so there is no seam."""
    factor, directions = HEIGHT // COARSE, _directions(COARSE).reshape(-1, 3)
    coarse = picture.reshape(COARSE, factor, 2 * COARSE, factor, 4).mean(axis=(1, 3)).reshape(-1, 4)
    sums = (1.002 - directions @ directions.T) ** -2 @ (coarse * np.hypot(*directions.T[:2])[:, None])
    padded = np.pad((sums[:, :3] / sums[:, 3:]).reshape(COARSE, -1, 3), ((0, 0), (1, 1), (0, 0)), "wrap")
    channels = (ndimage.zoom(c, factor, order=1, mode="nearest", grid_mode=True) for c in padded.transpose(2, 0, 1))
    return np.dstack(list(channels))[:, factor:-factor]


def panorama(renderer: Renderer, instances: Sequence[Instance], centre: np.ndarray, near: float) -> np.ndarray:
    """8-bit sRGB, with the gaps filled."""
    directions, picture = _directions(HEIGHT).reshape(-1, 3), np.zeros((2 * HEIGHT**2, 4), np.float32)
    half = FACE / 2  # A slightly shorter lens makes the faces overlap.
    for forward, up in _FACES:
        camera = Camera(FACE, FACE, half - 1, half - 1, half, half, looking_at(centre, centre + forward, up))
        pixel, _, inside = camera.project(centre + directions)
        picture[inside] = renderer.render(FrameRequest(camera, instances, near)).colour.reshape(-1, 4)[pixel[inside]]
    if not picture[:, 3].any():
        raise ViewSplatError("No splat shows from the 3D cursor.")
    seen = picture.reshape(HEIGHT, -1, 4)
    return ((seen[..., :3] + (1 - seen[..., 3:]) * _fill(seen)).clip(0, 1) * 255).round().astype(np.uint8)
