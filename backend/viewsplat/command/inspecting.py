"""Subcommands that report on a scene, a set of photos or the machine."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..files.atomic import check_writable
from .terminal import (
    CheckpointOption,
    DeviceOption,
    HeadOption,
    MasksOption,
    MethodOption,
    PhotosArgument,
    QualityOption,
    SceneArgument,
    SeedOption,
    progress_bars,
)


def info(scene_file: SceneArgument) -> None:
    """Describe a scene."""
    from .. import load

    scene = load(scene_file)
    gaussians, mlps = scene.gaussians, scene.mlps
    print(f"Gaussians: {len(gaussians):,}, with harmonics of degree {gaussians.degree}")
    print(f"View MLPs: 4 -> {mlps.hidden} -> {len(mlps.outputs)}" if mlps else "View MLPs: none (a static splat)")
    print(f"Source cameras: {len(scene.cameras)}")
    for camera in scene.cameras:
        print(f"  {camera.name}: {camera.width} x {camera.height}, focal length {camera.fx:.0f} px")


def evaluate(
    photos: PhotosArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for pictures.")] = Path("evaluation"),
    every: Annotated[int, typer.Option(min=2, help="Hold out one photo in this many.")] = 4,
    index: Annotated[Path | None, typer.Option(help="An evaluation index. PHOTOS are then pixelSplat chunks.")] = None,
    quality: QualityOption = "standard",
    method: MethodOption = "stereo",
    checkpoint: CheckpointOption = None,
    masks: MasksOption = None,
    head: HeadOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Hold out some photos, and score the adaptive scene and its baked static export against them."""
    check_writable(output / "picture.png")
    from ..evaluation import evaluate_chunks, evaluate_photos, mean_of
    from ..reconstruction import Options

    options = Options(quality, method, checkpoint, head, seed, device)
    with progress_bars() as progress:
        if index:
            scores = evaluate_chunks(photos, index, options, progress)
        else:
            scores = evaluate_photos(photos, masks, output, every, options, progress)
    mean = mean_of(list(scores.values()))
    if as_json:
        print(json.dumps(mean | {"clips" if index else "photos": scores}))
        return
    print("PSNR (dB)         SSIM\nadaptive  static  adaptive  static")
    for name, row in [*scores.items(), ("mean", mean)]:
        print(f"{row['psnr']:8.2f}{row['static_psnr']:8.2f}{row['ssim']:10.3f}{row['static_ssim']:8.3f}  {name}")
    if not index:
        print(f"Pictures are in {output}: photo, adaptive and static, above their errors.")


def doctor() -> None:
    """Check the installation, and print what a bug report needs."""
    from ..doctor import examine

    print(examine())
