"""`DatasetCache` stays consistent with the store."""

import numpy as np
import pytest

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track import Origin, Tags
from engine.recommend.data import cache
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays


def get_played_tracks(engine):
    with engine.recommender.lock_dataset() as dataset:
        return dataset.interactions.plays["track"].tolist()


@pytest.fixture
def snapshot_tracks(engine, monkeypatch):
    """Five tracks played once each, with a saved snapshot."""
    monkeypatch.setattr(cache, "SNAPSHOT_INTERVAL_ROWS", 5)
    ids = add_tracks(engine, make_unrelated_tags(5))
    record_plays(engine, ids)
    get_played_tracks(engine)
    assert (engine.paths.learned_directory / "signals.npz").exists()
    return ids


def test_plays_and_tracks_from_another_engine_are_synchronized(engine, snapshot_tracks):
    other = Engine()
    new_tracks = add_tracks(other, [Tags("New", "Newcomer")])
    record_plays(other, new_tracks, START_TIME + 5000)
    assert get_played_tracks(engine) == snapshot_tracks + new_tracks


def test_a_restart_reads_only_the_plays_after_the_snapshot(engine, snapshot_tracks):
    record_plays(engine, snapshot_tracks[:2], START_TIME + 5000)
    with (
        engine.store.write_transaction() as db
    ):  # no revision changes, so only rereading rows shows it
        db.execute("UPDATE plays SET track_id = 1 WHERE id <= 5")
    assert get_played_tracks(Engine()) == snapshot_tracks + snapshot_tracks[:2]


@pytest.mark.parametrize("corrupt", [lambda b: b"", lambda b: b[:900], lambda b: b"text" * 99])
def test_a_corrupt_snapshot_is_rebuilt(engine, snapshot_tracks, corrupt):
    snapshot = engine.paths.learned_directory / "signals.npz"
    snapshot.write_bytes(corrupt(snapshot.read_bytes()))
    assert get_played_tracks(Engine()) == snapshot_tracks


def test_a_snapshot_of_another_store_is_not_used(engine, snapshot_tracks, tmp_path):
    other = Engine(tmp_path)
    ids = add_tracks(other, make_unrelated_tags(5))
    record_plays(other, ids[::-1])
    other.paths.learned_directory.mkdir(parents=True)
    (engine.paths.learned_directory / "signals.npz").rename(
        other.paths.learned_directory / "signals.npz"
    )
    assert get_played_tracks(other) == ids[::-1]


def test_a_backdated_play_is_sorted_chronologically(engine, snapshot_tracks):
    record_plays(engine, snapshot_tracks[-1:], START_TIME - 86400)
    assert (
        get_played_tracks(engine)
        == get_played_tracks(Engine())
        == snapshot_tracks[-1:] + snapshot_tracks
    )


def test_plays_from_a_coarse_clock_keep_insertion_order(engine):
    ids = add_tracks(engine, make_unrelated_tags(3))
    engine.history.add_plays(
        [Play(ids[2], START_TIME), Play(ids[2], START_TIME), Play(ids[0], START_TIME - 50)]
    )
    assert get_played_tracks(engine) == [ids[2], ids[2], ids[0]]


def test_erased_plays_are_removed_from_the_dataset_and_the_snapshot(engine, snapshot_tracks):
    engine.history.erase_period(START_TIME, START_TIME + 400)
    assert not (engine.paths.learned_directory / "signals.npz").exists()
    assert get_played_tracks(engine) == get_played_tracks(Engine()) == snapshot_tracks[2:]


def test_history_follows_a_retag(engine, snapshot_tracks):
    engine.tracks.save_tracks({"test:0": Tags("Renamed", "Artist 1", duration=200)}, Origin.HOST)
    with engine.recommender.lock_dataset() as dataset:
        tags = dataset.catalog.tracks[snapshot_tracks[0]]
        assert dataset.interactions.song_excitation.get_total("play_count")[tags["song"]] == 1
        assert dataset.interactions.artist_excitation.get_total("play_count")[tags["artist"]] == 2
        assert np.count_nonzero(dataset.interactions.song_excitation.get_total("play_count")) == 5


def test_a_future_dated_play_does_not_cause_repeated_rebuilds(engine, snapshot_tracks):
    record_plays(engine, snapshot_tracks[:1], START_TIME + 3e9)
    record_plays(engine, snapshot_tracks[1:2], START_TIME + 5000)
    with engine.recommender.lock_dataset() as dataset:
        before = dataset.interactions
    record_plays(engine, snapshot_tracks[2:3], START_TIME + 6000)
    assert get_played_tracks(engine) == snapshot_tracks + snapshot_tracks[:3]
    with engine.recommender.lock_dataset() as dataset:
        assert dataset.interactions is before
