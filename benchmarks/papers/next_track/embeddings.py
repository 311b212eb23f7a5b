"""The embedding models' base class, training with early stopping, and the Hawkes variants."""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.papers.experiment import SEED
from benchmarks.papers.metrics import compute_reciprocal_ranks, sample_indices
from benchmarks.papers.next_track.split import Scorer, Split
from engine.recommend.arrays import Floats, Ints
from engine.recommend.hawkes.examples import SequenceDataset
from engine.recommend.hawkes.options import InterestSource
from engine.recommend.hawkes.training import HawkesTrainer, Trainer

MAX_VALIDATION_CASES = 1000
VALIDATION_CUTOFF = 100
MAX_EPOCHS_WITHOUT_IMPROVEMENT = 2
LEARNING_RATE_DECAY = 0.75  # Per epoch.


class EmbeddingModel(Trainer):
    def create_scorer(self) -> Scorer:
        """Return a scorer on a copy of the current weights, unaffected by further training."""
        raise NotImplementedError


def train_scorer(model: EmbeddingModel, split: Split) -> Scorer:
    """Train `model`, and return the scorer of the epoch with the best validation MRR."""
    plays = sample_indices(split.validation_plays, MAX_VALIDATION_CASES, SEED)
    best_scorer = None
    mrr_by_epoch = []
    for epoch in range(model.options.epochs):
        for batch in model.generate_batches():
            model.train_batch(batch)
        learning_rate = model.options.learning_rate * LEARNING_RATE_DECAY
        model.options = replace(model.options, learning_rate=learning_rate)
        scorer = model.create_scorer()
        ranks = split.compute_ranks(scorer, plays)
        mrr_by_epoch.append(compute_reciprocal_ranks(ranks, VALIDATION_CUTOFF).mean())
        epochs_since_best = epoch - np.argmax(mrr_by_epoch)
        if epochs_since_best == 0:
            best_scorer = scorer
        elif epochs_since_best >= MAX_EPOCHS_WITHOUT_IMPROVEMENT:
            break
    print("Validation MRR by epoch:", *np.round(mrr_by_epoch, 4), file=sys.stderr)
    return best_scorer


class Hawkes(HawkesTrainer, EmbeddingModel):
    def create_scorer(self) -> Scorer:
        model = self.export_model()
        uses_candidate_interest = model.interest_source is InterestSource.CANDIDATE

        def score_tracks(plays: Ints) -> Floats:
            recent = self.dataset.get_recent_plays(plays)
            interest = self._compute_candidate_interest(plays) if uses_candidate_interest else None
            return model.compute_intensity(
                model.songs,
                np.where(recent.present, model.songs[recent.rows], -1),
                recent.interest,
                recent.ages,
                user=self.dataset.user[plays[0]],
                candidate_interest=interest,
            )

        return score_tracks

    def _compute_candidate_interest(self, plays: Ints) -> Floats:
        """Return plays × tracks. Tracks that the user never plays share a value, computed once."""
        dataset = self.dataset
        user = dataset.user[plays[0]]
        user_tracks = dataset.rows[dataset.starts[user] : dataset.ends[user]]
        is_played = np.bincount(user_tracks, minlength=len(dataset.songs)) > 0
        distinct_tracks = np.append(is_played.argmin(), np.flatnonzero(is_played))
        interest = dataset.get_candidate_interest(plays, distinct_tracks)
        return interest.take(np.cumsum(is_played) * is_played, axis=1)


class TargetLeakDataset(SequenceDataset):
    """Leaks on purpose: the target's interest level M is that of the play being predicted."""

    def get_candidate_interest(self, plays: Ints, rows: Ints) -> Floats:
        past_interest = super().get_candidate_interest(plays, rows)
        return np.where(rows == self.rows[plays, None], self.interest[plays, None], past_interest)


class FullLeakDataset(SequenceDataset):
    """Leaks on purpose: every candidate's interest level M is that of the play being predicted."""

    def get_candidate_interest(self, plays: Ints, rows: Ints) -> Floats:
        return np.repeat(self.interest[plays, None], rows.shape[-1], axis=1)
