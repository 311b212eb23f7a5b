"""Seed overlap: whether a candidate shares its song, artist or album with the seeds."""

import numpy as np

from engine.recommend.arrays import Floats, Ints, InvertedIndex, drop_duplicates, select_top_indices
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext


class SeedOverlapFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context

    def generate_candidates(self) -> list[Ints]:
        context = self._context
        catalog = self._context.dataset.catalog
        return [
            select_songs_by_key(context, catalog.group_tracks_by("album"), context.albums, 4, 100),
            select_songs_by_key(
                context, catalog.group_tracks_by("artist"), context.artists[:1], 1, 120
            ),
            select_songs_by_key(
                context, catalog.group_tracks_by("artist"), context.artists, 20, 200
            ),
        ]

    def compute_features(self, songs: Ints) -> Columns:
        context = self._context
        catalog = self._context.dataset.catalog
        second_last = np.arange(len(context)) == 1
        seed_weights = np.array(
            [
                context.last_seed_weights,
                second_last,
                context.short_term_weights,
                context.long_term_weights,
                context.skip_weights,
            ],
            "f4",
        )
        columns: Columns = {}
        for level, ids, seeds in (
            ("song", songs, context.songs),
            ("artist", catalog.artist[songs], context.artists),
            ("album", catalog.album[songs], context.albums),
        ):
            last_match, second_last_match, short_term, long_term, skips = (
                seed_weights @ (seeds[:, None] == ids) * (ids > 0)
            )
            columns |= {
                f"seed_match.{level}_short_term": log_scale(short_term, 0.02),
                f"seed_match.{level}_long_term": log_scale(long_term, 0.01),
                f"seed_match.{level}_skipped_seeds": log_scale(skips, 0.02),
            }
            if level != "song":
                columns |= {
                    f"seed_match.{level}_last_seed": last_match,
                    f"seed_match.{level}_second_last_seed": second_last_match,
                }
        return columns


def select_songs_by_key(
    context: SeedContext, track_index: InvertedIndex, keys: Ints, max_key_count: int, count: int
) -> Ints:
    """Return `count` songs from the first `max_key_count` distinct `keys` of `track_index`.

    Popular songs come first, but scores are normalized per key and unplayed songs are eligible.
    """
    dataset = context.dataset
    key_indices, track_ids = track_index.gather_values(
        drop_duplicates(keys[keys > 0])[:max_key_count]
    )
    stride = len(track_ids) // 3000 + 1  # one directory or genre may hold the whole library
    key_indices = key_indices[::stride]
    songs = dataset.catalog.song[track_ids[::stride]]
    popularity: Floats = (
        1 + dataset.interactions.song_excitation.get_total("completion_count")[songs]
    )
    popularity = popularity + dataset.item_lists.lists_by_song.sizes[songs]
    share = popularity / np.bincount(key_indices, popularity)[key_indices] ** 0.7
    candidates: Ints = songs[select_top_indices(share / (1 + key_indices), count)]
    return candidates
