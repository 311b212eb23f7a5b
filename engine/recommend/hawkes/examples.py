"""Play histories as training sequences: the data available just before each play."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.recommend.hawkes.model import RECENT_PLAYS, Floats

type Indices = NDArray[np.intp]


class UserHistory(NamedTuple):
    """One user's plays, as columns in chronological order."""

    songs: ArrayLike
    started_at: ArrayLike  # Unix seconds
    interest: ArrayLike
    weight: ArrayLike  # of the play as a target; 0 for one that is only context


class RecentPlays(NamedTuple):
    """The plays before each of some plays, oldest first."""

    rows: Indices
    interest: Floats
    ages: Floats  # seconds
    present: NDArray[np.bool_]  # false before the start of the history


class SequenceDataset:
    """All users' plays, concatenated. A song is identified by its row in `songs`."""

    def __init__(self, histories: Sequence[UserHistory]) -> None:
        songs, started_at, interest, weight = map(np.concatenate, zip(*histories, strict=True))
        lengths = np.array([np.size(history.songs) for history in histories])
        self.songs, self.rows = np.unique(songs.astype(np.int64), return_inverse=True)
        self.started_at = started_at.astype(np.float64)
        self.interest = interest.astype(np.float32)
        self.weight = weight.astype(np.float32)
        self.targets = np.flatnonzero(self.weight > 0)
        self.user = np.repeat(np.arange(len(histories)), lengths)
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        # Plays sorted by song, then position: a song's earlier plays are then one slice.
        by_song = np.argsort(self.rows, kind="stable")
        self._stride = len(self.rows) + 1
        self._keys = self.rows[by_song] * self._stride + by_song
        self._song_sums = np.append(0, np.cumsum(interest[by_song], dtype=np.float64))
        self._sums = np.append(0, np.cumsum(interest, dtype=np.float64))

    def get_recent_plays(self, plays: Indices) -> RecentPlays:
        window = plays[:, None] + np.arange(-RECENT_PLAYS, 0)
        present = window >= self.starts[self.user[plays], None]
        indices = np.where(present, window, 0)
        ages = np.maximum(self.started_at[plays, None] - self.started_at[indices], 0)
        return RecentPlays(
            self.rows[indices], self.interest[indices], ages.astype(np.float32), present
        )

    def get_candidate_interest(self, plays: Indices, rows: Indices) -> Floats:
        """Return, for each of `plays`, the user's earlier mean interest in each of `rows`."""
        return self._compute_mean_interest(
            self.starts[self.user[plays], None], plays[:, None], rows
        )

    def get_final_interest(self) -> Floats:
        """Return each user's mean interest in every song, over all their plays."""
        all_rows = np.arange(len(self.songs))
        return self._compute_mean_interest(self.starts[:, None], self.ends[:, None], all_rows)

    def _compute_mean_interest(self, start: Indices, stop: Indices, rows: Indices) -> Floats:
        low, high = (
            np.searchsorted(self._keys, rows * self._stride + bound) for bound in (start, stop)
        )
        song_mean = (self._song_sums[high] - self._song_sums[low]) / np.maximum(high - low, 1)
        # An unplayed song takes the user's mean interest over all plays.
        user_mean = (self._sums[stop] - self._sums[start]) / np.maximum(stop - start, 1)
        return cast(Floats, np.where(high > low, song_mean, user_mean).astype(np.float32))
