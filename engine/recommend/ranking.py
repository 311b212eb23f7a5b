"""Scores the candidates of a request, with Segue's ranker or with a model from a paper."""

from collections.abc import Sequence

import numpy as np

from engine.library.repository import TrackRepository
from engine.recommend.arrays import NO_IDS, Floats, Ints
from engine.recommend.data.dataset import Dataset
from engine.recommend.explanations.context import ExplanationContext
from engine.recommend.explanations.explainer import explain_tracks
from engine.recommend.features.extractor import FeatureExtractor, FeatureMatrix, get_allowed_songs
from engine.recommend.features.model_scores import compute_seed_intensity, get_walk_seeds
from engine.recommend.features.seeds import SeedContext
from engine.recommend.models import EMBEDDING_MODELS, TrainedModel
from engine.recommend.ranker.network import compute_scores, score_matrix
from engine.recommend.request import Ranking, RankingRequest, Task
from engine.recommend.types import DEFAULT_MODEL

PAPER_MODEL_CANDIDATE_COUNT = 1000


def rank_songs(
    dataset: Dataset,
    request: RankingRequest,
    trained_model: TrainedModel,
    track_repository: TrackRepository,
) -> Ranking:
    dataset.hawkes = trained_model.hawkes
    if not dataset.catalog.available.any():
        return Ranking(NO_IDS, NO_IDS, np.zeros(0), lambda indices: [])
    if request.model != DEFAULT_MODEL:
        return _rank_with_paper_model(dataset, request, trained_model)
    extractor = FeatureExtractor(dataset, request)
    weights = trained_model.get_weights(request.task)
    songs, _ = extractor.generate_candidates()
    matrix = extractor.compute_matrix(songs)
    scores = score_matrix(weights, matrix)
    order = np.argsort(-scores, kind="stable")
    tracks = dataset.catalog.select_copies(songs[order], extractor.context.tracks[:1].sum())

    def get_reasons(indices: Sequence[int]) -> list[str]:
        if not len(indices):
            return []
        selected = np.asarray(indices)
        return explain_tracks(
            ExplanationContext(extractor, tracks[selected], track_repository),
            weights,
            matrix,
            order[selected],
        )

    discovery_scores = None
    if request.task is Task.QUEUE:
        discovery_scores = _score_discoveries(dataset, songs, matrix, trained_model)[order]
    log_probabilities = scores[order] - np.logaddexp.reduce(scores)
    return Ranking(songs[order], tracks, log_probabilities, get_reasons, discovery_scores)


def _score_discoveries(
    dataset: Dataset, songs: Ints, matrix: FeatureMatrix, trained_model: TrainedModel
) -> Floats:
    """Return log-probabilities over the unplayed songs, and -inf for the others."""
    columns = np.flatnonzero(dataset.is_unplayed(songs))
    weights = trained_model.get_weights(Task.DISCOVER)
    logits = compute_scores(
        weights, matrix.features.T[columns], matrix.content.T[columns], matrix.context
    )
    scores = np.full(len(songs), -np.inf)
    scores[columns] = logits - np.logaddexp.reduce(logits)
    return scores


def _rank_with_paper_model(
    dataset: Dataset, request: RankingRequest, trained_model: TrainedModel
) -> Ranking:
    context = SeedContext(dataset, request)
    interactions = dataset.interactions
    songs: Ints = np.flatnonzero(get_allowed_songs(dataset, request))
    play_counts = interactions.song_excitation.get_total("completion_count")[songs]
    scores: Floats
    if request.model not in EMBEDDING_MODELS:
        graph = dataset.item_lists.get_graph(request.model)
        scores = graph.run_walk(graph.get_initial_mass(get_walk_seeds(context), context.owner))[
            songs
        ]
        reason = "Linked to these tracks by playlists and artists"
        baseline = 0.0
    elif trained_model.hawkes:
        scores = compute_seed_intensity(trained_model.hawkes, context, songs)
        reason = "Fits your taste and your last plays"
        baseline = float(scores.min(initial=0))
    else:
        scores = play_counts
        reason = "Among your most played"
        baseline = 0.0
    order = np.lexsort((-play_counts, -scores))[: max(request.count, PAPER_MODEL_CANDIDATE_COUNT)]
    scores = scores[order]
    return Ranking(
        songs[order],
        dataset.catalog.main_copy[songs[order]],
        scores,
        lambda indices: [reason if scores[n] > baseline else "From your library" for n in indices],
    )
