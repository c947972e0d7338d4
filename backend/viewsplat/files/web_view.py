"""The JSON beside an export: where a viewer should start, and how far it may orbit."""

import json

import numpy as np

from ..scene.camera import nearest_rotation
from ..scene.paths import azimuths
from ..scene.scene import Scene
from ..scene.transform import transform_camera
from ..scene.viewpoints import distances, subject_of, viewpoints


def encode(scene: Scene, scene_to_file: np.ndarray, up: np.ndarray | None = None) -> bytes:
    """In the exported file's frame. `up` is in that frame too; without it, the scene's own is taken."""
    sources = viewpoints(scene)
    target = (scene_to_file @ [*subject_of(scene, sources), 1])[:3]
    if up is None:
        up = nearest_rotation(scene_to_file[:3, :3]) @ nearest_rotation(scene.scene_to_upright[:3, :3])[2]
    cameras = [transform_camera(camera, scene_to_file) for camera in sources]
    start, offsets = (
        cameras[distances(cameras).sum(1).argmin()],
        np.array([camera.centre for camera in cameras]) - target,
    )
    side, reach = np.cross(up, start.centre - target), np.linalg.norm(offsets, axis=1)
    angles, closed = azimuths(offsets @ np.column_stack([np.cross(side, up), side]))
    angles = np.degrees(angles - angles[cameras.index(start)])

    def span(values: np.ndarray) -> list[float]:
        return [round(float(values.min()), 4), round(float(values.max()), 4)]

    lens = float(np.degrees(2 * np.arctan(start.height / 2 / start.fy)))
    document = {
        "start": {"position": start.centre.tolist(), "target": target.tolist(), "up": up.tolist(), "fov_y": lens},
        "range": {
            "azimuth": [-180, 180] if closed else span(angles),
            "elevation": span(np.degrees(np.arcsin(np.clip(offsets @ up / (reach + 1e-30), -1, 1)))),
            "distance": span(reach),
        },
    }
    return json.dumps(document, indent=2).encode()
