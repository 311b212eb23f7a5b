"""The MPRIS back end: controls and polls one application, across its instances and restarts."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from engine.engine import Engine
from engine.history.play import EndReason, SelectionSource
from engine.library.track import Origin, Track
from engine.store.types import Topic
from player_ext.dispatch import run_on_player_thread
from player_ext.events import ErrorReporter, PlayerEvent, TrackEnded
from player_ext.mpris.adapters import FileOperation, find_adapter
from player_ext.mpris.bus import (
    PLAYER_INTERFACE,
    PROPERTIES_INTERFACE,
    BusConnection,
    MessageReceiver,
    subscribe_to_signals,
)
from player_ext.mpris.command_queue import CommandQueue
from player_ext.mpris.discovery import is_mpd_client, is_recording_enabled, parse_app_id
from player_ext.mpris.enqueue_state import EnqueueState, get_file_path
from player_ext.mpris.status import (
    LOOP_STATUS_BY_REPEAT_MODE,
    SECONDS_PER_MICROSECOND,
    MprisStatus,
    is_non_music,
    resolve_track,
)
from player_ext.player import QueueUpdate
from player_ext.remote import CommandRejectedError, PlayerUnavailableError, RemotePlayer
from player_ext.settings import MPD_PLAYER_ID, MPRIS_ID_PREFIX, PlayerSettings
from player_ext.state import Capability, QueueEntry, RepeatMode
from player_ext.transition_detector import StatusSample

END_TOLERANCE_SECONDS = 2.0
# Polling is needed because not every player signals a seek, a repeat or the end of its queue.
POLL_INTERVAL_SECONDS = 1.0
IDLE_POLL_INTERVAL_SECONDS = 5.0
# Between tracks, players report transient states, such as a brief "Stopped".
DEBOUNCE_SECONDS = 0.2
MAX_STATUS_LAG_SECONDS = 5.0  # how far a player's properties may lag behind its playback


class MprisPlayer(RemotePlayer):
    def __init__(self, engine: Engine, app_id: str) -> None:
        adapter = find_adapter(app_id)
        name = adapter.name if adapter else app_id
        super().__init__(MPRIS_ID_PREFIX + app_id, name, END_TOLERANCE_SECONDS)
        self.mirrored_player_id = MPD_PLAYER_ID if is_mpd_client(app_id) else None
        self._engine = engine
        self._app_id = app_id
        self._adapter = adapter
        self._command_queue = CommandQueue(self.request_poll, self.emit_event)
        self._enqueue_state = EnqueueState(
            engine.paths, self.id, name, adapter, self._command_queue, self.emit_event
        )
        self._bus: BusConnection | None = None
        self._receiver: MessageReceiver | None = None
        self._last_status: MprisStatus | None = None
        self._current_entry = QueueEntry(0, None)
        self._position_stale_until = 0.0
        self._status_changed_at = 0.0
        self._has_finished_track = False  # whether the last play reached the end of its track
        self._is_unidentified = False  # whether the current song should be recorded, but cannot be
        self._playable_cache: tuple[int, Origin | Collection[int]] = (-1, Origin.FILE)
        self._failed_bus_names: set[str] = set()
        self._status_errors = ErrorReporter(self.emit_event)
        self._metadata_errors = ErrorReporter(self.emit_event)
        self._range_errors = ErrorReporter(self.emit_event)
        self.add_event_handler(self._handle_event)

    def close(self) -> None:
        self._command_queue.close()
        super().close()

    def get_playable_tracks(self) -> Origin | Collection[int]:
        """Exclude the tracks of cue sheets: a player would play the whole file instead."""
        revision = self._engine.get_revisions()[Topic.LIBRARY]
        if revision != self._playable_cache[0]:
            file_ids, range_ids = self._engine.tracks.partition_file_ids()
            self._playable_cache = (revision, file_ids if range_ids else Origin.FILE)
            if range_ids:
                self._range_errors.report_error(
                    f"{self.name} cannot be given a part of a file, so Segue picks no track of a "
                    "cue sheet for it. Segue's own player and MPD can play those."
                )
        return self._playable_cache[1]

    def _handle_event(self, event: PlayerEvent) -> None:
        if isinstance(event, TrackEnded):
            self._has_finished_track = event.end_reason is EndReason.FINISHED

    # Commands

    @run_on_player_thread
    def start_playback(self) -> None:
        self._call_method("Play")

    @run_on_player_thread
    def pause_playback(self) -> None:
        self._call_method("Pause")

    @run_on_player_thread
    def stop_playback(self) -> None:
        self._call_method("Stop")

    @run_on_player_thread
    def skip_to_next(self) -> None:
        self._call_method("Next")

    @run_on_player_thread
    def skip_to_previous(self) -> None:
        self._call_method("Previous")

    @run_on_player_thread
    def seek_to(self, position_seconds: float) -> None:
        # `SetPosition` requires a track id, which some players report in an invalid format.
        offset_seconds = position_seconds - self.state.estimate_position()
        self._call_method("Seek", "x", round(offset_seconds / SECONDS_PER_MICROSECOND))

    @run_on_player_thread
    def set_volume(self, volume: float) -> None:
        self._set_property("Volume", "d", min(max(volume, 0.0), 1.0))

    @run_on_player_thread
    def set_shuffle(self, shuffle: bool) -> None:
        self._set_property("Shuffle", "b", shuffle)

    @run_on_player_thread
    def set_repeat(self, repeat: RepeatMode) -> None:
        self._set_property("LoopStatus", "s", LOOP_STATUS_BY_REPEAT_MODE[repeat])

    @run_on_player_thread
    def play_now(self, tracks: Sequence[Track]) -> None:
        self._play_tracks(tracks)

    @run_on_player_thread
    def play_recommendation(self, track: Track, reason: str) -> None:
        self._enqueue_state.mark_recommendation(track, reason)
        self._play_tracks([track])

    def _play_tracks(self, tracks: Sequence[Track]) -> None:
        status = self._require_status()
        if self._adapter is None or Capability.PLAY_NOW not in self.state.capabilities:
            self.report_unsupported("start a track")
        elif tracks:
            operations = [self._adapter.play_file] + [self._adapter.enqueue_file] * (
                len(tracks) - 1
            )
            self._submit_file_operations(operations, status, tracks)

    @run_on_player_thread
    def enqueue_tracks(self, tracks: Sequence[Track]) -> None:
        status = self._require_status()
        if self._adapter is None or Capability.ENQUEUE not in self.state.capabilities:
            self.report_unsupported("queue tracks")
        elif tracks:
            self._submit_file_operations([self._adapter.enqueue_file] * len(tracks), status, tracks)

    @run_on_player_thread
    def apply_queue_update(self, update: QueueUpdate) -> None:
        if update.recommendations and update.is_applicable(self.state) and self.state.lookahead:
            track, reason = update.recommendations[0]
            self._enqueue_state.enqueue_recommendation(self._require_status(), track, reason)

    def _require_status(self) -> MprisStatus:
        if self._last_status is None:
            raise CommandRejectedError(f"{self.name} is not running.")
        return self._last_status

    def _call_method(self, member: str, signature: str = "", *arguments: object) -> None:
        bus_name = self._require_status().bus_name
        self._get_bus().call_method(bus_name, f"{PLAYER_INTERFACE}.{member}", signature, *arguments)

    def _set_property(self, name: str, signature: str, value: object) -> None:
        bus_name = self._require_status().bus_name
        arguments = (PLAYER_INTERFACE, name, (signature, value))
        self._get_bus().call_method(bus_name, f"{PROPERTIES_INTERFACE}.Set", "ssv", *arguments)

    def _submit_file_operations(
        self, operations: Sequence[FileOperation], status: MprisStatus, tracks: Sequence[Track]
    ) -> None:
        """Apply each operation to its track. If any track is not a whole file, apply none."""
        paths = [get_file_path(track, self.name) for track in tracks]
        self._enqueue_state.suspend_until_next_track()
        for operation, path in zip(operations, paths, strict=True):
            self._command_queue.submit_command(partial(_run_operation, operation, status, path))

    # Connection

    def close_connection(self) -> None:
        if self._bus:
            self._bus.close()
        if self._receiver:
            self._receiver.close()
        self._bus = None
        self._receiver = None
        self._last_status = None

    def _get_bus(self) -> BusConnection:
        """Return the bus connection, connecting first if necessary."""
        if self._bus is None:
            self._bus = BusConnection()
            # If the second connection fails, `RemotePlayer` calls `close_connection`.
            self._receiver = subscribe_to_signals(self.request_poll, include_playback=True)
        return self._bus

    # Status polling

    def poll_status(self) -> float | None:
        if self._receiver and self._receiver.is_disconnected:
            raise PlayerUnavailableError("The desktop's D-Bus session has gone away.")
        previous = self._last_status
        status = self._read_status(previous)
        if status and _is_transition(previous, status):
            time.sleep(2 * DEBOUNCE_SECONDS if status.is_stopped else DEBOUNCE_SECONDS)
            status = self._read_status(status)
        self._last_status = status
        if status is None:
            self.mark_unavailable()
            self._enqueue_state.reset_state()
            # An instance that timed out sends no signal when it becomes responsive again.
            return IDLE_POLL_INTERVAL_SECONDS if self._list_instances() else None
        is_same_play = previous and not previous.is_stopped and status.is_same_play(previous)
        has_new_tags = (
            previous and self._current_entry.track is None and status.song != previous.song
        )
        if not is_same_play or has_new_tags:
            self._current_entry = self._create_entry(status)
        self._publish_status(self._discard_stale_position(previous, status))
        if status != previous:
            self._status_changed_at = time.monotonic()
        if status.is_stopped and self._has_finished_track and not self._may_be_loading():
            self._enqueue_state.report_unplayed_recommendation()
        return self._get_poll_delay(status)

    def _get_poll_delay(self, status: MprisStatus) -> float | None:
        if status.is_playing:
            return POLL_INTERVAL_SECONDS
        if not status.is_stopped:
            return None
        # An idle mpv may start playback without a signal.
        return DEBOUNCE_SECONDS if self._may_be_loading() else IDLE_POLL_INTERVAL_SECONDS

    def _may_be_loading(self) -> bool:
        return time.monotonic() < self._status_changed_at + MAX_STATUS_LAG_SECONDS

    def _list_instances(self) -> list[str]:
        bus_names = self._get_bus().list_player_names()
        return [bus_name for bus_name in bus_names if parse_app_id(bus_name) == self._app_id]

    def _read_status(self, previous: MprisStatus | None) -> MprisStatus | None:
        """Return the status of one instance, preferring one that plays and then `previous`'s."""
        statuses = []
        errors = {}
        for bus_name in self._list_instances():
            try:
                properties = self._get_bus().get_properties(bus_name, PLAYER_INTERFACE)
            except CommandRejectedError as error:
                errors[bus_name] = error
            else:
                status = MprisStatus.from_properties(bus_name, properties)
                statuses.append(status.correct_playback_status(previous))
        self._report_status_errors(errors)
        previous_bus_name = previous.bus_name if previous else None
        return max(
            statuses,
            key=lambda status: (status.is_playing, status.bus_name == previous_bus_name),
            default=None,
        )

    def _report_status_errors(self, errors: dict[str, CommandRejectedError]) -> None:
        """`errors` is keyed by bus name. One failure may only mean that an instance is exiting."""
        lasting_names = sorted(errors.keys() & self._failed_bus_names)
        self._failed_bus_names = set(errors)
        if not errors:
            self._status_errors.clear_error()
        elif lasting_names and self._is_recording_enabled():
            cause = errors[lasting_names[0]]
            self._status_errors.report_error(f"Segue cannot log or queue in {self.name}. {cause}")

    def _is_recording_enabled(self) -> bool:
        return is_recording_enabled(self._app_id, self._engine.settings.get_section(PlayerSettings))

    def _discard_stale_position(
        self, previous: MprisStatus | None, status: MprisStatus
    ) -> MprisStatus:
        """A gapless player may report the next track with the position of the previous one."""
        if not (previous and previous.position and (status.position or 0.0) >= previous.position):
            self._position_stale_until = 0.0
        elif (
            status.song.location != previous.song.location
            and previous.position > MAX_STATUS_LAG_SECONDS
        ):
            self._position_stale_until = time.monotonic() + MAX_STATUS_LAG_SECONDS
        is_stale = time.monotonic() < self._position_stale_until
        return replace(status, position=None) if is_stale else status

    def _create_entry(self, status: MprisStatus) -> QueueEntry:
        track = None
        reason = None
        self._is_unidentified = False
        if self._is_recording_enabled() and not status.is_stopped:
            track = resolve_track(self._engine, status.song)
            self._is_unidentified = track is None and not is_non_music(status.song)
            reason = self._enqueue_state.handle_track_start(track)
        return QueueEntry(
            key=self._current_entry.key + 1,
            track=track,
            chosen_by=SelectionSource.LISTENER if reason is None else SelectionSource.SEGUE,
            reason=reason or "",
            label=status.song.display_name,
        )

    def _publish_status(self, status: MprisStatus) -> None:
        entry = self._current_entry
        duration = _select_duration(entry.track, status)
        self.process_sample(
            StatusSample(
                status.playback_status,
                entry.key,
                status.position,
                duration,
                is_looping=status.repeat is RepeatMode.ONE,
                rate=status.rate,
            )
        )
        if status.is_playing and (start_event := self.detector.confirm_start(entry)):
            self.emit_event(start_event)
        position = self.detector.position
        capabilities = self._detect_capabilities(status)
        if entry.track and position > END_TOLERANCE_SECONDS:
            self._enqueue_state.report_unsupported_reason(has_duration=bool(duration))
        if self._is_unidentified and position > MAX_STATUS_LAG_SECONDS:
            self._metadata_errors.report_error(
                f"Segue cannot log what {self.name} is playing, or queue after it: the song is not "
                "in the library, and has neither an audio file nor an artist, title and album."
            )
        remaining_seconds = None
        if duration and entry.track:
            # A slow rate does not shorten the window, so that it starts at the same position.
            remaining_seconds = (duration - position) / max(status.rate, 1.0)
        self.publish_state(
            status=status.playback_status,
            capabilities=capabilities,
            current=None if status.is_stopped else entry,
            upcoming=self._enqueue_state.upcoming,
            lookahead=self._enqueue_state.update_lookahead(status, remaining_seconds),
            position=position,
            duration=duration,
            rate=status.rate,
            volume=1.0 if status.volume is None else min(max(status.volume, 0.0), 1.0),
            shuffle=bool(status.shuffle),
            repeat=status.repeat,
        )

    def _detect_capabilities(self, status: MprisStatus) -> Capability:
        capabilities = Capability.NONE
        if status.can_seek:
            capabilities |= Capability.SEEK
        if status.volume is not None:
            capabilities |= Capability.VOLUME
        if status.shuffle is not None:
            capabilities |= Capability.MODES
        if self._enqueue_state.check_support(self._get_bus(), status):
            capabilities |= Capability.ENQUEUE | Capability.PLAY_NOW
        return capabilities


def _run_operation(
    operation: FileOperation, status: MprisStatus, path: Path, bus: BusConnection
) -> None:
    operation(bus, status, path)


def _select_duration(track: Track | None, status: MprisStatus) -> float | None:
    """Prefer the library's duration for a local file, and the player's otherwise.

    A track that was matched only by its tags may be another edit, with a different duration.
    """
    library_duration = track.tags.duration if track else None
    if status.song.location.startswith("file:"):
        return library_duration or status.song.duration
    return status.song.duration or library_duration


def _is_transition(previous: MprisStatus | None, status: MprisStatus) -> bool:
    """Return whether `status` may be transient: a rewind, a stop or a track change."""
    if previous is None:
        return status.is_stopped and status.position is not None
    if (status.position or 0.0) < (previous.position or 0.0):
        return True
    if status.is_stopped:
        return not previous.is_stopped
    return not status.is_same_play(previous)
