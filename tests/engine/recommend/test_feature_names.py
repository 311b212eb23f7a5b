"""Model files match weights to feature columns by name."""

import numpy as np
import pytest

from engine.errors import SegueError
from engine.recommend.features.context_features import compute_context_features
from engine.recommend.features.extractor import FeatureExtractor, get_input_names
from engine.recommend.models import TrainedModel
from engine.recommend.ranker import network
from engine.recommend.request import RankingRequest, Task
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays


def read_arrays(path):
    with np.load(path) as arrays:
        return dict(arrays)


def reverse_columns(arrays, task):
    """Return `arrays` with the network's feature and context columns in reverse order."""
    reversed_arrays = dict(arrays)
    row_keys = ("feature_names", "signal_mean", "signal_scale", "first", "direct_bias")
    for key in (*row_keys, "context_names", "mood_mean", "mood_scale", "mood"):
        reversed_arrays[f"{task}.{key}"] = arrays[f"{task}.{key}"][::-1]
    reversed_arrays[f"{task}.direct"] = arrays[f"{task}.direct"][:, ::-1]
    return reversed_arrays


@pytest.mark.parametrize("task", Task)
def test_feature_names_are_unique(task):
    names = np.concatenate(list(network.get_name_arrays(task).values()))
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("task", Task)
def test_tuned_weights_load_in_any_column_order(tmp_path, task):
    expected = dict(network.load_starting_weights(task))
    TrainedModel(tuned_weights={task: expected}).save_file(tmp_path, "segue", "stamp")
    arrays = reverse_columns(read_arrays(tmp_path / "segue.npz"), task)
    for key in (f"{task}.library", f"{task}.library_names"):
        arrays[key] = arrays[key][::-1]
    np.savez(tmp_path / "segue.npz", **arrays)
    np.testing.assert_equal(
        TrainedModel.load_file(tmp_path, "segue", "stamp").tuned_weights[task], expected
    )


@pytest.mark.parametrize("task", Task)
def test_starting_weights_load_in_any_column_order(tmp_path, monkeypatch, task):
    expected = network.load_starting_weights(task)
    path = tmp_path / "ranker.npz"
    np.savez(path, **reverse_columns(read_arrays(network.STARTING_WEIGHTS_FILE), task))
    monkeypatch.setattr(network, "STARTING_WEIGHTS_FILE", path)
    np.testing.assert_equal(network.load_starting_weights.__wrapped__(task), expected)


def test_mismatched_starting_weights_raise_an_error_that_names_the_features(tmp_path, monkeypatch):
    arrays = read_arrays(network.STARTING_WEIGHTS_FILE)
    missing_name = str(arrays["next.feature_names"][0])
    arrays["next.feature_names"][0] = "obsolete"
    np.savez(tmp_path / "ranker.npz", **arrays)
    monkeypatch.setattr(network, "STARTING_WEIGHTS_FILE", tmp_path / "ranker.npz")
    with pytest.raises(SegueError, match=rf"ranker\.npz.*missing.*{missing_name}.*obsolete"):
        network.load_starting_weights.__wrapped__(Task.NEXT)


@pytest.mark.parametrize("names_key", ["feature_names", "context_names", "library_names"])
def test_mismatched_tuned_weights_make_training_due(engine, names_key):
    record_plays(engine, add_tracks(engine, make_unrelated_tags(20)) * 15)
    trained = TrainedModel(
        tuned_weights={Task.NEXT: network.load_starting_weights(Task.NEXT)}, play_count=300
    )
    cache_key = engine.recommender.model_cache_key
    trained.save_file(engine.paths.learned_directory, "segue", cache_key)
    assert (
        TrainedModel.load_file(engine.paths.learned_directory, "segue", cache_key).play_count == 300
    )

    path = engine.paths.learned_directory / "segue.npz"
    arrays = read_arrays(path)
    arrays[f"next.{names_key}"][0] = "obsolete"
    np.savez(path, **arrays)
    assert engine.recommender.get_trained_model().tuned_weights == {}
    assert engine.recommender.is_training_due()


@pytest.mark.parametrize("task", Task)
def test_column_names_and_order_do_not_depend_on_the_data(engine, task):
    track_ids = add_tracks(engine, make_unrelated_tags(20))
    record_plays(engine, track_ids * 3)
    engine.playlists.create_playlist("List", track_ids[:8])
    with engine.recommender.lock_dataset() as dataset:
        extractor = FeatureExtractor(
            dataset, RankingRequest(task, START_TIME + 12_000, track_ids[:3])
        )
        songs, _ = extractor.generate_candidates()
        expected = get_input_names(task)
        assert tuple(extractor.compute_matrix(songs).names) == expected.features
        assert tuple(extractor.content.compute_features(songs)) == expected.content
        assert tuple(compute_context_features(extractor.context)) == expected.context
