"""Temporal proximity: songs first played, or last played, at about the same time as the seeds."""

from typing import cast

import numpy as np

from engine.recommend.arrays import NO_IDS, Floats, Ints
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext

SEED_COUNT = 12
_NEIGHBOR_OFFSETS = np.array([step * side for step in range(1, 16) for side in (1, -1)])


class TemporalProximityFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        self._interactions = context.dataset.interactions
        self._previous_index = context.previous_song_index[:SEED_COUNT]
        self._first_play_rank = np.where(
            self._previous_index >= 0,
            self._interactions.first_play_rank[context.songs[:SEED_COUNT]],
            -1,
        )

    def generate_candidates(self) -> list[Ints]:
        first_played_songs = self._interactions.first_played_songs
        seed_ranks = self._first_play_rank[self._first_play_rank >= 0][:4]
        neighbor_ranks = (seed_ranks + _NEIGHBOR_OFFSETS[:, None]).ravel()
        return [
            first_played_songs[neighbor_ranks.clip(0, len(first_played_songs) - 1)]
            if len(first_played_songs)
            else NO_IDS
        ]

    def compute_features(self, songs: Ints) -> Columns:
        interactions = self._interactions
        context = self._context
        weights = (
            (context.short_term_weights + context.long_term_weights)[:SEED_COUNT]
            * (self._previous_index >= 0)
        ).astype("f4")
        first_play_rank = interactions.first_play_rank[songs]
        last_index = interactions.songs.last_index[songs]
        was_played = last_index >= 0

        def compute_distances(song_values: np.ndarray, seed_values: np.ndarray) -> Floats:
            return cast(
                Floats, np.abs(seed_values.astype("f4")[:, None] - song_values.astype("f4"))
            )

        def compute_similarity(distances: Floats, scale: float) -> Floats:
            return log_scale(weights @ (1 / (1 + (distances / scale) ** 2)), 0.02) * was_played

        first_play_distances = compute_distances(first_play_rank, self._first_play_rank)
        last_play_distances = compute_distances(last_index, self._previous_index)
        log_play_counts = np.log1p(
            interactions.song_excitation.get_total("play_count")[
                np.concatenate((songs, context.songs[:SEED_COUNT]))
            ]
        )
        rank_offset = (first_play_rank - self._first_play_rank[:1].sum()) * (
            was_played & (self._first_play_rank[:1] >= 0).any()
        )
        return {
            "temporal_proximity.first_play_scale_4": compute_similarity(first_play_distances, 4),
            "temporal_proximity.first_play_scale_60": compute_similarity(first_play_distances, 60),
            "temporal_proximity.first_play_scale_600": compute_similarity(
                first_play_distances, 600
            ),
            "temporal_proximity.first_play_signed_offset": np.sign(rank_offset)
            / np.sqrt(np.maximum(np.abs(rank_offset), 1)),
            "temporal_proximity.last_play_scale_60": compute_similarity(last_play_distances, 60),
            "temporal_proximity.last_play_scale_600": compute_similarity(last_play_distances, 600),
            "temporal_proximity.play_count_similarity": compute_similarity(
                compute_distances(log_play_counts[: len(songs)], log_play_counts[len(songs) :]), 0.4
            ),
        }
