"""The `scan`, `folders` and `tracks` commands."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.formatting import format_count, format_duration
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text, show_progress

if TYPE_CHECKING:
    from engine.library.track import Track


@click.command("scan")
@click.argument("directories", nargs=-1, type=click.Path(path_type=Path), metavar="[DIRECTORY]...")
@click.option(
    "--prune",
    is_flag=True,
    help="Hide tracks whose files are missing. Their history is kept.",
)
@json_option
def scan_command(directories: tuple[Path, ...], prune: bool, as_json: bool) -> None:
    """Add directories to the library and scan them.

    With no DIRECTORY, it rescans the library.
    """
    from msgspec.structs import asdict

    from engine.parsing.uris import display_path

    scanner = open_engine().scanner
    with show_progress() as progress:
        report = scanner.scan_directories(directories, progress)
    for problem in report.problems:
        click.echo(
            sanitize_text(f"Cannot read {display_path(problem.path)}: {problem.reason}"), err=True
        )
    if prune:
        hidden_count = scanner.hide_missing_tracks()
        click.echo(f"Took {format_count(hidden_count, 'track')} off the list", err=True)
    if not scanner.list_directories():
        click.echo("The library has no folders yet. Add one with: segue scan DIRECTORY", err=True)
    if as_json:
        counts = asdict(report)
        counts["unreadable"] = len(counts.pop("problems"))
        print_json(counts)
    else:
        click.echo(report.summary)


@click.command("folders")
@click.option(
    "--remove",
    type=click.Path(path_type=Path),
    metavar="DIRECTORY",
    help="Remove a directory. Its files and history are kept.",
)
@json_option
def folders_command(remove: Path | None, as_json: bool) -> None:
    """List the library's directories."""
    from engine.parsing.uris import display_path

    scanner = open_engine().scanner
    if remove:
        click.echo(f"Removed {format_count(scanner.remove_directory(remove), 'track')}", err=True)
    names = [display_path(directory) for directory in scanner.list_directories()]
    if as_json:
        print_json(names)
    else:
        click.echo("".join(f"{sanitize_text(name)}\n" for name in names), nl=False)


@click.command("tracks")
@click.argument("query", nargs=-1)
@json_option
def tracks_command(query: tuple[str, ...], as_json: bool) -> None:
    """List or search the library.

    Every word of QUERY must match the title, artist, album, genre or year (1994, 1990s or
    1990-1995). Case and accents are ignored.
    """
    from engine.library.types import SearchQuery

    engine = open_engine()
    track_ids = list(engine.search.find_track_ids(SearchQuery(text=" ".join(query))))
    tracks_by_id = engine.tracks.get_tracks(track_ids)
    tracks = [tracks_by_id[track_id] for track_id in track_ids if track_id in tracks_by_id]
    if as_json:
        ratings = engine.ratings.get_all_ratings()
        print_json([_to_json_object(track, ratings.get(track.id)) for track in tracks])
    else:
        click.echo("".join(map(_format_track, tracks)), nl=False)


def _to_json_object(track: Track, rating: float | None) -> dict[str, object]:
    tags = track.tags
    return {
        "uri": track.uri,
        "artist": tags.artist,
        "title": tags.title,
        "album": tags.album,
        "duration": tags.duration,
        "available": track.available,
        "genres": _split_genres(tags.genre),
        "year": tags.year,
        "rating": rating,
    }


@cache
def _split_genres(tag: str) -> list[str]:
    return [value.strip() for value in tag.split(";") if value.strip()]


def _format_track(track: Track) -> str:
    tags = track.tags
    duration = format_duration(tags.duration or None)
    cells = (tags.artist, tags.title, tags.album, duration if track.available else "unavailable")
    return "\t".join(map(sanitize_text, cells)) + "\n"
