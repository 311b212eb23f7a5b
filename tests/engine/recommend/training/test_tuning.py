"""Local training, in the real worker process."""

import random
import subprocess
import sys
import threading

import numpy as np
import pytest

from engine.engine import Engine
from engine.errors import CancelledError
from engine.history.play import SelectionSource
from engine.recommend.models import TrainedModel
from engine.recommend.ranker.network import STARTING_WEIGHTS_FILE, load_starting_weights
from engine.recommend.request import Task
from engine.recommend.training import tuning
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays
from tests.support.ranking import get_top_track, rank_tracks


@pytest.fixture
def cycle(engine):
    ids = add_tracks(engine, make_unrelated_tags(40))[:20]
    record_plays(engine, ids * 15)
    return ids


def test_the_worker_trains_a_model_that_survives_a_restart(engine):
    # A pattern for tuning to learn: the next track is always one or two positions later.
    ids = add_tracks(engine, make_unrelated_tags(40))
    rng = random.Random(0)
    plays = [0]
    while len(plays) < 300:
        plays.append((plays[-1] + rng.choice((1, 2))) % 20)
    record_plays(engine, [ids[n] for n in plays])
    likely = {ids[(plays[-1] + step) % 20] for step in (1, 2)}
    assert engine.recommender.is_training_due()
    metrics = engine.recommender.train_model()
    assert metrics["plays"] == 300
    assert metrics["next_loss_after"] < metrics["next_loss_before"]
    for instance in (engine, Engine()):
        assert not instance.recommender.is_training_due()
        tuned = instance.recommender.get_trained_model().get_weights(Task.NEXT)
        assert not np.array_equal(tuned["first"], load_starting_weights(Task.NEXT)["first"])
        assert get_top_track(rank_tracks(instance, START_TIME + 300 * 200)) in likely

    (engine.paths.learned_directory / "segue.npz").write_bytes(b"damaged")
    assert Engine().recommender.is_training_due()
    assert get_top_track(rank_tracks(Engine(), START_TIME + 300 * 200)) in likely


def test_auto_queue_is_tuned_on_the_sessions_of_the_history(engine):
    # Each day's session is a sample of one of four disjoint groups of tracks.
    ids = add_tracks(engine, make_unrelated_tags(240))
    rng = random.Random(0)
    for day in range(32):
        record_plays(engine, rng.sample(ids[day % 4 :: 4], 12), START_TIME + day * 86400)
    with engine.recommender.lock_dataset() as dataset:
        trained_model, metrics = tuning.train_model(dataset, "segue", TrainedModel())
    assert metrics["queue_loss_after"] < metrics["queue_loss_before"]
    assert trained_model.get_weights(Task.QUEUE) is not load_starting_weights(Task.QUEUE)


def test_the_hawkes_model_learns_two_tastes_and_is_discarded_on_erasure(engine):
    ids = add_tracks(engine, make_unrelated_tags(40))
    rng = random.Random(0)
    now = START_TIME
    for day in range(41):
        now = record_plays(engine, rng.sample(ids[day % 2 :: 2], 15), START_TIME + day * 86400)
    engine.recommender.train_model("hawkes")
    assert set(list(rank_tracks(engine, now, model="hawkes"))[:10]) <= set(ids[0::2])
    engine.history.erase_period(START_TIME, START_TIME + 1)
    assert engine.recommender.get_trained_model("hawkes").hawkes is None


def test_training_can_be_cancelled(engine, cycle):
    stop = threading.Event()
    stop.set()
    with pytest.raises(CancelledError):
        engine.recommender.train_model(stop=stop)
    assert engine.recommender.is_training_due()


def test_an_empty_history_keeps_the_starting_weights(engine):
    assert not engine.recommender.is_training_due()
    with engine.recommender.lock_dataset() as dataset:
        trained_model, metrics = tuning.train_model(dataset, "segue", TrainedModel())
    assert not metrics["next_improved"]
    assert trained_model.get_weights(Task.NEXT) is load_starting_weights(Task.NEXT)


def test_tuned_weights_with_a_higher_loss_are_discarded(engine, cycle, monkeypatch):
    monkeypatch.setattr(
        tuning,
        "fit_ranker",
        lambda weights, *_: {**weights, "signal_scale": 0 * weights["signal_scale"]},
    )
    with engine.recommender.lock_dataset() as dataset:
        trained_model, metrics = tuning.train_model(dataset, "segue", TrainedModel())
    assert metrics["next_loss_after"] > metrics["next_loss_before"]
    assert trained_model.get_weights(Task.NEXT) is load_starting_weights(Task.NEXT)


def test_evaluation_excludes_recommended_plays(engine):
    ids = add_tracks(engine, make_unrelated_tags(101))
    now = record_plays(engine, ids[:50] * 3, chosen_by=SelectionSource.SEGUE)
    record_plays(engine, ids[:40], now)
    result = engine.recommender.evaluate_ranker()
    assert (result.plays, result.segue, result.shuffle) == (40, 1, 0.1)
    assert result.most_played < 0.5


def test_inference_does_not_import_torch(engine, cycle):
    script = """if True:
        import sys
        from engine.engine import Engine
        assert Engine().recommendations.get_next_up(3, at=2e9)
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_starting_weights_are_small():
    assert STARTING_WEIGHTS_FILE.stat().st_size < 1_000_000
