"""The `import` and `imports` commands."""

import time
from pathlib import Path

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text, show_progress


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@json_option
def import_command(files: tuple[Path, ...], as_json: bool) -> None:
    """Import plays, play counts and playlists.

    FILE is an export from a service or player, a playlist, or a directory or zip of those. The
    format is detected from the content.
    """
    with show_progress() as progress:
        report = open_engine().importer.import_paths(files, progress)
    if as_json:
        print_json(report)
        return
    click.echo("\n".join(map(sanitize_text, report.format_lines())))
    if report.import_id:
        click.echo(f"To undo this: segue imports --undo {report.import_id}", err=True)


@click.command("imports")
@click.option(
    "--undo",
    type=click.IntRange(1, 999_999),
    metavar="NUMBER",
    help="Delete the data that only this import provided.",
)
@json_option
def imports_command(undo: int | None, as_json: bool) -> None:
    """List past imports, or undo one."""
    engine = open_engine()
    if undo:
        playlist_ids = engine.playlists.get_labels().keys()
        play_count = engine.importer.undo_import(undo)
        playlist_count = len(playlist_ids - engine.playlists.get_labels().keys())
        if as_json:
            print_json({"removed": play_count})
        else:
            removed = format_count(play_count, "play")
            if playlist_count:
                removed += f" and {format_count(playlist_count, 'playlist')}"
            click.echo(f"Undid import {undo}, which removed {removed}.")
    elif as_json:
        print_json(engine.importer.list_imports())
    else:
        for summary in engine.importer.list_imports():
            date = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.imported_at))
            counts = {
                "play": summary.play_count,
                "total": summary.counts_row_count,
                "playlist": summary.playlist_count,
            }
            added = ", ".join(format_count(count, noun) for noun, count in counts.items() if count)
            name = sanitize_text(summary.name)
            click.echo(f"{summary.id}\t{date}\t{name}\t{added or 'nothing new'}")
