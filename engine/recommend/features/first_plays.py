"""The artists and albums whose unplayed songs the user has been exploring."""

import numpy as np

from engine.recommend.arrays import Floats, Ints, count_previous_occurrences, select_top_indices
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext

HISTORY_SIZE = 2000  # first plays
_DECAY_BY_HALF_LIFE = {
    half_life: 0.5 ** (np.arange(HISTORY_SIZE)[::-1] / half_life) for half_life in (30, 400)
}
_CANDIDATE_KEY_COUNTS = {"artist": 40, "album": 12}
CANDIDATES_PER_KEY = 5


class FirstPlayFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        catalog = context.dataset.catalog
        interactions = context.dataset.interactions
        self._levels = {
            "artist": (catalog.artist, interactions.artist_excitation),
            "album": (catalog.album, interactions.album_excitation),
        }
        songs = interactions.first_played_songs[-HISTORY_SIZE:]
        self._first_plays: dict[tuple[str, int], Floats] = {
            (level, half_life): np.bincount(
                keys[songs],
                decay[HISTORY_SIZE - len(songs) :] * (keys[songs] > 0),
                len(excitation.updated_at),
            )
            for level, (keys, excitation) in self._levels.items()
            for half_life, decay in _DECAY_BY_HALF_LIFE.items()
        }

    def generate_candidates(self) -> list[Ints]:
        dataset = self._context.dataset
        candidates = []
        for level, key_count in _CANDIDATE_KEY_COUNTS.items():
            _, excitation = self._levels[level]
            first_plays = sum(
                self._first_plays[level, half_life] for half_life in _DECAY_BY_HALF_LIFE
            )
            keys = select_top_indices(np.asarray(first_plays), 8 * key_count)
            excitations = excitation.get_values(keys, self._context.at)["excitation_21d"]
            priorities = np.asarray(first_plays)[keys] + 0.5 * np.sqrt(excitations)
            keys = keys[
                select_top_indices(
                    priorities * self._count_unplayed(level, keys).clip(0, 1), key_count
                )
            ]
            key_indices, tracks = dataset.catalog.group_tracks_by(level).gather_values(keys)
            stride = len(tracks) // 6000 + 1  # one artist may own the whole library
            songs = dataset.catalog.song[tracks[::stride]]
            is_eligible = dataset.interactions.songs.last_index[songs] < 0
            if self._context.request.allowed is not None:
                is_eligible &= self._context.request.allowed[songs]
            ranks = count_previous_occurrences(key_indices[::stride][is_eligible])
            candidates.append(songs[is_eligible][ranks < CANDIDATES_PER_KEY])
        return candidates

    def compute_features(self, songs: Ints) -> Columns:
        columns: Columns = {}
        for level, (keys, _) in self._levels.items():
            unplayed_counts = self._count_unplayed(level, keys[songs])
            columns[f"first_play.{level}_unplayed_count"] = np.log1p(unplayed_counts)
            for half_life in _DECAY_BY_HALF_LIFE:
                first_plays = self._first_plays[level, half_life][keys[songs]]
                columns[f"first_play.{level}_{half_life}_first_plays"] = log_scale(first_plays, 0.3)
        return columns

    def _count_unplayed(self, level: str, keys: Ints) -> Floats:
        _, excitation = self._levels[level]
        track_counts = self._context.dataset.catalog.group_tracks_by(level).sizes[keys]
        counts: Floats = (track_counts - excitation.get_total("played_song_count")[keys]).clip(0)
        return counts
