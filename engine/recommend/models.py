"""Model names, and the file that holds the result of local training."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

import numpy as np

from engine import array_cache
from engine.errors import BadInputError
from engine.recommend.hawkes.model import HawkesModel
from engine.recommend.random_walk import GRAPHS
from engine.recommend.ranker.network import (
    CONTENT_WEIGHTS,
    STARTING_WEIGHTS_FILE,
    FeatureMismatchError,
    Weights,
    align_weights,
    get_name_arrays,
    load_starting_weights,
)
from engine.recommend.request import Task
from engine.recommend.types import DEFAULT_MODEL

EMBEDDING_MODELS = ("hawkes", "mhpe")
MODEL_NAMES = (
    DEFAULT_MODEL,
    *EMBEDDING_MODELS,
    *(name for name in GRAPHS if name != DEFAULT_MODEL),
)

_logger = logging.getLogger(__name__)


def validate_model_name(name: str) -> None:
    if name not in MODEL_NAMES:
        raise BadInputError(
            f"There is no model called {name!r}. Choose from {', '.join(MODEL_NAMES)}."
        )


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """Empty until the first training, and again after plays are erased or the store is replaced."""

    hawkes: HawkesModel | None = None
    tuned_weights: dict[Task, Weights] = field(default_factory=dict)
    play_count: int = 0  # the number of plays at training time
    entry_count: int = 0  # the number of playlist entries at training time
    trained_until: int = 0  # no training play started after this Unix time

    def get_weights(self, task: Task) -> Weights:
        return self.tuned_weights.get(task) or load_starting_weights(task)

    def save_file(self, directory: Path, model: str, cache_key: str) -> None:
        arrays = {"counts": np.array([self.play_count, self.entry_count, self.trained_until])}
        if self.hawkes:
            arrays |= array_cache.add_prefix("hawkes", self.hawkes.to_arrays())
        for task, weights in self.tuned_weights.items():
            arrays |= array_cache.add_prefix(task, {**weights, **get_name_arrays(task)})
        array_cache.save_arrays(directory / f"{model}.npz", arrays, _build_file_key(cache_key))

    @staticmethod
    def load_file(directory: Path, model: str, cache_key: str) -> TrainedModel:
        path = directory / f"{model}.npz"
        arrays = array_cache.load_arrays(path, _build_file_key(cache_key))
        if not arrays:
            # The embedding outlasts new starting weights. The zero counts make training due.
            arrays = array_cache.load_arrays(path, re.compile(rf"{re.escape(cache_key)} \d+"))
            hawkes = array_cache.select_prefix("hawkes", arrays or {})
            return TrainedModel(HawkesModel.from_arrays(hawkes) if hawkes else None)
        hawkes = array_cache.select_prefix("hawkes", arrays)
        try:
            tuned_weights = {
                task: align_weights(weights, task)
                for task in Task
                if (weights := array_cache.select_prefix(task, arrays))
            }
        except FeatureMismatchError as error:
            _logger.info("Model %r will be retrained from the log: %s", model, error)
            return TrainedModel()
        return TrainedModel(
            HawkesModel.from_arrays(hawkes) if hawkes else None,
            tuned_weights,
            *arrays["counts"].tolist(),
        )


def _build_file_key(cache_key: str) -> str:
    """Add a checksum of the starting weights: another release's may expect other features."""
    return f"{cache_key} {crc32(STARTING_WEIGHTS_FILE.read_bytes() + CONTENT_WEIGHTS.tobytes())}"
