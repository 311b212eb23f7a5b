"""Each play is recorded exactly once."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from engine.history.play import EndReason, Play
from engine.library.track import Origin, Tags, Track
from player_ext import worker
from player_ext.events import ErrorOccurred
from player_ext.journal import Journal, JournalFiles
from player_ext.play_recorder import PlayRecorder
from player_ext.play_tracker import TrackedPlay
from player_ext.state import UNSAVED_TRACK_ID
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until

PLAYER = SimpleNamespace(id="test", mirrored_player_id=None)


@pytest.fixture
def make_play(engine):
    """A function that returns a `TrackedPlay`, which is active if `end_reason` is None."""
    tracks = engine.tracks.get_tracks(add_tracks(engine, make_unrelated_tags(3)))

    def make_tracked_play(track_id, start_offset, played_seconds, end_reason=None, midway=False):
        started_at = START_TIME + start_offset
        ended = end_reason or EndReason.STOPPED
        play = Play(track_id, started_at, played_seconds, ended, source="test")
        return TrackedPlay(play, tracks[track_id], midway, is_active=end_reason is None)

    return make_tracked_play


def make_unsaved_play(started_at, **fields):
    """Return a play of the track "Blush", which is not in the database."""
    tags = Tags("Blush", "Blush")
    track = Track(UNSAVED_TRACK_ID, "blush:1", Origin.PLACEHOLDER, False, 0, tags)
    play = Play(UNSAVED_TRACK_ID, started_at, 120.0, EndReason.STOPPED)
    return TrackedPlay(play, track, joined_midway=False, **fields)


def is_title_on_disk(engine):
    """Return whether any data file contains the title of `make_unsaved_play`."""
    paths = [path for path in engine.paths.data_directory.rglob("*") if path.is_file()]
    return any(b"lush" in path.read_bytes() for path in paths)


def create_recorder(engine):
    return PlayRecorder(engine, PLAYER, lambda event: None)


def record_and_close(engine, *tracked_plays):
    recorder = create_recorder(engine)
    for tracked in tracked_plays:
        recorder.record_play(tracked)
    recorder.close()


def test_plays_are_retried_until_the_database_accepts_writes(engine, make_play, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_DELAY_SECONDS", 0.05)
    with engine.store.write_transaction() as db:
        db.execute(
            "CREATE TRIGGER reject BEFORE INSERT ON plays BEGIN SELECT raise(FAIL, 'full'); END"
        )
    events = []
    with closing(PlayRecorder(engine, PLAYER, events.append)) as recorder:
        recorder.record_play(make_play(1, 0, 200, EndReason.FINISHED))
        recorder.record_play(make_play(2, 200, 9, EndReason.SKIPPED))
        wait_until(lambda: events and len(recorder.get_unlogged_plays()) == 2)
        with engine.store.write_transaction() as db:
            db.execute("DROP TRIGGER reject")

        assert wait_for_outcomes(engine, 2) == [("Song 0", "FINISHED"), ("Song 1", "SKIPPED")]
        assert sum(isinstance(event, ErrorOccurred) for event in events) == 1


def test_closing_while_the_database_is_locked_neither_hangs_nor_loses_plays(engine, make_play):
    with closing(sqlite3.connect(engine.paths.database_path)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        recorder = create_recorder(engine)
        recorder.record_play(make_play(1, 0, 200, EndReason.FINISHED))
        recorder.record_play(make_play(2, 200, 9))
        recorder.close(database_timeout_seconds=0.05)
        assert wait_for_plays(engine) == []
    record_and_close(engine)
    wait_until(lambda: recorder.is_idle)  # Its blocked write must not add a duplicate.

    assert wait_for_outcomes(engine, 2) == [("Song 0", "FINISHED"), ("Song 1", "STOPPED")]


def test_the_active_play_survives_a_crash(engine, make_play):
    script = """
import os, types
from engine.engine import Engine
from engine.history.play import EndReason, Play
from player_ext.play_recorder import PlayRecorder
from player_ext.play_tracker import TrackedPlay
from tests.support.players import wait_until
engine = Engine()
recorder = PlayRecorder(engine, types.SimpleNamespace(id="test", mirrored_player_id=None), print)
track = engine.tracks.get_tracks([1])[1]
recorder.record_play(TrackedPlay(Play(1, 5.0, 120.0, EndReason.STOPPED), track, False))
wait_until(lambda: recorder.is_idle)
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    record_and_close(engine)
    record_and_close(engine)

    plays = wait_for_plays(engine)
    assert [(play.played, play.ended) for play in plays] == [(120, EndReason.STOPPED)]


@pytest.mark.parametrize(
    ("start_offset", "played_seconds", "midway", "expected"),
    [
        pytest.param(5000, 150, True, [200], id="resumed later"),
        pytest.param(-5000, 150, True, [200], id="resumed after the clock was set back"),
        pytest.param(0.01, 200, False, [200], id="fully observed by another process"),
        pytest.param(30, 170, True, [200], id="partly observed by another process"),
        pytest.param(5000, 200, False, [50, 200], id="restarted"),
    ],
)
def test_an_interrupted_play_is_merged_with_its_continuation(
    engine, make_play, start_offset, played_seconds, midway, expected
):
    record_and_close(engine, make_play(1, 0, 50))
    record_and_close(
        engine,
        make_play(1, start_offset, 1, None, midway),
        make_play(1, start_offset, played_seconds, EndReason.FINISHED, midway),
    )

    assert [play.played for play in wait_for_plays(engine)] == pytest.approx(expected, abs=0.1)


def test_a_skip_of_a_play_joined_midway_is_recorded_as_a_stop(engine, make_play):
    record_and_close(engine, make_play(1, 0, 5, EndReason.SKIPPED, midway=True))
    assert wait_for_outcomes(engine) == [("Song 0", "STOPPED")]


def test_a_play_is_recorded_if_its_track_was_merged_or_deleted_meanwhile(engine, make_play):
    merged_play = make_play(1, 0, 200, EndReason.FINISHED)
    stale_play = make_play(3, 200, 200, EndReason.FINISHED)
    stale_play = replace(stale_play, track=replace(stale_play.track, id=99))
    engine.tracks.merge_tracks({1: 2})
    record_and_close(engine, merged_play, stale_play)

    assert [play.track.id for play in wait_for_plays(engine)] == [2, 3]


def test_erasing_history_removes_an_interrupted_play_from_disk(engine):
    record_and_close(engine, make_unsaved_play(START_TIME))
    assert is_title_on_disk(engine)
    engine.history.erase_period(0, START_TIME + 1)
    assert not is_title_on_disk(engine)


@pytest.mark.parametrize("restart", [False, True])
def test_resuming_an_erased_play_does_not_restore_it(engine, make_play, restart):
    recorder = create_recorder(engine)
    recorder.record_play(replace(make_play(1, 0, 120, EndReason.STOPPED), is_resumable=True))
    wait_until(lambda: recorder.is_up_to_date and recorder.is_idle)
    assert engine.history.erase_period(0, START_TIME + 1) == 1
    if restart:
        recorder.close()
        recorder = create_recorder(engine)
    recorder.record_play(make_play(1, 5000, 80, EndReason.FINISHED, midway=True))
    recorder.close()

    plays = wait_for_plays(engine)
    assert [(play.started_at, play.played) for play in plays] == [(START_TIME + 5000, 80)]


@pytest.mark.parametrize("is_active", [False, True])
def test_a_play_that_started_in_private_mode_is_not_written_to_disk(engine, is_active):
    engine.history.set_private(True)
    tracked = make_unsaved_play(time.time(), is_active=is_active)
    engine.history.set_private(False)
    record_and_close(engine, tracked)
    assert not is_title_on_disk(engine)


def test_plays_journaled_before_private_mode_are_still_recorded(engine, make_play):
    journal = Journal((make_play(1, 0, 200, EndReason.FINISHED),))
    JournalFiles(engine.paths, PLAYER.id).write_journal(journal)
    engine.history.set_private(True)
    record_and_close(engine, make_play(2, 200, 200, EndReason.FINISHED))
    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED")]


def test_private_plays_stay_in_memory_after_private_mode_ends(engine, make_play):
    engine.history.set_private(True)
    recorder = create_recorder(engine)
    recorder.record_play(make_play(1, 0, 200, EndReason.FINISHED))
    wait_until(recorder.get_unlogged_plays)
    engine.history.set_private(False)
    recorder.record_play(make_play(2, 200, 200, EndReason.FINISHED))
    recorder.close()
    assert [play.track_id for play in recorder.get_unlogged_plays()] == [1]
