"""What the subcommands share: progress bars and common arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import rich.progress
import typer
from rich.console import Console

from ..presets import Device, Method, Quality
from ..progress import Progress

console = Console(stderr=True)

SceneArgument = Annotated[Path, typer.Argument(metavar="SCENE", help="A .vsplat, .ply, .spz, .sog or .splat.")]
PhotosArgument = Annotated[list[Path], typer.Argument(help="Photo files, folders of them, or one video.")]
DeviceOption = Annotated[Device, typer.Option(help="auto takes CUDA if it works, and otherwise the CPU.")]
QualityOption = Annotated[Quality, typer.Option(help="draft is quickest; best takes the most detail.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
MethodOption = Annotated[
    Method, typer.Option(help="stereo, or one of the paper's networks: a non-commercial download.")
]
CheckpointOption = Annotated[
    Path | None, typer.Option(help="A network's file, or re10k or acid to download the authors'.")
]
MasksOption = Annotated[Path | None, typer.Option(help="A folder with a mask for each photo, white on the subject.")]
HeadOption = Annotated[Path | None, typer.Option(help="A head from `viewsplat train`, in place of the shipped one.")]


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage, when standard error is a terminal."""
    columns = *rich.progress.Progress.get_default_columns(), rich.progress.TimeElapsedColumn()
    with rich.progress.Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def report(stage: str, done: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
            bars.update(tasks[stage], completed=done)

        yield report
