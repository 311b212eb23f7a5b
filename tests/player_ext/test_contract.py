"""The contract of every back end, tested against its real player."""

import time

import pytest

from engine.history.play import SelectionSource
from player_ext.events import TrackEnded, TrackStarted
from player_ext.state import PlaybackStatus, RepeatMode
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until

pytestmark = pytest.mark.parametrize(
    "start_backend", ["builtin", "mpd", "mopidy", "mpris:mpv"], indirect=True
)


def test_skip_finish_and_stop_are_recorded_with_the_played_time(start_backend, engine, tracks):
    harness = start_backend()
    player = harness.player
    started_at = time.monotonic()
    player.play_now(tracks[:3])
    harness.wait_for_start(1)
    player.seek_to(40)  # The skipped interval must not count as played time.
    harness.wait_for_played_seconds(0.4)
    player.pause_playback()
    wait_until(lambda: harness.state.status is PlaybackStatus.PAUSED)
    paused_at = time.monotonic()
    assert 39 < harness.state.position < 41 + paused_at - started_at
    # The pause must outlast the tolerance of `max_played_seconds` for the test to detect it.
    wait_until(lambda: time.monotonic() > paused_at + 0.5)
    paused_seconds = time.monotonic() - paused_at
    player.start_playback()
    wait_until(lambda: harness.state.status is PlaybackStatus.PLAYING)
    player.skip_to_next()
    harness.wait_for_start(2)
    max_played_seconds = time.monotonic() - started_at - paused_seconds + 0.1
    harness.play_to_end()
    harness.wait_for_start(3)
    player.stop_playback()

    expected = [("Song 0", "SKIPPED"), ("Song 1", "FINISHED"), ("Song 2", "STOPPED")]
    assert wait_for_outcomes(engine, 3) == expected
    plays = wait_for_plays(engine)
    assert 0.3 < plays[0].played < max_played_seconds
    sources = {(play.source, play.chosen_by) for play in plays}
    assert sources == {(player.id, SelectionSource.LISTENER)}
    harness.wait_until_idle()
    transitions = [
        event for event in harness.events if isinstance(event, TrackStarted | TrackEnded)
    ]
    assert [type(event) for event in transitions] == [TrackStarted, TrackEnded] * 3
    assert harness.error_messages == []


def test_a_started_recommendation_is_recorded_as_segues_choice(start_backend, engine, tracks):
    harness = start_backend()
    harness.player.play_recommendation(tracks[1], "Like Song 0")
    entry = harness.wait_for_start(1)
    assert (entry.track, entry.reason) == (tracks[1], "Like Song 0")
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(2)
    harness.close()

    sources = [play.chosen_by for play in wait_for_plays(engine)]
    assert sources == [SelectionSource.SEGUE, SelectionSource.LISTENER]


def test_each_repetition_is_a_play_and_closing_records_the_last(start_backend, engine, tracks):
    harness = start_backend()
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    harness.player.set_repeat(RepeatMode.ONE)
    harness.player.seek_to(59.2)
    harness.wait_for_start(2)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 0", "STOPPED")]


def test_a_play_that_spans_a_restart_is_recorded_once(start_backend, engine, tracks):
    harness = start_backend()
    harness.player.play_now(tracks[:2])
    harness.wait_for_start(1)
    harness.player.seek_to(30)
    wait_until(lambda: harness.state.estimate_position() > 30.3)
    harness.close()
    (partial_play,) = wait_for_plays(engine)

    harness = start_backend()
    wait_until(lambda: harness.state.is_active)
    assert harness.state.estimate_position() > 30
    harness.player.start_playback()
    harness.wait_for_start(1)
    harness.wait_for_played_seconds(0.4)
    harness.play_to_end()
    harness.wait_for_start(2)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 1", "STOPPED")]
    merged_play = wait_for_plays(engine)[0]
    assert merged_play.started_at == partial_play.started_at
    assert merged_play.played > partial_play.played + 0.3


def test_auto_queue_continues_after_the_users_tracks(start_backend, engine, tracks):
    harness = start_backend(auto_queue=True)
    harness.wait_until_idle()
    assert (harness.state.status, harness.state.upcoming) == (PlaybackStatus.STOPPED, ())
    harness.player.play_now(tracks[:2])
    harness.wait_for_start(1)
    harness.play_to_end()
    assert harness.wait_for_start(2).track == tracks[1]
    harness.player.seek_to(45)
    recommendation = wait_until(lambda: harness.state.upcoming)[0]
    harness.wait_until_idle()
    harness.player.skip_to_next()

    entry = harness.wait_for_start(3)
    assert (entry.track, entry.reason) == (recommendation.track, recommendation.reason)
    assert recommendation.reason
    assert recommendation.track not in tracks[:2]
    harness.close()
    sources = [play.chosen_by for play in wait_for_plays(engine)]
    assert sources == [SelectionSource.LISTENER, SelectionSource.LISTENER, SelectionSource.SEGUE]
