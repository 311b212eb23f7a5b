"""The ranker's network. One forward function serves numpy (inference) and torch (training)."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

import resources
from engine import array_cache
from engine.errors import SegueError
from engine.recommend.arrays import Array
from engine.recommend.features.content import STARTING_WEIGHTS
from engine.recommend.features.extractor import FeatureMatrix, get_input_names
from engine.recommend.request import Task

type Weights = Mapping[str, Array]
STARTING_WEIGHTS_FILE = resources.RESOURCE_DIRECTORY / "ranker.npz"
CONTENT_WEIGHTS = np.array(list(STARTING_WEIGHTS.values()), np.float32)
# For each array of names in a model file: the weight arrays that it indexes, and along which axis.
_NAMED_AXES = {
    "feature_names": {
        "signal_mean": 0,
        "signal_scale": 0,
        "first": 0,
        "direct": 1,
        "direct_bias": 0,
    },
    "context_names": {"mood_mean": 0, "mood_scale": 0, "mood": 0},
    "library_names": {"library": 0},
}


class FeatureMismatchError(SegueError):
    """The feature names in a model file are not those that the code computes."""


def compute_scores(weights: Mapping[str, Any], features: Any, content: Any, context: Any) -> Any:
    """Return scores of shape [..., songs].

    `features` and `content` are [..., songs, columns], and `context` is [..., columns]. The context
    scales and shifts the first layer, which lets it select among the features. In the stored keys
    of `weights`, "signal" is `features`, "library" is `content` and "mood" is `context`.
    """
    w = weights
    features = (features - w["signal_mean"]) * w["signal_scale"]
    context = ((context - w["mood_mean"]) * w["mood_scale"])[..., None, :]
    context = (context @ w["mood"] + w["mood_bias"]).clip(min=0)
    hidden = (features @ w["first"]) * (1 + context @ w["gain"]) + (
        context @ w["shift"] + w["first_bias"]
    )
    hidden = (hidden.clip(min=0) @ w["second"] + w["second_bias"]).clip(min=0)
    direct = features @ (context @ w["direct"] + w["direct_bias"]).mT
    return hidden @ w["out"] + direct[..., 0] + content @ w["library"]


def score_matrix(weights: Weights, matrix: FeatureMatrix) -> Array:
    scores: Array = compute_scores(weights, matrix.features.T, matrix.content.T, matrix.context)
    return scores


def get_name_arrays(task: Task) -> dict[str, Array]:
    """Return the names of the network's inputs for `task`, to be saved with its weights."""
    names = get_input_names(task)
    return {
        "feature_names": np.array(names.features),
        "context_names": np.array(names.context),
        "library_names": np.array(names.content),
    }


def align_weights(arrays: Mapping[str, Array], task: Task) -> Weights:
    """Return the weights in `arrays`, reordered by name to match the columns computed for `task`.

    Raises `FeatureMismatchError` unless `arrays` names exactly those columns.
    """
    weights = {key: values for key, values in arrays.items() if key not in _NAMED_AXES}
    for names_key, name_array in get_name_arrays(task).items():
        expected_names = name_array.tolist()
        stored_names = arrays[names_key].tolist() if names_key in arrays else []
        if sorted(stored_names) != sorted(expected_names):
            raise FeatureMismatchError(
                f"{task}.{names_key} has {len(stored_names)} names, expected {len(expected_names)};"
                f" missing: {sorted(set(expected_names) - set(stored_names))},"
                f" unknown: {sorted(set(stored_names) - set(expected_names))}"
            )
        indices = [stored_names.index(name) for name in expected_names]
        for key, axis in _NAMED_AXES[names_key].items():
            weights[key] = weights[key].take(indices, axis)
    return weights


def read_starting_arrays(task: Task) -> dict[str, Array]:
    """Return the shipped weights and names for `task`, in their stored order."""
    with np.load(STARTING_WEIGHTS_FILE, allow_pickle=False) as arrays:
        network = array_cache.select_prefix(task, arrays)
    library_names = get_name_arrays(task)["library_names"]
    return network | {"library": CONTENT_WEIGHTS, "library_names": library_names}


@cache
def load_starting_weights(task: Task) -> Weights:
    try:
        return align_weights(read_starting_arrays(task), task)
    except FeatureMismatchError as error:
        raise SegueError(
            f"{STARTING_WEIGHTS_FILE} does not match the ranker's features ({error}). Reinstall"
            " Segue, or rebuild the file with `python -m benchmarks.starting_weights DATA`."
        ) from error
