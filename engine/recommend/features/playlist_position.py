"""Playlist position: the seeds' neighbors in other lists, and a song's typical position."""

import numpy as np

from engine.recommend.arrays import Ints
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext
from engine.recommend.features.windows import ContextWindows, WindowAggregator


class PlaylistPositionFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        sequence = context.dataset.item_lists.sequence
        windows = ContextWindows(
            sequence, sequence.songs, sequence.songs.last_index[context.songs[:12]], 40, 5, 5
        )
        cell_weights = windows.get_cell_weights(0)
        seed_index = windows.seed_index[:, None]
        row_weights = windows.normalize_by_seed(np.ones(len(seed_index)), 2)[:, None]
        self._aggregator = aggregator = WindowAggregator(sequence.songs, windows.indices)
        aggregator.add_sum(
            "playlist_position.successor_count",
            cell_weights * (seed_index == 0) * (windows.offsets == 1),
            1,
        )
        aggregator.add_sum(
            "playlist_position.offset_aligned_successor",
            cell_weights * (windows.offsets == seed_index + 1) * (seed_index > 0),
            1,
        )
        aggregator.add_sum(
            "playlist_position.forward_window",
            cell_weights
            * (windows.offsets > 0)
            * context.short_term_weights[seed_index]
            * row_weights,
            0.003,
        )
        aggregator.add_sum(
            "playlist_position.bidirectional_proximity",
            cell_weights
            / np.abs(windows.offsets)
            * context.short_term_weights[seed_index]
            * row_weights,
            0.002,
        )

    def generate_candidates(self) -> list[Ints]:
        return [self._aggregator.get_top_ids("playlist_position.bidirectional_proximity", 60)]

    def compute_features(self, songs: Ints) -> Columns:
        context = self._context
        item_lists = self._context.dataset.item_lists
        list_counts = item_lists.lists_by_song.sizes
        seed_popularity = np.log1p(list_counts[context.songs]) @ context.long_term_weights
        return self._aggregator.compute_features(songs) | {
            "playlist_position.tail_frequency": log_scale(item_lists.tail_frequency[songs], 0.5),
            "playlist_position.relative_position": item_lists.relative_position[songs],
            "playlist_position.owner_count": np.log1p(item_lists.owner_counts[songs]),
            "playlist_position.popularity_difference": np.abs(
                np.log1p(list_counts[songs]) - seed_popularity
            ),
        }
