"""The constants that the per-Gaussian maths needs for one instance in one frame."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from ..scene.camera import nearest_rotation
from .maths.vectors import Vector
from .request import FrameRequest, Instance
from .tables import Wiring

# Perspective stretches a Gaussian no further than it does this share of the frame outside it, as in 3DGS.
STRETCH_MARGIN = 0.15
EASING = (0.6, 1.5), (1, 0.15)  # Gaps to the nearest source camera, in usual distances, and the strengths there
ROUND, KEEPS, REGION_FLOATS = 12, 13, 14  # A region is the four columns of `scene_to_unit`, then these two flags.


class View(NamedTuple):
    """A point p of the scene has the camera coordinates (right·p, down·p, forward·p) + offset.

    The vector from p to the camera, in the scene's frame, is eye - perspective * p.
    """

    right: Vector
    down: Vector
    forward: Vector
    offset: Vector
    eye: Vector
    mlp_eye: Vector
    perspective: float32  # 1, or 0 for an orthographic camera
    fx: float32
    fy: float32
    cx: float32
    cy: float32
    width: float32
    height: float32
    slope_x: tuple[float32, float32]
    slope_y: tuple[float32, float32]
    near: float32
    far: float32
    adaptation: float32
    opacity: float32
    splat_size: float32
    gain: float32
    regions: int
    keeps: bool  # Whether any of them is a keep region
    antialiased: bool
    softplus: bool
    columns: int
    hidden: int
    first_layer: int
    links: int


def eyes(request: FrameRequest, instance: Instance) -> tuple[np.ndarray, np.ndarray]:
    """`View.eye`, which harmonics use, and `View.mlp_eye`."""
    mlps = instance.scene.mlps
    camera_to_scene = np.linalg.solve(instance.scene_to_world, request.camera.camera_to_world)
    eye = camera_to_scene[:3, 3]
    if request.camera.orthographic:
        back = -camera_to_scene[:3, 2]
        eye = back / np.linalg.norm(back) * (mlps.usual_distance if mlps else 1.0)
    if mlps and mlps.viewpoint == "inverse_pose":
        # The networks knew only right-handed cameras. Blender's has y up, and a mirrored object flips x.
        hands = np.sign([np.linalg.det(instance.scene_to_world), np.linalg.det(request.camera.camera_to_world), 1])
        return eye, -(nearest_rotation(camera_to_scene[:3, :3]) * hands).T @ eye
    return eye, eye


def strength(request: FrameRequest, instance: Instance) -> float:
    """What multiplies the residuals. Far off they ease, or they would fade all that only the outer photos saw."""
    scene = instance.scene
    if not scene.mlps or scene.mlps.viewpoint != "centre" or not scene.cameras or request.camera.orthographic:
        return instance.adaptation
    gaps = np.linalg.norm([camera.centre for camera in scene.cameras] - eyes(request, instance)[0], axis=1)
    return instance.adaptation * float(np.interp(gaps.min() / scene.mlps.usual_distance, *EASING))


def region_table(instance: Instance) -> np.ndarray:
    rows = [[*r.scene_to_unit[:3].T.ravel(), r.shape == "sphere", r.keep] for r in instance.all_regions]
    return np.array(rows, float32).ravel()


def make_view(request: FrameRequest, instance: Instance, wiring: Wiring) -> View:
    camera, gaussians = request.camera, instance.scene.gaussians
    scene_to_camera = (camera.world_to_camera @ instance.scene_to_world)[:3]
    (eye, mlp_eye), adaptation = eyes(request, instance), strength(request, instance)
    edges = np.array([-STRETCH_MARGIN, 1 + STRETCH_MARGIN])

    def floats(values: np.ndarray) -> tuple:
        return tuple(values.astype(float32))

    return View(
        right=floats(scene_to_camera[0, :3]),
        down=floats(scene_to_camera[1, :3]),
        forward=floats(scene_to_camera[2, :3]),
        offset=floats(scene_to_camera[:, 3]),
        eye=floats(eye),
        mlp_eye=floats(mlp_eye),
        perspective=float32(not camera.orthographic),
        fx=float32(camera.fx),
        fy=float32(camera.fy),
        cx=float32(camera.cx),
        cy=float32(camera.cy),
        width=float32(camera.width),
        height=float32(camera.height),
        slope_x=floats((edges * camera.width - camera.cx) / camera.fx),
        slope_y=floats((edges * camera.height - camera.cy) / camera.fy),
        near=float32(request.near if camera.orthographic else max(request.near, 0)),
        far=float32(request.far),
        adaptation=float32(adaptation),
        opacity=float32(instance.opacity),
        splat_size=float32(instance.splat_size),
        gain=float32(instance.gain),
        regions=len(instance.all_regions),
        keeps=any(region.keep for region in instance.all_regions),
        antialiased=instance.antialiased,
        softplus=gaussians.scale_activation == "softplus",
        columns=gaussians.raw.shape[1],
        hidden=wiring.hidden,
        first_layer=wiring.first_layer if adaptation else 0,
        links=len(wiring.links) if adaptation else 0,
    )
