"""Maintains a few recommendations after the user's own entries, in any player's queue."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from engine.engine import Engine
from engine.history.play import EndReason, Play
from engine.recommend.settings import SKIPS_BEFORE_RESEED
from engine.recommend.types import Recommendation
from player_ext.events import ErrorOccurred, ErrorReporter, EventHandler, PlayerEvent, StateChanged
from player_ext.play_recorder import PlayRecorder
from player_ext.play_tracker import TrackedPlay
from player_ext.player import Player, QueueUpdate
from player_ext.settings import is_auto_queue_enabled
from player_ext.state import UNSAVED_TRACK_ID, Capability, PlayerState, QueueEntry
from player_ext.state_files import ProcessLock
from player_ext.worker import CoalescingWorker

# A skip should be recorded before the next request, but a locked database must not stop playback.
RECORDER_TIMEOUT_SECONDS = 0.5
# How long an update may take to appear in the player's queue before another is computed.
UPDATE_TIMEOUT_SECONDS = 3.0
# A paused player emits no events, but another process may change the settings or the feedback.
POLL_INTERVAL_SECONDS = 5.0
# This many consecutive errors indicate a failed drive or audio device, not bad files.
MAX_CONSECUTIVE_ERRORS = 20
MAX_REJECTED_TRACKS = 200


class QueueFeedback:
    """Derives implicit feedback from skips, playback errors and queue edits."""

    def __init__(self, is_positive_play: Callable[[Play, float | None], bool]) -> None:
        self.reseed_count = 0  # incremented when the queued recommendations become obsolete
        self._is_positive_play = is_positive_play
        # Tracks that failed to play, or that the user removed individually.
        self._rejected_ids: deque[int] = deque(maxlen=MAX_REJECTED_TRACKS)
        # Tracks that were removed with the rest of the queue.
        self._cleared_ids: deque[int] = deque(maxlen=MAX_REJECTED_TRACKS)
        self._auto_removed_keys: frozenset[int] = frozenset()
        self._consecutive_skips = 0
        self._consecutive_errors = 0

    @property
    def has_too_many_errors(self) -> bool:
        return self._consecutive_errors >= MAX_CONSECUTIVE_ERRORS

    @property
    def rejected_track_ids(self) -> set[int]:
        return {*self._rejected_ids.copy(), *self._cleared_ids.copy()}

    def handle_queue_update(self, update: QueueUpdate) -> None:
        """Entries that auto-queue itself removes are not feedback."""
        self._auto_removed_keys = update.removed_keys

    def handle_ended_play(self, tracked: TrackedPlay) -> None:
        end_reason = tracked.play.ended
        if end_reason is EndReason.ERROR:
            self._consecutive_errors += 1
            self._rejected_ids.append(tracked.track.id)
            return
        self._consecutive_errors = 0
        if end_reason is EndReason.SKIPPED and not self._is_positive(tracked):
            self._consecutive_skips += 1
            if self._consecutive_skips >= SKIPS_BEFORE_RESEED:
                self.reseed_count += 1
        elif end_reason is not EndReason.STOPPED:
            self._end_skip_streak()

    def handle_active_play(self, tracked: TrackedPlay) -> None:
        if self._consecutive_skips >= SKIPS_BEFORE_RESEED and self._is_positive(tracked):
            self._end_skip_streak()

    def handle_state_change(self, previous: PlayerState, state: PlayerState) -> None:
        if not state.is_active:
            self._consecutive_errors = 0
        if _is_unedited(previous, state):
            return
        recommendations = [
            entry
            for entry in previous.upcoming
            if entry.is_recommendation and entry.key not in self._auto_removed_keys
        ]
        if recommendations:
            remaining_keys = {entry.key for entry in (*state.upcoming, state.current) if entry}
            was_cleared = all(entry.key not in remaining_keys for entry in previous.upcoming)
            (self._cleared_ids if was_cleared else self._rejected_ids).extend(
                entry.track.id
                for entry in recommendations
                if entry.track and entry.key not in remaining_keys
            )
        if previous.capabilities and not _get_user_keys(state) <= _get_user_keys(previous):
            self.reseed_count += 1
            # The queue was cleared for this new selection, which does not reject its tracks.
            self._cleared_ids.clear()
        elif self._cleared_ids and state.current and state.current not in previous.queue:
            self._cleared_ids.clear()  # The same holds for a radio's first recommendation.

    def _is_positive(self, tracked: TrackedPlay) -> bool:
        return self._is_positive_play(tracked.play, tracked.track.tags.duration)

    def _end_skip_streak(self) -> None:
        """Reseed from the positive play, to replace what was queued during a streak of skips."""
        if self._consecutive_skips >= SKIPS_BEFORE_RESEED:
            self.reseed_count += 1
        self._consecutive_skips = 0


class _PendingUpdate(NamedTuple):
    update: QueueUpdate
    inputs_key: object
    deadline: float  # on the monotonic clock


class AutoQueue:
    """Reconciles the player's queue on a worker thread, after every change of state."""

    def __init__(
        self,
        engine: Engine,
        player: Player,
        get_playback_context: Callable[[], dict[str, Any]],
        recorder: PlayRecorder,
        emit_event: EventHandler,
    ) -> None:
        self._engine = engine
        self._player = player
        self._get_playback_context = get_playback_context
        self._recorder = recorder
        self._process_lock = ProcessLock(engine.paths, player.id, "queue")
        self._feedback = QueueFeedback(engine.history.is_positive_play)
        # The latest state that `_feedback` has processed. `player.state` may be newer: using it
        # could recommend a track that the user has just removed.
        self._state = PlayerState()
        self._queued_inputs_key: object = None  # the inputs of the queued recommendations
        self._pending_update: _PendingUpdate | None = None
        self._recorder_deadline = 0.0
        self._is_waiting = False  # for the recorder, or for the player to apply an update
        self._is_closed = False
        self._errors = ErrorReporter(emit_event)
        self._worker = CoalescingWorker(
            "auto-queue",
            self._reconcile_queue,
            lambda error: emit_event(ErrorOccurred(f"Auto-queue failed. {error}")),
        )

    @property
    def is_idle(self) -> bool:
        return self._worker.is_idle and not self._is_waiting

    def handle_event(
        self, event: PlayerEvent, ended_play: TrackedPlay | None, active_play: TrackedPlay | None
    ) -> None:
        if active_play:
            self._feedback.handle_active_play(active_play)
        if ended_play:
            self._recorder_deadline = time.monotonic() + RECORDER_TIMEOUT_SECONDS
            self._feedback.handle_ended_play(ended_play)
        if isinstance(event, StateChanged):
            self._feedback.handle_state_change(self._state, event.state)
            self._state = event.state
            self.request_refresh()

    def request_refresh(self) -> None:
        self._worker.request_run()

    def close(self) -> None:
        self._is_closed = True
        self._worker.close(timeout_seconds=0.5)
        self._process_lock.release_lock()

    def _reconcile_queue(self) -> float | None:
        """Send an update if the queue needs one. Return the seconds until the next check."""
        state = self._state
        can_enqueue = state.is_active and Capability.ENQUEUE in state.capabilities
        if self._is_closed or not can_enqueue or not self._process_lock.try_acquire():
            self._is_waiting = False
            return None
        wait_seconds = self._check_recorder() or self._check_pending_update(state)
        self._is_waiting = bool(wait_seconds)
        if wait_seconds:
            return wait_seconds

        inputs_key = self._get_inputs_key()
        if self._queued_inputs_key is None:
            self._queued_inputs_key = inputs_key
        # A repeating queue never ends, so it gets no recommendations.
        is_enabled = state.is_queue_finite and is_auto_queue_enabled(
            self._engine.settings, self._player.id
        )
        can_edit = Capability.EDIT_QUEUE in state.capabilities
        removed_keys: frozenset[int] = frozenset()
        if can_edit and (inputs_key != self._queued_inputs_key or not is_enabled):
            removed_keys = frozenset(
                entry.key for entry in state.upcoming if entry.is_recommendation
            )
        missing_count = state.lookahead - len(state.upcoming) + len(removed_keys)
        needs_tracks = is_enabled and missing_count > 0
        recommendations = []
        if needs_tracks:
            retained_entries = [entry for entry in state.upcoming if entry.key not in removed_keys]
            recommendations = self._select_tracks(missing_count, retained_entries)
        if not recommendations and not removed_keys:
            self._queued_inputs_key = inputs_key
            return POLL_INTERVAL_SECONDS if can_edit and not needs_tracks else None

        additions = tuple((item.track, item.reason) for item in recommendations)
        self._send_update(QueueUpdate(state, removed_keys, additions), inputs_key)
        return UPDATE_TIMEOUT_SECONDS

    def _send_update(self, update: QueueUpdate, inputs_key: object) -> None:
        self._feedback.handle_queue_update(update)
        deadline = time.monotonic() + UPDATE_TIMEOUT_SECONDS
        self._pending_update = _PendingUpdate(update, inputs_key, deadline)
        self._is_waiting = True
        self._player.apply_queue_update(update)

    def _check_recorder(self) -> float:
        """Return the seconds to wait for the last ended play to be recorded, or 0."""
        if not self._recorder.is_up_to_date and time.monotonic() < self._recorder_deadline:
            return RECORDER_TIMEOUT_SECONDS / 10
        return 0.0

    def _check_pending_update(self, state: PlayerState) -> float:
        """Return the seconds to wait for the player to apply the last update, or 0."""
        if self._pending_update:
            update, inputs_key, deadline = self._pending_update
            remaining_seconds = deadline - time.monotonic()
            if update.is_applicable(state) and remaining_seconds > 0:
                return remaining_seconds
            if update.removed_keys.isdisjoint(entry.key for entry in state.upcoming):
                self._queued_inputs_key = inputs_key
            self._pending_update = None
        return 0.0

    def _get_inputs_key(self) -> object:
        """Return a value that changes whenever the queued recommendations must be replaced."""
        return self._feedback.reseed_count, self._engine.recommendations.get_preferences_key()

    def _select_tracks(self, count: int, upcoming: list[QueueEntry]) -> list[Recommendation]:
        """Return recommendations to follow `upcoming`, or report why playback is about to end."""
        if self._feedback.has_too_many_errors:
            self._errors.report_error(
                f"Auto-queue has stopped, because {MAX_CONSECUTIVE_ERRORS} tracks in a row failed "
                f"to play in {self._player.name}. Check the drive and the sound device."
            )
            return []
        is_library_complete = not self._player.is_loading_library
        recommendations = self._get_recommendations(count, upcoming)
        if recommendations:
            self._errors.clear_error()
        elif is_library_complete and not upcoming:
            cause = "every track that it can play is excluded, rejected or already queued"
            if not self._player.get_playable_tracks() or not self._engine.tracks.has_tracks():
                cause = "the library has no track that it can play. Scan your music directory"
            self._errors.report_error(f"Auto-queue has no track for {self._player.name}: {cause}.")
        return recommendations

    def _get_recommendations(self, count: int, upcoming: list[QueueEntry]) -> list[Recommendation]:
        queued = [
            (entry.track.id, entry.is_recommendation)
            for entry in upcoming
            if entry.track and entry.track.id != UNSAVED_TRACK_ID
        ]
        return self._engine.recommendations.get_auto_queue(
            count,
            at=time.time(),
            queued=[track_id for track_id, _ in queued],
            chosen=[track_id for track_id, is_recommendation in queued if not is_recommendation],
            rejected=self._feedback.rejected_track_ids,
            **self._get_playback_context(),
        )


def _is_unedited(previous: PlayerState, state: PlayerState) -> bool:
    """Detect in constant time the common cases: no change, or an advance by one entry."""
    if state.upcoming is previous.upcoming and state.current is previous.current:
        return True
    return (
        state.queue is previous.queue
        and len(state.upcoming) == len(previous.upcoming) - 1
        and previous.upcoming[0] is state.current
    )


def _get_user_keys(state: PlayerState) -> set[int]:
    """Return the keys of the current and upcoming entries that the user selected."""
    entries = (state.current, *state.upcoming)
    return {entry.key for entry in entries if entry and not entry.is_recommendation}
