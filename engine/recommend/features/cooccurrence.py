"""Co-occurrence: songs and artists played close to the seeds' earlier plays."""

import numpy as np

from engine.history.types import PlayLabel
from engine.recommend.arrays import Floats, Ints, SparseAccumulator
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seed_overlap import select_songs_by_key
from engine.recommend.features.seeds import SeedContext
from engine.recommend.features.windows import ContextWindows, WindowAggregator

SEED_COUNT = 20
OCCURRENCE_COUNT = 10
WINDOW_SIZE = 20


class SongCooccurrenceFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        interactions = context.dataset.interactions
        windows = ContextWindows(
            interactions,
            interactions.songs,
            context.previous_song_index[:SEED_COUNT],
            OCCURRENCE_COUNT,
            WINDOW_SIZE,
            WINDOW_SIZE,
        )
        distance = np.abs(windows.offsets)
        seed_index = windows.seed_index
        cell_weights = windows.get_cell_weights()
        inverse_distance = cell_weights / distance
        linear_decay = cell_weights * (1 - distance / (WINDOW_SIZE + 5))
        row_weights = windows.normalize_by_seed(0.85**windows.occurrence_rank)
        short_term = (context.short_term_weights[seed_index] * row_weights)[:, None]
        long_term = (context.long_term_weights[seed_index] * row_weights)[:, None]
        age_decay = 1 / (1 + (len(interactions) - windows.center[:, None]) / 300)

        self._aggregator = aggregator = WindowAggregator(interactions.songs, windows.indices)
        aggregator.add_sum(
            "cooccurrence.last_seed",
            linear_decay * (context.last_seed_weights[seed_index] * row_weights)[:, None],
            0.03,
        )
        aggregator.add_sum("cooccurrence.inverse_distance", inverse_distance * short_term, 0.002)
        aggregator.add_sum(
            "cooccurrence.forward_window", linear_decay * (windows.offsets > 0) * short_term, 0.005
        )
        aggregator.add_sum("cooccurrence.short_term", linear_decay * short_term, 0.005)
        aggregator.add_sum("cooccurrence.long_term", linear_decay * long_term, 0.003)
        aggregator.add_sum(
            "cooccurrence.interest_weighted",
            linear_decay * long_term * interactions.implicit_ratings[windows.indices],
            0.003,
        )
        aggregator.add_sum(
            "cooccurrence.skipped_seeds",
            linear_decay * (context.skip_weights[seed_index] * row_weights)[:, None],
            0.003,
        )
        aggregator.add_sum(
            "cooccurrence.latest_occurrence",
            linear_decay
            * (context.short_term_weights[seed_index] * (windows.occurrence_rank == 0))[:, None],
            0.01,
        )
        aggregator.add_sum("cooccurrence.age_decayed", linear_decay * short_term * age_decay, 0.001)

        # A past play that was close to several seeds at once had a context similar to the current
        # one.
        plays = SparseAccumulator(windows.indices, len(interactions))
        seed_weights = (
            linear_decay
            * (context.short_term_weights + context.long_term_weights)[seed_index, None]
            / np.sqrt(1 + windows.occurrence_rank[:, None] / 4)
        )
        similarity = plays.compute_sums(seed_weights)[plays.input_slots].reshape(seed_weights.shape)
        aggregator.add_sum("cooccurrence.context_similarity", seed_weights * similarity, 0.005)
        aggregator.add_sum(
            "cooccurrence.context_similarity_age_decayed",
            seed_weights * similarity * similarity * age_decay,
            0.0003,
        )
        aggregator.add_column(
            "cooccurrence.context_similarity_max",
            aggregator.accumulator.compute_maxima(similarity),
            0.05,
        )
        self._cell_seeds = np.repeat(seed_index, len(distance))
        self._cell_strengths = (linear_decay * row_weights[:, None]).ravel()
        is_positive = interactions.labels[windows.indices] == PlayLabel.POSITIVE
        self._positive_in_session = (windows.same_session & windows.in_bounds & is_positive).ravel()

        # Second-order co-occurrence, for seeds with only one or two plays.
        neighbors = aggregator.get_top_ids("cooccurrence.context_similarity", 32)
        second_windows = ContextWindows(
            interactions, interactions.songs, interactions.songs.last_index[neighbors], 5, 10, 10
        )
        neighbor_scores = aggregator.totals["cooccurrence.context_similarity"][
            aggregator.accumulator.get_slots(neighbors)
        ]
        weights = (neighbor_scores / np.maximum(neighbor_scores.sum(), 1e-9))[
            second_windows.seed_index
        ]
        self._second_order = WindowAggregator(interactions.songs, second_windows.indices)
        weights = weights * second_windows.normalize_by_seed(np.ones(len(weights)))
        self._second_order.add_sum(
            "cooccurrence.second_order", second_windows.get_cell_weights() * weights[:, None], 0.005
        )

    def generate_candidates(self) -> list[Ints]:
        aggregator = self._aggregator
        return [
            aggregator.get_top_ids("cooccurrence.context_similarity", 250),
            aggregator.get_top_ids("cooccurrence.short_term", 200),
            self._second_order.get_top_ids("cooccurrence.second_order", 100),
        ]

    def compute_features(self, songs: Ints) -> Columns:
        # Agreement among the seeds is more informative than one strong association.
        strengths = log_scale(self._sum_by_seed(songs, self._cell_strengths), 0.05)
        context = self._context
        seed_count = strengths.shape[1]
        return {
            **self._aggregator.compute_features(songs),
            **self._second_order.compute_features(songs),
            "cooccurrence.seed_agreement_short_term": strengths
            @ context.short_term_weights[:seed_count],
            "cooccurrence.seed_agreement_long_term": strengths
            @ context.long_term_weights[:seed_count],
        }

    def count_shared_sessions(self, songs: Ints) -> Floats:
        """Return songs × seeds counts of positive plays near the seed in the same session."""
        return self._sum_by_seed(songs, self._positive_in_session)

    def _sum_by_seed(self, songs: Ints, weights: np.ndarray) -> Floats:
        accumulator = self._aggregator.accumulator
        seed_count = min(SEED_COUNT, len(self._context))
        row = np.zeros(len(accumulator.ids) + 1, np.intp)
        row[accumulator.get_slots(songs)] = np.arange(1, len(songs) + 1)
        flat_indices = row[accumulator.input_slots] * seed_count + self._cell_seeds
        table = np.bincount(flat_indices, weights, (len(songs) + 1) * seed_count).astype(
            float, copy=False
        )
        return table.reshape(len(songs) + 1, seed_count)[1:]


class ArtistCooccurrenceFeatures:
    """Co-occurrence with the seeds' artists, which is informative even for unplayed seeds."""

    def __init__(self, context: SeedContext) -> None:
        self._context = context
        interactions = context.dataset.interactions
        windows = ContextWindows(
            interactions, interactions.artists, context.previous_artist_index[:10], 24, 8, 8
        )
        cell_weights = windows.get_cell_weights()
        row_weights = windows.normalize_by_seed(0.95**windows.occurrence_rank)[:, None]
        seed_index = windows.seed_index[:, None]
        other_artist = cell_weights * (
            interactions.artists.ids[windows.indices] != context.artists[seed_index]
        )
        short_term = (
            context.short_term_weights[seed_index] * row_weights / np.sqrt(np.abs(windows.offsets))
        )
        successor = cell_weights * (seed_index == 0) * (windows.offsets == 1) * row_weights
        self._artists = WindowAggregator(interactions.artists, windows.indices)
        self._artists.add_sum("artist_cooccurrence.successor_probability", successor, 0.02)
        self._artists.add_sum("artist_cooccurrence.short_term", other_artist * short_term, 0.005)
        self._artists.add_sum(
            "artist_cooccurrence.long_term",
            other_artist * context.long_term_weights[seed_index] * row_weights,
            0.005,
        )
        self._songs = WindowAggregator(interactions.songs, windows.indices)
        self._songs.add_sum("artist_cooccurrence.song_short_term", cell_weights * short_term, 0.003)

    def generate_candidates(self) -> list[Ints]:
        tracks_by_artist = self._context.dataset.catalog.group_tracks_by("artist")
        artists = self._artists.get_top_ids("artist_cooccurrence.short_term", 12)
        return [
            self._songs.get_top_ids("artist_cooccurrence.song_short_term", 80),
            select_songs_by_key(self._context, tracks_by_artist, artists, 12, 60),
        ]

    def compute_features(self, songs: Ints) -> Columns:
        artists = self._context.dataset.catalog.artist[songs]
        return self._artists.compute_features(artists) | self._songs.compute_features(songs)
