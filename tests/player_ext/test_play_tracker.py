import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.history.play import EndReason
from engine.library.track import Origin, Tags, Track
from player_ext.events import StateChanged, TrackEnded, TrackStarted
from player_ext.play_tracker import PlayTracker
from player_ext.state import PlaybackStatus, PlayerState, QueueEntry

ENTRY = QueueEntry(1, Track(7, "test:7", Origin.HOST, True, 7, Tags("Song", duration=200)))
PLAYING = PlaybackStatus.PLAYING
PAUSED = PlaybackStatus.PAUSED


def simulate_play(steps, wall_clock=lambda: 1000.0):
    """Return the play for `steps` of `(status, position, seconds until the next event)`."""
    now = 0.0
    tracker = PlayTracker("test", lambda: now, wall_clock)
    tracker.handle_event(TrackStarted(ENTRY))
    for status, position, seconds in steps:
        assert tracker.handle_event(StateChanged(PlayerState(status, position=position))) is None
        now += seconds
    play = tracker.handle_event(TrackEnded(EndReason.SKIPPED)).play
    assert tracker.handle_event(TrackEnded(EndReason.SKIPPED)) is None
    return play


@given(st.lists(st.tuples(st.sampled_from([PLAYING, PAUSED]), st.floats(0, 200), st.floats(0, 9))))
def test_played_time_is_independent_of_positions(steps):
    expected = sum(seconds for status, _, seconds in steps if status is PLAYING)
    assert simulate_play(steps).played == pytest.approx(expected, abs=0.001)


def test_a_suspend_adds_no_played_time_even_if_the_monotonic_clock_includes_it():
    assert simulate_play([(PLAYING, 0, 5), (PLAYING, 5, 8 * 3600), (PLAYING, 6, 4)]).played == 9


def test_a_wall_clock_change_adds_no_played_time():
    play = simulate_play([(PLAYING, 0, 5), (PLAYING, 5, 5)], iter([1000.0, 9e9, -5.0]).__next__)
    assert (play.started_at, play.played) == (1000, 10)


def test_an_entry_without_a_track_produces_no_play():
    tracker = PlayTracker("test")
    tracker.handle_event(TrackStarted(QueueEntry(1, None)))
    assert tracker.handle_event(TrackEnded(EndReason.FINISHED)) is None


def test_played_time_follows_the_playback_rate():
    now = 0.0
    tracker = PlayTracker("test", lambda: now)
    tracker.handle_event(TrackStarted(ENTRY))
    for rate in (1.25, 2.2, 0.5):
        tracker.handle_event(StateChanged(PlayerState(PLAYING, rate=rate)))
        now += 10
    assert tracker.handle_event(TrackEnded(EndReason.FINISHED)).play.played == 39.5
