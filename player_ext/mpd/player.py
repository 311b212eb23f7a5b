"""The MPD back end: sends commands to MPD and translates its status into player events."""

import itertools
import time
from collections.abc import Callable, Collection, Sequence

from engine.engine import Engine
from engine.history.play import EndReason
from engine.library.track import Track
from player_ext.dispatch import run_on_player_thread
from player_ext.events import HEARTBEAT_SECONDS, ErrorOccurred, ErrorReporter, PlaylistSaved
from player_ext.mpd.connection import (
    IdleListener,
    MpdAddress,
    MpdCommand,
    MpdCommandError,
    MpdConnection,
    MpdResponse,
)
from player_ext.mpd.library_sync import LibrarySync
from player_ext.mpd.queue_mirror import QueueMirror
from player_ext.mpd.queue_writer import (
    COMMAND_BATCH_SIZE,
    QueueWriter,
    SongLocation,
    UnreadableFileError,
)
from player_ext.mpd.songs import parse_duration, parse_location
from player_ext.player import QueueUpdate
from player_ext.remote import CommandRejectedError, PlayerUnavailableError, RemotePlayer
from player_ext.settings import MPD_PLAYER_ID
from player_ext.state import DEFAULT_LOOKAHEAD, Capability, PlaybackStatus, QueueEntry, RepeatMode
from player_ext.transition_detector import StatusSample

END_TOLERANCE_SECONDS = 0.8
# MPD briefly reports a missing file as playing, so a song starts only once its position advances.
START_POLL_INTERVAL_SECONDS = 0.05
MOPIDY_TRANSITION_SECONDS = 0.2
_MAX_PRIORITY = 255
_GUARD_COMMANDS = ("playlistid", "moveid", "deleteid")
_RELATIVE_INDEX_VERSION = (0, 23)  # the first protocol version with indices such as "+0"
_STATUS_BY_MPD_STATE = {
    "play": PlaybackStatus.PLAYING,
    "pause": PlaybackStatus.PAUSED,
    "stop": PlaybackStatus.STOPPED,
}


class MpdPlayer(RemotePlayer):
    def __init__(self, engine: Engine, clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` times the debounce of other clients' queue edits."""
        super().__init__(MPD_PLAYER_ID, "MPD", END_TOLERANCE_SECONDS)
        self._engine = engine
        self._songs = engine.create_mpd_song_repository()
        self._queue = QueueMirror(engine, clock)
        self._library_sync = LibrarySync(
            engine, lambda: self.post_call(self._queue.invalidate_entries), self.emit_event
        )
        self._connection: MpdConnection | None = None
        self._idle_listener: IdleListener | None = None
        self._last_status: MpdResponse = {}
        self._queue_errors = ErrorReporter(self.emit_event)
        self._file_errors = ErrorReporter(self.emit_event)

    @property
    def is_loading_library(self) -> bool:
        return self._library_sync.is_loading

    def close(self) -> None:
        self._library_sync.close()
        super().close()

    def get_playable_tracks(self) -> Collection[int]:
        return self._library_sync.get_playable_track_ids()

    # Playback commands

    @run_on_player_thread
    def start_playback(self) -> None:
        self._get_connection().send_command("play")

    @run_on_player_thread
    def pause_playback(self) -> None:
        if self.state.is_active:  # Mopidy would go from stopped to paused.
            self._get_connection().send_command("pause", 1)

    @run_on_player_thread
    def stop_playback(self) -> None:
        self._get_connection().send_command("stop")

    @run_on_player_thread
    def skip_to_next(self) -> None:
        if self.state.is_active:
            self._get_connection().send_command("next")

    @run_on_player_thread
    def skip_to_previous(self) -> None:
        if self.state.is_active:
            self._get_connection().send_command("previous")

    @run_on_player_thread
    def seek_to(self, position_seconds: float) -> None:
        self._get_connection().send_command("seekcur", f"{max(position_seconds, 0.0):.3f}")

    @run_on_player_thread
    def set_volume(self, volume: float) -> None:
        self._get_connection().send_command("setvol", round(100 * min(max(volume, 0.0), 1.0)))

    @run_on_player_thread
    def set_shuffle(self, shuffle: bool) -> None:
        self._get_connection().send_command("random", int(shuffle))

    @run_on_player_thread
    def set_repeat(self, repeat: RepeatMode) -> None:
        self._send_in_batches(
            [("repeat", int(repeat != RepeatMode.OFF)), ("single", int(repeat == RepeatMode.ONE))]
        )

    # Queue and playlist commands

    @run_on_player_thread
    def play_now(self, tracks: Sequence[Track]) -> None:
        if song_ids := self._add_tracks(tracks, self._current_index + 1):
            self._get_connection().send_command("playid", song_ids[0])

    @run_on_player_thread
    def play_recommendation(self, track: Track, reason: str) -> None:
        connection = self._get_connection()
        if locations := self._locate_tracks([track]):
            writer = QueueWriter(self._engine, connection)
            (song_id,) = writer.insert_songs(locations, self._current_index + 1)
            self._queue.add_marks({song_id: (locations[0].file, reason)})
            connection.send_command("playid", song_id)

    @run_on_player_thread
    def play_next(self, tracks: Sequence[Track]) -> None:
        song_ids = self._add_tracks(tracks, self._current_index + 1)
        if self.state.shuffle:  # In random mode, the order depends on priority and not on index.
            self._send_in_batches(
                [
                    ("prioid", max(_MAX_PRIORITY - offset, 1), song_id)
                    for offset, song_id in enumerate(song_ids)
                ]
            )

    @run_on_player_thread
    def enqueue_tracks(self, tracks: Sequence[Track]) -> None:
        self._add_tracks(tracks, self._find_enqueue_index())

    @run_on_player_thread
    def insert_tracks(self, tracks: Sequence[Track], before_key: int | None) -> None:
        indices = (index for index, entry in enumerate(self.state.queue) if entry.key == before_key)
        self._add_tracks(tracks, next(indices, self._find_enqueue_index()))

    @run_on_player_thread
    def apply_queue_update(self, update: QueueUpdate) -> None:
        current = self.state.current
        if not current or not update.is_applicable(self.state):
            return
        try:
            self._edit_queue(update, current.key)
        except CommandRejectedError as error:
            advice = ""
            if isinstance(error, MpdCommandError) and error.is_permission_error:
                advice = ' Give Segue a password with the permissions "add" and "control".'
            elif isinstance(error, MpdCommandError) and error.command in _GUARD_COMMANDS:
                return  # Another client has edited the queue, so a new update follows.
            self._queue_errors.report_error(f"Auto-queue cannot add a pick. {error}{advice}")
        else:
            self._queue_errors.clear_error()

    def _edit_queue(self, update: QueueUpdate, current_key: int) -> None:
        connection = self._get_connection()
        # A guard fails, and aborts its list, if another client has just cleared the queue or has
        # started an entry that is to be removed: MPD refuses to move a song relative to itself.
        guards: list[MpdCommand] = [("playlistid", current_key)]
        if update.removed_keys:
            commands = guards.copy()
            if connection.protocol_version >= _RELATIVE_INDEX_VERSION:
                commands += [("moveid", key, "+0") for key in update.removed_keys]
            commands += [("deleteid", key) for key in update.removed_keys]
            connection.send_command_list(commands)
        writer = QueueWriter(self._engine, connection)
        locations = writer.locate_tracks([track for track, _ in update.recommendations])
        marks = {}
        try:
            # One request each: a list that fails does not return the ids that it has added.
            for (track, reason), location in zip(update.recommendations, locations, strict=True):
                if location is None:
                    continue
                try:
                    writer.verify_file(location)
                    marks[writer.append_song(location, guards)] = (location.file, reason)
                except CommandRejectedError as error:
                    if not _is_file_error(error):
                        raise
                    self._library_sync.mark_missing(track.id)
                    self._file_errors.report_error(f"Auto-queue left out a track. {error}")
        finally:
            if marks:
                self._queue.add_marks(marks)

    @run_on_player_thread
    def jump_to_entry(self, key: int) -> None:
        self._queue.remove_marks([key])
        self._get_connection().send_command("playid", key)

    @run_on_player_thread
    def remove_entries(self, keys: Collection[int]) -> None:
        removed_keys = frozenset(keys)
        entries = reversed(self.state.queue)
        self._send_in_batches(
            [("deleteid", entry.key) for entry in entries if entry.key in removed_keys]
        )

    @run_on_player_thread
    def move_entries(self, keys: Collection[int], before_key: int | None) -> None:
        queue_keys = [entry.key for entry in self.state.queue]
        moved_keys = frozenset(keys)
        target_index = queue_keys.index(before_key) if before_key in queue_keys else len(queue_keys)
        keys_above = [key for key in queue_keys[:target_index] if key in moved_keys]
        keys_below = [key for key in queue_keys[target_index:] if key in moved_keys]
        self._queue.remove_marks(moved_keys)
        self._send_in_batches([("moveid", key, target_index - 1) for key in keys_above])
        self._send_in_batches(
            [("moveid", key, index) for index, key in enumerate(keys_below, target_index)]
        )

    @run_on_player_thread
    def clear_queue(self) -> None:
        if self.state.status is PlaybackStatus.STOPPED:
            self._get_connection().send_command("clear")
            return
        ranges = ((self._current_index + 1, len(self.state.queue)), (0, self._current_index))
        self._send_in_batches([("delete", (start, stop)) for start, stop in ranges if start < stop])

    @run_on_player_thread
    def save_playlist(self, name: str, tracks: Sequence[Track]) -> None:
        connection = self._get_connection()
        locations = self._locate_tracks(tracks)
        paths = [location.file for location in locations if not location.time_range]
        if omitted_count := len(locations) - len(paths):
            message = (
                "An MPD playlist cannot name a part of a file. "
                f"Cue sheet tracks left out: {omitted_count}."
            )
            self.emit_event(ErrorOccurred(message))
        name = name.replace("/", "-")
        existing_names = {entry["playlist"] for entry in connection.send_command("listplaylists")}
        if name in existing_names:
            stored_ids = self._resolve_track_ids(connection.send_command("listplaylist", name))
            if self._resolve_track_ids(paths[: len(stored_ids)]) == stored_ids:
                paths = paths[len(stored_ids) :]
            else:
                numbered_names = (f"{name} ({number})" for number in itertools.count(2))
                name = next(itertools.filterfalse(existing_names.__contains__, numbered_names))
        self._send_in_batches([("playlistadd", name, path) for path in paths])
        self.emit_event(PlaylistSaved(name))

    @property
    def _current_index(self) -> int:
        """The queue index of the current song, or -1 if there is none."""
        return _parse_index(self._last_status.get("song"), default=-1)

    def _find_enqueue_index(self) -> int:
        """Return the index of the trailing recommendations, or the queue length if shuffled."""
        state = self.state
        if state.shuffle:
            return len(state.queue)
        trailing_recommendations = itertools.takewhile(
            lambda entry: entry.is_recommendation, reversed(state.upcoming)
        )
        return len(state.queue) - len(list(trailing_recommendations))

    def _locate_tracks(self, tracks: Sequence[Track]) -> list[SongLocation]:
        """Return the locations of `tracks`, omitting and reporting those that MPD lacks."""
        locations = QueueWriter(self._engine, self._get_connection()).locate_tracks(tracks)
        missing_tracks = [
            track for track, location in zip(tracks, locations, strict=True) if location is None
        ]
        if missing_tracks:
            suffix = f" and {len(missing_tracks) - 1} more" if len(missing_tracks) > 1 else ""
            message = f"MPD's library lacks “{missing_tracks[0].tags.title}”{suffix}."
            self.emit_event(ErrorOccurred(message, f"MPD's library lacks a track{suffix}."))
        return [location for location in locations if location]

    def _resolve_track_ids(self, files: Sequence[str]) -> list[int | str]:
        """Return the track id of each of `files`. An unknown file is omitted, unless absolute."""
        paths = list(map(parse_location, files))
        ids_by_path = self._songs.get_ids_by_path(paths)
        return [
            ids_by_path.get(path, path)
            for path in paths
            if path in ids_by_path or path.startswith("/")
        ]

    def _add_tracks(self, tracks: Sequence[Track], start_index: int) -> list[int]:
        """Insert `tracks` into the queue at `start_index`, and return their song ids."""
        writer = QueueWriter(self._engine, self._get_connection())
        return writer.insert_songs(self._locate_tracks(tracks), start_index)

    def _send_in_batches(self, commands: Sequence[MpdCommand]) -> list[str]:
        return [
            response
            for batch in itertools.batched(commands, COMMAND_BATCH_SIZE, strict=False)
            for response in self._get_connection().send_command_list(batch)
        ]

    # Connection

    def close_connection(self) -> None:
        self._library_sync.suspend_sync()
        if self._connection:
            self._connection.close()
        if self._idle_listener:
            self._idle_listener.close()
        self._connection = None
        self._idle_listener = None

    def _get_connection(self) -> MpdConnection:
        """Return the command connection, connecting first if necessary."""
        if self._connection is None:
            address = MpdAddress.from_settings(self._engine)
            # If the second connection fails, `RemotePlayer` calls `close_connection`.
            self._idle_listener = IdleListener(
                address, lambda subsystems: self._handle_changes(address, subsystems)
            )
            self._connection = MpdConnection(address)
            self._queue.invalidate_songs()
            self._library_sync.request_sync(address, database_changed=self._connection.is_mopidy)
        return self._connection

    def _ensure_connected(self) -> MpdConnection:
        """Return a command connection that has just answered a ping."""
        connection = self._get_connection()
        if self._idle_listener and self._idle_listener.is_disconnected:
            raise PlayerUnavailableError(f"MPD at {connection.address} has gone away.")
        try:
            connection.send_command("ping")
        except PlayerUnavailableError:  # By default, MPD disconnects a client after 60 s inactive.
            connection = MpdConnection(connection.address)
            self._connection = connection
        return connection

    def _handle_changes(self, address: MpdAddress, subsystems: list[str]) -> None:
        if "database" in subsystems or "stored_playlist" in subsystems:
            self._library_sync.request_sync(address, database_changed="database" in subsystems)
        self.request_poll()

    # Status polling

    def poll_status(self) -> float | None:
        connection = self._ensure_connected()
        # Sample before the queue sync too: a long queue would delay the end time of a play.
        status = connection.send_command("status")
        if self._may_be_inconsistent(connection, status):
            time.sleep(MOPIDY_TRANSITION_SECONDS)
            status = connection.send_command("status")
        self._sample_status(status)
        current = self.state.current
        status = self._queue.sync_entries(connection, current.key if current else None)
        if self._may_be_inconsistent(connection, status):
            return self.poll_status()
        self._sample_status(status)
        debounce_seconds = self._queue.remaining_debounce_seconds
        self._publish_status(status, is_debouncing=debounce_seconds > 0)
        is_playing = self.state.status is PlaybackStatus.PLAYING
        if is_playing and not self.detector.has_started:
            return START_POLL_INTERVAL_SECONDS
        if debounce_seconds > 0:
            return debounce_seconds
        return HEARTBEAT_SECONDS if is_playing else None

    def _may_be_inconsistent(self, connection: MpdConnection, status: MpdResponse) -> bool:
        """Between two songs, Mopidy briefly reports one's id with the other's position."""
        previous = self._last_status
        if not connection.is_mopidy or previous.get("state", "stop") == "stop":
            return False
        has_rewound = float(status.get("elapsed", 0)) < float(previous.get("elapsed", 0))
        return has_rewound or status.get("songid") != previous.get("songid")

    def _sample_status(self, status: MpdResponse) -> None:
        previous_status = self._last_status
        self._last_status = status
        error = status.get("error")
        if error and error != previous_status.get("error"):
            redacted_message = "MPD could not play a song. Its own log says why."
            self.emit_event(ErrorOccurred(f"MPD: {error}", redacted_message))
        self.process_sample(
            StatusSample(
                _STATUS_BY_MPD_STATE[status["state"]],
                track_key=status.get("songid"),
                position=float(status.get("elapsed", 0)),
                duration=parse_duration(status),
                crossfade_seconds=float(status.get("xfade", 0)),
                stop_reason=_infer_stop_reason(previous_status, status),
            )
        )

    def _publish_status(self, status: MpdResponse, is_debouncing: bool) -> None:
        queue = self._queue.entries
        current = queue[self._current_index] if self._current_index >= 0 else None
        playback_status = _STATUS_BY_MPD_STATE[status["state"]]
        has_advanced = playback_status is PlaybackStatus.PLAYING and self.detector.position > 0
        if current and has_advanced and (start_event := self.detector.confirm_start(current)):
            self.emit_event(start_event)
        shuffle = status["random"] == "1"
        volume_percent = int(status.get("volume", -1))  # -1 if MPD has no mixer
        capabilities = ~Capability.PREVIEW
        if volume_percent < 0:
            capabilities &= ~Capability.VOLUME
        # In random mode only the next song is known, and an added song gets a random position.
        lookahead = 1 if shuffle else DEFAULT_LOOKAHEAD
        self.publish_state(
            status=playback_status,
            capabilities=capabilities,
            current=current,
            queue=queue,
            upcoming=self._get_upcoming_entries(status, current),
            lookahead=0 if is_debouncing else lookahead,
            position=self.detector.position,
            duration=parse_duration(status),
            volume=volume_percent / 100 if volume_percent >= 0 else 1.0,
            shuffle=shuffle,
            repeat=_parse_repeat_mode(status),
            consume=status["consume"] == "1",
        )

    def _get_upcoming_entries(
        self, status: MpdResponse, current: QueueEntry | None
    ) -> tuple[QueueEntry, ...]:
        queue = self._queue.entries
        if status["random"] == "1":
            next_index = _parse_index(status.get("nextsong"), default=len(queue))
            return queue[next_index : next_index + 1]
        state = self.state
        if queue is state.queue and current is state.current and not state.shuffle:
            return state.upcoming  # Avoids copying a long queue on every poll.
        return queue[self._current_index + 1 :]


def _is_file_error(error: CommandRejectedError) -> bool:
    """Return whether `error` concerns one song only, so that another may still be added."""
    if isinstance(error, MpdCommandError):
        return error.command == "addid" and error.is_missing_error
    return isinstance(error, UnreadableFileError)


def _parse_index(text: str | None, default: int) -> int:
    """Mopidy sends "None" as the index of a song that was removed while it plays."""
    return int(text) if text and text.isdecimal() else default


def _parse_repeat_mode(status: MpdResponse) -> RepeatMode:
    if status["repeat"] != "1":
        return RepeatMode.OFF
    return RepeatMode.ALL if status["single"] == "0" else RepeatMode.ONE


def _infer_stop_reason(previous_status: MpdResponse, status: MpdResponse) -> EndReason:
    """Return the end reason for a song that ends early with no song after it.

    `stop` keeps the current song and `clear` empties the queue. `next` on the last song does
    neither, which identifies it as a skip.
    """
    consumed_count = int(status["consume"] != "0")
    expected_length = int(previous_status.get("playlistlength", 0)) - consumed_count
    if "songid" not in status and int(status["playlistlength"]) == expected_length > 0:
        return EndReason.SKIPPED
    return EndReason.ERROR if status.get("error") else EndReason.STOPPED
