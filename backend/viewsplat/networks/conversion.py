"""Photos as the networks take them, and their predictions as scenes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..errors import ViewSplatError
from ..files.photos import USUAL_FOCAL, Photo
from ..scene.camera import Camera
from ..scene.gaussians import HARMONICS, Gaussians
from ..scene.scene import Y_DOWN_TO_Z_UP, Scene
from ..scene.view_mlps import ViewMlps, weight_count
from ..scene.viewpoints import standing
from .network import HIDDEN, OUTPUTS, Inputs, Prediction

# Our columns among the authors' outputs. Their rasterizer never read the fourth degree, and they damp the others.
LIVE = [*range(HARMONICS), *(HARMONICS + 25 * channel + k for k in range(16) for channel in range(3))]
DAMPING = [1.0] * (HARMONICS + 3) + [0.1 * 0.25 ** math.isqrt(k) for k in range(1, 16) for _ in range(3)]


def lens_of(photo: Photo) -> Camera:
    (width, height), focal = photo.size, (photo.focal or USUAL_FOCAL) * max(photo.size)
    return Camera(width, height, focal, focal, width / 2, height / 2, name=photo.name)


def square(camera: Camera, image: Image.Image, side: int) -> tuple[Camera, Image.Image]:
    """The middle of a picture, resized and cut as in the authors' training."""
    width, height = (round(length * side / min(image.size)) for length in image.size)
    camera, left, top = camera.resized(width, height), (width - side) // 2, (height - side) // 2
    image = image.resize((width, height), Image.Resampling.LANCZOS).crop((left, top, left + side, top + side))
    return replace(camera, width=side, height=side, cx=camera.cx - left, cy=camera.cy - top), image


def centred_square(photo: Photo, side: int) -> tuple[Camera, Image.Image]:
    """The networks take the optical axis to be at its very centre, which may be half a pixel from the photo's."""
    camera, image = square(lens_of(photo), photo.image, side)
    return replace(camera, cx=side / 2, cy=side / 2), image


def to_inputs(photos: Sequence[Photo], side: int, device: str) -> Inputs:
    cameras, images = zip(*(centred_square(photo, side) for photo in photos), strict=True)
    intrinsics = np.array([camera.resized(1, 1).intrinsics for camera in cameras], np.float32)
    return Inputs(
        torch.tensor(np.array(images), device=device).permute(0, 3, 1, 2) / 255, torch.tensor(intrinsics, device=device)
    )


def whole_camera(photo: Photo, side: int, pose: np.ndarray) -> Camera:
    """The camera that sees the whole photo as the network's sees its square."""
    lens = lens_of(photo)
    cut = square(lens, photo.image, side)[0]
    shift = (side / 2 - cut.cx) * lens.fx / cut.fx, (side / 2 - cut.cy) * lens.fy / cut.fy
    return replace(lens, cx=lens.cx + shift[0], cy=lens.cy + shift[1], camera_to_world=pose)


def live_columns(base: Tensor) -> Tensor:
    return base[..., LIVE] * base.new_tensor(DAMPING)


def live_layer(layer: Tensor) -> Tensor:
    first, w2, b2 = layer.split([weight_count(HIDDEN, 0), OUTPUTS * HIDDEN, OUTPUTS])
    return torch.cat(
        [
            first,
            live_columns(w2.unflatten(0, (OUTPUTS, -1)).permute(1, 2, 0)).permute(2, 0, 1).flatten(0, 1),
            live_columns(b2.T).T,
        ]
    )


def assemble(raw: np.ndarray, codes: np.ndarray, layers: np.ndarray, starts: tuple[int, ...], distance: float) -> Scene:
    mlps = ViewMlps(codes, layers, starts, HIDDEN, tuple(range(len(LIVE))), distance, "inverse_pose")
    return Scene(Gaussians(raw, "softplus"), mlps)


def to_scene(prediction: Prediction, photos: Sequence[Photo]) -> Scene:
    """It keeps the network's frame, which the View MLPs depend on. A photo's mask drops the Gaussians outside it."""
    poses, raw, codes = (
        t.cpu().numpy() for t in (prediction[0].double(), live_columns(prediction.base), prediction.codes.half())
    )
    if not all(np.isfinite(values).all() for values in (poses, raw, codes)):
        raise ViewSplatError("The network's results are not finite numbers. Its checkpoint may be damaged.")
    side, kept = math.isqrt(raw.shape[1]), np.ones(raw.shape[:2], bool)
    for row, photo in zip(kept, photos, strict=True):
        if photo.mask:
            row[:] = np.asarray(square(lens_of(photo), photo.mask, side)[1]).ravel() > 127
    if not kept.any():
        raise ViewSplatError("The networks see only the middle square of each photo, and the masks are empty there.")
    distance = float(np.median(np.linalg.norm(raw[..., :3] - poses[:, None, :3, 3], axis=2)[kept]))
    layers = np.array([live_layer(layer).cpu().numpy() for layer in prediction.layers])
    scene = assemble(raw[kept], codes[kept], layers, (0, int(kept[0].sum()))[: len(layers)], distance)
    scene.gaussians.round_attributes()
    cameras = tuple(whole_camera(photo, side, pose) for photo, pose in zip(photos, poses, strict=True))
    return replace(
        scene, cameras=cameras, scene_to_upright=Y_DOWN_TO_Z_UP @ standing(cameras, [distance] * len(cameras))
    )
