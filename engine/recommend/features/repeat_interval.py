"""Repeat interval: how soon this user replays a song or an artist.

One user loops a few songs; another shuffles a long playlist and repeats nothing until its end.
"""

from typing import cast

import numpy as np

from engine.recommend.arrays import Floats, Ints
from engine.recommend.data.sequence import OccurrenceIndex
from engine.recommend.features.base import Columns
from engine.recommend.features.seeds import SeedContext

HISTORY_SIZE = 1500
_DECAY_RATES = {"short_term": 0.95, "long_term": 0.998}
_WEIGHTS = {
    name: (1 - rate) * rate ** np.arange(HISTORY_SIZE)[::-1] for name, rate in _DECAY_RATES.items()
}
_WINDOW_SIZES = (12, 60, 250)
BIN_COUNT = 40
_SMOOTHING_KERNEL = np.array([0.15, 0.7, 0.15])


class RepeatIntervalFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._dataset = context.dataset

    def generate_candidates(self) -> list[Ints]:
        return []

    def compute_features(self, songs: Ints) -> Columns:
        interactions = self._dataset.interactions
        artists = self._dataset.catalog.artist[songs]
        return {
            f"repeat_interval.{level}_{name}": values
            for level, occurrence_index, ids in (
                ("song", interactions.songs, songs),
                ("artist", interactions.artists, artists),
            )
            for name, values in _compute_repeat_features(occurrence_index, ids).items()
        }


def _compute_repeat_features(occurrence_index: OccurrenceIndex, ids: Ints) -> dict[str, Floats]:
    """Return, for each of `ids`, how often past repeats had its current interval."""
    end = len(occurrence_index.ids)
    previous_index = occurrence_index.previous_index[-HISTORY_SIZE:]
    past_bins = _bin_intervals(np.arange(end - len(previous_index), end), previous_index)
    current_bins = _bin_intervals(end, occurrence_index.last_index[ids])
    columns = {}
    for span, weights in _WEIGHTS.items():
        histogram = np.bincount(
            past_bins, weights[HISTORY_SIZE - len(past_bins) :], BIN_COUNT
        ).astype(float)
        histogram[1:] = np.convolve(histogram[1:], _SMOOTHING_KERNEL, "same")
        columns[f"likelihood_{span}"] = np.log(histogram + 0.002)[current_bins]
    # If no play in the window repeated anything this recent, a shuffle has probably consumed it.
    for window_size in _WINDOW_SIZES:
        repeat_sources = np.sort(previous_index[-window_size:])
        recent_repeat_count = len(repeat_sources) - np.searchsorted(
            repeat_sources, occurrence_index.last_index[ids]
        )
        columns[f"recent_repeat_rate_{window_size}_plays"] = np.log(
            (recent_repeat_count + 0.5) / (len(repeat_sources) + 1)
        )
    return columns


def _bin_intervals(index: Ints | int, previous_index: Ints) -> Ints:
    """Return half-octave bins of `index - previous_index`, from 1. Bin 0 is a first play."""
    bins = np.minimum(2 * np.log2(index - previous_index, dtype=np.float32) + 1, BIN_COUNT - 1)
    return cast(Ints, bins.astype(np.intp) * (previous_index >= 0))
