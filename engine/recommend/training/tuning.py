"""Fits the models to this user's history and playlists."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.history.interest import compute_sample_weights
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.hawkes.examples import UserHistory
from engine.recommend.hawkes.model import HawkesModel
from engine.recommend.hawkes.options import HawkesOptions, InterestSource
from engine.recommend.hawkes.training import fit_hawkes
from engine.recommend.models import TrainedModel
from engine.recommend.ranker.network import Weights, load_starting_weights
from engine.recommend.ranker.queries import (
    find_target_indices,
    generate_next_queries,
    generate_playlist_queries,
    generate_queue_queries,
    generate_session_queries,
    sample_queue_indices,
)
from engine.recommend.ranker.sampling import TrainingBatch, concatenate_batches, sample_examples
from engine.recommend.ranker.training import TrainingSchedule, compute_mean_loss, fit_ranker
from engine.recommend.request import Task
from engine.recommend.types import DEFAULT_MODEL, TrainingMetrics

# As one feature among many, the embedding needs less training than as a standalone model.
FEATURE_EMBEDDING_OPTIONS = HawkesOptions(dimensions=32, max_steps=300)
MAX_EMBEDDING_PLAYS = 50_000
MIN_EMBEDDING_PLAYS = 1000
NEXT_EXAMPLE_COUNT = 2000
PLAYLIST_EXAMPLE_COUNT = 9000
# Sessions are scarce, so these many examples come from the plays used for `Task.NEXT`, and as many
# again from the `EARLIER_PLAY_COUNT` plays before those.
SESSION_EXAMPLE_COUNT = 450
QUEUE_EXAMPLE_COUNT = 300
EARLIER_PLAY_COUNT = 10_000
MIN_EXAMPLE_COUNT = 100
VALIDATION_FRACTION = 0.12
MAX_VALIDATION_COUNT = 300
NEXT_SCHEDULE = TrainingSchedule(epochs=3, learning_rate=1.2e-3, batch_size=32)
SESSION_SCHEDULE = TrainingSchedule(epochs=3, learning_rate=8e-4, batch_size=32)
QUEUE_SCHEDULE = TrainingSchedule(epochs=3, learning_rate=6e-4, batch_size=32)
# The starting weights were trained on sessions but no playlists, so playlists need more training.
PLAYLIST_SCHEDULE = TrainingSchedule(epochs=5, learning_rate=4e-3, batch_size=32, weight_decay=0.3)


def fit_embedding(
    interactions: InteractionLog,
    stop_index: int,
    options: HawkesOptions = FEATURE_EMBEDDING_OPTIONS,
) -> HawkesModel:
    """Fit a Hawkes model to the latest plays before `stop_index`."""
    weight = np.zeros(len(interactions))
    targets = find_target_indices(interactions)
    weight[targets] = compute_sample_weights(interactions.plays["chosen_by"][targets])
    span = slice(max(stop_index - MAX_EMBEDDING_PLAYS, 0), stop_index)
    history = UserHistory(
        interactions.songs.ids[span],
        interactions.timestamps[span],
        interactions.interest[span],
        weight[span],
    )
    return fit_hawkes([history], options, seed=0)


def fit_feature_embedding(interactions: InteractionLog, stop_index: int) -> HawkesModel | None:
    return fit_embedding(interactions, stop_index) if stop_index >= MIN_EMBEDDING_PLAYS else None


def train_model(
    dataset: Dataset, model: str, current_model: TrainedModel
) -> tuple[TrainedModel, TrainingMetrics]:
    interactions = dataset.interactions
    trained_model = TrainedModel(
        play_count=len(interactions),
        entry_count=len(dataset.playlists.track),
        trained_until=int(interactions.timestamps.max(initial=0)) + 1,
    )
    metrics: TrainingMetrics = {"model": model, "plays": len(interactions)}
    if model != DEFAULT_MODEL:
        options = (
            HawkesOptions(interest_source=InterestSource.OFF)
            if model == "mhpe"
            else HawkesOptions()
        )
        return replace(
            trained_model, hawkes=fit_embedding(interactions, len(interactions), options)
        ), metrics

    rng = np.random.default_rng(0)
    targets = find_target_indices(interactions)[-NEXT_EXAMPLE_COUNT:]
    first_index = int(targets[0]) if len(targets) else len(interactions)
    # The embedding must not be trained on the plays that it is queried about.
    earlier_embedding = fit_feature_embedding(interactions, first_index)
    play_examples = sample_examples(generate_next_queries(dataset, targets, earlier_embedding), rng)
    session_examples: list[TrainingBatch] = []
    queue_examples: list[TrainingBatch] = []
    for span, hawkes in (
        (range(max(first_index - EARLIER_PLAY_COUNT, 0), first_index), None),
        (range(first_index, len(interactions)), earlier_embedding),
    ):
        queries = generate_session_queries(dataset, span, SESSION_EXAMPLE_COUNT, hawkes, rng)
        session_examples += sample_examples(queries, rng)
        indices = sample_queue_indices(interactions, span, QUEUE_EXAMPLE_COUNT, rng)
        queries = generate_queue_queries(dataset, indices, hawkes)
        queue_examples += sample_examples(
            (query for query in queries if query.request.task is Task.QUEUE), rng
        )
    playlist_examples = sample_examples(
        generate_playlist_queries(dataset, PLAYLIST_EXAMPLE_COUNT, rng), rng
    )
    many_playlists = len(playlist_examples) > 2 * SESSION_EXAMPLE_COUNT
    for task, sources, schedule in (
        (Task.NEXT, [play_examples], NEXT_SCHEDULE),
        (Task.QUEUE, [queue_examples], QUEUE_SCHEDULE),
        (
            Task.CONTINUE,
            [session_examples, playlist_examples],
            PLAYLIST_SCHEDULE if many_playlists else SESSION_SCHEDULE,
        ),
    ):

        def tune_weights(
            examples: TrainingBatch, task: Task = task, schedule: TrainingSchedule = schedule
        ) -> Weights:
            return fit_ranker(load_starting_weights(task), examples, schedule, rng)

        weights, task_metrics = _tune_if_better(
            current_model.get_weights(task), tune_weights, sources
        )
        trained_model.tuned_weights[task] = weights
        metrics |= {f"{task}_{name}": value for name, value in task_metrics.items()}
    return replace(
        trained_model, hawkes=fit_feature_embedding(interactions, len(interactions))
    ), metrics


def _tune_if_better(
    current_weights: Weights,
    tune_weights: Callable[[TrainingBatch], Weights],
    sources: list[list[TrainingBatch]],
) -> tuple[Weights, TrainingMetrics]:
    """Return weights tuned on all examples if tuning lowers the validation loss.

    The latest examples of each source are the validation set. Otherwise returns `current_weights`.
    """
    splits = [
        (source, len(source) - min(round(len(source) * VALIDATION_FRACTION), MAX_VALIDATION_COUNT))
        for source in sources
    ]
    metrics: TrainingMetrics = {"examples": sum(map(len, sources)), "improved": False}
    if sum(map(len, sources)) < MIN_EXAMPLE_COUNT:
        return current_weights, metrics
    tuned_weights = tune_weights(
        concatenate_batches(
            [example for source, split_index in splits for example in source[:split_index]]
        )
    )
    validation = concatenate_batches(
        [example for source, split_index in splits for example in source[split_index:]]
    )
    loss_before = compute_mean_loss(current_weights, validation)
    loss_after = compute_mean_loss(tuned_weights, validation)
    metrics |= {
        "improved": loss_after < loss_before,
        "loss_before": round(loss_before, 3),
        "loss_after": round(loss_after, 3),
    }
    if loss_after >= loss_before:
        return current_weights, metrics
    return tune_weights(
        concatenate_batches([example for source in sources for example in source])
    ), metrics
