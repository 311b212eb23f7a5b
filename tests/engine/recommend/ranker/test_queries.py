"""Training and inference compute the same features, and neither sees future data."""

import random

import numpy as np
import pytest

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track import Tags
from engine.recommend.features.extractor import FeatureExtractor
from engine.recommend.ranker.queries import (
    find_target_indices,
    generate_next_queries,
    generate_playlist_queries,
    generate_session_queries,
)
from tests.support.library import START_TIME, add_tracks

TAGS = [Tags(f"Song {n}", f"Artist {n % 9}", f"Album {n % 18}", duration=200) for n in range(60)]


def make_random_plays(seed, count, start=START_TIME):
    rng = random.Random(seed)
    plays = []
    for _ in range(count):
        plays.append(Play(rng.randint(1, 50), start, rng.choice([1, 20, 200, 200, 200])))
        start += plays[-1].played + (rng.random() < 0.05) * 40_000
    return plays


def build_dataset(directory, plays, playlists=()):
    engine = Engine(directory)
    add_tracks(engine, TAGS)
    engine.history.add_plays(plays)
    for entries in playlists:
        engine.playlists.create_playlist("List", entries)
    with engine.recommender.lock_dataset() as dataset:
        return dataset


def compute_ranker_inputs(dataset, request):
    extractor = FeatureExtractor(dataset, request)
    songs, _ = extractor.generate_candidates()
    matrix = extractor.compute_matrix(songs)
    return np.concatenate(
        [part.ravel() for part in (songs, matrix.features, matrix.content, matrix.context)]
    )


@pytest.fixture
def past_plays():
    return make_random_plays(0, 400)


def test_later_plays_leave_an_earlier_example_unchanged(tmp_path, past_plays):
    future = past_plays[-1].started_at + 200
    inputs = []
    for seed in (1, 2):
        # The play being predicted differs too, in its track and in its length.
        full_dataset = build_dataset(
            tmp_path / str(seed), past_plays + make_random_plays(seed, 300, future)
        )
        queries = generate_next_queries(full_dataset, np.array([150, 400]), None)
        inputs.append(
            np.concatenate(
                [compute_ranker_inputs(query.dataset, query.request) for query in queries]
            )
        )
    assert np.array_equal(*inputs)


def test_replayed_features_equal_those_computed_at_the_time(tmp_path, past_plays):
    full_dataset = build_dataset(tmp_path / "whole", past_plays)
    indices = find_target_indices(full_dataset.interactions)[::40]
    for index, query in zip(
        indices, generate_next_queries(full_dataset, indices, None), strict=True
    ):
        past_dataset = build_dataset(tmp_path / str(index), past_plays[:index])
        assert compute_ranker_inputs(query.dataset, query.request) == pytest.approx(
            compute_ranker_inputs(past_dataset, query.request), abs=1e-3
        )


def test_a_session_query_excludes_its_own_plays(tmp_path, past_plays):
    full_dataset = build_dataset(tmp_path, past_plays)
    interactions = full_dataset.interactions
    count = 0
    for query in generate_session_queries(
        full_dataset, range(len(interactions)), 20, None, np.random.default_rng(0)
    ):
        past_play_count = len(query.dataset.interactions)
        count = count + 1
        session_songs = interactions.songs.ids[
            interactions.session_ids == interactions.session_ids[past_play_count]
        ]
        assert set(query.targets) <= set(
            session_songs[
                -(
                    interactions.session_ids[past_play_count:]
                    == interactions.session_ids[past_play_count]
                ).sum() :
            ]
        )
    assert count == 20


def test_a_playlist_query_excludes_its_own_playlist(tmp_path):
    full_dataset = build_dataset(tmp_path, [], [range(n, n + 6) for n in range(1, 30, 6)])
    queries = list(generate_playlist_queries(full_dataset, 12, np.random.default_rng(0)))
    assert len(queries) == 5
    for query in queries:
        list_counts = query.dataset.item_lists.lists_by_song.sizes
        assert list_counts.sum() == 24
        assert not list_counts[query.targets].any()


def test_a_library_built_from_playlists_leaks_no_target(tmp_path):
    full_dataset = build_dataset(tmp_path, [], [range(n, n + 6) for n in range(1, 60, 6)])
    assert not list(generate_playlist_queries(full_dataset, 12, np.random.default_rng(0)))


def test_replay_excludes_a_playlist_saved_later(tmp_path, past_plays):
    full_dataset = build_dataset(tmp_path, past_plays, [[play.track_id for play in past_plays]])
    query = next(generate_next_queries(full_dataset, np.array([300]), None))
    assert len(full_dataset.playlists.track) == 400
    assert not len(query.dataset.playlists.track)
