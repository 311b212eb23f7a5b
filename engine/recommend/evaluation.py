"""The hit rate of Next up on the user's history, compared with two baselines."""

import numpy as np

from engine.history.play import SelectionSource
from engine.recommend.arrays import select_top_indices
from engine.recommend.data.dataset import Dataset
from engine.recommend.features.extractor import get_allowed_songs
from engine.recommend.models import TrainedModel
from engine.recommend.pipeline.context import PipelineCache, PipelineContext
from engine.recommend.pipeline.pipeline import run_pipeline
from engine.recommend.pipeline.request import Request
from engine.recommend.ranker.queries import find_target_indices, generate_next_queries
from engine.recommend.request import Task
from engine.recommend.types import EvaluationResult
from engine.store.database import Store

TOP_K = 10
MAX_EVALUATED_PLAYS = 200


def evaluate_next_up(
    store: Store, dataset: Dataset, trained_model: TrainedModel
) -> EvaluationResult:
    """Replay the panel before each of the latest plays, with a model not trained on that play.

    Plays that Segue selected are excluded, because predicting them would prove nothing.
    """
    interactions = dataset.interactions
    indices = find_target_indices(interactions)
    indices = indices[interactions.plays["chosen_by"][indices] != SelectionSource.SEGUE]
    indices = indices[dataset.catalog.available[interactions.songs.ids[indices]]][
        -MAX_EVALUATED_PLAYS:
    ]
    if not len(indices):
        return EvaluationResult()
    unseen = interactions.timestamps[indices] > trained_model.trained_until
    hits = np.zeros(2)
    cache = PipelineCache()
    for model, target_indices in (
        (TrainedModel(), indices[~unseen]),
        (trained_model, indices[unseen]),
    ):
        for query in generate_next_queries(dataset, target_indices, model.hawkes):
            request = Request(task=Task.NEXT, at=query.request.at, count=TOP_K)
            selections = run_pipeline(PipelineContext(request, query.dataset, model, store, cache))
            plays = query.dataset.interactions.song_excitation.get_total(
                "completion_count"
            ) * get_allowed_songs(query.dataset, query.request)
            hits += (
                query.targets[0]
                in dataset.catalog.song[[selection.track for selection in selections]],
                query.targets[0] in select_top_indices(plays, TOP_K),
            )
    segue, most_played = (hits / len(indices)).tolist()
    choice_count = max(int(dataset.catalog.available.sum()) - 1, TOP_K)
    return EvaluationResult(len(indices), segue, most_played, TOP_K / choice_count)
