"""Latent similarity: cosines between a candidate's playlist factors and the seeds'."""

import numpy as np

from engine.recommend.arrays import Ints
from engine.recommend.features.base import Columns
from engine.recommend.features.seed_overlap import select_songs_by_key
from engine.recommend.features.seeds import SeedContext

SEED_COUNT = 60
SCALE = 3  # brings cosines to the range of the other features


class LatentSimilarityFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        item_lists = context.dataset.item_lists
        self._song_factors = item_lists.song_factors
        self._artist_factors = item_lists.artist_factors
        self._song_seeds = self._song_factors.get_vectors(context.songs[:SEED_COUNT])
        self._artist_seeds = self._artist_factors.get_vectors(context.artists[:SEED_COUNT])
        self._long_term_weights = context.long_term_weights[:SEED_COUNT]
        self._short_term_weights = context.short_term_weights[:SEED_COUNT]

    def generate_candidates(self) -> list[Ints]:
        context = self._context
        artists = self._artist_factors.find_nearest(
            self._long_term_weights @ self._artist_seeds, 30
        )
        return [
            self._song_factors.find_nearest(self._long_term_weights @ self._song_seeds, 300),
            self._song_factors.find_nearest(self._short_term_weights @ self._song_seeds, 100),
            select_songs_by_key(
                context, context.dataset.catalog.group_tracks_by("artist"), artists, 30, 60
            ),
        ]

    def compute_features(self, songs: Ints) -> Columns:
        columns: Columns = {}
        artists = self._context.dataset.catalog.artist[songs]
        for level, vectors, seeds in (
            ("song", self._song_factors.get_vectors(songs), self._song_seeds),
            ("artist", self._artist_factors.get_vectors(artists), self._artist_seeds),
        ):
            cosines = vectors @ seeds.T
            coherence = np.linalg.norm(self._long_term_weights @ seeds)
            similarities = {
                "long_term": cosines @ self._long_term_weights,
                "short_term": cosines @ self._short_term_weights,
                "last_seed": cosines[:, :1].sum(1),
                "max": cosines.max(1, initial=0),
                "centroid": cosines @ self._long_term_weights / (coherence + 1e-3),
                "cubed": cosines.clip(0) ** 3 @ self._long_term_weights,
                "seed_coherence": np.full(len(songs), coherence),
            }
            columns |= {
                f"latent_similarity.{level}_{name}": SCALE * values
                for name, values in similarities.items()
            }
        return columns
