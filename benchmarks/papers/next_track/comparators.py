"""The paper's baselines, SHAN and RDR, and a first-order transition count baseline."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from benchmarks.papers.next_track.embeddings import EmbeddingModel
from benchmarks.papers.next_track.split import Scorer
from engine.recommend.arrays import Floats, Ints
from engine.recommend.hawkes.examples import SequenceDataset
from engine.recommend.hawkes.model import RECENT_PLAYS
from engine.recommend.hawkes.options import HawkesOptions

SKIP_GRAM_WINDOW = 5
SKIP_GRAM_CONTEXT_COUNT = 3
# The number of earlier plays that SHAN samples for its long-term attention.
TRAINING_HISTORY_SAMPLES = 16
INFERENCE_HISTORY_SAMPLES = 256


def create_transition_scorer(dataset: SequenceDataset, live: bool, pooled: bool) -> Scorer:
    """Score each track by how often it followed the previous one. Recency breaks ties.

    Counts the user's training plays; if `live`, also the user's later plays before the query; and
    if `pooled`, also the other users' training plays.
    """
    tracks = dataset.rows
    previous_tracks = np.roll(tracks, 1)
    is_training = dataset.weight > 0

    def compute_scores(plays: Ints) -> Floats:
        scores = np.zeros((len(plays), len(dataset.songs)))
        for play_scores, play in zip(scores, plays, strict=True):
            user_plays = np.arange(dataset.starts[dataset.user[play]] + 1, play)
            user_plays = user_plays[is_training[user_plays] | live]
            is_counted = is_training & pooled
            is_counted[user_plays] = True
            np.maximum.at(play_scores, tracks[user_plays], user_plays / play)
            np.add.at(play_scores, tracks[is_counted & (previous_tracks == tracks[play - 1])], 1)
        return scores

    return compute_scores


class Rdr(EmbeddingModel):
    """Skip-gram track vectors, ranked by cosine similarity to the mean of the user's plays."""

    def __init__(self, dataset: SequenceDataset, options: HawkesOptions, seed: int) -> None:
        super().__init__(dataset, options, seed)
        shape = (len(dataset.songs), options.dimensions)
        self.vectors = self.create_random_parameter(*shape)
        self.context_vectors = self.create_random_parameter(*shape)
        self._last_training_play = dataset.starts.copy()  # By user.
        np.maximum.at(self._last_training_play, dataset.user[dataset.targets], dataset.targets)

    def compute_scores(self, plays: Ints, candidates: Ints) -> Tensor:
        dataset = self.dataset
        shape = (len(plays), SKIP_GRAM_CONTEXT_COUNT)
        users = dataset.user[plays, None]
        distances = self.rng.integers(1, SKIP_GRAM_WINDOW + 1, shape)
        offsets = distances * self.rng.choice((-1, 1), shape)
        context_plays = np.clip(
            plays[:, None] + offsets, dataset.starts[users], self._last_training_play[users]
        )
        candidate_vectors = self.context_vectors.read_rows(candidates)
        return candidate_vectors @ self.vectors.read_rows(dataset.rows[context_plays]).mT

    def compute_losses(self, scores: Tensor) -> Tensor:
        return super().compute_losses(scores).sum(1)

    def create_scorer(self) -> Scorer:
        dataset = self.dataset
        vectors = self.vectors.values.clone()
        unit_vectors = normalize(vectors)

        def score_tracks(plays: Ints) -> Floats:
            start = dataset.starts[dataset.user[plays[0]]]
            prefix_sums = vectors[dataset.rows[start : plays.max()]].cumsum(0)
            return (prefix_sums[plays - start - 1] @ unit_vectors.T).numpy()

        return score_tracks


class Shan(EmbeddingModel):
    """Attention over a sample of all earlier plays, then over that summary and the recent plays."""

    def __init__(self, dataset: SequenceDataset, options: HawkesOptions, seed: int) -> None:
        super().__init__(dataset, options, seed)
        dimensions = options.dimensions
        self.vectors = self.create_random_parameter(len(dataset.songs), dimensions)
        self.user_vectors = self.create_random_parameter(len(dataset.starts), dimensions)
        # Two attention layers. The last row of each is its bias.
        self.layers = self.create_random_parameter(2, dimensions + 1, dimensions)

    def compute_scores(self, plays: Ints, candidates: Ints) -> Tensor:
        fractions = self.rng.random((len(plays), TRAINING_HISTORY_SAMPLES))
        history = self._get_history_tracks(plays, fractions)
        all_vectors = self.vectors.read_rows(np.hstack((history, candidates)))
        history_vectors, candidate_vectors = all_vectors.split(
            [history.shape[1], candidates.shape[1]], dim=1
        )
        user_vectors = self.user_vectors.read_rows(self.dataset.user[plays])
        summary = _summarize_history(history_vectors, user_vectors, self.layers.read_rows())
        return (candidate_vectors * summary).sum(2)

    def compute_losses(self, scores: Tensor) -> Tensor:
        return softplus(scores[:, 1:] - scores[:, :1]).sum(1)  # SHAN's pairwise loss.

    def create_scorer(self) -> Scorer:
        vectors = self.vectors.values.clone()
        user_vectors = self.user_vectors.values.clone()
        layers = self.layers.values.clone()
        fractions = np.linspace(0, 1, INFERENCE_HISTORY_SAMPLES, endpoint=False)

        def score_tracks(plays: Ints) -> Floats:
            history_vectors = vectors[self._get_history_tracks(plays, fractions)]
            users = self.dataset.user[plays]
            summary = _summarize_history(history_vectors, user_vectors[users], layers)
            return (summary[:, 0] @ vectors.T).numpy()

        return score_tracks

    def _get_history_tracks(self, plays: Ints, fractions: Floats) -> Ints:
        """Return the tracks at `fractions` of each play's history, followed by the recent ones."""
        starts = self.dataset.starts[self.dataset.user[plays], None]
        sampled_plays = starts + (fractions * (plays[:, None] - starts)).astype(int)
        recent_plays = np.maximum(plays[:, None] + np.arange(-RECENT_PLAYS, 0), starts)
        return self.dataset.rows[np.hstack((sampled_plays, recent_plays))]


def _summarize_history(history_vectors: Tensor, user_vectors: Tensor, layers: Tensor) -> Tensor:
    def apply_attention(vectors: Tensor, layer: Tensor) -> Tensor:
        keys = torch.relu(vectors @ layer[:-1] + layer[-1])
        return (user_vectors[:, None] @ keys.mT).softmax(2) @ vectors

    sample_count = history_vectors.shape[1] - RECENT_PLAYS
    sampled, recent = history_vectors.split([sample_count, RECENT_PLAYS], dim=1)
    long_term = apply_attention(sampled, layers[0])
    return apply_attention(torch.cat((long_term, recent), 1), layers[1])
