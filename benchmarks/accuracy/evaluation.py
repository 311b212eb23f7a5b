"""Replays the end of one history through Segue, its ablations and the peers."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import peers
from benchmarks.accuracy.tasks import (
    AUTO_QUEUE,
    CONTINUE,
    DISCOVER,
    NEXT_UP,
    Query,
    generate_queries,
)
from benchmarks.data import (
    build_plays,
    build_tags,
    create_engine,
    pad_library,
    read_rows,
)
from engine.history.types import PlayLabel
from engine.recommend.arrays import Floats, Ints, select_top_indices
from engine.recommend.data.dataset import Dataset
from engine.recommend.features.extractor import get_input_names
from engine.recommend.models import TrainedModel
from engine.recommend.pipeline.context import PipelineCache, PipelineContext
from engine.recommend.pipeline.pipeline import run_pipeline
from engine.recommend.pipeline.request import Request
from engine.recommend.ranker.queries import HistoryReplay
from engine.recommend.request import Task
from engine.recommend.settings import CooldownSettings, DiscoverySettings
from engine.recommend.training.tuning import train_model
from engine.recommend.types import DEFAULT_MODEL

SEGUE = "Segue"
RULES_OFF = "Segue, rules off"
# For each task: the pipeline's task, and the dial.
REQUESTS = {
    NEXT_UP: (Task.NEXT, 0.5),
    AUTO_QUEUE: (Task.QUEUE, 0.0),
    DISCOVER: (Task.QUEUE, 1.0),
    CONTINUE: (Task.CONTINUE, 0.5),
}
PEERS = {
    "Transition counts": (peers.score_transitions, [NEXT_UP]),
    "Nearest sessions": (peers.score_nearest_sessions, [NEXT_UP, AUTO_QUEUE, CONTINUE]),
    "Recency": (peers.score_recency, [NEXT_UP, AUTO_QUEUE, CONTINUE]),
    "Unplayed tracks of recent artists": (peers.score_unplayed_by_artist, [DISCOVER]),
}

type Results = dict[tuple[str, str], float]  # by method and column


def mute_features(model: TrainedModel, prefix: str) -> TrainedModel:
    """Return `model` with the features under `prefix` held at their training means."""
    weights = {}
    for task in Task:
        original = model.get_weights(task)
        is_kept = [not name.startswith(prefix) for name in get_input_names(task).features]
        weights[task] = {**original, "signal_scale": original["signal_scale"] * is_kept}
    return replace(model, tuned_weights=weights)


def select_peer_songs(dataset: Dataset, query: Query, scores: Floats, seeds: Ints) -> Ints:
    """Return the best songs. A queue keeps the default song and artist gaps, as Segue's does."""
    history = dataset.interactions.songs.ids
    if query.task in (NEXT_UP, CONTINUE):
        scores[seeds if query.task == CONTINUE else history[-1]] = 0
        return select_top_indices(scores, query.count)
    cooldowns = CooldownSettings()
    songs = history[-cooldowns.song_tracks :].tolist()
    artists = dataset.catalog.artist
    for _ in range(query.count):
        scores[songs] = -1
        is_spaced = ~np.isin(artists, artists[songs[-cooldowns.artist_tracks :]])
        songs.append(int(np.where(is_spaced, scores, -1).argmax()))
    return np.array(songs[-query.count :])


def evaluate_listener(path: Path) -> Results:
    threadpool_limits(1)
    torch.set_num_threads(1)
    rows = read_rows(path)
    values = defaultdict(list)
    with create_engine(pad_library(build_tags(rows))) as (engine, track_ids):
        engine.history.add_plays(build_plays(rows, track_ids))
        with engine.recommender.lock_dataset() as full_dataset:
            plays = full_dataset.interactions
        split_index = len(plays) * 4 // 5
        replay = HistoryReplay(full_dataset, split_index)
        model, _ = train_model(replay.advance_to(split_index, None), DEFAULT_MODEL, TrainedModel())
        models = {
            SEGUE: model,
            RULES_OFF: model,
            "Without tuning": TrainedModel(model.hawkes),
            "Without the Hawkes embedding": replace(model, hawkes=None),
            "Without the walk": mute_features(model, "random_walk."),
        }
        cache = PipelineCache()
        queries = sorted(generate_queries(plays, replay, split_index), key=lambda q: q.index)
        for query in queries:
            dataset = replay.advance_to(query.index, None)
            task, dial = REQUESTS[query.task]
            engine.settings.update_section(DiscoverySettings, dial=dial)
            excluded = plays.plays["track"][query.index - 1 : query.index][: task is Task.NEXT]
            results = {}
            for name, variant in models.items():
                if name == RULES_OFF and task is Task.QUEUE:
                    continue
                request = Request(
                    task=task,
                    at=query.at,
                    count=query.count,
                    seeds=plays.plays["track"][query.seeds].tolist(),
                    excluded=excluded.tolist(),
                    rules=name != RULES_OFF,
                )
                context = PipelineContext(request, dataset, variant, engine.store, cache)
                results[name] = dataset.catalog.song[[item.track for item in run_pipeline(context)]]
            positives = np.flatnonzero(plays.labels[: query.index] == PlayLabel.POSITIVE)
            seeds = plays.songs.ids[query.seeds if task is Task.CONTINUE else positives[-3:]]
            for name, (score_songs, tasks) in PEERS.items():
                if query.task in tasks:
                    scores = score_songs(dataset, query.at, seeds)
                    results[name] = select_peer_songs(dataset, query, scores, seeds)
            for name, songs in results.items():
                for metric, hits in query.hits.items():
                    divisor = 1 if query.task == NEXT_UP else query.count
                    values[name, f"{query.task} {metric}"].append(
                        np.isin(songs, hits).sum() / divisor
                    )
                artist_count = len(np.unique(dataset.catalog.artist[songs]))
                values[name, f"{query.task} artists"].append(artist_count)
    return {key: float(np.mean(samples)) for key, samples in values.items()}
