"""The `follow` and `players` commands."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text

if TYPE_CHECKING:
    from player_ext.events import PlayerEvent


@click.command("follow")
@click.argument("protocol", type=click.Choice(["mpd", "mpris", "subsonic"], case_sensitive=False))
@click.option("--log-only", is_flag=True, help="Never change the player's queue or playlists.")
def follow_command(protocol: str, log_only: bool) -> None:
    """Log plays and auto-queue in another player.

    It opens no window, waits for a player that is not running, and runs until you stop it. `mpd`
    uses the address in Settings, or else MPD_HOST and MPD_PORT. `mpris` follows Linux desktop
    players, such as VLC. `subsonic` uses the server from `segue subsonic`.
    """
    import logging
    import signal
    import time

    from engine.maintenance import MaintenanceScheduler
    from player_ext.headless import monitor_players, monitor_subsonic_server
    from player_ext.registry import HAS_MPRIS

    if protocol == "mpris" and not HAS_MPRIS:
        raise click.ClickException("MPRIS exists only on Linux. `segue follow mpd` works here.")
    engine = open_engine()
    # The terminal shows one line for each error. Tracebacks go to the log file.
    logging.basicConfig(handlers=[logging.FileHandler(engine.paths.log_path, delay=True)])
    received_signals: list[int] = []
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: received_signals.append(number))
    maintenance = MaintenanceScheduler(engine, _print_status)
    if protocol == "subsonic":
        monitor = monitor_subsonic_server(engine, log_only, _print_status)
    else:
        monitor = monitor_players(engine, protocol, log_only, _EventPrinter())
    with monitor:
        maintenance.start()
        _print_status("Waiting for music. Press Ctrl-C to stop.")
        while not received_signals:
            time.sleep(0.5)
    maintenance.stop()


class _EventPrinter:
    """Prints no track names, because `segue forget` cannot erase a service's captured output."""

    def __init__(self) -> None:
        self._connected_players: set[str] = set()

    def __call__(self, player_name: str, event: PlayerEvent) -> None:
        from player_ext.events import ErrorOccurred, StateChanged
        from player_ext.state import PlaybackStatus

        if isinstance(event, ErrorOccurred):
            _print_status(event.log_message)
        elif isinstance(event, StateChanged) and event.state.status is PlaybackStatus.ABSENT:
            self._connected_players.discard(player_name)
        elif isinstance(event, StateChanged) and player_name not in self._connected_players:
            self._connected_players.add(player_name)
            _print_status(f"Found {player_name}.")


def _print_status(message: str) -> None:
    with suppress(OSError):  # The terminal may have closed.
        click.echo(sanitize_text(message), err=True)


@click.command("players")
@click.argument("player", required=False)
@click.option("--log/--no-log", default=None, help="Log this MPRIS player's plays.")
@click.option("--auto-queue/--no-auto-queue", default=None, help="Auto-queue in this player.")
@json_option
def players_command(
    player: str | None, log: bool | None, auto_queue: bool | None, as_json: bool
) -> None:
    """List the players, or configure one.

    PLAYER is an id from the list, such as `mpd` or `mpris:vlc`.
    """
    from player_ext import registry, settings

    engine = open_engine()
    if player is None and (log, auto_queue) != (None, None):
        raise click.UsageError("Name the player to change.")
    player_id = registry.parse_player_id(player) if player else None
    if player_id and log is not None:
        settings.set_recording_enabled(engine.settings, player_id, log)
    if player_id and auto_queue is not None:
        settings.set_auto_queue_enabled(engine.settings, player_id, auto_queue)
    rows = [
        {
            "id": info.id,
            "name": info.name,
            "logged": info.is_recorded,
            "auto_queue": info.is_recorded
            and info.can_queue
            and settings.is_auto_queue_enabled(engine.settings, info.id),
        }
        for info in registry.list_players(engine)
        if player_id in (None, info.id)
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        mode = "logged" if row["logged"] else "ignored"
        if row["auto_queue"]:
            mode += ", auto-queue"
        click.echo(sanitize_text(f"{row['id']:<20} {row['name']:<20} {mode}"))
