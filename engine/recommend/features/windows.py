"""Windows around the seeds' earlier occurrences in a sequence."""

from typing import cast

import numpy as np

from engine.recommend.arrays import Array, Floats, Ints, SparseAccumulator
from engine.recommend.data.sequence import OccurrenceIndex, SongSequence
from engine.recommend.features.base import Columns, log_scale

CROSS_SESSION_WEIGHT = 0.4


class ContextWindows:
    """A matrix with a row for each earlier occurrence of a seed, and a column for each offset.

    Only the latest `depth` occurrences are used, so the cost does not grow with the history.
    """

    def __init__(
        self,
        sequence: SongSequence,
        occurrence_index: OccurrenceIndex,
        start_indices: Ints,
        depth: int,
        backward_size: int,
        forward_size: int,
    ) -> None:
        occurrences = occurrence_index.get_occurrences(start_indices, depth)
        self.seed_index, self.occurrence_rank = np.nonzero(
            occurrences >= 0
        )  # per row; rank 0 is the latest
        self.center = occurrences[self.seed_index, self.occurrence_rank]
        self.offsets = np.concatenate(
            (np.arange(-backward_size, 0), np.arange(1, forward_size + 1))
        )
        unclipped = self.center[:, None] + self.offsets
        self.indices = np.clip(unclipped, 0, max(len(sequence) - 1, 0))
        self.same_session = (
            sequence.session_ids[self.indices] == sequence.session_ids[self.center, None]
        )
        self.in_bounds = unclipped == self.indices

    def get_cell_weights(self, cross_session_weight: float = CROSS_SESSION_WEIGHT) -> Floats:
        """Return each cell's base weight: 1 in the same session, 0 out of bounds."""
        return cast(Floats, np.where(self.same_session, 1.0, cross_session_weight) * self.in_bounds)

    def normalize_by_seed(self, weights: Array, smoothing: float = 0.5) -> Floats:
        """Scale row `weights` to sum to about 1 per seed. `smoothing` discounts rare seeds."""
        normalized: Floats = weights / (
            np.bincount(self.seed_index, weights)[self.seed_index] + smoothing
        )
        return normalized


class WindowAggregator:
    """Computes features that sum weights over window cells, by song or by artist."""

    def __init__(self, occurrence_index: OccurrenceIndex, indices: Ints) -> None:
        self.accumulator = SparseAccumulator(
            occurrence_index.ids[indices], len(occurrence_index.last_index)
        )
        self.totals: dict[str, Floats] = {}
        self._scales: list[float] = []

    def add_sum(self, name: str, weights: Array, scale: float) -> None:
        self.add_column(name, self.accumulator.compute_sums(weights), scale)

    def add_column(self, name: str, totals: Floats, scale: float) -> None:
        self.totals[name] = totals
        self._scales.append(scale)

    def get_top_ids(self, name: str, count: int) -> Ints:
        return self.accumulator.get_top_ids(self.totals[name], count)

    def compute_features(self, ids: Ints) -> Columns:
        slots = self.accumulator.get_slots(ids) * (ids > 0)
        return {
            name: log_scale(totals[slots], scale)
            for (name, totals), scale in zip(self.totals.items(), self._scales, strict=True)
        }
