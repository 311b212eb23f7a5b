"""The events that players and controllers emit. They may arrive on any thread."""

from collections.abc import Callable

import msgspec

from engine.history.play import EndReason, Play
from player_ext.state import PlayerState, QueueEntry

# The maximum interval between `StateChanged` events during playback.
HEARTBEAT_SECONDS = 5.0


class StateChanged(msgspec.Struct, frozen=True):
    state: PlayerState


class TrackStarted(msgspec.Struct, frozen=True):
    """A play began. A repeated track emits this once per repetition."""

    entry: QueueEntry
    joined_midway: bool = False  # the play began before Segue was monitoring the player
    played_seconds: float = 0.0  # time played before this event, for example in a crossfade


class TrackEnded(msgspec.Struct, frozen=True):
    """Emitted exactly once after each `TrackStarted`, unless the player is closed first."""

    end_reason: EndReason
    interrupted: bool = False  # the player became unavailable, and may resume the same track


class ErrorOccurred(msgspec.Struct, frozen=True):
    """A non-fatal error, with a one-line message for the user."""

    message: str
    redacted_message: str = ""  # `message` without the track's name, if it may contain one

    @property
    def log_message(self) -> str:
        """The text for log files, which history erasure and private listening do not cover."""
        return self.redacted_message or self.message


class PlayRecorded(msgspec.Struct, frozen=True):
    """Emitted by a controller after `play` is committed to the play history."""

    play: Play


class PlaylistSaved(msgspec.Struct, frozen=True):
    """The player has stored a playlist."""

    name: str


type PlayerEvent = (
    StateChanged | TrackStarted | TrackEnded | ErrorOccurred | PlayRecorded | PlaylistSaved
)
type EventHandler = Callable[[PlayerEvent], None]


class ErrorReporter:
    """Reports a lasting failure once, however often the operation is attempted."""

    def __init__(self, emit_event: EventHandler) -> None:
        self._emit_event = emit_event
        self._last_message = ""

    def report_error(self, message: str) -> None:
        """Emit `message`, unless it is the last one emitted since `clear_error`."""
        if message != self._last_message:
            self._last_message = message
            self._emit_event(ErrorOccurred(message))

    def clear_error(self) -> None:
        self._last_message = ""
