from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest

from benchmarks.papers.continuation import comparators
from benchmarks.papers.continuation.__main__ import compute_ranks, evaluate_methods
from benchmarks.papers.continuation.methods import METHODS
from benchmarks.papers.continuation.splits import (
    Corpus,
    Query,
    generate_folds,
    generate_windows,
    split_sessions,
)
from benchmarks.papers.experiment import Experiment
from engine.recommend.random_walk import GraphData

SECONDS_PER_DAY = 86400
# Playlists [0 1 2], [0 2] and [2 3 4]; owner 1 owns the last. Tracks 0 and 1 share an artist, as
# do 2 and 3. The tracks occur 2, 1, 3, 1 and 1 times.
CORPUS = Corpus(
    GraphData(
        playlist=np.array([0, 0, 0, 1, 1, 2, 2, 2]),
        track=np.array([0, 1, 2, 0, 2, 2, 3, 4]),
        owner=np.array([0, 0, 1]),
        artist=np.array([1, 1, 2, 2, 3]),
    )
)
# The cosine similarities of the query [0] with playlists 0 and 1.
COSINE_0 = 1 / sqrt(3)
COSINE_1 = 1 / sqrt(2)


def score_other_tracks(fit_scorer, tracks, corpus=CORPUS, **query_fields):
    """Return the scores of all tracks except those of the query."""
    scores = fit_scorer(corpus)(Query(np.array(tracks), **query_fields))
    return list(np.delete(scores, tracks))


@pytest.mark.parametrize(
    ("fit_scorer", "tracks", "expected"),
    [
        (comparators.fit_sagh, [1], [2, 0, 0, 0]),
        (comparators.fit_cagh, [0], [1, 3 * 2 / sqrt(6), 2 / sqrt(6), 0]),
        (comparators.fit_knn, [0], [COSINE_0, COSINE_0 + COSINE_1, 0, 0]),
        # The rules with antecedents {0}, {2} and {0, 2}.
        (comparators.fit_association_rules, [0, 2], [1 / 2 + 1 / 3 + 1 / 2, 1 / 3, 1 / 3]),
        (comparators.fit_cf, [0, 3], [1, 1 + 1 + 1 / 3, 1 / 3]),
        (comparators.fit_cpa, [0], [COSINE_0 + 1, COSINE_0 + COSINE_1, 0, 0]),
        (comparators.fit_cpa, [0, 3], [1 / sqrt(6), 2 / sqrt(6) + 1 / 2, 1 / sqrt(6)]),
        (comparators.fit_lcta, [0], [0.55 / 2 + 0.45, 0.55, 0, 0]),
    ],
)
def test_scores_match_closed_form_values(fit_scorer, tracks, expected):
    assert score_other_tracks(fit_scorer, tracks) == pytest.approx(expected)


def test_lcta_upweights_rare_tracks_and_artists():
    weight_0 = log(3 / 2 + 1) / 3
    weight_3 = log(3 / 1 + 1) / 2
    track_scores = np.array([weight_0, 2 * weight_0 + weight_3, weight_3])
    artist_scores = np.array([1 / 3 * log(3 / 2 + 1), 3 / 4 * log(3 / 3 + 1), 0])
    expected = 0.55 * track_scores / track_scores.max() + 0.45 * artist_scores / artist_scores.max()
    assert score_other_tracks(comparators.fit_lcta, [0, 3]) == pytest.approx(list(expected))


def test_neighbor_count_and_rule_window_limit_the_scores(monkeypatch):
    monkeypatch.setattr(comparators, "NEIGHBOR_COUNT", 1)
    monkeypatch.setattr(comparators, "RULE_WINDOW", 1)
    assert score_other_tracks(comparators.fit_knn, [0]) == pytest.approx([0, COSINE_1, 0, 0])
    rule_scores = score_other_tracks(comparators.fit_association_rules, [0, 2])
    assert rule_scores[0] == pytest.approx(1 / 2 + 1 / 3)


def test_mltp_adds_the_owners_long_term_preferences(monkeypatch):
    monkeypatch.setattr(comparators, "MLTP_RECENT_LIST_COUNT", 1)
    assert score_other_tracks(comparators.fit_mltp, [0], owner=7)[2:] == [0, 0]
    assert min(score_other_tracks(comparators.fit_mltp, [0], owner=1)[2:]) > 0
    undated = score_other_tracks(comparators.fit_mltp, [3], owner=0)
    dated = score_other_tracks(comparators.fit_mltp, [3], replace(CORPUS, plays=[{}]), owner=0)
    # Track 1 is not in the owner's most recent list.
    assert dated[1] / dated[0] < undated[1] / undated[0]


def make_row(track, **fields):
    names = {"uri": f"song:{track}", "artist": f"a{track // 5}", "title": f"t{track}"}
    return names | {"album": "", "duration_s": "200", "played_s": ""} | fields


def make_clustered_lists(count):
    """Return lists of eight tracks, each drawn from one of six clusters of ten."""
    rng = np.random.default_rng(0)
    return [index % 6 * 10 + rng.permutation(10)[:8] for index in range(count)]


PLAYLIST_ROWS = [
    make_row(track, playlist=str(index), user=f"u{index % 6}")
    for index, tracks in enumerate(make_clustered_lists(48))
    for track in tracks
]
PLAY_ROWS = [
    make_row(track, started_at=str(SECONDS_PER_DAY * day + 200 * position))
    for day, tracks in enumerate(make_clustered_lists(45))
    for position, track in enumerate(tracks)
]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
@pytest.mark.parametrize(
    ("generate_splits", "rows"), [(generate_folds, PLAYLIST_ROWS), (generate_windows, PLAY_ROWS)]
)
def test_every_method_ranks_the_querys_cluster_first(method, generate_splits, rows):
    if method.name == "ALS":
        pytest.importorskip("implicit")
    ranks = compute_ranks(method, next(generate_splits(rows)), max_cases=10)
    # Three tracks of the cluster remain. Random walks are evaluated after two steps.
    assert np.median(ranks[:, min(1, ranks.shape[1] - 1)]) <= 3


def test_each_playlist_is_tested_once_and_is_not_in_that_folds_training_set():
    splits = list(generate_folds(PLAYLIST_ROWS))
    test_lists_by_fold = [
        [(*query.tracks, target) for query, target in split.test_cases] for split in splits
    ]
    assert len({tracks for test_lists in test_lists_by_fold for tracks in test_lists}) == 48
    for split, test_lists in zip(splits, test_lists_by_fold, strict=True):
        training_lists = map(tuple, split.corpus.graph_data.track.reshape(36, 8))
        assert not set(test_lists) & set(training_lists)


def test_window_trains_only_on_plays_before_its_test_block():
    days = [
        (
            {int(play["started_at"]) // SECONDS_PER_DAY for play in split.corpus.plays},
            {query.at // SECONDS_PER_DAY for query, _ in split.test_cases},
        )
        for split in generate_windows(PLAY_ROWS)
    ]
    assert days == [
        (set(range(start, start + 25)), set(range(start + 25, start + 30)))
        for start in (0, 5, 10, 15)
    ]


def test_sessions_contain_distinct_positive_tracks():
    plays = [(1, 0, "200"), (2, 200, "9"), (3, 209, "100"), (1, 400, ""), (4, 2201, "")]
    rows = [make_row(track, started_at=str(at), played_s=played) for track, at, played in plays]
    titles = [[play["title"] for play in session] for session in split_sessions(rows)]
    assert titles == [["t1", "t3"]]


def test_unsolvable_cases_count_as_misses(tmp_path):
    unsolvable = [make_row(100 + index, playlist=f"x{index // 2}", user="") for index in range(32)]
    experiment = Experiment(tmp_path, tmp_path, name_pattern="kNN")
    splits = generate_folds(PLAYLIST_ROWS + unsolvable)
    ranks_by_method, weights = evaluate_methods(experiment, "clustered", splits)
    assert list(ranks_by_method) == ["kNN"]
    assert weights @ (ranks_by_method["kNN"] <= 3) == pytest.approx(48 / 64)
