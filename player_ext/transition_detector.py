"""Infers track starts and ends for a player that reports only its current status."""

import math
import time
from collections.abc import Callable, Hashable

import msgspec

from engine.history.play import EndReason
from player_ext.events import TrackEnded, TrackStarted
from player_ext.play_tracker import MAX_EVENT_GAP_SECONDS
from player_ext.state import PlaybackStatus, QueueEntry

# A track that is first sampled after this position started before monitoring did.
MIDWAY_THRESHOLD_SECONDS = 2.0


class StatusSample(msgspec.Struct, frozen=True):
    status: PlaybackStatus
    track_key: Hashable = None  # differs between consecutive tracks
    position: float | None = None  # None if the player does not report it
    duration: float | None = None
    crossfade_seconds: float = 0.0
    stop_reason: EndReason = EndReason.STOPPED  # used if a track ends early and none follows
    is_looping: bool = False  # whether the track restarts at its end
    rate: float = 1.0  # seconds of the track per second of real time
    monotonic_time: float = msgspec.field(default_factory=time.monotonic)
    wall_time: float = msgspec.field(default_factory=time.time)

    @property
    def is_active(self) -> bool:
        return self.status in (PlaybackStatus.PLAYING, PlaybackStatus.PAUSED)


class TransitionDetector:
    """Call `process_sample` with each sample, then `confirm_start` if audio is really playing."""

    def __init__(
        self, end_tolerance_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """A track that ends within `end_tolerance_seconds` of its duration counts as finished."""
        self.position = 0.0  # reported, or else extrapolated
        self.has_started = False  # whether `confirm_start` has reported the current play
        self._end_tolerance_seconds = end_tolerance_seconds
        self._clock = clock
        self._last_sample = StatusSample(PlaybackStatus.ABSENT)
        self._joined_midway = False
        self._playing_since: float | None = None
        # The longest that the current track can have played before its first sample.
        self._max_unobserved_seconds = 0.0

    def process_sample(self, sample: StatusSample) -> TrackEnded | None:
        """Return an event if a started play ended between the previous sample and `sample`."""
        previous = self._last_sample
        self._last_sample = sample
        was_playing = previous.status is PlaybackStatus.PLAYING
        elapsed_seconds = sample.monotonic_time - previous.monotonic_time if was_playing else 0.0
        elapsed_seconds *= previous.rate
        expected_position = self.position + elapsed_seconds
        duration = previous.duration or 0.0
        end_tolerance_seconds = self._end_tolerance_seconds * max(previous.rate, 1.0)
        tolerance = min(end_tolerance_seconds, duration / 4)
        reached_end = bool(duration and expected_position >= duration - tolerance)

        is_same_play = (
            previous.is_active and sample.is_active and sample.track_key == previous.track_key
        )
        if sample.position is not None:
            self.position = sample.position
            if is_same_play and was_playing and reached_end:
                # In repeat mode, only the position shows that the track has restarted.
                wrapped_position = (
                    expected_position - duration + tolerance + sample.crossfade_seconds
                )
                is_same_play = self.position > min(wrapped_position, expected_position - tolerance)
        elif is_same_play and sample.is_looping and expected_position >= (duration or math.inf):
            # Without a position, only the elapsed time shows it.
            is_same_play = False
            self.position = expected_position - duration
        else:
            self.position = expected_position if is_same_play else 0.0

        track_ended = None
        if not is_same_play:
            wall_seconds = sample.wall_time - previous.wall_time
            was_suspended = was_playing and wall_seconds > MAX_EVENT_GAP_SECONDS
            if self.has_started:
                track_ended = TrackEnded(
                    _infer_end_reason(sample, reached_end, was_suspended),
                    interrupted=sample.status is PlaybackStatus.ABSENT,
                )
            self.has_started = False
            self._playing_since = None
            was_unmonitored = previous.status is PlaybackStatus.ABSENT or was_suspended
            self._joined_midway = was_unmonitored and self.position > MIDWAY_THRESHOLD_SECONDS
            crossfade_seconds = sample.crossfade_seconds if reached_end else 0.0
            latency_seconds = min(elapsed_seconds, tolerance or end_tolerance_seconds)
            self._max_unobserved_seconds = crossfade_seconds + latency_seconds
        if sample.status is not PlaybackStatus.PLAYING:
            self._playing_since = None
        elif self._playing_since is None:
            self._playing_since = sample.monotonic_time
        return track_ended

    def confirm_start(self, entry: QueueEntry) -> TrackStarted | None:
        """Return an event for `entry` once per play, and only while the player is playing."""
        if self.has_started or self._playing_since is None:
            return None
        self.has_started = True
        sampled_at = self._last_sample.monotonic_time
        rate = self._last_sample.rate
        played_seconds = (sampled_at - self._playing_since) * rate
        # A position beyond this bound results from a seek, so it is not played time.
        max_position = played_seconds + self._max_unobserved_seconds
        if self.position <= max_position and not self._joined_midway:
            played_seconds = max(self.position, played_seconds)
        played_seconds += (self._clock() - sampled_at) * rate
        return TrackStarted(entry, self._joined_midway, played_seconds)


def _infer_end_reason(sample: StatusSample, reached_end: bool, was_suspended: bool) -> EndReason:
    if reached_end:
        return EndReason.FINISHED
    if was_suspended:
        return EndReason.STOPPED  # The end was not observed, so use the neutral reason.
    return EndReason.SKIPPED if sample.is_active else sample.stop_reason
