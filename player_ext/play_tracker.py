"""Converts the events of any player into plays."""

import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from engine.history.play import EndReason, Play
from engine.library.track import Track
from player_ext.events import HEARTBEAT_SECONDS, PlayerEvent, StateChanged, TrackEnded, TrackStarted
from player_ext.state import PlaybackStatus

# A longer interval between events during playback means that the machine was suspended.
MAX_EVENT_GAP_SECONDS = 3 * HEARTBEAT_SECONDS


class TrackedPlay(msgspec.Struct, frozen=True):
    """A play, with the data that identifies it after a restart. It is stored in the journal."""

    play: Play
    track: Track
    joined_midway: bool = msgspec.field(name="midway")  # its start was not observed
    is_active: bool = msgspec.field(default=True, name="open")  # it has not ended
    # It ended only because the player became unavailable.
    is_resumable: bool = msgspec.field(default=False, name="resumable")


class PlayTracker:
    """Measures played time on a monotonic clock. It ignores positions, which a seek can change.

    Played time is in seconds of the track: real time multiplied by the playback rate.
    """

    def __init__(
        self,
        source: str,
        monotonic_clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._source = source
        self._monotonic_clock = monotonic_clock
        self._wall_clock = wall_clock
        self._active_play: TrackedPlay | None = None
        self._played_seconds = 0.0  # up to `_playing_since`
        self._playing_since: float | None = None
        self._rate = 1.0

    def handle_event(self, event: PlayerEvent) -> TrackedPlay | None:
        """Return the play that `event` ended, if any."""
        match event:
            case StateChanged(state):
                self._accumulate_time(is_playing=state.status is PlaybackStatus.PLAYING)
                self._rate = state.rate
            case TrackStarted():
                self._start_play(event)
            case TrackEnded():
                return self._end_play(event)
        return None

    def get_active_play(self) -> TrackedPlay | None:
        """Return the active play as it would be recorded if playback stopped now."""
        tracked = self._active_play
        if tracked is None:
            return None
        played_seconds = round(self._played_seconds + self._get_elapsed_seconds(), 3)
        return replace(tracked, play=replace(tracked.play, played=played_seconds))

    def _start_play(self, event: TrackStarted) -> None:
        self._played_seconds = event.played_seconds
        self._playing_since = None
        self._active_play = None
        if track := event.entry.track:
            play = Play(
                track.id,
                started_at=self._wall_clock() - event.played_seconds / self._rate,
                played=0.0,
                ended=EndReason.STOPPED,
                chosen_by=event.entry.chosen_by,
                source=self._source,
            )
            self._active_play = TrackedPlay(play, track, event.joined_midway)

    def _end_play(self, event: TrackEnded) -> TrackedPlay | None:
        self._accumulate_time(is_playing=False)
        tracked = self.get_active_play()
        self._active_play = None
        if tracked is None:
            return None
        return replace(
            tracked,
            play=replace(tracked.play, ended=event.end_reason),
            is_active=False,
            is_resumable=event.interrupted and event.end_reason is EndReason.STOPPED,
        )

    def _accumulate_time(self, is_playing: bool) -> None:
        self._played_seconds += self._get_elapsed_seconds()
        self._playing_since = self._monotonic_clock() if is_playing else None

    def _get_elapsed_seconds(self) -> float:
        if self._playing_since is None:
            return 0.0
        elapsed_seconds = self._monotonic_clock() - self._playing_since
        return elapsed_seconds * self._rate if elapsed_seconds <= MAX_EVENT_GAP_SECONDS else 0.0
