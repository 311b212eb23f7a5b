"""Adds tracks to the server's queue, as whole files or as ranges of files."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from engine.engine import Engine
from engine.library.track import Origin, Track
from engine.parsing.uris import TimeRange, split_time_range
from player_ext.mpd.connection import MpdCommand, MpdCommandError, MpdConnection
from player_ext.mpd.songs import (
    MOPIDY_LOCAL_PREFIX,
    SERVICE_URI_PATTERN,
    VIRTUAL_TRACK_PATTERN,
    parse_duration,
)
from player_ext.remote import CommandRejectedError, PlayerUnavailableError

COMMAND_BATCH_SIZE = 1000  # well within MPD's `max_command_list_size`


class SongLocation(NamedTuple):
    file: str  # the argument of `addid`, and the `file` field of the queued song
    time_range: TimeRange | None = None


class UnreadableFileError(CommandRejectedError):
    """The server cannot open a song's file."""


class QueueWriter:
    def __init__(self, engine: Engine, connection: MpdConnection) -> None:
        self._engine = engine
        self._connection = connection

    def locate_tracks(self, tracks: Sequence[Track]) -> list[SongLocation | None]:
        """Return the server's location of each of `tracks`, or None if it lacks the track."""
        track_ids = self._engine.tracks.resolve_merged_ids(track.id for track in tracks)
        paths_by_id = self._engine.create_mpd_song_repository().get_paths_by_id(track_ids)
        return [
            self._locate_track(track, paths_by_id.get(track_id))
            for track, track_id in zip(tracks, track_ids, strict=True)
        ]

    def verify_file(self, location: SongLocation) -> None:
        """Raise `UnreadableFileError` for a deleted file, which `addid` would accept."""
        if self._connection.is_mopidy or VIRTUAL_TRACK_PATTERN.match(location.file):
            return
        try:
            self._connection.send_command("readcomments", location.file)
        except CommandRejectedError as error:
            message = (
                "MPD cannot open a file in its database. Check its drive, or run `mpc update`."
            )
            raise UnreadableFileError(message) from error

    def insert_songs(self, locations: Sequence[SongLocation], start_index: int) -> list[int]:
        """Insert `locations` at `start_index`, and return their song ids."""
        song_ids: list[int] = []
        for needs_own_request, group in itertools.groupby(locations, self._needs_own_request):
            batch_size = 1 if needs_own_request else COMMAND_BATCH_SIZE
            for batch in itertools.batched(group, batch_size, strict=False):
                indexed_batch = enumerate(batch, start_index + len(song_ids))
                commands = [("addid", location.file, index) for index, location in indexed_batch]
                song_ids += map(int, self._send_additions(commands))
                self._complete_song(song_ids[-1], batch[-1])
        return song_ids

    def append_song(self, location: SongLocation, guards: Sequence[MpdCommand]) -> int:
        """Append `location` unless one of `guards` fails, and return its song id."""
        song_id = int(self._send_additions([*guards, ("addid", location.file)])[-1])
        self._complete_song(song_id, location)
        return song_id

    def _locate_track(self, track: Track, path: str | None) -> SongLocation | None:
        if not self._connection.is_mopidy:
            return SongLocation(*split_time_range(path)) if path else None
        if split_time_range(track.uri)[1]:
            raise CommandRejectedError("Mopidy cannot play a cue sheet's track: it has no ranges.")
        if path and SERVICE_URI_PATTERN.match(path):
            return SongLocation(path)
        if path:
            prefix = "file://" if path.startswith("/") else MOPIDY_LOCAL_PREFIX
            return SongLocation(prefix + quote(path))
        return SongLocation(track.uri) if track.origin is Origin.FILE else None

    def _needs_own_request(self, location: SongLocation) -> bool:
        return bool(location.time_range) or self._connection.is_mopidy

    def _send_additions(self, commands: Sequence[MpdCommand]) -> list[str]:
        is_mopidy = self._connection.is_mopidy
        try:
            return self._connection.send_command_list(commands)
        except PlayerUnavailableError as error:
            if not is_mopidy:
                raise
            raise CommandRejectedError(
                "Mopidy disconnected instead of adding a song, as it does when its queue is full: "
                "remove songs, switch on consume mode, or raise max_tracklist_length."
            ) from error

    def _complete_song(self, song_id: int, location: SongLocation) -> None:
        """Set the range of a song that was just added. Remove it if it would not play as asked."""
        try:
            if time_range := location.time_range:
                end = "" if time_range.end is None else f"{time_range.end:.3f}"
                self._connection.send_command("rangeid", song_id, f"{time_range.start:.3f}:{end}")
            elif self._connection.is_mopidy and location.file.startswith("file:"):
                self._verify_mopidy_song(song_id)
        except CommandRejectedError:
            with suppress(MpdCommandError):
                self._connection.send_command("deleteid", song_id)
            raise

    def _verify_mopidy_song(self, song_id: int) -> None:
        """Mopidy accepts any `file:` URI, but finds no duration if it cannot read the file."""
        if not parse_duration(self._connection.send_command("playlistid", song_id)[0]):
            raise UnreadableFileError(
                "Mopidy cannot read a file that Segue has scanned. It needs the same path and "
                "permission to read it, or else the Mopidy-Local extension."
            )
