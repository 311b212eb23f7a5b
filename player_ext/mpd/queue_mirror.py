"""An incrementally updated copy of MPD's queue, with Segue's recommendations marked."""

from collections.abc import Callable, Collection, Mapping
from typing import ClassVar

import msgspec

from engine.engine import Engine
from engine.history.play import SelectionSource
from engine.library.track import Origin, Track
from engine.library.track_reference import TrackReference
from engine.parsing.uris import mpd_path_to_uri
from player_ext.mpd.connection import MpdConnection, MpdResponse
from player_ext.mpd.song_listing import PAGE_SIZE
from player_ext.mpd.songs import is_stream, parse_duration, parse_song_path, parse_song_tags
from player_ext.remote import CommandRejectedError
from player_ext.settings import MPD_PLAYER_ID
from player_ext.state import UNSAVED_TRACK_ID, QueueEntry
from player_ext.state_files import StateFile

# Auto-queue is suspended for this long after another client's edit, since more may follow.
DEBOUNCE_SECONDS = 0.75
_INITIAL_VERSION = "0"  # `plchangesposid` returns the whole queue for this version


class RecommendationMarks(msgspec.Struct, frozen=True):
    """The queue entries that Segue added, shared between processes.

    MPD reuses song ids after a restart, so a mark applies only if its `file` also matches.
    """

    STORAGE_KEY: ClassVar[str] = "marks"

    # Song id to (file, reason).
    by_song_id: dict[int, tuple[str, str]] = msgspec.field(default_factory=dict, name="picks")


class QueueMirror:
    """The key of each entry is its MPD song id."""

    def __init__(self, engine: Engine, clock: Callable[[], float]) -> None:
        self.entries: tuple[QueueEntry, ...] = ()
        self._engine = engine
        self._clock = clock
        self._debounce_deadline = 0.0
        self._marks_file = StateFile(engine.paths, MPD_PLAYER_ID, RecommendationMarks)
        self._marks: dict[int, tuple[str, str]] = {}
        self._version = _INITIAL_VERSION
        self._song_ids: list[int] = []
        self._songs_by_id: dict[int, MpdResponse] = {}
        self._entries_by_id: dict[int, QueueEntry] = {}

    @property
    def remaining_debounce_seconds(self) -> float:
        return max(self._debounce_deadline - self._clock(), 0.0)

    def invalidate_songs(self) -> None:
        """Make the next sync fetch the whole queue."""
        self._version = _INITIAL_VERSION
        self._songs_by_id = {}
        self._entries_by_id = {}

    def invalidate_entries(self) -> None:
        """Make the next sync look up the track of every song again."""
        self._entries_by_id = {}

    def sync_entries(self, connection: MpdConnection, current_song_id: int | None) -> MpdResponse:
        """Update `entries`, and return the MPD status of the same queue version."""
        responses = connection.send_command_list([("status",), ("plchangesposid", self._version)])
        status: MpdResponse = responses[0]
        marks = self._marks_file.read_state().by_song_id
        for song_id, _ in marks.items() ^ self._marks.items():
            self._entries_by_id.pop(song_id, None)
        self._marks = marks
        if status["playlist"] != self._version:
            length = int(status["playlistlength"])
            song_ids = self._song_ids[:length] + [0] * (length - len(self._song_ids))
            for change in responses[1]:
                index = int(change["cpos"])
                song_id = int(change["id"])
                if index >= length:  # Mopidy's command lists are not atomic.
                    return self.sync_entries(connection, current_song_id)
                # MPD lists a song that kept its index only if it changed, as by `rangeid`.
                if song_ids[index] == song_id and not connection.is_mopidy:
                    self._songs_by_id.pop(song_id, None)
                    self._entries_by_id.pop(song_id, None)
                song_ids[index] = song_id
            if not self._fetch_songs(connection, song_ids):
                return self.sync_entries(connection, current_song_id)
            # Segue's own edits, and consume mode removing the current song, are not debounced.
            if set(song_ids).symmetric_difference(self._song_ids) - {current_song_id, *marks}:
                self._debounce_deadline = self._clock() + DEBOUNCE_SECONDS
            self._song_ids = song_ids
            self._version = status["playlist"]
            self._songs_by_id = {song_id: self._songs_by_id[song_id] for song_id in song_ids}
        elif len(self._entries_by_id) == len(self._song_ids):
            return status
        new_ids = [song_id for song_id in self._song_ids if song_id not in self._entries_by_id]
        entries_by_id = self._entries_by_id | self._create_entries(new_ids)
        self._entries_by_id = {song_id: entries_by_id[song_id] for song_id in self._song_ids}
        self.entries = tuple(self._entries_by_id.values())
        return status

    def add_marks(self, marks: Mapping[int, tuple[str, str]]) -> None:
        """Mark entries as recommendations. `marks` maps song id to (file, reason)."""
        self._marks_file.write_state(RecommendationMarks(self._read_queued_marks() | dict(marks)))

    def remove_marks(self, song_ids: Collection[int]) -> None:
        marks = self._read_queued_marks()
        for song_id in song_ids:
            marks.pop(song_id, None)
        self._marks_file.write_state(RecommendationMarks(marks))

    def _read_queued_marks(self) -> dict[int, tuple[str, str]]:
        marks = self._marks_file.read_state().by_song_id
        return {song_id: mark for song_id, mark in marks.items() if song_id in self._songs_by_id}

    def _fetch_songs(self, connection: MpdConnection, song_ids: list[int]) -> bool:
        """Fetch the uncached songs of `song_ids`. Return False if the queue changed meanwhile."""
        indices = [
            index for index, song_id in enumerate(song_ids) if song_id not in self._songs_by_id
        ]
        stop_index = 0
        for index in indices:
            if index >= stop_index:
                stop_index = min(index + PAGE_SIZE, indices[-1] + 1)
                try:
                    songs = connection.send_command("playlistinfo", (index, stop_index))
                except CommandRejectedError:
                    return False
                self._songs_by_id |= {int(song["id"]): song for song in songs}
        return all(song_ids[index] in self._songs_by_id for index in indices)

    def _create_entries(self, song_ids: list[int]) -> dict[int, QueueEntry]:
        paths = {song_id: parse_song_path(self._songs_by_id[song_id]) for song_id in song_ids}
        track_ids = self._engine.create_mpd_song_repository().get_ids_by_path(paths.values())
        references = {
            TrackReference(location=path, duration=parse_duration(self._songs_by_id[song_id])): path
            for song_id, path in paths.items()
            if path.startswith("/") and path not in track_ids
        }
        if references:
            matches = self._engine.matcher.find_track_ids(references, by_tags=False)
            track_ids |= {references[reference]: match for reference, match in matches.items()}
        tracks = self._engine.tracks.get_tracks(track_ids.values())
        return {
            song_id: self._create_entry(song_id, tracks.get(track_ids.get(path, UNSAVED_TRACK_ID)))
            for song_id, path in paths.items()
        }

    def _create_entry(self, song_id: int, track: Track | None) -> QueueEntry:
        song = self._songs_by_id[song_id]
        if track is None:
            if is_stream(song):
                return QueueEntry(song_id, None, label=str(song.get("name", song["file"])))
            tags = parse_song_tags(self._engine, song)
            track = Track(
                UNSAVED_TRACK_ID, mpd_path_to_uri(parse_song_path(song)), Origin.MPD, True, 0, tags
            )
        marked_path, reason = self._marks.get(song_id, ("", ""))
        if marked_path == song["file"]:
            return QueueEntry(song_id, track, SelectionSource.SEGUE, reason)
        return QueueEntry(song_id, track)
