"""Connects one player to play tracking, play recording and auto-queue."""

import threading
import time
from typing import Any

from msgspec.structs import replace

from engine.engine import Engine
from engine.history.play import EndReason, Play
from player_ext.auto_queue import AutoQueue
from player_ext.events import EventHandler, PlayerEvent, PlayRecorded, StateChanged
from player_ext.play_recorder import PlayRecorder
from player_ext.play_tracker import PlayTracker
from player_ext.player import Player
from player_ext.state import UNSAVED_TRACK_ID, PlaybackStatus

# Approximately the most played time that a crash can lose.
CHECKPOINT_INTERVAL_SECONDS = 10.0


class PlayerController:
    """Send commands to `player`. Handlers receive its events and the recorder's, on any thread."""

    def __init__(self, engine: Engine, player: Player, log_only: bool = False) -> None:
        self.player = player
        self._event_handlers: list[EventHandler] = []
        self._tracker = PlayTracker(player.id)
        self._tracker_lock = threading.Lock()
        self._checkpoint_key: tuple[float, PlaybackStatus] | None = None
        self._checkpoint_time = 0.0
        self._auto_queue: AutoQueue | None = None  # The recorder may emit before it is created.
        self._recorder = PlayRecorder(engine, player, self._emit_event)
        if not log_only:
            self._auto_queue = AutoQueue(
                engine, player, self.get_playback_context, self._recorder, self._emit_event
            )
        player.add_event_handler(self._handle_event)

    @property
    def is_idle(self) -> bool:
        """Whether the recorder and auto-queue have processed every event so far."""
        return self._recorder.is_idle and (self._auto_queue is None or self._auto_queue.is_idle)

    def add_event_handler(self, handler: EventHandler) -> None:
        """`handler` must not block."""
        self._event_handlers.append(handler)

    def start(self) -> None:
        self.player.start()

    def get_current_play(self) -> Play | None:
        """Return the active play with its played time so far, which is 0 while the track loads."""
        state = self.player.state
        entry = state.current if state.is_active else None
        if not (entry and entry.track and entry.track.id != UNSAVED_TRACK_ID):
            return None
        with self._tracker_lock:
            tracked = self._tracker.get_active_play()
        if tracked and tracked.track.uri == entry.track.uri:
            return replace(tracked.play, track_id=entry.track.id)
        return Play(
            entry.track.id, time.time(), 0.0, EndReason.STOPPED, entry.chosen_by, self.player.id
        )

    def get_playback_context(self) -> dict[str, Any]:
        """Return the playback keyword arguments of `engine.recommendations`. May block."""
        return {
            "playing": self.get_current_play(),
            "unlogged": self._recorder.get_unlogged_plays(),
            "playable": self.player.get_playable_tracks(),
        }

    def refresh_auto_queue(self) -> None:
        """Apply changed settings or feedback now, instead of at the player's next event."""
        if self._auto_queue:
            self._auto_queue.request_refresh()

    def close(self) -> None:
        """Close the player, and record the active play."""
        if self._auto_queue:
            self._auto_queue.close()
        self.player.close()
        with self._tracker_lock:
            if tracked := self._tracker.get_active_play():
                self._recorder.record_play(tracked)
        self._recorder.close()

    def _handle_event(self, event: PlayerEvent) -> None:
        with self._tracker_lock:
            if ended_play := self._tracker.handle_event(event):
                self._recorder.record_play(ended_play)
            elif isinstance(event, StateChanged):
                self._record_checkpoint(event.state.status)
            active_play = self._tracker.get_active_play()
        if self._auto_queue:
            self._auto_queue.handle_event(event, ended_play, active_play)
        self._emit_event(event)

    def _record_checkpoint(self, status: PlaybackStatus) -> None:
        """Journal the active play if it is new, `status` changed, or the interval has elapsed."""
        if tracked := self._tracker.get_active_play():
            key = (tracked.play.started_at, status)
            now = time.monotonic()
            is_due = now - self._checkpoint_time > CHECKPOINT_INTERVAL_SECONDS
            if is_due or key != self._checkpoint_key:
                self._checkpoint_key = key
                self._checkpoint_time = now
                self._recorder.record_play(tracked)

    def _emit_event(self, event: PlayerEvent) -> None:
        if isinstance(event, PlayRecorded):
            self.refresh_auto_queue()
        for handler in self._event_handlers:
            handler(event)
