"""The commands that ask for music: `mix`, `radio`, `mixes`, `path` and `reorder`."""

import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine.formatting import format_count
from ui.cli.common import CommandDecorator, combine_options, json_option, open_engine, print_json
from ui.cli.console import confirm_action, confirm_overwrite, force_option, sanitize_text
from ui.cli.feedback import find_track_id
from ui.cli.recommendations import (
    output_option,
    print_recommendations,
    relative_option,
    write_playlist,
)

if TYPE_CHECKING:
    from engine.engine import Engine
    from engine.playlists.playlist import PlaylistEntry
    from engine.recommend.types import Mix, MixRequest

DEFAULT_MIX_COUNT = 25
DEFAULT_PATH_COUNT = 12
MIN_RADIO_SONGS = 20  # a radio with fewer gets a warning
_YEARS_PATTERN = re.compile(r"(\d{4})(?:\s*[-–]\s*(\d{4}))?|(\d{3}0)s")


def _parse_years(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := _YEARS_PATTERN.fullmatch(text.strip())):
        raise click.BadParameter("expected years such as 1990-1999, 1990s or 1994")
    if match[3]:
        return int(match[3]), int(match[3]) + 9
    return int(match[1]), int(match[2] or match[1])


def _create_list_option(flag: str, field: str, metavar: str, help_text: str) -> CommandDecorator:
    return click.option(flag, field, multiple=True, metavar=metavar, help=help_text)


# Each parameter has the name of a field of `MixRequest`.
_request_options = combine_options(
    _create_list_option("--track", "tracks", "TRACK", "A seed track."),
    _create_list_option("--artist", "artists", "NAME", "A seed artist."),
    _create_list_option("--album", "albums", "NAME", "A seed album."),
    _create_list_option("--playlist", "playlists", "NAME", "A seed playlist."),
    _create_list_option("--directory", "directories", "PATH", "Only music in this directory."),
    _create_list_option("--genre", "genres", "NAME", "Only this genre and its subgenres."),
    click.option("--years", callback=_parse_years, metavar="1990-1999", help="Only these years."),
    click.option(
        "--min-rating",
        type=click.IntRange(0, 5),
        default=0,
        metavar="N",
        help="Only songs with at least N stars.",
    ),
    click.option(
        "--energy",
        type=click.Choice(("calm", "energetic"), case_sensitive=False),
        help="Only calm or only energetic music.",
    ),
    click.option("--unplayed", is_flag=True, help="Only unplayed songs."),
    click.option("--forgotten", is_flag=True, help="Only favourites not played for 60 days."),
)
_output_options = combine_options(output_option, relative_option, force_option, json_option)


@click.command("mix")
@_request_options
@click.option(
    "-n", "count", type=click.IntRange(1), metavar="N", help="Number of tracks (default 25)."
)
@click.option(
    "--minutes",
    type=click.IntRange(1, 10**6),
    metavar="M",
    help="Approximate duration, instead of -n.",
)
@click.option(
    "--save", "saved_name", metavar="NAME", help="Save the request as a mix that is renewed daily."
)
@_output_options
def mix_command(
    count: int | None,
    minutes: int | None,
    saved_name: str | None,
    output: Path | None,
    relative: bool,
    force: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Make a mix from seeds, within a scope.

    Seed options may be repeated, and add related music. TRACK is as in `segue feedback`.
    """
    if count and minutes:
        raise click.UsageError("Give -n or --minutes, not both.")
    engine = open_engine()
    request = _create_request(engine, fields)
    count = None if minutes else count or DEFAULT_MIX_COUNT
    seconds = minutes and minutes * 60
    if output:
        confirm_overwrite(output, force)
    is_replacing = saved_name is not None and engine.saved_mixes.has_mix(saved_name)
    if is_replacing and not force:
        confirm_action(f"This would replace the saved mix {saved_name}.", "--force")
    now = time.time()
    # The file is written first, so that an invalid path saves nothing.
    mix = engine.mixes.create_mix(request, count, at=now, seconds=seconds)
    if not mix.recommendations and saved_name is None:  # A saved request may match later.
        raise click.ClickException(mix.message)
    _write_mix(engine, mix, output, relative)
    if saved_name is not None:
        engine.saved_mixes.save_mix(
            saved_name, request, count, at=now, seconds=seconds, replace=is_replacing
        )
    _print_mix(mix, as_json)


@click.command("radio")
@_request_options
@click.option("--off", is_flag=True, help="Leave the radio.")
@json_option
def radio_command(off: bool, as_json: bool, **fields: Any) -> None:
    """Make auto-queue follow a mix request.

    With no options, it shows the current radio.
    """
    if off and any(fields.values()):
        raise click.UsageError("--off goes alone.")
    engine = open_engine()
    request = _create_request(engine, fields)
    if off or not request.is_empty:
        song_count = engine.mixes.set_radio(request, at=time.time())
        if 0 < song_count < MIN_RADIO_SONGS:
            songs = format_count(song_count, "song")
            click.echo(f"The radio has only {songs}, so it will repeat.", err=True)
    radio = engine.mixes.get_radio()
    if as_json:
        print_json(engine.mixes.serialize_request(radio))
    else:
        description = "off" if radio.is_empty else engine.mixes.describe_request(radio)
        click.echo(sanitize_text(f"Radio: {description}"))


@click.command("mixes")
@click.option(
    "--export",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIRECTORY",
    help="Write each mix as an .m3u8 file, once.",
)
@click.option(
    "--keep-in",
    "kept_directory",
    type=click.Path(file_okay=False),
    metavar="DIRECTORY",
    help="Export now and whenever the mixes change. An empty value stops this.",
)
@click.option("--mpd/--no-mpd", default=None, help="Keep the mixes as MPD playlists.")
@click.option("--delete", "deleted_name", metavar="NAME", help="Delete a saved mix.")
@json_option
def mixes_command(
    output_directory: Path | None,
    kept_directory: str | None,
    mpd: bool | None,
    deleted_name: str | None,
    as_json: bool,
) -> None:
    """List today's daily mixes and the saved ones."""
    from engine.recommend.settings import MixSettings

    engine = open_engine()
    now = time.time()
    confirmations = []
    if deleted_name is not None:
        engine.saved_mixes.delete_mix(deleted_name)
        confirmations.append(f"Deleted the mix {deleted_name}.")
    for path in filter(None, (output_directory, Path(kept_directory) if kept_directory else None)):
        confirmations += engine.saved_mixes.export_mixes(path, now)
        mix_count = len(engine.saved_mixes.get_track_ids_by_name(now))
        confirmations.append(f"Wrote {format_count(mix_count, 'playlist')} to {path}.")
    if kept_directory is not None:
        directory = kept_directory and os.path.abspath(kept_directory)
        engine.settings.update_section(MixSettings, directory=directory)
        confirmations.append(_describe_updates(bool(directory), directory or "a directory"))
    if mpd is not None:
        engine.settings.update_section(MixSettings, mpd=mpd)
        confirmations.append(_describe_updates(mpd, "MPD"))
    for line in confirmations:
        click.echo(sanitize_text(line), err=True)
    if confirmations and not as_json:
        return
    mixes = engine.saved_mixes.list_mixes(now)
    if as_json:
        print_json([mix.to_dict() for mix in mixes])
    for mix in mixes:
        if not as_json:
            size = format_count(len(mix.recommendations), "track")
            click.echo(f"{sanitize_text(mix.name)}\t{size}")
        if mix.message:
            click.echo(sanitize_text(f"{mix.name}: {mix.message}"), err=True)


@click.command("path")
@click.argument("start", metavar="TRACK")
@click.argument("end", metavar="TRACK")
@click.option(
    "-n",
    "count",
    type=click.IntRange(2),
    default=DEFAULT_PATH_COUNT,
    metavar="N",
    help="Number of tracks, including both ends (default 12).",
)
@_output_options
def path_command(
    start: str,
    end: str,
    count: int,
    output: Path | None,
    relative: bool,
    force: bool,
    as_json: bool,
) -> None:
    """List tracks that lead gradually from one track to another.

    TRACK is as in `segue feedback`. Quote it if it has spaces.
    """
    engine = open_engine()
    start_id, end_id = (_find_named_track(engine, query) for query in (start, end))
    if output:
        confirm_overwrite(output, force)
    mix = engine.mixes.find_path(start_id, end_id, count, at=time.time())
    _write_mix(engine, mix, output, relative)
    _print_mix(mix, as_json)


@click.command("reorder")
@click.argument("playlist_name", metavar="PLAYLIST")
@click.option("--save", is_flag=True, help="Save the new order in Segue.")
@click.option("--undo", is_flag=True, help="Restore the order from before the last --save.")
@_output_options
def reorder_command(
    playlist_name: str,
    save: bool,
    undo: bool,
    output: Path | None,
    relative: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Order a playlist for smooth transitions.

    PLAYLIST is a name or a playlist file.
    """
    if undo and (save or output or as_json):
        raise click.UsageError("--undo goes alone.")
    engine = open_engine()
    playlist = engine.playlists.open_playlist(playlist_name)
    if (save or undo) and not playlist.id:
        name = sanitize_text(playlist_name)
        raise click.ClickException(f"{name} is a file: use -o, or import it first")
    if undo:
        engine.playlist_orders.restore_order(playlist.id)
        return
    if output:
        confirm_overwrite(output, force)
    mix = engine.mixes.reorder_tracks(playlist.track_ids, at=time.time())
    entries: list[PlaylistEntry] = [*mix.track_ids, *playlist.missing]
    if output:
        write_playlist(engine, entries, output, playlist.name, relative)
    if save:
        engine.playlist_orders.save_order(playlist, entries)
    _print_mix(mix, as_json)
    if playlist.missing:
        click.echo(f"{format_count(len(playlist.missing), 'line')} matched no track", err=True)


def _describe_updates(is_enabled: bool, destination: str) -> str:
    if is_enabled:
        return f"The window or `segue follow` will keep the mixes up to date in {destination}."
    return f"The mixes are no longer kept in {destination}."


def _create_request(engine: Engine, fields: dict[str, Any]) -> MixRequest:
    import msgspec

    from engine.parsing.uris import display_path
    from engine.recommend.types import MixRequest

    # A name that is no directory here matches anywhere, such as in MPD's library.
    paths = (os.path.expanduser(path) for path in fields["directories"])
    resolved = {
        "tracks": [_find_named_track(engine, query) for query in fields["tracks"]],
        "directories": [
            display_path(os.path.abspath(path) if os.path.isdir(path) else path) for path in paths
        ],
    }
    return msgspec.convert(fields | resolved, MixRequest)


def _find_named_track(engine: Engine, query: str) -> int:
    if not query.strip():
        raise click.UsageError("TRACK is empty.")
    return find_track_id(engine, query)


def _write_mix(engine: Engine, mix: Mix, output: Path | None, relative: bool) -> None:
    if output and mix.recommendations:
        write_playlist(engine, mix.track_ids, output, "", relative)


def _print_mix(mix: Mix, as_json: bool) -> None:
    print_recommendations(mix.recommendations, as_json)
    if mix.message:
        click.echo(sanitize_text(mix.message), err=True)
