"""The `open` command."""

import gc
from pathlib import Path

import click


@click.command("open")
@click.argument(
    "directories",
    metavar="[DIRECTORY]...",
    nargs=-1,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
def open_command(directories: tuple[Path, ...] | None = None) -> None:
    """Open the window, adding each DIRECTORY to the library."""
    gc.disable()  # This speeds up start-up. The window runs the garbage collector on a timer.
    from ui.desktop.app import run

    run([directory.absolute() for directory in directories or ()])
