"""Playlist kNN: the contents of the playlists and sessions most similar to the seeds."""

import numpy as np

from engine.recommend.arrays import (
    Floats,
    Ints,
    InvertedIndex,
    SparseAccumulator,
    select_top_indices,
)
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seed_overlap import select_songs_by_key
from engine.recommend.features.seeds import SeedContext

NEIGHBOR_COUNT = 300
_TAIL_WEIGHTS = 0.5 ** np.arange(21)  # by distance to the end of a list
# The list weightings that are also summed by artist.
_ARTIST_WEIGHTINGS = (
    "long_term",
    "short_term",
    "artist_overlap",
    "artist_overlap_cubed",
    "owner_count",
)


class PlaylistKnnFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        self._item_lists = item_lists = context.dataset.item_lists
        list_sizes = np.maximum(item_lists.songs_by_list.sizes, 1)
        # A list that contains only seeds, such as the playlist being continued, gets weight 0.
        seeds = np.unique(context.songs)
        self._shared_seed_counts = self._compute_overlap(
            item_lists.lists_by_song, seeds, np.ones(len(seeds)), 0
        )
        length_norm = (self._shared_seed_counts < list_sizes) / np.sqrt(list_sizes)

        def compute_similarity(
            list_index: InvertedIndex, seeds: Ints, seed_weights: Floats, idf_exponent: float
        ) -> Floats:
            return (
                self._compute_overlap(list_index, seeds, seed_weights, idf_exponent) * length_norm
            )

        by_song = item_lists.lists_by_song
        by_artist = item_lists.lists_by_artist
        long_term = compute_similarity(by_song, context.songs, context.long_term_weights, 0.25)
        short_term = compute_similarity(by_song, context.songs, context.short_term_weights, 0.5)
        artist_overlap = compute_similarity(
            by_artist, context.artists, context.long_term_weights, 0.25
        )
        is_owned = (item_lists.graph_data.owner == context.owner) & (context.owner >= 0)
        is_neighbor = np.zeros(item_lists.list_count, bool)
        for similarity in (long_term, short_term, artist_overlap):
            is_neighbor[select_top_indices(similarity, NEIGHBOR_COUNT)] = True
        is_neighbor[np.flatnonzero(is_owned)[-NEIGHBOR_COUNT // 2 :]] = True
        lists = np.flatnonzero(is_neighbor)
        key_indices, songs = item_lists.songs_by_list.gather_values(lists)

        def sharpen_similarity(similarity: Floats) -> Floats:
            sharpened: Floats = (similarity / np.maximum(similarity.max(initial=0), 1e-9)) ** 3
            return sharpened

        age = item_lists.list_count - np.arange(item_lists.list_count)
        weightings = {
            "long_term": (long_term, 0.002),
            "long_term_cubed": (sharpen_similarity(long_term), 0.02),
            "long_term_idf": (
                compute_similarity(by_song, context.songs, context.long_term_weights, 1)
                / np.sqrt(list_sizes),
                1e-5,
            ),
            "multiple_seed_overlap": (long_term * (self._shared_seed_counts - 1).clip(0), 0.002),
            "short_term": (short_term, 0.001),
            "last_seed": (
                compute_similarity(by_song, context.songs, context.last_seed_weights, 1),
                0.003,
            ),
            "artist_overlap": (artist_overlap, 0.005),
            "artist_overlap_cubed": (sharpen_similarity(artist_overlap), 0.02),
            "age_decayed": (sharpen_similarity(long_term) / (1 + age / 30), 0.002),
            "owner_count": (is_owned, 1),
            "owner_similarity": (is_owned * (long_term + artist_overlap), 0.002),
        }
        catalog = context.dataset.catalog
        sizes = item_lists.songs_by_list.sizes[lists]
        distance_to_end = np.cumsum(sizes)[key_indices] - 1 - np.arange(len(key_indices))
        tail_weights = _TAIL_WEIGHTS.take(distance_to_end, mode="clip")
        entry_lists = lists[key_indices]
        self._albums = SparseAccumulator(catalog.album[songs], catalog.album_count)
        self._by_album = self._albums.compute_sums((long_term + short_term)[entry_lists])
        self._songs = SparseAccumulator(songs, catalog.song_count)
        self._artists = SparseAccumulator(catalog.artist[songs], catalog.artist_count)
        # Each has totals by slot, and their scale. Only the candidates' totals are scaled.
        self._by_song: dict[str, tuple[Floats, float]] = {}
        self._by_artist: dict[str, tuple[Floats, float]] = {}
        for name, (weights, scale) in weightings.items():
            entry_weights = weights[entry_lists]
            self._by_song[name] = (self._songs.compute_sums(entry_weights), scale)
            if name in _ARTIST_WEIGHTINGS:
                totals = self._artists.compute_sums(entry_weights)
                self._by_artist[f"by_artist_{name}"] = (totals, scale)
        self._by_song["max_similarity"] = (
            self._songs.compute_maxima(long_term[entry_lists]),
            0.005,
        )
        for name, weights, scale in (
            ("owner_tail_weighted", is_owned, 0.3),
            ("long_term_tail_weighted", long_term, 0.001),
        ):
            totals = self._songs.compute_sums(weights[entry_lists] * tail_weights)
            self._by_song[name] = (totals, scale)
        # Equal for all candidates: how well the owner's lists, or any one list, cover the seeds.
        in_owned_list = self._songs.compute_sums((is_owned & (length_norm > 0))[entry_lists]) > 0
        owned_seeds = in_owned_list[self._songs.get_slots(context.songs)]
        max_shared_seeds = (self._shared_seed_counts * (length_norm > 0)).max(initial=0)
        self._request_features = {
            "owner_playlist_count": np.log1p(is_owned.sum()),
            "owner_seed_coverage": owned_seeds @ context.long_term_weights,
            "max_seed_coverage": max_shared_seeds / max(len(seeds), 1),
        }

    def _compute_overlap(
        self, list_index: InvertedIndex, seeds: Ints, seed_weights: Floats, idf_exponent: float
    ) -> Floats:
        key_indices, lists = list_index.gather_values(seeds)
        weights = seed_weights / np.maximum(list_index.sizes[seeds], 1) ** idf_exponent
        return np.bincount(lists, weights[key_indices], self._item_lists.list_count).astype(float)

    def generate_candidates(self) -> list[Ints]:
        counts = {
            "long_term": 300,
            "long_term_cubed": 150,
            "short_term": 100,
            "artist_overlap": 200,
            "owner_similarity": 150,
            "owner_count": 150,
            "owner_tail_weighted": 40,
        }
        artist_totals, _ = self._by_artist["by_artist_artist_overlap_cubed"]
        artists = self._artists.get_top_ids(artist_totals, 60)
        by_artist = self._context.dataset.catalog.group_tracks_by("artist")
        return [
            *(
                self._songs.get_top_ids(self._by_song[name][0], count)
                for name, count in counts.items()
            ),
            select_songs_by_key(self._context, by_artist, artists, 60, 100),
            self._item_lists.popular_songs,
        ]

    def compute_features(self, songs: Ints) -> Columns:
        catalog = self._context.dataset.catalog
        artists = catalog.artist[songs]
        albums = catalog.album[songs]
        slots = self._songs.get_slots(songs)
        artist_slots = self._artists.get_slots(artists) * (artists > 0)
        album_slots = self._albums.get_slots(albums) * (albums > 0)
        columns = {
            **{
                name: log_scale(totals[indices], scale)
                for indices, sums in ((slots, self._by_song), (artist_slots, self._by_artist))
                for name, (totals, scale) in sums.items()
            },
            "by_album_similarity": log_scale(self._by_album[album_slots], 0.002),
            **{name: np.full(len(songs), value) for name, value in self._request_features.items()},
            "song_playlist_count": np.log1p(self._item_lists.lists_by_song.sizes[songs]),
            "artist_playlist_count": np.log1p(self._item_lists.lists_by_artist.sizes[artists]),
        }
        return {f"playlist_knn.{name}": values for name, values in columns.items()}
