"""Transitions: what followed the latest seeds at their earlier occurrences."""

import numpy as np

from engine.history.types import PlayLabel
from engine.recommend.arrays import Ints
from engine.recommend.features.base import Columns
from engine.recommend.features.seeds import SeedContext
from engine.recommend.features.windows import ContextWindows, WindowAggregator
from engine.recommend.request import Task

SEED_COUNT = 4
OCCURRENCE_COUNT = 32
BACKWARD_WINDOW = 4
FORWARD_WINDOW = {Task.NEXT: 8, Task.CONTINUE: 24}


class TransitionFeatures:
    def __init__(self, context: SeedContext) -> None:
        interactions = context.dataset.interactions
        windows = ContextWindows(
            interactions,
            interactions.songs,
            context.previous_song_index[:SEED_COUNT],
            OCCURRENCE_COUNT,
            BACKWARD_WINDOW,
            FORWARD_WINDOW[context.task],
        )
        cell_weights = windows.get_cell_weights(0.7)
        offset = windows.offsets
        seed_index = windows.seed_index[:, None]
        songs = interactions.songs.ids[windows.indices]
        recency = (0.6**windows.occurrence_rank)[:, None]
        age_decay = 1 / (1 + (len(interactions) - windows.center[:, None]) / 300)
        row_weights = windows.normalize_by_seed(np.ones(len(seed_index)))[:, None]

        # How far the plays before each occurrence match the plays before the seed.
        prefix = np.pad(context.songs, (0, SEED_COUNT + BACKWARD_WINDOW))[
            seed_index + np.arange(1, BACKWARD_WINDOW + 1)
        ]
        prefix_matches = (songs[:, BACKWARD_WINDOW - 1 :: -1] == prefix) & windows.in_bounds[
            :, BACKWARD_WINDOW - 1 :: -1
        ]
        match_length = np.logical_and.accumulate(prefix_matches, axis=1).sum(1, keepdims=True)
        is_recent = np.isin(songs, context.songs[:12], kind="table")
        overlap = (is_recent & windows.in_bounds)[:, :BACKWARD_WINDOW].sum(1, keepdims=True)

        last_seed = cell_weights * (seed_index == 0)
        successor = last_seed * (offset == 1)
        predecessor = last_seed * (offset == -1)
        aligned = cell_weights * ((offset == seed_index + 1) & (seed_index > 0))
        forward = cell_weights * (offset > seed_index) / np.maximum(offset - seed_index, 1)
        non_recent = (offset > 0) & ~is_recent
        positive = (offset > 0) & (interactions.implicit_ratings[windows.indices] > 0.3)

        self._aggregator = aggregator = WindowAggregator(interactions.songs, windows.indices)
        aggregator.add_sum("transition.successor_count", successor, 1)
        aggregator.add_sum("transition.successor_probability", successor * row_weights, 0.05)
        aggregator.add_sum("transition.successor_occurrence_decayed", successor * recency, 0.1)
        aggregator.add_sum(
            "transition.latest_successor", successor * (windows.occurrence_rank == 0)[:, None], 1
        )
        aggregator.add_sum("transition.successor_age_decayed", successor * age_decay, 0.05)
        aggregator.add_sum(
            "transition.successor_interest_weighted",
            successor * interactions.implicit_ratings[windows.indices],
            0.5,
        )
        aggregator.add_sum(
            "transition.successor_prefix_match", successor * match_length**2 * np.sqrt(recency), 0.5
        )
        aggregator.add_sum(
            "transition.successor_context_overlap", successor * overlap * np.sqrt(recency), 0.5
        )
        aggregator.add_sum(
            "transition.predecessor_occurrence_decayed", predecessor * np.sqrt(recency), 0.2
        )
        aggregator.add_sum(
            "transition.skip_gram_occurrence_decayed",
            last_seed * (offset > 1) / np.abs(offset) * recency,
            0.03,
        )
        aggregator.add_sum(
            "transition.skip_gram_probability",
            last_seed * (offset > 1) / np.abs(offset) * row_weights,
            0.01,
        )
        aggregator.add_sum(
            "transition.offset_aligned_successor",
            aligned * recency * (1 + match_length) * 0.7**seed_index,
            0.1,
        )
        aggregator.add_sum(
            "transition.earlier_seed_successor",
            cell_weights * (offset == 1) * (seed_index > 0) * recency * 0.6**seed_index,
            0.05,
        )
        aggregator.add_sum(
            "transition.forward_proximity",
            forward * recency * (1 + overlap) * 0.7**seed_index,
            0.05,
        )
        aggregator.add_sum(
            "transition.forward_context_match",
            cell_weights * (offset > 0) * recency * (match_length + overlap) ** 2,
            1,
        )
        aggregator.add_sum(
            "transition.first_non_recent_successor",
            cell_weights * _keep_first_true(non_recent) * recency * 0.4**seed_index,
            0.05,
        )
        aggregator.add_sum(
            "transition.first_positive_successor",
            last_seed * _keep_first_true(positive & non_recent) * np.sqrt(recency),
            0.2,
        )
        aggregator.add_sum(
            "transition.bidirectional_proximity",
            cell_weights / np.abs(offset) * np.sqrt(recency) * 0.5**seed_index,
            0.05,
        )
        is_positive = interactions.labels[windows.indices] == PlayLabel.POSITIVE
        self._successor_counts = aggregator.accumulator.compute_sums((successor > 0) & is_positive)

    def generate_candidates(self) -> list[Ints]:
        return [
            self._aggregator.get_top_ids("transition.bidirectional_proximity", 120),
            self._aggregator.get_top_ids("transition.successor_count", 32),
        ]

    def compute_features(self, songs: Ints) -> Columns:
        return self._aggregator.compute_features(songs)

    def get_successor_count(self, song: int) -> int:
        return int(self._successor_counts[self._aggregator.accumulator.get_slots(np.array(song))])


def _keep_first_true(flags: np.ndarray) -> np.ndarray:
    """Return `flags` with only the first true cell of each row."""
    first: np.ndarray = flags & (np.cumsum(flags, axis=1) == 1)
    return first
