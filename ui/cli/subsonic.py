"""The `subsonic` command."""

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text, show_progress

if TYPE_CHECKING:
    from engine.engine import Engine


@click.command("subsonic")
@click.argument("address", required=False)
@click.option("--user", "username", metavar="NAME", help="The user name on the server.")
@click.option("--sync", is_flag=True, help="Read the server's library and playlists now.")
@click.option("--save", "playlist_name", metavar="PLAYLIST", help="Copy a playlist to the server.")
@click.option("--mixes/--no-mixes", default=None, help="Keep your mixes on the server.")
@click.option("--off", is_flag=True, help="Disconnect, and delete the saved password.")
@json_option
def subsonic_command(
    address: str | None,
    username: str | None,
    sync: bool,
    playlist_name: str | None,
    mixes: bool | None,
    off: bool,
    as_json: bool,
) -> None:
    """Connect to a Subsonic server, or show the connection.

    With ADDRESS and --user, it reads the password from a prompt or standard input, and saves it.
    """
    from player_ext.subsonic import account
    from player_ext.subsonic.publishing import save_playlist
    from player_ext.subsonic.settings import SubsonicSettings

    if (address is None) != (username is None):
        raise click.UsageError("Give both ADDRESS and --user.")
    if off and (address or sync or playlist_name):
        raise click.UsageError("--off cannot be combined with ADDRESS, --sync or --save.")
    engine = open_engine()
    if address is not None and username is not None:
        _connect_server(engine, address, username)
    if mixes is not None:
        engine.settings.update_section(SubsonicSettings, publishes_mixes=mixes)
    if off:
        account.disconnect_server(engine)
    if address or sync:
        _sync_library(engine)
    if playlist_name:
        playlist = engine.playlists.open_playlist(playlist_name)
        _print_message(save_playlist(engine, playlist, playlist.name).message)
    _print_status(engine, as_json)


def _connect_server(engine: Engine, address: str, username: str) -> None:
    from player_ext.subsonic import account
    from player_ext.subsonic.settings import UNENCRYPTED_MESSAGE, is_unencrypted

    url = account.parse_server_url(address)
    if is_unencrypted(url):
        _print_message(UNENCRYPTED_MESSAGE)
    if password := os.environ.get(account.PASSWORD_VARIABLE):
        account.connect_server(engine, url, username, password, save_password=False)
        return
    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    _print_message(account.connect_server(engine, url, username, password))


def _sync_library(engine: Engine) -> None:
    from player_ext.subsonic.account import open_client
    from player_ext.subsonic.library_sync import LibrarySync
    from player_ext.subsonic.service import SHORT_LISTING_MESSAGE
    from player_ext.subsonic.settings import SubsonicSettings

    client = open_client(engine, engine.settings.get_section(SubsonicSettings))
    with closing(client), show_progress() as progress:
        report = LibrarySync(engine, client).sync_library(progress)
    songs = format_count(report.song_count, "song")
    _print_message(f"Read {songs} and {format_count(report.playlist_count, 'playlist')}.")
    if not report.is_complete:
        _print_message(SHORT_LISTING_MESSAGE)


def _print_status(engine: Engine, as_json: bool) -> None:
    from player_ext.subsonic.settings import SubsonicSettings

    settings = engine.settings.get_section(SubsonicSettings)
    song_count = len(engine.create_subsonic_repository().get_all_track_ids())
    if as_json:
        print_json(
            {
                "url": settings.url or None,
                "user": settings.username or None,
                "songs": song_count,
                "plays_from": settings.play_evidence if settings.url else None,
                "mixes": settings.publishes_mixes,
            }
        )
    elif settings.url:
        songs = format_count(song_count, "song")
        click.echo(sanitize_text(f"{settings.username} at {settings.url}: {songs}"))
        click.echo(settings.play_evidence.description)
    else:
        click.echo("No Subsonic server is connected.")


def _print_message(message: str) -> None:
    click.echo(sanitize_text(message), err=True)
