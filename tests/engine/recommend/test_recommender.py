"""Rebuilding the dataset after the past changes."""

import threading

import pytest

from engine.recommend.data import cache
from engine.recommend.recommender import Recommender
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays
from tests.support.players import wait_until


@pytest.fixture
def track_ids(engine, monkeypatch):
    monkeypatch.setattr(cache, "MIN_DEFERRED_PLAYS", 5)
    track_ids = add_tracks(engine, make_unrelated_tags(10))
    record_plays(engine, track_ids)
    assert count_plays(engine) == 10
    return track_ids


def count_plays(engine):
    with engine.recommender.lock_dataset() as dataset:
        return len(dataset.interactions)


def test_a_backdated_play_is_replayed_in_the_background(engine, track_ids, monkeypatch):
    may_rebuild = threading.Event()
    rebuild_cache = Recommender._rebuild_cache

    def rebuild_when_allowed(recommender, future):
        may_rebuild.wait()
        rebuild_cache(recommender, future)

    monkeypatch.setattr(Recommender, "_rebuild_cache", rebuild_when_allowed)
    record_plays(engine, track_ids[:1], START_TIME - 86_400)

    assert len(engine.recommendations.get_next_up(3, at=START_TIME + 86_400)) == 3
    assert count_plays(engine) == 10
    may_rebuild.set()
    wait_until(lambda: count_plays(engine) == 11)


def test_erased_plays_never_serve_a_request(engine, track_ids):
    engine.history.erase_period(START_TIME, START_TIME + 1)

    assert count_plays(engine) == 9
