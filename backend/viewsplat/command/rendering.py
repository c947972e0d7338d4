"""Subcommands that start from a scene."""

import json
import statistics
import time
from pathlib import Path
from typing import Annotated

import typer

from ..progress import track
from .terminal import DeviceOption, SceneArgument, progress_bars

FLY_THROUGH_FRAMES = 180
BENCH_REPEATS = 7

CamerasOption = Annotated[Path | None, typer.Option(help="A transforms.json. Without it, a fly-through.")]


def render(
    scene_file: SceneArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for PNG files, or an .mp4 file.")],
    cameras: CamerasOption = None,
    static: Annotated[bool, typer.Option("--static", help="Leave the View MLPs out.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Render a scene to pictures or a video."""
    from .. import FrameRequest, Instance, create_renderer, load, read_cameras
    from ..files.pictures import write_pictures, write_video

    scene = load(scene_file)
    if cameras:
        views = read_cameras(cameras)
    else:
        from ..scene.paths import fly_through

        views = fly_through(scene, FLY_THROUGH_FRAMES)
    renderer, instances = create_renderer(device), [Instance(scene, adaptation=float(not static))]
    with progress_bars() as progress:
        frames = (renderer.render(FrameRequest(view, instances)) for view in track(views, "Rendering", progress))
        (write_video if output.suffix.lower() == ".mp4" else write_pictures)(views, frames, output)
    print(f"Wrote {output}: {len(views)} frames.")


def export(
    scene_file: SceneArgument,
    output: Annotated[Path, typer.Argument(help=".ply for a static splat, .json for the source cameras, or .vsplat.")],
) -> None:
    """Write a scene in another format."""
    from .. import load, save

    with progress_bars() as progress:
        save(load(scene_file), output, progress)
    print(f"Wrote {output}.")


def bench(
    scene_file: SceneArgument,
    cameras: Annotated[Path | None, typer.Option(help="A transforms.json. Without it, eight of a fly-through.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Time frames, from a new camera to colour and depth in host memory."""
    from .. import FrameRequest, Instance, create_renderer, load, read_cameras
    from ..scene.paths import fly_through

    scene, renderer = load(scene_file), create_renderer(device)
    views = read_cameras(cameras) if cameras else fly_through(scene, 8)

    def milliseconds(request: FrameRequest) -> float:
        start = time.perf_counter()
        renderer.render(request)
        return 1000 * (time.perf_counter() - start)

    figures = {}
    for name, adaptation in {"frame_ms": 1.0, "static_frame_ms": 0.0}.items():
        requests = [FrameRequest(view, [Instance(scene, adaptation=adaptation)]) for view in views]
        renderer.render(requests[0])  # Compiles and uploads.
        rounds = [[milliseconds(request) for request in requests] for _ in range(BENCH_REPEATS)]
        figures[name] = round(statistics.mean(map(statistics.median, zip(*rounds, strict=True))), 3)
    if as_json:
        print(json.dumps(figures | {"device": renderer.device, "gaussians": len(scene.gaussians)}))
    else:
        print(f"{figures['frame_ms']:.1f} ms a frame, {figures['static_frame_ms']:.1f} ms static, on {renderer.device}")
