"""The `next` and `continue` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.formatting import format_count
from ui.cli.common import combine_options, json_option, open_engine, print_json
from ui.cli.console import confirm_overwrite, force_option, sanitize_text

if TYPE_CHECKING:
    from engine.engine import Engine
    from engine.playlists.playlist import PlaylistEntry
    from engine.recommend.types import Recommendation

DEFAULT_COUNT = 10
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a playlist file: .m3u8, .xspf or .csv.",
)
relative_option = click.option(
    "--relative", is_flag=True, help="Write paths relative to the file's directory."
)
_add_shared_options = combine_options(
    click.option(
        "-n",
        "count",
        type=click.IntRange(0),
        metavar="N",
        help="Number of picks (default 10).",
    ),
    output_option,
    relative_option,
    force_option,
    click.option(
        "--refresh",
        type=click.IntRange(0),
        default=0,
        metavar="K",
        help="List alternative picks: 1, then 2, and so on.",
    ),
    json_option,
)


@click.command("next")
@_add_shared_options
def next_command(
    count: int | None, output: Path | None, relative: bool, force: bool, refresh: int, as_json: bool
) -> None:
    """List what auto-queue would play now, with reasons.

    A work, or an album in Albums mode, is listed whole even if that exceeds N.
    """
    import time

    if output:
        confirm_overwrite(output, force)
    engine = open_engine()
    count = DEFAULT_COUNT if count is None else count
    recommendations = engine.recommendations.get_auto_queue(count, at=time.time(), refresh=refresh)
    if output and recommendations:
        entries = [recommendation.track.id for recommendation in recommendations]
        write_playlist(engine, entries, output, "", relative)
    print_recommendations(recommendations, as_json)
    if count and not recommendations:
        advice = "Add music with `segue scan`, or see `segue rules`."
        if not engine.mixes.get_radio().is_empty:
            advice = "No available track fits the radio: see `segue radio`."
        click.echo(f"Nothing to pick. {advice}", err=True)


@click.command("continue")
@click.argument("playlist_name", metavar="PLAYLIST")
@click.option(
    "--minutes",
    type=click.IntRange(1, 10**6),
    metavar="M",
    help="Approximate duration, instead of -n.",
)
@click.option("--save", is_flag=True, help="Add the picks to the playlist in Segue.")
@_add_shared_options
def continue_command(
    playlist_name: str,
    minutes: int | None,
    save: bool,
    count: int | None,
    output: Path | None,
    relative: bool,
    force: bool,
    refresh: int,
    as_json: bool,
) -> None:
    """Recommend tracks for a playlist.

    PLAYLIST is a name or a playlist file. With -o, the file has the playlist and then the picks.
    """
    import time

    from engine.recommend.types import describe_shortfall

    engine = open_engine()
    playlist = engine.playlists.open_playlist(playlist_name)
    name = sanitize_text(playlist_name)
    if playlist.missing and not playlist.track_ids:
        raise click.ClickException(f"No entry of {name} matches a track in the library")
    if save and not playlist.id:
        raise click.ClickException(f"{name} is a file: use -o, or import it first")
    if output:
        confirm_overwrite(output, force)
    recommendations = engine.recommendations.continue_playlist(
        playlist.track_ids,
        DEFAULT_COUNT if count is None and not minutes else count,
        at=time.time(),
        owner=playlist.owner,
        playlist_id=playlist.id,
        seconds=minutes and minutes * 60,
        refresh=refresh,
    )
    added_track_ids = [recommendation.track.id for recommendation in recommendations]
    if output:
        entries = [*playlist.entries, *added_track_ids]
        write_playlist(engine, entries, output, playlist.name, relative)
    if save:
        engine.playlists.append_entries(playlist.id, added_track_ids)
    print_recommendations(recommendations, as_json)
    if minutes and (message := describe_shortfall(recommendations, count, minutes * 60)):
        click.echo(message, err=True)
    if playlist.missing:
        click.echo(f"{format_count(len(playlist.missing), 'line')} matched no track", err=True)


def write_playlist(
    engine: Engine, entries: Sequence[PlaylistEntry], path: Path, name: str, relative: bool
) -> None:
    """Replace any file at `path`, so call `confirm_overwrite` first."""
    if warning := engine.exporter.write_playlist(
        entries, path, name, relative=relative, overwrite=True
    ):
        click.echo(warning, err=True)


def print_recommendations(recommendations: Sequence[Recommendation], as_json: bool) -> None:
    if as_json:
        print_json([recommendation.to_dict() for recommendation in recommendations])
        return
    for recommendation in recommendations:
        tags = recommendation.track.tags
        cells = (tags.artist, tags.title, recommendation.reason)
        click.echo("\t".join(map(sanitize_text, cells)))
