"""The built-in player. Create it and close it on Qt's main thread."""

import math
import random
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain

from PySide6.QtCore import QTimer

from engine.engine import Engine
from engine.history.play import EndReason
from engine.library.track import Origin, Track
from engine.recommend.types import Playable
from player_ext.builtin.audio_output import AudioOutput
from player_ext.builtin.crossfade import CrossfadeSettings, allows_crossfade
from player_ext.builtin.file_locator import FileLocator
from player_ext.builtin.main_thread import MainThreadDispatcher
from player_ext.builtin.queue import PlayQueue
from player_ext.builtin.queue_persistence import PlaybackPosition, QueuePersistence
from player_ext.builtin.replay_gain import compute_amplitude, compute_gain
from player_ext.builtin.source import StreamOpener
from player_ext.dispatch import run_on_player_thread
from player_ext.events import (
    HEARTBEAT_SECONDS,
    ErrorOccurred,
    PlayerEvent,
    StateChanged,
    TrackEnded,
    TrackStarted,
)
from player_ext.player import Player, QueueUpdate
from player_ext.settings import BUILTIN_PLAYER_ID
from player_ext.state import (
    DEFAULT_LOOKAHEAD,
    Capability,
    PlaybackStatus,
    PlayerState,
    QueueEntry,
    RepeatMode,
)
from player_ext.worker import CoalescingWorker

RESTART_THRESHOLD_SECONDS = 3.0  # After this position, `skip_to_previous` restarts the track.
ADVANCE_DELAY_MS = 250  # after a failed track, and between attempts to advance
# Fast skips or errors can exhaust the recommendations before auto-queue adds more.
MAX_ADVANCE_RETRIES = 20
PREVIEW_SECONDS = 20.0
PREVIEW_START_FRACTION = 1 / 3  # of the duration, which is after most introductions
NO_DEVICE_MESSAGE = "There is no sound device, so nothing can be heard."
MISSING_FILE_MESSAGE = "Its file is gone, or its drive is unplugged"


class BuiltinPlayer(Player):
    def __init__(
        self,
        engine: Engine,
        open_stream: StreamOpener | None = None,
        get_playable_origins: Callable[[], Playable] = lambda: Origin.FILE,
    ) -> None:
        """`open_stream` provides the audio of tracks that are not local files."""
        super().__init__(BUILTIN_PLAYER_ID, "Segue")
        self._get_playable_origins = get_playable_origins
        self.state = PlayerState(
            PlaybackStatus.STOPPED,
            capabilities=~Capability.SAVE_PLAYLIST,
            lookahead=DEFAULT_LOOKAHEAD,
        )
        self._dispatcher = MainThreadDispatcher()
        self._queue = PlayQueue(random.Random())

        self._output = AudioOutput(
            self._dispatcher,
            open_stream,
            on_end=self._handle_output_end,
            on_progress=self._handle_progress,
            on_transition=self._handle_transition,
        )
        self._had_device = True
        self._has_started = False  # whether `TrackStarted` was emitted for the current play
        self._is_resumed_play = False  # whether the current play began before a restart

        self._crossfade_seconds = 0
        self._settings_reader = CoalescingWorker(
            "player-settings",
            lambda: self._set_crossfade(engine.settings.get_section(CrossfadeSettings).seconds),
            lambda _: None,
        )

        self._advance_timer = QTimer(self._dispatcher, singleShot=True, interval=ADVANCE_DELAY_MS)
        self._advance_timer.timeout.connect(self._advance_queue)
        self._advance_retry_count = 0
        self._failed_keys: set[int] = set()  # entries that failed since the last successful play
        self._final_entry: QueueEntry | None = None  # the entry at which the queue ended

        self._file_locator = FileLocator(engine.tracks)
        self._entry_being_located: QueueEntry | None = None

        self._preview_output = AudioOutput(self._dispatcher, open_stream, self._handle_preview_end)
        self._preview_timer = QTimer(self._dispatcher, singleShot=True)
        self._preview_timer.timeout.connect(lambda: self.preview_track(None))
        self._resume_after_preview = False

        self._is_restored = False
        self._persistence = QueuePersistence(
            engine, self._restore_queue, self._report_persistence_error
        )
        self.add_event_handler(self._persist_state)

    def get_playable_tracks(self) -> Playable:
        return self._get_playable_origins()

    def start(self) -> None:
        self._persistence.request_restore()
        self._settings_reader.request_run()

    def close(self) -> None:
        self._stop_preview()
        self._pause_playback()
        self._output.close()
        self._preview_output.close()
        self._settings_reader.close(timeout_seconds=0.1)
        self._file_locator.close()
        self._dispatcher.close()
        self._persistence.close()

    def post_call(self, call: Callable[[], None]) -> None:
        self._dispatcher.post_call(call)

    # Playback commands

    @run_on_player_thread
    def start_playback(self) -> None:
        self._failed_keys.clear()
        self._start_playback()

    @run_on_player_thread
    def pause_playback(self) -> None:
        self._pause_playback()

    @run_on_player_thread
    def stop_playback(self) -> None:
        self._end_play(EndReason.STOPPED)
        self._update_state(status=PlaybackStatus.STOPPED, position=0.0)

    @run_on_player_thread
    def skip_to_next(self) -> None:
        self._end_play(EndReason.SKIPPED)
        self._advance_queue()

    @run_on_player_thread
    def skip_to_previous(self) -> None:
        if self.state.estimate_position() > RESTART_THRESHOLD_SECONDS or self._queue.index <= 0:
            self._seek_to(0.0)
        else:
            self._play_index(self._queue.index - 1)

    @run_on_player_thread
    def seek_to(self, position_seconds: float) -> None:
        self._seek_to(position_seconds)

    @run_on_player_thread
    def set_volume(self, volume: float) -> None:
        volume = min(max(volume, 0.0), 1.0)
        self._apply_volume(volume)
        self._update_state(volume=volume)

    @run_on_player_thread
    def set_shuffle(self, shuffle: bool) -> None:
        self._queue.set_shuffle(shuffle)
        self._update_state()

    @run_on_player_thread
    def set_repeat(self, repeat: RepeatMode) -> None:
        self._update_state(repeat=repeat)

    # Queue commands

    @run_on_player_thread
    def play_now(self, tracks: Sequence[Track]) -> None:
        if tracks:
            self._queue.insert_next(tracks)
            self._play_index(self._queue.index + 1)

    @run_on_player_thread
    def play_recommendation(self, track: Track, reason: str) -> None:
        self._end_play(EndReason.SKIPPED)
        self._failed_keys.clear()
        self._queue.select_recommendation(track, reason)
        self._play_current_entry()

    @run_on_player_thread
    def play_next(self, tracks: Sequence[Track]) -> None:
        self._queue.insert_next(tracks)
        self._update_state()

    @run_on_player_thread
    def enqueue_tracks(self, tracks: Sequence[Track]) -> None:
        self._queue.enqueue_tracks(tracks)
        self._update_state()

    @run_on_player_thread
    def insert_tracks(self, tracks: Sequence[Track], before_key: int | None) -> None:
        self._queue.insert_tracks(tracks, before_key)
        self._update_state()

    @run_on_player_thread
    def apply_queue_update(self, update: QueueUpdate) -> None:
        if update.is_applicable(self.state):
            self._queue.remove_entries(update.removed_keys)
            self._queue.append_recommendations(update.recommendations)
            self._update_state()

    @run_on_player_thread
    def jump_to_entry(self, key: int) -> None:
        if (index := self._queue.find_index(key)) is not None:
            self._play_index(index)

    @run_on_player_thread
    def remove_entries(self, keys: Collection[int]) -> None:
        self._queue.remove_entries(frozenset(keys))
        if self._queue.current is self.state.current:
            self._update_state()
        elif self.state.status is PlaybackStatus.PLAYING:
            self._end_play(EndReason.SKIPPED)
            self._advance_queue()
        else:
            self._end_play(EndReason.STOPPED)
            if self._queue.upcoming:
                self._queue.index += 1
            self._update_state(status=PlaybackStatus.STOPPED, position=0.0)

    @run_on_player_thread
    def move_entries(self, keys: Collection[int], before_key: int | None) -> None:
        self._queue.move_entries(frozenset(keys), before_key)
        self._update_state()

    @run_on_player_thread
    def clear_queue(self) -> None:
        active_entry = self._queue.current if self.state.is_active else None
        keys = {entry.key for entry in self._queue.entries if entry is not active_entry}
        self._queue.remove_entries(keys)
        self._update_state()

    # Previews

    @run_on_player_thread
    def preview_track(self, track: Track | None) -> None:
        should_resume = self._resume_after_preview or self.state.status is PlaybackStatus.PLAYING
        self._stop_preview()
        if track:
            self._pause_playback()
            self._resume_after_preview = should_resume
            start_position = (track.tags.duration or 0.0) * PREVIEW_START_FRACTION
            self._preview_output.load_track(track, start_position, compute_gain(track))
            self._preview_output.start_playback()
            self._preview_timer.start(round(PREVIEW_SECONDS * 1000))
            self._update_state(preview_track=track)
        elif should_resume:
            self._start_playback()

    def _handle_preview_end(self, error_message: str) -> None:
        if error_message:
            self.emit_event(ErrorOccurred(f"Could not play the excerpt. {error_message}."))
        self.preview_track(None)

    def _stop_preview(self) -> None:
        if self.state.preview_track:
            self._preview_timer.stop()
            self._preview_output.unload_track()
            self._resume_after_preview = False
            self.publish_state(preview_track=None)

    # Playback

    def _start_playback(self) -> None:
        queue = self._queue
        if self.state.status is PlaybackStatus.PAUSED:
            if not self._output.is_loaded:
                self._load_current_track(self.state.position)
            self._update_state(status=PlaybackStatus.PLAYING)
            self._output.start_playback()
        elif self.state.status is not PlaybackStatus.PLAYING and queue.entries:
            # If the queue has ended, continue with the entries that were added afterwards.
            if queue.current in (None, self._final_entry) and queue.upcoming:
                queue.index += 1
            self._play_current_entry()

    def _pause_playback(self) -> None:
        if self.state.status is PlaybackStatus.PLAYING:
            self._advance_timer.stop()
            if self._output.is_loaded:
                self._output.pause_playback()
            self._update_state(status=PlaybackStatus.PAUSED)

    def _seek_to(self, position_seconds: float) -> None:
        if self.state.is_active:
            position = min(max(position_seconds, 0.0), self.state.duration or math.inf)
            if self._output.is_loaded:
                self._output.seek_to(position)
            self._update_state(position=position)

    def _play_index(self, index: int) -> None:
        self._end_play(EndReason.SKIPPED if index != self._queue.index else EndReason.STOPPED)
        self._failed_keys.clear()
        self._queue.select_index(index)
        self._play_current_entry()

    def _play_current_entry(self) -> None:
        self._final_entry = None
        self._advance_retry_count = 0
        self._load_current_track(0.0)
        self._update_state(status=PlaybackStatus.PLAYING, position=0.0)
        self._output.start_playback()

    def _load_current_track(self, position: float) -> None:
        if (entry := self._queue.current) and entry.track:
            self._entry_being_located = None
            self._output.load_track(entry.track, position, self._compute_gain(self._queue.index))

    def _get_next_index(self) -> int | None:
        """Return the index of the entry that plays if the current one finishes."""
        queue = self._queue
        if self.state.repeat is RepeatMode.ONE:
            return queue.index
        if queue.index + 1 < len(queue.entries):
            return queue.index + 1
        return 0 if self.state.repeat is RepeatMode.ALL else None

    def _prepare_next_track(self) -> None:
        current = self._queue.current
        if not (self._output.is_loaded and current and current.track):
            return
        index = self._get_next_index()
        if index is None or (track := self._queue.entries[index].track) is None:
            self._output.set_next_track(None)
            return
        crossfade_seconds = self._crossfade_seconds if allows_crossfade(current.track, track) else 0
        self._output.set_next_track(track, self._compute_gain(index), crossfade_seconds)

    @run_on_player_thread
    def _set_crossfade(self, seconds: int) -> None:
        self._crossfade_seconds = seconds
        self._prepare_next_track()

    def _compute_gain(self, index: int) -> float:
        entries = self._queue.entries
        window = entries[max(index - 1, 0) : index + 2]
        adjacent_tracks = [entry.track for entry in window if entry is not entries[index]]
        return compute_gain(entries[index].track, adjacent_tracks)

    def _apply_volume(self, volume: float) -> None:
        for output in (self._output, self._preview_output):
            output.set_volume(compute_amplitude(volume))

    def _end_play(self, end_reason: EndReason) -> None:
        self._advance_timer.stop()
        self._output.unload_track()
        self._emit_end(end_reason)

    def _emit_end(self, end_reason: EndReason) -> None:
        if self._has_started:
            self.emit_event(TrackEnded(end_reason))
        self._has_started = False
        self._is_resumed_play = False
        self._entry_being_located = None

    def _advance_queue(self) -> None:
        """Play the next entry that has not failed, wait for a recommendation, or stop."""
        queue = self._queue
        wraps_around = self.state.repeat is not RepeatMode.OFF
        later_indices = range(queue.index + 1, len(queue.entries))
        earlier_indices = range(queue.index + 1 if wraps_around else 0)
        for index in chain(later_indices, earlier_indices):
            if queue.entries[index].key not in self._failed_keys:
                queue.index = index
                self._play_current_entry()
                return
        expects_recommendation = queue.current and queue.current.is_recommendation
        if expects_recommendation and self._advance_retry_count < MAX_ADVANCE_RETRIES:
            self._advance_retry_count += 1
            self._advance_timer.start()
        else:
            self._final_entry = queue.current
            self._update_state(status=PlaybackStatus.STOPPED, position=0.0)

    # Callbacks of the audio output

    def _handle_progress(self) -> None:
        if self._had_device and not self._output.has_device:
            self.emit_event(ErrorOccurred(NO_DEVICE_MESSAGE))
        self._had_device = self._output.has_device
        is_heartbeat_due = time.monotonic() - self.state.measured_at >= HEARTBEAT_SECONDS
        if is_heartbeat_due or not self._has_started:
            self._emit_start_once()
            self._update_state(position=self._output.position)
            self._settings_reader.request_run()

    def _handle_transition(self) -> None:
        """End the play and start the next, which has been audible for `position` seconds."""
        index = self._get_next_index()
        assert index is not None  # `_update_state` keeps the output's next track current.
        self._emit_start_once()
        self._emit_end(EndReason.FINISHED)
        self._failed_keys.clear()
        self._queue.index = index
        self._emit_start_once(played_seconds=self._output.position)
        self._update_state(position=self._output.position)

    def _handle_output_end(self, error_message: str) -> None:
        entry = self._queue.current
        if error_message and not self._has_started and entry and entry.track:
            # The file did not open. It may have been moved since it was queued.
            self._output.unload_track()
            self._entry_being_located = entry
            on_result = partial(self._handle_located_file, entry, error_message)
            self._file_locator.locate_file(entry.track, on_result)
        else:
            self._finish_track(error_message)

    @run_on_player_thread
    def _handle_located_file(
        self, entry: QueueEntry, error_message: str, track: Track, is_missing: bool
    ) -> None:
        is_playing = self.state.status is PlaybackStatus.PLAYING
        if entry is not self._entry_being_located or not is_playing:
            return
        if entry.track and track.uri != entry.track.uri:
            self._queue.replace_current_track(track)
            self._load_current_track(self.state.position)
            self._update_state(position=self.state.position)
            self._output.start_playback()
        else:
            self._finish_track(MISSING_FILE_MESSAGE if is_missing else error_message)

    def _finish_track(self, error_message: str) -> None:
        """End the play, as an error unless `error_message` is empty, and continue."""
        entry = self._queue.current
        self._emit_start_once()
        self._end_play(EndReason.ERROR if error_message else EndReason.FINISHED)
        if error_message and entry and entry.track:
            self._failed_keys.add(entry.key)
            message = f"Could not play “{entry.track.tags.title}”. {error_message}."
            self.emit_event(ErrorOccurred(message, redacted_message="Could not play a track."))
            self._advance_timer.start()
            return
        self._failed_keys.clear()
        if self.state.repeat is RepeatMode.ONE:
            self._play_current_entry()
        else:
            self._advance_queue()

    # State and persistence

    def _emit_start_once(self, played_seconds: float = 0.0) -> None:
        if not self._has_started and (entry := self._queue.current):
            self._has_started = True
            self.emit_event(TrackStarted(entry, self._is_resumed_play, played_seconds))

    def _update_state(self, **changes: object) -> None:
        """Publish `changes` with the current queue and duration. A new `status` ends a preview."""
        if "status" in changes:
            self._stop_preview()
        queue = self._queue
        current = queue.current
        if queue.entries is not self.state.queue or current is not self.state.current:
            changes.update(queue=queue.entries, current=current, upcoming=queue.upcoming)
        decoded_duration = self._output.duration if self._has_started else None
        tagged_duration = current.track.tags.duration if current and current.track else None
        self.publish_state(
            duration=decoded_duration or tagged_duration,
            shuffle=queue.unshuffled_keys is not None,
            **changes,
        )
        self._prepare_next_track()

    @run_on_player_thread
    def _restore_queue(
        self, entries: list[QueueEntry], unshuffled_keys: list[int] | None, saved: PlaybackPosition
    ) -> None:
        self._is_restored = True
        self._apply_volume(saved.volume)
        if self._queue.entries:  # The user queued tracks before the saved queue was loaded.
            self._update_state(volume=saved.volume)
            return
        self._queue.restore_entries(entries, saved.entry_key, unshuffled_keys)
        self._is_resumed_play = saved.is_active and self._queue.current is not None
        self._update_state(
            status=PlaybackStatus.PAUSED if self._is_resumed_play else PlaybackStatus.STOPPED,
            position=saved.position if self._is_resumed_play else 0.0,
            volume=saved.volume,
            repeat=saved.repeat,
        )

    def _persist_state(self, event: PlayerEvent) -> None:
        if isinstance(event, StateChanged) and self._is_restored:
            self._persistence.request_save(event.state, self._queue.unshuffled_keys)

    def _report_persistence_error(self, error: Exception) -> None:
        self.emit_event(ErrorOccurred(f"The queue cannot be kept for next time. {error}"))
