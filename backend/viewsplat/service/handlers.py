"""What the backend does for each kind of request."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import protocol
from ..errors import ViewSplatError
from ..files.formats import load, save
from ..progress import Progress
from ..protocol import Message
from ..render.devices import create_renderer
from ..render.encoding import to_linear, to_srgb8
from ..render.request import FrameRequest, Instance, Renderer
from ..scene.camera import Camera
from ..scene.scene import Scene

PREVIEW_POINTS = 20_000


def _with_array(fields: Any, name: str) -> dict[str, Any]:
    return dict(fields) | {name: np.array(fields[name], float)}


class Handlers:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._scenes: dict[str, Scene] = {}

    @cached_property
    def _renderer(self) -> Renderer:
        return create_renderer()

    def handle(self, request: Message) -> Message:
        match request["type"]:
            case "load":
                self._scenes = {key: scene for key, scene in self._scenes.items() if key in request["keep"]}
                path = Path(request["path"])
                data = path.read_bytes()
                path.unlink()
                self._scenes[request["key"]] = load(data)
                return {}
            case "frame":
                return self._frame(request["frame"], request["encoding"], request["path"])
            case "reconstruct":
                return self._reconstruct(request)
        raise ViewSplatError(f"The backend does not know the request {request['type']!r}.")

    def _frame(self, asked: protocol.FrameMessage, encoding: protocol.Encoding, path: str) -> Message:
        if any(instance["scene"] not in self._scenes for instance in asked["instances"]):
            raise ViewSplatError("A splat's packed data could not be loaded.")
        camera = Camera(**_with_array(asked["camera"], "camera_to_world"))
        placed = (_with_array(i, "scene_to_world") | {"scene": self._scenes[i["scene"]]} for i in asked["instances"])
        frame = self._renderer.render(
            FrameRequest(camera, [Instance(**i) for i in placed], asked["near"], asked["far"])
        )
        colour_bytes, depth_bytes = protocol.pixel_layout(asked["camera"], encoding)
        pixels = np.asarray(np.memmap(path, np.uint8, "r+", shape=colour_bytes + depth_bytes))
        if encoding == "linear":
            to_linear(frame, pixels[:colour_bytes].view(np.float32).reshape(frame.colour.shape))
        else:
            to_srgb8(frame, pixels[:colour_bytes].reshape(frame.colour.shape))
        pixels[colour_bytes:].view(np.float32)[:] = frame.depth.ravel()
        return {"device": self._renderer.device}

    def _reconstruct(self, request: Message) -> Message:
        from ..stereo.pipeline import reconstruct

        scene = reconstruct(request["photos"], request["quality"], progress=self._progress)
        save(scene, request["path"])
        points = scene.gaussians.sample_means(PREVIEW_POINTS)
        reach = np.linalg.norm(points, axis=1)
        return {
            "gaussians": len(scene.gaussians),
            "scene_to_upright": scene.scene_to_upright.tolist(),
            "cameras": [asdict(c) | {"camera_to_world": c.camera_to_world.tolist()} for c in scene.cameras],
            "points": points[reach <= np.percentile(reach, 95)].tolist(),  # The sky would spoil Frame Selected.
        }
