"""What the backend does for each kind of request."""

import hashlib
import time
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import frame_memory, protocol
from ..errors import ViewSplatError
from ..files.formats import load
from ..kernels.threads import pool
from ..progress import Progress, silent, track
from ..protocol import Message
from ..render.comparison import change_map
from ..render.compensation import compensation
from ..render.devices import create_renderer
from ..render.encoding import NO_TABLE, to_textures
from ..render.film import expose, expose_around
from ..render.meshes import read_meshes
from ..render.renderer import Renderer
from ..render.request import Frame, FrameRequest, Instance, Region
from ..scene.camera import Camera
from ..scene.scene import Scene


def _with_arrays(fields: Any) -> dict[str, Any]:
    return {name: np.array(value, float) if isinstance(value, list) else value for name, value in fields.items()}


def camera_message(camera: Camera) -> Message:
    return asdict(camera) | {"camera_to_world": camera.camera_to_world.tolist()}


@lru_cache(8)
def _mapped(path: str, size: int) -> np.ndarray:
    """Mapping it anew for each frame would cost more than filling it."""
    return np.frombuffer(frame_memory.attach(Path(path), size), np.uint8)


def _load_checked(path: Path, key: str, name: str) -> Scene:
    """`name` is what messages call the file."""
    with path.open("rb") as stream:
        digest = pool.submit(hashlib.file_digest, stream, "sha256")
        try:
            return load(path)
        except ViewSplatError as error:
            raise ViewSplatError(str(error).replace(str(path), name)) from error
        finally:
            if digest.result().hexdigest() != key:
                raise ViewSplatError(
                    f"Cannot use {name}: it is damaged, or is another splat's. Restore it, or import the splat again."
                )


class Handlers:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._scenes: dict[str, Scene] = {}

    @cached_property
    def _renderer(self) -> Renderer:
        return create_renderer()

    def handle(self, request: Message) -> Message:
        if not (handler := getattr(self, f"on_{request['type']}", None)):
            raise ViewSplatError(f"The backend does not know the request {request['type']!r}.")
        return handler(request)

    def _instance(self, asked: protocol.InstanceMessage) -> Instance:
        if asked["scene"] not in self._scenes:
            raise ViewSplatError("A splat's packed data could not be loaded.")
        regions = [Region(**_with_arrays(region)) for region in asked["regions"]]
        return Instance(**_with_arrays({**asked, "scene": self._scenes[asked["scene"]], "regions": tuple(regions)}))

    def _request(self, asked: protocol.FrameMessage) -> FrameRequest:
        instances = [self._instance(instance) for instance in asked["instances"]]
        return FrameRequest(Camera(**_with_arrays(asked["camera"])), instances, asked["near"], asked["far"])

    def on_load(self, request: Message) -> Message:
        self._scenes = {key: scene for key, scene in self._scenes.items() if key in request["keep"]}
        path = Path(request["path"])
        name = request["name"]
        try:
            self._scenes[request["key"]] = _load_checked(path, request["key"], name)
        except OSError as error:
            raise ViewSplatError(f"Cannot read {name}: {error.strerror}.") from error
        finally:
            if request["temporary"]:
                path.unlink()
        return {}

    def on_frame(self, request: Message) -> Message:
        renderer, start = self._renderer, time.perf_counter()
        samples, encoding = [self._request(sample) for sample in request["samples"]], request["encoding"]
        colour_bytes, depth_bytes = protocol.pixel_layout(request["samples"][0]["camera"], encoding)
        memory = _mapped(request["path"], request["size"])
        colour = memory[:colour_bytes]
        depth = memory[colour_bytes : colour_bytes + depth_bytes].view(np.float32)
        shape = samples[0].camera.height, samples[0].camera.width, 4
        count = len(samples) * (1 + (encoding == "layers"))
        turns = track(range(count), "Rendering", self._progress if len(samples) > 1 else silent)

        def render(sample: FrameRequest) -> Frame:
            next(turns)
            return renderer.render(sample)

        table = compensation(*request["view_transform"]) if request.get("view_transform") else NO_TABLE
        if encoding == "srgb8":
            frame = renderer.render(samples[0])
            if request.get("show_change"):
                static = [replace(instance, adaptation=0) for instance in samples[0].instances]
                frame = change_map(frame, renderer.render(replace(samples[0], instances=static)))
            to_textures(frame, colour.reshape(shape), depth, table)
        elif encoding == "linear":
            out = colour.view(np.float32).reshape(shape)
            depth[:] = expose(render, samples, request["supersample"], table, out, request["backdrop"]).ravel()
        else:
            layers, meshes = colour.view(np.float32).reshape(2, *shape), read_meshes(Path(request["meshes"]))
            depth[:] = expose_around(meshes, render, samples, request["supersample"], table, *layers).ravel()
        return {"device": renderer.device, "seconds": time.perf_counter() - start}

    def on_reconstruct(self, request: Message) -> Message:
        from ..reconstruction import Options
        from .importing import from_photos

        return from_photos(
            request["photos"], request["masks"], Options(**request["options"]), Path(request["folder"]), self._progress
        )

    def on_import(self, request: Message) -> Message:
        from .importing import from_file

        return from_file(Path(request["source"]), request["axes"], Path(request["folder"]))

    def on_export(self, request: Message) -> Message:
        from ..exporting import Target, export
        from .importing import from_file

        asked, path = _with_arrays(request["target"]), Path(request["path"])
        if asked["frozen_for"]:
            asked["frozen_for"] = Camera(**_with_arrays(asked["frozen_for"]))
        report = export(self._instance(request["instance"]), path, Target(**asked), progress=self._progress)
        return {"report": report} | (from_file(path, None, path.parent) if request["reopen"] else {})

    def on_ground(self, request: Message) -> Message:
        from ..derived.ground import ground_mesh

        vertices, triangles = ground_mesh(self._instance(request["instance"]))
        return {"vertices": vertices.tolist(), "triangles": triangles.tolist()}

    def on_panorama(self, request: Message) -> Message:
        from ..derived.panorama import panorama
        from ..files.pictures import write_png

        instances = [self._instance(instance) for instance in request["instances"]]
        write_png(
            panorama(self._renderer, instances, np.array(request["centre"]), request["near"]), Path(request["path"])
        )
        return {}

    def on_route(self, request: Message) -> Message:
        from ..scene.paths import plan

        pivot = np.array(request["pivot"]) if request["pivot"] else None
        points, targets, closed, lens = plan(self._instance(request["instance"]).scene, request["kind"], pivot)
        return {"points": points.tolist(), "targets": targets.tolist(), "closed": closed, "lens": camera_message(lens)}

    def on_doctor(self, request: Message) -> Message:
        from ..doctor import examine

        return {"report": examine()}
