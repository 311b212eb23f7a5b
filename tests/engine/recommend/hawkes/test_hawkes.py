import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from engine.recommend.hawkes.examples import SequenceDataset, UserHistory
from engine.recommend.hawkes.model import UNSEEN_SCORE, HawkesModel
from engine.recommend.hawkes.options import Gate, HawkesOptions, InterestSource
from engine.recommend.hawkes.training import HawkesTrainer, fit_hawkes

SMALL = HawkesOptions(dimensions=16, batch_size=128, max_steps=150, learning_rate=0.05)
VARIANTS = [
    replace(SMALL, interest_source=interest_source, gate=gate)
    for interest_source in InterestSource
    for gate in Gate
]
every_variant = pytest.mark.parametrize(
    "options", VARIANTS, ids=lambda options: f"{options.interest_source.name}-{options.gate.name}"
)


def make_history(songs, interest=1.0, weight=1.0):
    ones = np.ones(len(songs))
    return UserHistory(
        np.array(songs), 200.0 * np.arange(len(songs)), interest * ones, weight * ones
    )


def make_random_history(seed, plays=60):
    random = np.random.default_rng(seed)
    return make_history(random.integers(12, size=plays) * 7, random.random(plays))


def get_top_songs(model, candidates, songs, count):
    scores = model.compute_intensity(candidates, songs, [1, 1, 1], [600, 400, 200])
    return {candidates[i] for i in np.argsort(-scores)[:count]}


@every_variant
def test_the_current_album_ranks_first(options):
    # Equal play counts: only the last plays reveal the answer.
    albums = np.arange(100, 160).reshape(6, 10)
    random = np.random.default_rng(0)
    songs = np.concatenate([random.permutation(album) for album in [*albums] * 20])
    model = fit_hawkes([make_history(songs)], options, seed=0)
    for album in albums:
        candidates = np.setdiff1d(albums, album[:3])
        assert get_top_songs(model, candidates, album[:3], count=7) == set(album[3:])


def test_each_user_has_separate_long_term_preferences():
    random = np.random.default_rng(0)
    weekly = 7 * 86400.0 * np.arange(400)  # too far apart to excite each other
    histories = [make_history(random.integers(low, low + 10, 400)) for low in (0, 10)]
    model = fit_hawkes(
        [history._replace(started_at=weekly) for history in histories], SMALL, seed=0
    )
    for user in (0, 1):
        scores = model.compute_intensity(range(20), [], [], [], user=user)
        assert set(np.argsort(-scores)[:10] // 10) == {user}


def test_a_zero_weight_play_is_not_a_training_target():
    songs = np.random.default_rng(0).choice(10, 600, p=[0.55] + [0.05] * 9)
    model = fit_hawkes([make_history(songs, weight=songs != 0)], SMALL, seed=0)
    assert model.compute_intensity(range(10), [0, 0, 0], [1, 1, 1], [600, 400, 200]).argmin() == 0


@pytest.mark.parametrize(
    ("interest_source", "factors"),
    [
        (InterestSource.OFF, [1, 1]),
        (InterestSource.HISTORY, [np.e**0.5 - 1] * 2),
        (InterestSource.CANDIDATE, [np.e**2 - 1, 0]),
    ],
)
def test_intensity_matches_the_worked_example(interest_source, factors):
    model = HawkesModel(
        songs=np.array([5, 9]),
        vectors=np.float32([[1, 0], [2, 1]]),
        user_vectors=np.float32([[0, 4]]),
        decays=np.float32([np.log(2)]),
        gate_weights=np.zeros((4, 2), np.float32),
        gate_bias=np.float32([-5, np.log(3)]),  # shares of 1/4 and 3/4, after the ReLU
        mean_interest=np.float32([[1, 0]]),
        interest_source=interest_source,
        gamma=2.0,
    )
    expected = np.array([0, 4]) / 4 + 3 / 4 * np.array([1, 2]) * factors / 2
    assert model.compute_intensity([5, 9], [5], [0.25], [3600]) == pytest.approx(expected)


@every_variant
def test_numpy_scores_equal_torch_scores(options):
    dataset = SequenceDataset([make_random_history(1), make_random_history(2)])
    trainer = HawkesTrainer(dataset, options, seed=0)
    for _ in range(20):
        trainer.train_batch(dataset.targets)
    model = trainer.export_model()
    rows = np.arange(len(dataset.songs))
    for play in (0, 2, 59, 60, 61, 119):
        plays = np.array([play])
        user = dataset.user[play]
        before = slice(dataset.starts[user], play)
        numpy_scores = model.compute_intensity(
            dataset.songs,
            dataset.songs[dataset.rows[before]],
            dataset.interest[before],
            dataset.started_at[play] - dataset.started_at[before],
            user=user,
            candidate_interest=dataset.get_candidate_interest(plays, rows)[0],
        )
        torch_scores = trainer.compute_scores(plays, rows[None]).detach().numpy()[0]
        assert numpy_scores == pytest.approx(torch_scores, abs=1e-4)


@every_variant
def test_a_score_is_independent_of_current_and_later_interest(options):
    def compute_scores(changed):
        history = make_random_history(3)
        history.interest[changed] = 1 - history.interest[changed]
        dataset = SequenceDataset([history])
        trainer = HawkesTrainer(dataset, options, seed=0)
        return trainer.compute_scores(np.array([40]), np.arange(len(dataset.songs))[None]).tolist()

    assert compute_scores(np.s_[40:]) == compute_scores(np.s_[:0])
    assert (compute_scores(np.s_[39:40]) == compute_scores(np.s_[:0])) == (
        options.interest_source is InterestSource.OFF
    )


def test_mean_interest_uses_only_earlier_plays_of_the_same_user():
    dataset = SequenceDataset(
        [make_history([1, 2], 0.0), make_history([1, 2, 1, 1], np.array([0.2, 0.9, 0.4, 1.0]))]
    )
    assert dataset.get_candidate_interest(np.array([3, 5]), np.arange(2)) == pytest.approx(
        np.array([[0.2, 0.2], [0.3, 0.9]])
    )


def test_unseen_songs_rank_last_and_add_no_excitation():
    model = fit_hawkes([make_random_history(4)], SMALL, seed=0)
    scores = model.compute_intensity([-1, 7, 8, 10**12], [14], [1], [60])
    assert list(scores == UNSEEN_SCORE) == [True, False, True, True]
    assert model.compute_intensity([7], [14, 999], [1, 1], [60, 30]) == pytest.approx(scores[1])


@pytest.mark.parametrize(
    "history", [make_history([]), make_history([3]), make_history([3, 4], weight=0.0)]
)
def test_a_degenerate_history_gives_finite_scores(history):
    model = fit_hawkes([history], SMALL, seed=0)
    assert np.isfinite(model.compute_intensity([3, 4], [3], [1], [-1e9])).all()
    assert model.compute_intensity([], [], [], []).shape == (0,)


@every_variant
def test_a_model_round_trips_through_a_file_and_is_deterministic(options, tmp_path):
    first, second = (
        fit_hawkes([make_random_history(5)], replace(options, epochs=5), seed=1) for _ in range(2)
    )
    np.savez(tmp_path / "model.npz", **first.to_arrays())
    with np.load(tmp_path / "model.npz") as arrays:
        loaded = HawkesModel.from_arrays(arrays)
    arguments = (first.songs, [7, 14], [0.3, 1], [400, 200])
    assert np.array_equal(
        loaded.compute_intensity(*arguments), second.compute_intensity(*arguments)
    )


def test_inference_does_not_import_torch():
    code = "import sys, engine.recommend.hawkes.examples; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
