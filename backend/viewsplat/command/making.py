"""Subcommands that start from photos."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..errors import ViewSplatError
from ..files.atomic import check_writable
from . import rendering
from .terminal import DeviceOption, HeadOption, PhotosArgument, QualityOption, SeedOption, progress_bars


def reconstruct(
    photos: PhotosArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .vsplat file to write.")],
    quality: QualityOption = "standard",
    method: Annotated[Literal["stereo"], typer.Option(help="How cameras and depth are found.")] = "stereo",
    head: HeadOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Make a scene from overlapping photos of one still subject."""
    if output.suffix.lower() != ".vsplat":
        raise ViewSplatError(f"Cannot write {output}: its name must end in .vsplat. `viewsplat export` converts it.")
    check_writable(output)
    from ..files.formats import save
    from ..render.devices import torch_device
    from ..stereo import pipeline

    with progress_bars() as progress:
        scene = pipeline.reconstruct(
            photos, quality, seed=seed, head=head, device=torch_device(device), progress=progress
        )
    save(scene, output)
    print(f"Wrote {output}: {len(scene.gaussians):,} Gaussians from {len(scene.cameras)} photos.")


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")] = Path("viewsplat-demo"),
    device: DeviceOption = "auto",
) -> None:
    """Turn the sample photos into a scene, a fly-through video and a static PLY."""
    scene = output / "scene.vsplat"
    reconstruct(sorted(Path(str(photo)) for photo in files("viewsplat_sample").iterdir()), scene, device=device)
    rendering.render(scene, output / "fly-through.mp4", device=device)
    rendering.export(scene, output / "static.ply")


def train(
    folders: Annotated[list[Path], typer.Argument(help="Each folder of photos at or below these is one scene.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")],
    steps: Annotated[int, typer.Option(min=1)] = 4500,
    batch: Annotated[int, typer.Option(min=1, help="Crops for each process in each step.")] = 2,
    lpips: Annotated[float, typer.Option(min=0, help="The weight of the LPIPS term. The paper's is 0.05.")] = 0,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Train a view head. Name each scene's photos in the order that they were taken."""
    check_writable(output / "head.safetensors")
    from ..render.devices import torch_device
    from ..training import trainer

    with progress_bars() as progress:
        recipe = trainer.Recipe(steps, batch, lpips, seed)
        losses = trainer.train(folders, output, recipe, torch_device(device) == "cuda", progress)[-100:]
    if os.environ.get("RANK", "0") == "0":
        print(f"Wrote {output / 'head.safetensors'}. Recent loss: {sum(losses) / len(losses):.5f}")
