"""Subcommands that start from photos."""

import os
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import ViewSplatError
from ..files.atomic import check_writable
from . import rendering
from .terminal import (
    CheckpointOption,
    DeviceOption,
    HeadOption,
    MasksOption,
    MethodOption,
    PhotosArgument,
    QualityOption,
    SeedOption,
    progress_bars,
)


def reconstruct(
    photos: PhotosArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .vsplat file to write.")],
    quality: QualityOption = "standard",
    method: MethodOption = "stereo",
    checkpoint: CheckpointOption = None,
    masks: MasksOption = None,
    head: HeadOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Make a scene from overlapping photos of one still subject."""
    if output.suffix.lower() != ".vsplat":
        raise ViewSplatError(f"Cannot write {output}: its name must end in .vsplat. `viewsplat export` converts it.")
    check_writable(output)
    from .. import reconstruction

    with progress_bars() as progress:
        scene = reconstruction.reconstruct(
            photos,
            quality,
            method=method,
            checkpoint=checkpoint,
            masks=masks,
            seed=seed,
            head=head,
            device=device,
            progress=progress,
        )
    from .. import save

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
    rendering.export(scene, output / "static.ply", device=device)


def train(
    folders: Annotated[list[Path], typer.Argument(help="Each folder of photos at or below these is one scene.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")],
    method: MethodOption = "stereo",
    checkpoint: CheckpointOption = None,
    steps: Annotated[int | None, typer.Option(min=1, help="4,500 for stereo; 400,000 for a network.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, help="For each process: 2 for stereo; 12 for a network.")] = None,
    lpips: Annotated[float | None, typer.Option(min=0, help="Its weight: 0 for stereo; 0.05 for a network.")] = None,
    unfreeze: Annotated[bool, typer.Option("--unfreeze", help="Train a network's base too.")] = False,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Train a view head. Name each scene's photos in the order that they were taken."""
    check_writable(output / "head.safetensors")
    from ..training import recipe, trainer

    given = {
        name: value for name, value in {"steps": steps, "batch": batch, "lpips": lpips}.items() if value is not None
    }
    usual: Any = recipe.Recipe() if method == "stereo" else recipe.PAPER
    chosen = replace(usual, seed=seed, method=method, checkpoint=checkpoint, unfreeze=unfreeze, **given)
    with progress_bars() as progress:
        losses = trainer.train(folders, output, chosen, device, progress)[-100:]
    if os.environ.get("RANK", "0") == "0":
        print(f"Wrote {output / 'head.safetensors'}. Recent loss: {sum(losses) / len(losses):.5f}")
