"""The interface of a back end, which only translates commands and events for one player."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any

import msgspec

from engine.library.track import Origin, Track
from engine.recommend.types import Playable
from player_ext.events import ErrorOccurred, EventHandler, PlayerEvent, StateChanged
from player_ext.state import PlayerState, RepeatMode


class QueueUpdate(msgspec.Struct, frozen=True):
    """An edit by auto-queue: remove some upcoming recommendations, and append new ones."""

    base_state: PlayerState  # the state from which the update was computed
    removed_keys: frozenset[int]
    recommendations: tuple[tuple[Track, str], ...]  # (track, reason)

    def is_applicable(self, state: PlayerState) -> bool:
        """Return False if playback has stopped or the queue has changed since `base_state`."""
        return (
            state.is_active
            and state.current == self.base_state.current
            and state.upcoming == self.base_state.upcoming
        )


class Player(ABC):
    """Commands are thread-safe and asynchronous: their results arrive as events.

    A back end overrides the commands that `state.capabilities` declares.
    """

    # Set by a bridge that re-exports another player, as mpDris2 does for MPD.
    mirrored_player_id: str | None = None

    def __init__(self, player_id: str, name: str) -> None:
        self.id = player_id  # also the `source` of its plays
        self.name = name
        self.state = PlayerState()
        self._event_handlers: list[EventHandler] = []

    @property
    def is_loading_library(self) -> bool:
        """Whether the result of `get_playable_tracks` may still be incomplete."""
        return False

    def add_event_handler(self, handler: EventHandler) -> None:
        """`handler` is called on the player's thread, and must not block."""
        self._event_handlers.append(handler)

    def get_playable_tracks(self) -> Playable:
        """Return the origins, or the ids, of the tracks that this player can play."""
        return Origin.FILE

    @abstractmethod
    def start(self) -> None:
        """Connect, or restore the saved state, in the background. Never starts playback."""

    @abstractmethod
    def close(self) -> None:
        """Release all resources, with a short timeout. An external player keeps playing."""

    @abstractmethod
    def post_call(self, call: Callable[[], None]) -> None:
        """Run `call` on the player's thread, after the commands that were already sent."""

    @abstractmethod
    def start_playback(self) -> None:
        """Start playback, or resume it if it is paused."""

    @abstractmethod
    def pause_playback(self) -> None: ...

    @abstractmethod
    def stop_playback(self) -> None: ...

    @abstractmethod
    def skip_to_next(self) -> None: ...

    @abstractmethod
    def skip_to_previous(self) -> None: ...

    def seek_to(self, position_seconds: float) -> None:
        self.report_unsupported("seek")

    def set_volume(self, volume: float) -> None:
        self.report_unsupported("change the volume")

    def set_shuffle(self, shuffle: bool) -> None:
        self.report_unsupported("shuffle")

    def set_repeat(self, repeat: RepeatMode) -> None:
        self.report_unsupported("repeat")

    def play_now(self, tracks: Sequence[Track]) -> None:
        """Insert `tracks` after the current entry, and skip to the first of them."""
        self.report_unsupported("start a track")

    def play_recommendation(self, track: Track, reason: str) -> None:
        """Like `play_now`, for a track that Segue selected."""
        self.report_unsupported("start a track")

    def play_next(self, tracks: Sequence[Track]) -> None:
        self.report_unsupported("reorder its queue")

    def enqueue_tracks(self, tracks: Sequence[Track]) -> None:
        """Insert `tracks` after the user's entries and before the upcoming recommendations."""
        self.report_unsupported("queue tracks")

    def insert_tracks(self, tracks: Sequence[Track], before_key: int | None) -> None:
        """Insert `tracks` before the entry `before_key`, or enqueue them if it does not exist."""
        self.report_unsupported("edit its queue")

    def apply_queue_update(self, update: QueueUpdate) -> None:
        """Apply `update` if it is still applicable. Never starts or resumes playback."""
        self.report_unsupported("queue tracks")

    def jump_to_entry(self, key: int) -> None:
        self.report_unsupported("show its queue")

    def remove_entries(self, keys: Collection[int]) -> None:
        self.report_unsupported("edit its queue")

    def move_entries(self, keys: Collection[int], before_key: int | None) -> None:
        """Move the entries before the entry `before_key`, or to the end if it is None."""
        self.report_unsupported("reorder its queue")

    def clear_queue(self) -> None:
        """Remove all entries except one that is playing or paused."""
        self.report_unsupported("edit its queue")

    def preview_track(self, track: Track | None) -> None:
        """Pause playback and play an unrecorded excerpt of `track`. None ends the preview."""
        self.report_unsupported("play an excerpt")

    def save_playlist(self, name: str, tracks: Sequence[Track]) -> None:
        """Extend the playlist `name` if it is a prefix of `tracks`. Never overwrites a playlist."""
        self.report_unsupported("save a playlist")

    # The remaining methods are for back ends to call.

    def emit_event(self, event: PlayerEvent) -> None:
        for handler in self._event_handlers:
            handler(event)

    def publish_state(self, **changes: Any) -> None:
        """Replace the fields of `state` in `changes`, and emit `StateChanged`."""
        changes.setdefault("position", self.state.estimate_position())
        self.state = msgspec.structs.replace(self.state, measured_at=time.monotonic(), **changes)
        self.emit_event(StateChanged(self.state))

    def report_unsupported(self, action: str) -> None:
        self.emit_event(ErrorOccurred(f"{self.name} does not let Segue {action}."))
