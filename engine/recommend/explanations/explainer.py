"""Explains a recommendation by the feature group that raised its score most."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from engine.recommend.arrays import Floats, Ints
from engine.recommend.explanations import sentences
from engine.recommend.explanations.context import ExplanationContext
from engine.recommend.features.content import STARTING_WEIGHTS
from engine.recommend.features.extractor import FeatureMatrix
from engine.recommend.ranker.network import Weights, compute_scores

type Explainer = Callable[[ExplanationContext, int], Iterator[str]]

VARIETY_WINDOW = 10  # a sentence is not repeated within this many, if another is true
MAX_ALTERNATIVES = 8
_FOR_GROUPS: dict[tuple[str, ...], tuple[Explainer, ...]] = {
    ("transition",): (sentences.explain_transition,),
    ("cooccurrence", "artist_cooccurrence", "temporal_proximity", "hawkes"): (
        sentences.explain_cooccurrence,
    ),
    ("playlist_knn", "playlist_position", "latent_similarity", "random_walk"): (
        sentences.explain_playlists,
        sentences.explain_cooccurrence,
    ),
    ("seed_match",): (sentences.explain_seed_overlap,),
    ("recency_frequency", "repeat_interval", "first_play"): (sentences.explain_frequency,),
}
_FOR_CONTENT: dict[str, tuple[Explainer, ...]] = {
    "library.similarity": (sentences.explain_similarity,),
    "library.audio_similarity": (sentences.explain_similarity,),
    "library.liked_similarity": (sentences.explain_like,),
    "library.next_on_album": (sentences.explain_next_on_album,),
    "library.playlist_cooccurrence": (sentences.explain_playlists,),
    "library.next_in_playlist": (sentences.explain_playlists,),
    "library.rating": (sentences.explain_rating,),
    "library.imported_play_count": (sentences.explain_imported_plays,),
}
_EXPLAINERS = [*_FOR_GROUPS.values(), *(_FOR_CONTENT.get(name, ()) for name in STARTING_WEIGHTS)]
_FALLBACKS = (
    sentences.explain_playlists,
    sentences.explain_similarity,
    sentences.explain_frequency,
)


def explain_tracks(
    context: ExplanationContext, weights: Weights, matrix: FeatureMatrix, columns: Ints
) -> list[str]:
    """Return a reason for each track of `context`, which are those `columns` of `matrix`."""
    reasons = []
    recent: deque[str] = deque(maxlen=VARIETY_WINDOW)
    for index, contributions in enumerate(_compute_contributions(weights, matrix, columns).T):
        alternatives = []
        for sentence in islice(
            _generate_sentences(context, index, contributions), MAX_ALTERNATIVES
        ):
            alternatives.append(sentence)
            if sentence not in recent:
                break
        reason = min(alternatives, key=recent.count, default=None)
        reasons.append(reason or sentences.describe_play_history(context, index))
        recent.append(reasons[-1])
    return reasons


def _generate_sentences(
    context: ExplanationContext, index: int, contributions: Floats
) -> Iterator[str]:
    sources = np.argsort(-contributions)[: np.count_nonzero(contributions > 0)].tolist()
    explainers = [explainer for source in sources for explainer in _EXPLAINERS[source]]
    for explain_track in dict.fromkeys((*explainers, *_FALLBACKS)):
        yield from explain_track(context, index)


def _compute_contributions(weights: Weights, matrix: FeatureMatrix, columns: Ints) -> Floats:
    """Return each score's decrease when a group's features are replaced by their medians."""
    groups = [name.partition(".")[0] for name in matrix.names]
    muted = np.array([[group in some for group in groups] for some in ((), *_FOR_GROUPS)])
    sample = matrix.features[:, :: matrix.features.shape[1] // 32 + 1]
    typical = np.sort(sample)[:, (sample.shape[1] - 1) // 2]
    features = np.where(muted[:, None, :], typical, matrix.features.T[columns])
    scores = compute_scores(weights, features, matrix.content.T[columns], matrix.context)
    return np.vstack(
        (scores[0] - scores[1:], matrix.content[:, columns] * weights["library"][:, None])
    )
