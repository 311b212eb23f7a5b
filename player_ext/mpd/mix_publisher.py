"""Keeps the daily and saved mixes up to date among MPD's stored playlists."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

from engine.engine import Engine
from engine.errors import SegueError
from engine.parsing.uris import split_time_range
from engine.recommend.settings import MixSettings
from player_ext.events import ErrorReporter, EventHandler
from player_ext.mpd.connection import MpdAddress, MpdCommand, MpdConnection
from player_ext.mpd.queue_writer import QueueWriter
from player_ext.remote import CommandRejectedError
from player_ext.worker import CoalescingWorker

DESTINATION_KEY = "mpd:"
NAME_PREFIX = "Segue - "
POLL_INTERVAL_SECONDS = 30.0
_MAX_TITLE_BYTES = 150  # The name becomes a file name on the server.


class MpdMixPublisher:
    """`get_address` returns None while MPD is unreachable, or its library is being read."""

    def __init__(
        self, engine: Engine, get_address: Callable[[], MpdAddress | None], emit_event: EventHandler
    ) -> None:
        self._engine = engine
        self._get_address = get_address
        self._errors = ErrorReporter(emit_event)
        self._published_key: object = None
        self._is_closed = False
        self._worker = CoalescingWorker("mpd-mixes", self._publish_if_due, self._report_failure)

    def request_publication(self) -> None:
        self._worker.request_run()

    def close(self) -> None:
        self._is_closed = True
        self._worker.close(timeout_seconds=0.5)

    def _publish_if_due(self) -> float | None:
        if self._is_closed or not (address := self._get_address()):
            return None
        if not self._engine.settings.get_section(MixSettings).mpd:
            self._published_key = None
            return POLL_INTERVAL_SECONDS
        mixes = self._engine.saved_mixes
        now = time.time()
        key = address, mixes.get_revision_key(now)
        if key != self._published_key:
            try:
                mixes.list_mixes(now)  # MPD would close a connection that waits for this.
                with closing(MpdConnection(address)) as connection:
                    mixes.publish_mixes(MpdDestination(self._engine, connection), now)
            except SegueError as error:
                self._report_failure(error)
            else:
                self._errors.clear_error()
                self._published_key = key
        return POLL_INTERVAL_SECONDS

    def _report_failure(self, error: Exception) -> None:
        self._errors.report_error(f"Could not save the mixes in MPD. {error}")


class MpdDestination:
    """A playlist's content is its songs' locations, one on each line."""

    key = DESTINATION_KEY

    def __init__(self, engine: Engine, connection: MpdConnection) -> None:
        self._engine = engine
        self._connection = connection

    def list_names(self) -> list[str]:
        return [entry["playlist"] for entry in self._connection.send_command("listplaylists")]

    def format_name(self, title: str, suffix: str) -> str:
        title = " ".join(title.replace("/", "-").replace(": ", " - ").split())
        return NAME_PREFIX + title.encode()[:_MAX_TITLE_BYTES].decode(errors="ignore") + suffix

    def format_playlist(self, name: str, title: str, track_ids: Sequence[int]) -> bytes:
        tracks = self._engine.tracks.get_tracks(track_ids)
        # A stored playlist cannot name a range of a file.
        whole_files = [
            tracks[n] for n in track_ids if n in tracks and not split_time_range(tracks[n].uri)[1]
        ]
        locations = QueueWriter(self._engine, self._connection).locate_tracks(whole_files)
        return _join_locations(item.file for item in locations if item and not item.time_range)

    def read_playlist(self, name: str) -> bytes:
        return _join_locations(self._connection.send_command("listplaylist", name))

    def write_playlist(self, name: str, content: bytes) -> None:
        """Fill a temporary playlist and rename it, so that a failure leaves the old one whole."""
        temporary_name = f"{NAME_PREFIX}{os.urandom(6).hex()}"
        commands: list[MpdCommand] = [
            ("playlistadd", temporary_name, location) for location in content.decode().split("\n")
        ]
        if name in self.list_names():
            commands.append(("rm", name))
        try:
            self._connection.send_command_list([*commands, ("rename", temporary_name, name)])
        except CommandRejectedError:
            with suppress(CommandRejectedError):
                self.delete_playlist(temporary_name)
            raise

    def delete_playlist(self, name: str) -> None:
        self._connection.send_command("rm", name)


def is_published_mix(engine: Engine, name: str, locations: Iterable[str]) -> bool:
    """Return whether the stored playlist `name` is a mix that nobody has edited."""
    return name.startswith(NAME_PREFIX) and engine.saved_mixes.is_published(
        DESTINATION_KEY, name, _join_locations(locations)
    )


def _join_locations(locations: Iterable[str]) -> bytes:
    return "\n".join(locations).encode()
