from dataclasses import replace

import numpy as np
import pytest

from benchmarks.papers.next_track.comparators import Rdr, Shan, create_transition_scorer
from benchmarks.papers.next_track.embeddings import (
    FullLeakDataset,
    Hawkes,
    TargetLeakDataset,
    train_scorer,
)
from benchmarks.papers.next_track.methods import PAPER_OPTIONS
from benchmarks.papers.next_track.segue import evaluate_segue
from benchmarks.papers.next_track.split import create_split
from engine.recommend.hawkes.examples import SequenceDataset, UserHistory
from engine.recommend.hawkes.options import InterestSource

FAST_OPTIONS = replace(PAPER_OPTIONS, dimensions=8, batch_size=64, learning_rate=0.03, epochs=4)
MODELS = [
    (Shan, InterestSource.OFF),
    (Rdr, InterestSource.OFF),
    *((Hawkes, interest_source) for interest_source in InterestSource),
]


def make_split(tracks_by_user, gaps=(200,)):
    return create_split(
        [
            {"user": str(user), "track": f"t{track}", "started_at": str(at), "duration_s": "200"}
            for user, tracks in enumerate(tracks_by_user)
            for track, at in zip(tracks, np.resize(gaps, len(tracks)).cumsum(), strict=True)
        ]
    )


def make_clustered_split():
    """Return five users, each of whom plays only ten of the fifty tracks."""
    rng = np.random.default_rng(0)
    return make_split([10 * user + rng.integers(10, size=400) for user in range(5)], (200, 90))


def test_split_follows_the_paper_and_derives_interest_from_gaps():
    split = make_split([[0, 1, 1, 2, 3] * 8] * 5, gaps=(50, 900))
    dataset = split.dataset
    (test_user,) = set(dataset.user[split.test_plays])
    non_repeat_indices = [index for index in range(20, 40) if index % 5 != 2]
    assert list(split.test_plays % 40) == non_repeat_indices
    assert test_user not in dataset.user[split.validation_plays]
    assert not dataset.weight[[*split.test_plays, *split.validation_plays]].any()
    assert list(dataset.interest[:3]) == [1, 0.25, 1]


@pytest.mark.parametrize(("model_class", "interest_source"), MODELS)
def test_embedding_model_learns_each_users_cluster(model_class, interest_source):
    split = make_clustered_split()
    model = model_class(split.dataset, replace(FAST_OPTIONS, interest_source=interest_source), 0)
    ranks = split.compute_ranks(train_scorer(model, split), split.test_plays)
    assert np.mean(ranks <= 10) > 0.8  # Chance is 0.2.


def test_shan_uses_the_recent_plays():
    rng = np.random.default_rng(0)
    albums_by_user = [
        [10 * album + rng.permutation(10) for album in rng.integers(5, size=60)] for _ in range(5)
    ]
    split = make_split(map(np.concatenate, albums_by_user))
    scorer = train_scorer(Shan(split.dataset, FAST_OPTIONS, 0), split)
    ranks = split.compute_ranks(scorer, split.test_plays)
    assert np.mean(ranks <= 10) > 0.6  # Long-term preferences alone give 0.2.


@pytest.mark.parametrize(("model_class", "interest_source"), MODELS)
def test_only_leaking_datasets_depend_on_the_predicted_play(model_class, interest_source):
    split = make_clustered_split()
    plays = split.test_plays[:1]
    options = replace(FAST_OPTIONS, interest_source=interest_source)

    def compute_scores(dataset_class, alter_future):
        songs, started_at, interest, weight = map(
            np.concatenate, zip(*split.histories, strict=True)
        )
        if alter_future:
            future = slice(plays[0], plays[0] + 200)
            songs[future] = songs[future][::-1]
            interest[future] = 0.01
        columns = np.stack([songs, started_at, interest, weight])
        columns_by_user = columns.reshape(4, 5, -1).swapaxes(0, 1)
        histories = [UserHistory(*user_columns) for user_columns in columns_by_user]
        model = model_class(dataset_class(histories), options, 0)
        model.train_batch(model.dataset.targets)
        return model.create_scorer()(plays).tolist()

    assert compute_scores(SequenceDataset, False) == compute_scores(SequenceDataset, True)
    if interest_source is InterestSource.CANDIDATE:
        assert compute_scores(TargetLeakDataset, False) != compute_scores(TargetLeakDataset, True)
        assert compute_scores(FullLeakDataset, False) != compute_scores(FullLeakDataset, True)


def test_hawkes_scorer_matches_the_training_scores():
    split = make_clustered_split()
    options = replace(FAST_OPTIONS, interest_source=InterestSource.CANDIDATE)
    model = Hawkes(split.dataset, options, 0)
    plays = split.test_plays[:5]
    expected = model.compute_scores(plays, np.tile(np.arange(50), (5, 1))).detach().numpy()
    assert model.create_scorer()(plays) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("live", "pooled", "expected"),
    [(False, False, [0, 2, 1, 0]), (True, False, [0, 2, 1, 1]), (False, True, [0, 2, 2, 0])],
)
def test_transition_counts_include_only_the_selected_plays(live, pooled, expected):
    weights = [0] + [1] * 6 + [0] * 3
    history = UserHistory([0, 1, 0, 2, 0, 1, 0, 3, 0, 3], range(10), np.ones(10), weights)
    dataset = SequenceDataset([history, UserHistory([0, 2], [0, 1], [1, 1], [0, 1])])
    scores = create_transition_scorer(dataset, live, pooled)(np.array([9]))
    assert list(scores[0].astype(int)) == expected


def test_segue_ranks_each_play_before_recording_it():
    # A repeating sequence, followed by one unpredictable play.
    split = make_split([[*list(range(30)) * 4, 99]] * 5)
    frozen, live, _ = evaluate_segue(split, split.test_plays[[5, 20, -1]])
    assert list(frozen[:2]) == list(live[:2]) == [1, 1]
    assert min(frozen[2], live[2]) > 1


def test_only_pooled_segue_predicts_a_sequence_from_other_users():
    split = make_split([range(120)] * 5)
    _, live, pooled = evaluate_segue(split, split.test_plays[5:40:5])
    assert pooled.max() <= 10 < np.median(live)
