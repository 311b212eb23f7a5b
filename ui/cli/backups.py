"""The `backup` and `restore` commands."""

from pathlib import Path

import click

from engine.formatting import format_count
from ui.cli.common import open_engine
from ui.cli.console import (
    confirm_action,
    confirm_overwrite,
    force_option,
    sanitize_text,
    show_progress,
)


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@force_option
def backup_command(file: Path, force: bool) -> None:
    """Back up the database to FILE."""
    confirm_overwrite(file, force)
    engine = open_engine()
    engine.backups.write_backup(file)
    plays = format_count(engine.history.count_plays(), "play")
    click.echo(sanitize_text(f"Backed up {plays} to {file}."), err=True)


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--music",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIRECTORY",
    help="The music's new location. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace the database without asking. A copy is kept.")
def restore_command(file: Path, music: tuple[Path, ...], force: bool) -> None:
    """Restore a backup, and scan for its tracks."""
    from engine.engine import restore_backup
    from engine.paths import DataPaths
    from engine.store.types import WouldReplaceError

    try:
        result = restore_backup(DataPaths(), file, replace=force)
    except WouldReplaceError as error:
        confirm_action(str(error), "--force")
        result = restore_backup(DataPaths(), file, replace=True)
    engine = open_engine()
    lines = [f"Restored {format_count(engine.history.count_plays(), 'play')}."]
    if result.previous_database_path:
        lines.append(f"The database that it replaced is kept in {result.previous_database_path}.")
    with show_progress() as progress:
        directories = [*music, *result.music_directories]
        missing_directories = engine.relink_library(directories, progress)
    lines += [
        f"{directory} is not here. If it has moved: segue scan DIRECTORY"
        for directory in missing_directories
    ]
    click.echo("\n".join(map(sanitize_text, lines)), err=True)
