"""Recency and frequency of the plays of each song, its artist and its album."""

import numpy as np

from engine.recommend.arrays import Ints, SparseAccumulator
from engine.recommend.data.excitation import DAY, HawkesExcitation
from engine.recommend.data.interactions import encode_time_of_day
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext

HISTORY_SIZE = 3000  # plays
# These half-lives are in plays, so the sums do not decay while the user is inactive.
_DECAY_BY_HALF_LIFE = {
    half_life: 0.5 ** (np.arange(HISTORY_SIZE)[::-1] / half_life) for half_life in (100, 1000)
}


class RecencyFrequencyFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        interactions = context.dataset.interactions
        songs = interactions.songs.ids[-HISTORY_SIZE:]
        implicit_ratings = interactions.implicit_ratings[-HISTORY_SIZE:]
        self._accumulator = SparseAccumulator(songs, len(interactions.songs.last_index))
        self._decayed_totals = {
            half_life: self._accumulator.compute_sums(
                (0.2 + implicit_ratings) * decay[HISTORY_SIZE - len(songs) :]
            )
            for half_life, decay in _DECAY_BY_HALF_LIFE.items()
        }

    def generate_candidates(self) -> list[Ints]:
        allowed = self._context.request.allowed
        slot_mask = True if allowed is None else np.append(False, allowed[self._accumulator.ids])
        return [
            self._accumulator.get_top_ids(totals * slot_mask, 120)
            for totals in self._decayed_totals.values()
        ]

    def compute_features(self, songs: Ints) -> Columns:
        context = self._context
        interactions = context.dataset.interactions
        catalog = context.dataset.catalog
        columns = _compute_excitation_features(
            "song", interactions.song_excitation, songs, context.at
        )
        for level, ids, excitation in (
            ("artist", catalog.artist[songs], interactions.artist_excitation),
            ("album", catalog.album[songs], interactions.album_excitation),
        ):
            track_counts = catalog.group_tracks_by(level).sizes[ids]
            columns |= _compute_excitation_features(level, excitation, ids, context.at)
            columns[f"{level}_track_count"] = np.log1p(track_counts)
            columns[f"{level}_played_fraction"] = np.minimum(
                excitation.get_total("played_song_count")[ids] / (track_counts + 1e-3), 1
            )
        slots = self._accumulator.get_slots(songs)
        for half_life, totals in self._decayed_totals.items():
            columns[f"song_excitation_{half_life}_plays"] = log_scale(totals[slots], 0.1)

        last_index = interactions.songs.last_index[songs]
        was_played = last_index >= 0
        previous_index = _take_or_default(interactions.songs.previous_index, last_index, -1)
        artist_last_index = interactions.artists.last_index[catalog.artist[songs]]
        play_count = len(interactions)
        interest = interactions.interest
        session_ids = interactions.session_ids
        sessions_since = session_ids[-1:].sum() - _take_or_default(session_ids, last_index, 0)
        first_plays_since = (
            len(interactions.first_played_songs) - interactions.first_play_rank[songs]
        )
        columns |= {
            "song_was_played": was_played,
            "song_last_interest": _take_or_default(interest, last_index, 0),
            "song_second_last_interest": _take_or_default(interest, previous_index, 0.5),
            "plays_since_song": np.log(play_count - last_index) * was_played,
            "song_last_repeat_interval": np.log1p(last_index - previous_index)
            * (previous_index >= 0),
            "sessions_since_song": np.log1p(sessions_since) * was_played,
            "plays_since_artist": np.log(play_count - artist_last_index) * (artist_last_index >= 0),
            "first_plays_since_song_first_play": np.log1p(first_plays_since) * was_played,
        }
        return {f"recency_frequency.{name}": values for name, values in columns.items()}


def _compute_excitation_features(
    level: str, excitation: HawkesExcitation, ids: Ints, at: float
) -> Columns:
    sums = excitation.get_values(ids, at)
    del sums["play_count"]
    play_counts = sums["weighted_play_count"]
    elapsed = at - excitation.updated_at[ids]
    was_played = play_counts > 0
    columns: Columns = {"time_since_last_play": log_scale(np.maximum(elapsed, 0), 600) * was_played}
    if "completion_count" in sums:
        columns["completion_rate"] = (sums["completion_count"] + 0.7) / (play_counts + 1)
    if "time_of_day_x" in sums:
        x, y = encode_time_of_day(at)
        columns["last_play_time_of_day_similarity"] = (
            np.cos(elapsed * (2 * np.pi / DAY)) * was_played
        )
        alignment = sums.pop("time_of_day_x") * x + sums.pop("time_of_day_y") * y
        columns["time_of_day_affinity"] = alignment / (sums["excitation_180d"] + 1)
    for name, values in sums.items():
        if name.endswith("_transition_count"):
            columns[name.removesuffix("count") + "rate"] = log_scale(
                values / (play_counts + 1), 0.1
            )
        else:
            columns[name] = log_scale(values, 0.1)
    return {f"{level}_{name}": values for name, values in columns.items()}


def _take_or_default(column: np.ndarray, indices: Ints, default: float) -> np.ndarray:
    return np.where(indices >= 0, column[indices] if len(column) else 0, default)
