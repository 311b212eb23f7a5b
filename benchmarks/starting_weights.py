"""Rebuilds the ranker's starting weights: `python -m benchmarks.starting_weights DATA`."""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.data import (
    build_plays,
    build_tags,
    create_engine,
    list_listener_files,
    pad_library,
    read_rows,
)
from engine import array_cache
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.item_lists import PlaylistArrays, split_sessions
from engine.recommend.features.content import STARTING_WEIGHTS
from engine.recommend.hawkes.model import HawkesModel
from engine.recommend.ranker import queries
from engine.recommend.ranker.network import (
    CONTENT_WEIGHTS,
    STARTING_WEIGHTS_FILE,
    Weights,
    get_name_arrays,
)
from engine.recommend.ranker.sampling import TrainingBatch, concatenate_batches, sample_example
from engine.recommend.ranker.training import TrainingSchedule, fit_ranker
from engine.recommend.request import Task
from engine.recommend.training.tuning import fit_feature_embedding

# The other training listeners come from lastfm-1K, which is for non-commercial use only.
LISTENERS = range(1, 17)
# Each history is split at these fractions. A part's queries use an embedding of all earlier plays,
# except for the first part, which has none, like a user who has not trained yet.
SPLIT_FRACTIONS = (0.1, 0.35, 0.68, 1.0)
QUERIES_PER_PART = {Task.NEXT: 1500, Task.CONTINUE: 450, Task.QUEUE: 450}
PLAYLIST_QUERY_COUNT = 400
# Windows of a history that are replayed as if the user had just installed Segue.
COLD_WINDOW_COUNT = 6
COLD_WINDOW_PLAYS = 1000
QUERIES_PER_COLD_WINDOW = {Task.NEXT: 250, Task.CONTINUE: 20, Task.QUEUE: 25}
CONTEXT_UNITS = 32
FIRST_LAYER_UNITS = 128
SECOND_LAYER_UNITS = 48
SCHEDULES = {
    Task.NEXT: TrainingSchedule(epochs=4, learning_rate=4e-3, batch_size=128, weight_decay=0.2),
    Task.CONTINUE: TrainingSchedule(epochs=4, learning_rate=2e-3, batch_size=64, weight_decay=0.2),
    Task.QUEUE: TrainingSchedule(epochs=4, learning_rate=3e-3, batch_size=64, weight_decay=0.2),
    Task.DISCOVER: TrainingSchedule(epochs=2, learning_rate=2e-3, batch_size=64, weight_decay=0.5),
}


def load_dataset(path: Path) -> Dataset:
    rows = read_rows(path)
    with create_engine(pad_library(build_tags(rows))) as (engine, track_ids):
        engine.history.add_plays(build_plays(rows, track_ids))
        with engine.recommender.lock_dataset() as dataset:
            return dataset


def generate_span_queries(
    dataset: Dataset,
    span: range,
    counts: dict[Task, int],
    hawkes: HawkesModel | None,
    rng: np.random.Generator,
) -> Iterator[queries.LabeledQuery]:
    interactions = dataset.interactions
    if count := counts.get(Task.NEXT):
        indices = queries.find_target_indices(interactions)
        indices = rng.permutation(indices[(indices >= span.start) & (indices < span.stop)])
        yield from queries.generate_next_queries(dataset, np.sort(indices[:count]), hawkes)
    if count := counts.get(Task.CONTINUE):
        yield from queries.generate_session_queries(dataset, span, count, hawkes, rng)
    if count := counts.get(Task.QUEUE):
        indices = queries.sample_queue_indices(interactions, span, count, rng)
        yield from queries.generate_queue_queries(dataset, indices, hawkes)


def generate_queries(
    dataset: Dataset, tasks: Collection[Task], rng: np.random.Generator
) -> Iterator[queries.LabeledQuery]:
    interactions = dataset.interactions
    play_count = len(interactions)
    counts = {task: count for task, count in QUERIES_PER_PART.items() if task in tasks}
    boundaries = [int(fraction * play_count) for fraction in SPLIT_FRACTIONS]
    for start, stop in pairwise(boundaries):
        hawkes = fit_feature_embedding(interactions, start) if start > boundaries[0] else None
        yield from generate_span_queries(dataset, range(start, stop), counts, hawkes, rng)
    counts = {task: QUERIES_PER_COLD_WINDOW[task] for task in counts}
    for start in np.linspace(0, play_count - COLD_WINDOW_PLAYS, COLD_WINDOW_COUNT, dtype=int):
        history = InteractionLog(dataset.catalog)
        history.append_plays(interactions.plays[start:], dataset.catalog)
        cold_dataset = replace(dataset, interactions=history)
        yield from generate_span_queries(cold_dataset, range(COLD_WINDOW_PLAYS), counts, None, rng)
    if Task.CONTINUE in tasks:  # as if the user had saved each session as a playlist
        session_ids, indices = split_sessions(interactions, 0, play_count)
        owners = np.zeros(session_ids.max() + 1, np.int32)
        playlists = PlaylistArrays(session_ids, interactions.plays["track"][indices], owners)
        playlist_dataset = replace(dataset, playlists=playlists)
        yield from queries.generate_playlist_queries(playlist_dataset, PLAYLIST_QUERY_COUNT, rng)


def build_examples(path: Path, tasks: Collection[Task]) -> dict[Task, TrainingBatch]:
    threadpool_limits(1)
    torch.set_num_threads(1)
    rng = np.random.default_rng(int(path.name[:2]))
    examples = defaultdict(list)
    for query in generate_queries(load_dataset(path), tasks, rng):
        if example := sample_example(query, rng):
            examples[query.request.task].append(example)
    return {task: concatenate_batches(batches) for task, batches in examples.items()}


def initialize_weights(examples: TrainingBatch, rng: np.random.Generator) -> Weights:
    sample = examples.features[:: len(examples.context) // 2000 + 1].astype(np.float32)
    feature_count = sample.shape[-1]

    def create_layer(inputs: int, outputs: int, gain: float = 1) -> np.ndarray:
        return rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs))

    weights = {
        "signal_mean": sample.mean((0, 1)),
        "signal_scale": 1 / (sample.std((0, 1)) + 0.2),
        "mood_mean": examples.context.mean(0),
        "mood_scale": 1 / (examples.context.std(0) + 0.1),
        "mood": create_layer(examples.context.shape[-1], CONTEXT_UNITS),
        "mood_bias": np.zeros(CONTEXT_UNITS),
        "first": create_layer(feature_count, FIRST_LAYER_UNITS, 0.7),
        "first_bias": np.zeros(FIRST_LAYER_UNITS),
        "gain": create_layer(CONTEXT_UNITS, FIRST_LAYER_UNITS, 0.1),
        "shift": create_layer(CONTEXT_UNITS, FIRST_LAYER_UNITS, 0.3),
        "second": create_layer(FIRST_LAYER_UNITS, SECOND_LAYER_UNITS),
        "second_bias": np.zeros(SECOND_LAYER_UNITS),
        "out": create_layer(SECOND_LAYER_UNITS, 1, 0.5)[:, 0],
        "direct": np.zeros((CONTEXT_UNITS, feature_count)),
        "direct_bias": np.zeros(feature_count),
        "library": CONTENT_WEIGHTS,
    }
    return {name: values.astype(np.float32) for name, values in weights.items()}


def fit_weights(batches: Sequence[TrainingBatch], task: Task) -> Weights:
    examples = concatenate_batches(batches)
    # Sessions only stand in for playlists here, so they must not trigger the playlist prior.
    examples.content[..., list(STARTING_WEIGHTS).index("library.playlist_cooccurrence")] = 0
    rng = np.random.default_rng(0)
    weights = fit_ranker(initialize_weights(examples, rng), examples, SCHEDULES[task], rng)
    # This data has no genres, ratings or real playlists, so the content weights are not saved.
    arrays = {**weights, **get_name_arrays(task)}
    return {name: values for name, values in arrays.items() if not name.startswith("library")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--tasks",
        nargs="+",
        type=Task,
        choices=list(QUERIES_PER_PART),
        default=list(QUERIES_PER_PART),
        help="rebuild only these networks; queue includes discover",
    )
    arguments = parser.parse_args()
    files = list_listener_files(arguments.data, "train", LISTENERS)
    with ProcessPoolExecutor() as pool:
        examples = list(pool.map(partial(build_examples, tasks=arguments.tasks), files))
    with np.load(STARTING_WEIGHTS_FILE) as stored:
        arrays = dict(stored)
    for task in list(examples[0]):
        weights = fit_weights([batches.pop(task) for batches in examples], task)
        arrays |= array_cache.add_prefix(task, weights)
    np.savez(STARTING_WEIGHTS_FILE, **arrays)
    print(f"Wrote {STARTING_WEIGHTS_FILE.name}: {STARTING_WEIGHTS_FILE.stat().st_size} bytes")


if __name__ == "__main__":
    main()
