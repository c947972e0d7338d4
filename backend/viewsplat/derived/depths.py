"""A scene's solid surfaces, as its own viewpoints see them."""

from dataclasses import replace

import numpy as np

from ..render.cpu.renderer import CpuRenderer
from ..render.request import FrameRequest, Instance
from ..scene.camera import Camera
from ..scene.viewpoints import viewpoints

VIEWS, SOLID = 12, 0.85


def depth_maps(instance: Instance, side: int, zoom: float = 1.0) -> dict[Camera, np.ndarray]:
    """In the scene's own frame, this many pixels wide, and 0 where nothing solid shows."""
    cameras, renderer, depths = viewpoints(instance.scene), CpuRenderer(), {}
    instances = [replace(instance, scene_to_world=np.eye(4), opacity=1, antialias=True)]
    for source in cameras[:: -(-len(cameras) // VIEWS)]:
        camera = replace(source, fx=zoom * source.fx, fy=zoom * source.fy).resized(
            side, max(1, side * source.height // source.width)
        )
        frame = renderer.render(FrameRequest(camera, instances, near=0))
        depths[camera] = frame.depth * (frame.colour[..., 3] > SOLID)
    return depths
