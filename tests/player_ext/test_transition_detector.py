import pytest

from engine.history.play import EndReason
from player_ext.state import PlaybackStatus, QueueEntry
from player_ext.transition_detector import StatusSample, TransitionDetector

ENTRY = QueueEntry(1, None)
PLAYING = PlaybackStatus.PLAYING
PAUSED = PlaybackStatus.PAUSED
STOPPED = PlaybackStatus.STOPPED


@pytest.mark.parametrize(
    ("position", "elapsed_seconds", "suspended_seconds", "next_status", "expected"),
    [
        (195, 5, 0, (PLAYING, "b", 0.0), EndReason.FINISHED),
        (195, 5, 0, (PLAYING, "a", 0.1), EndReason.FINISHED),  # repeat mode
        (195, 5, 0, (PAUSED, "b", 0.0), EndReason.FINISHED),  # MPD's single mode
        (195, 5, 0, (STOPPED, None, None), EndReason.FINISHED),
        (195, 2, 0, (PLAYING, "b", 0.0), EndReason.SKIPPED),
        (50, 2, 0, (STOPPED, "a", None), EndReason.STOPPED),
        (50, 2, 3600, (PLAYING, "b", 90.0), EndReason.STOPPED),  # it advanced during a suspend
        (50, 2, 3600, (PLAYING, "a", 52.0), None),
        (50, 2, 0, (PLAYING, "a", 0.0), None),  # a seek to the start
        (195, 4.5, 0, (PLAYING, "a", 100.0), None),  # a backward seek from the very end
        (195, 4.5, 0, (PLAYING, "a", 199.5), None),
        (195, 4.5, 0, (PLAYING, "a", None), None),
    ],
)
def test_the_end_reason_is_inferred_from_two_samples(
    position, elapsed_seconds, suspended_seconds, next_status, expected
):
    detector = TransitionDetector(end_tolerance_seconds=1.0, clock=lambda: 0.0)
    detector.process_sample(
        StatusSample(PLAYING, "a", position, 200, monotonic_time=0, wall_time=0)
    )
    assert detector.confirm_start(ENTRY).joined_midway
    wall_time = elapsed_seconds + suspended_seconds
    sample = StatusSample(*next_status, 200, monotonic_time=elapsed_seconds, wall_time=wall_time)
    track_ended = detector.process_sample(sample)
    assert (track_ended and track_ended.end_reason) == expected


def test_a_pause_before_the_confirmed_start_is_not_played_time():
    detector = TransitionDetector(end_tolerance_seconds=1.0, clock=lambda: 3600.0)
    for status, monotonic_time in [(PLAYING, 0.0), (PAUSED, 0.05), (PLAYING, 3600.0)]:
        detector.process_sample(StatusSample(status, "a", 0.0, 200, monotonic_time=monotonic_time))
    assert detector.confirm_start(ENTRY).played_seconds == 0


@pytest.mark.parametrize(
    ("rate", "expected"), [(2.2, EndReason.FINISHED), (0.5, EndReason.SKIPPED)]
)
def test_the_expected_position_follows_the_playback_rate(rate, expected):
    detector = TransitionDetector(end_tolerance_seconds=1.0, clock=lambda: 0.0)
    position = 190 if rate > 1 else 195
    detector.process_sample(StatusSample(PLAYING, "a", position, 200, rate=rate, monotonic_time=0))
    detector.confirm_start(ENTRY)
    sample = StatusSample(PLAYING, "b", 0.0, 200, rate=rate, monotonic_time=5)
    assert detector.process_sample(sample).end_reason is expected
