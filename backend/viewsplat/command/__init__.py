"""The `viewsplat` command. Subcommands import the heavy libraries themselves, so that each pays only for its own."""

import io
import logging
import sys
from collections.abc import Callable

import typer
from rich.logging import RichHandler

from ..errors import OUT_OF_MEMORY, ViewSplatError
from ..kernels.threads import rest_idle_threads
from . import inspecting, making, rendering
from .terminal import console

app = typer.Typer(
    help="View-adaptive Gaussian splats from a few ordinary photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: list[Callable[..., None]] = [making.demo, making.reconstruct, rendering.render, rendering.export]
_COMMANDS += [rendering.bench, inspecting.info, inspecting.evaluate, making.train, inspecting.doctor]
for _command in _COMMANDS:
    app.command()(_command)


def main() -> None:
    rest_idle_threads()
    # Windows gives a pipe the local code page, which lacks most of the letters that a file's name may have.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = RichHandler(console=console, show_time=False, show_path=False)
    logging.getLogger("viewsplat").addHandler(handler)
    try:
        app(prog_name="viewsplat")
    except ViewSplatError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit(f"Error: {OUT_OF_MEMORY}")
