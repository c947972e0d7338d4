"""Subcommands that start from a scene."""

import json
import statistics
import time
from pathlib import Path
from typing import Annotated

import typer

from ..errors import ViewSplatError
from ..presets import SPZ_VERSIONS, TO_Z_UP, Axes, PathKind, export_megabytes, export_shape
from ..progress import track
from .terminal import DeviceOption, SceneArgument, progress_bars

BENCH_REPEATS = 7


def render(
    scene_file: SceneArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for PNG files, or an .mp4 file.")],
    cameras: Annotated[Path | None, typer.Option(help="A transforms.json. Without it, a looping path.")] = None,
    path: Annotated[PathKind, typer.Option(help="The kind of path.")] = "fly-through",
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="The length of the path's loop.")] = 6,
    pivot: Annotated[tuple[float, float, float] | None, typer.Option(help="What the path looks at: X Y Z.")] = None,
    static: Annotated[bool, typer.Option("--static", help="Leave the View MLPs out.")] = False,
    antialias: Annotated[bool, typer.Option("--antialias", help="Filter a splat from another tool too.")] = False,
    background: Annotated[str | None, typer.Option(help="A colour, such as white or '#304050'.")] = None,
    device: DeviceOption = "auto",
) -> None:
    """Render a scene to pictures or a video."""
    from .. import FrameRequest, Instance, create_renderer, load, read_cameras
    from ..files.pictures import FRAME_RATE, on_background, write_pictures, write_video

    views, finish = read_cameras(cameras) if cameras else [], on_background(background)
    scene = load(scene_file)
    if not views:
        import numpy as np

        from ..scene.paths import follow, plan

        views = follow(scene, plan(scene, path, np.array(pivot) if pivot else None), round(seconds * FRAME_RATE))
    renderer, instances = create_renderer(device), [Instance(scene, adaptation=float(not static), antialias=antialias)]
    with progress_bars() as progress:
        frames = (
            finish(renderer.render(FrameRequest(view, instances))) for view in track(views, "Rendering", progress)
        )
        (write_video if output.suffix.lower() == ".mp4" else write_pictures)(views, frames, output)
    print(f"Wrote {output}: {len(views)} frames.")


def export(
    scene_file: SceneArgument,
    output: Annotated[Path, typer.Argument(help=".ply or .spz for a static splat, .json for the cameras, or .vsplat.")],
    axes: Annotated[Axes | None, typer.Option(help="Stand a PLY or cameras upright in these axes.")] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="The most Gaussians in a static splat.")] = None,
    degree: Annotated[int | None, typer.Option(min=0, max=3, help="The degree of its harmonics.")] = None,
    spz_version: Annotated[int, typer.Option(min=min(SPZ_VERSIONS), max=max(SPZ_VERSIONS))] = SPZ_VERSIONS[0],
    device: DeviceOption = "auto",
) -> None:
    """Write a scene in another format."""
    import numpy as np

    from .. import Instance, load

    if axes and output.suffix.lower() not in (".ply", ".json"):
        raise ViewSplatError("--axes is for .ply and .json. The other formats fix their own axes.")
    scene = load(scene_file)
    instance = Instance(scene, np.linalg.solve(TO_Z_UP[axes], scene.scene_to_upright) if axes else np.eye(4))
    if output.suffix.lower() in (".ply", ".spz"):
        shape = export_shape(len(scene.gaussians), scene.gaussians.degree, bool(scene.mlps), budget, degree)
        print(
            f"Up to {shape[0]:,} Gaussians, about {export_megabytes(*shape, output.suffix.lower()):.1f} MB.", flush=True
        )
    from .. import exporting

    with progress_bars() as progress:
        report = exporting.export(instance, output, exporting.Target(budget, degree, spz_version), device, progress)
    print(report)


def bench(
    scene_file: SceneArgument,
    cameras: Annotated[Path | None, typer.Option(help="A transforms.json. Without it, eight of a fly-through.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Time frames, from a new camera to colour and depth in host memory."""
    from .. import FrameRequest, Instance, create_renderer, load, read_cameras
    from ..scene.paths import follow, plan

    scene, renderer = load(scene_file), create_renderer(device)
    views = read_cameras(cameras) if cameras else follow(scene, plan(scene, "fly-through"), 8)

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
