"""Training examples: the features of a query's targets and of sampled negatives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.recommend.arrays import Array
from engine.recommend.features.extractor import FeatureExtractor
from engine.recommend.ranker.queries import MAX_TARGET_COUNT, TARGET_HORIZONS, LabeledQuery
from engine.recommend.request import Task

# Targets plus sampled negatives.
SONGS_PER_EXAMPLE = {Task.NEXT: 64, Task.CONTINUE: 160, Task.QUEUE: 160, Task.DISCOVER: 80}


class TrainingBatch(NamedTuple):
    """Each array has a row for each query."""

    features: Array
    content: Array
    context: Array
    target_weights: Array  # positive for targets, 0 for negatives
    log_sampling_weights: Array  # log of the number of candidates that each song represents


def sample_example(
    query: LabeledQuery, rng: np.random.Generator, song_count: int | None = None
) -> TrainingBatch | None:
    """Return a one-row batch for `query`, or None if no target is among its candidates."""
    song_count = song_count or SONGS_PER_EXAMPLE[query.request.task]
    extractor = FeatureExtractor(query.dataset, replace(query.request, count=song_count))
    songs, ranks = extractor.generate_candidates()
    song_weights = np.bincount(
        query.targets, query.target_weights, query.dataset.catalog.song_count
    )
    target_weights = song_weights[songs]
    if not target_weights.any():
        return None
    # Priority sampling: hard negatives are nearly always sampled, and the others are weighted to
    # represent the dropped candidates.
    if query.request.task in TARGET_HORIZONS:
        # These have up to hundreds of targets, so the targets are sampled too. A query's total
        # weight grows as the square root of its targets'.
        importance = (1 + 3 * target_weights.clip(max=1)) / (ranks + 20)
        target_weights /= np.sqrt(target_weights.sum() * MAX_TARGET_COUNT)
    else:
        importance = np.where(target_weights > 0, np.inf, 1 / (ranks + 3))
    priority = importance / (1 - rng.random(len(songs)))
    order = np.argsort(-priority)
    sampled = order[:song_count]
    threshold = priority[order[song_count : song_count + 1]].sum()
    matrix = extractor.compute_matrix(songs[sampled])

    def pad_row(values: Array, fill_value: float = 0) -> Array:
        padded = np.full((1, song_count, *values.shape[1:]), fill_value, np.float16)
        padded[0, : len(values)] = values
        return padded

    log_sampling_weights = np.log(np.maximum(threshold / importance[sampled], 1))
    return TrainingBatch(
        pad_row(matrix.features.T),
        pad_row(matrix.content.T),
        matrix.context[None],
        pad_row(target_weights[sampled] * np.exp(log_sampling_weights)),
        pad_row(log_sampling_weights, -1e4),
    )


def sample_examples(
    queries: Iterator[LabeledQuery], rng: np.random.Generator
) -> list[TrainingBatch]:
    return [example for query in queries if (example := sample_example(query, rng))]


def concatenate_batches(batches: Sequence[TrainingBatch]) -> TrainingBatch:
    return TrainingBatch(*map(np.concatenate, zip(*batches, strict=True)))
