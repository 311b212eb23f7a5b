"""Statistics of the whole play history, by song and by period."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from math import isnan
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from engine.history.interest import compute_interest, label_plays
from engine.history.play import DEFAULT_DURATION_SECONDS, SelectionSource
from engine.history.types import PeriodStats, PlayLabel, SongStats, SongStatsTable
from engine.store.database import IN_JSON_ARRAY, Store
from engine.store.types import Topic

BATCH_SIZE = 100_000
_STORED_FIELDS = [
    ("id", "i8"),
    ("track_id", "i4"),
    ("started_at", "f8"),
    ("played", "f8"),
    ("ended", "i1"),
    ("chosen_by", "i1"),
]
_DERIVED_FIELDS = [("song_id", "i4"), ("seconds", "f4"), ("interest", "f4"), ("label", "i1")]
_TRACK_FIELDS = [("song_id", "i4"), ("duration", "f8")]
_IMPORTED_FIELDS = [("song_id", "i8"), ("plays", "i8"), ("skips", "i8"), ("last_played", "f8")]


class HistoryStatistics:
    """Caches the history in columns and reads only new rows, so frequent queries are cheap."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._generation = -1
        self._plays: NDArray[np.void] = np.empty(0, _STORED_FIELDS + _DERIVED_FIELDS)

    def get_song_stats(self) -> SongStatsTable:
        """Return the statistics of every song that has plays or imported counts."""
        plays = self._load_plays()
        with self._store.read_transaction() as db:
            # Imported counts overlap with each other and with the history: take the maximum.
            rows = db.execute(
                """SELECT song_id, max(plays), max(skips), max(last_played) FROM (
                    SELECT song_id, sum(plays) plays, sum(skips) skips, max(last_played) last_played
                    FROM totals JOIN tracks ON tracks.id = track_id GROUP BY song_id, source
                ) GROUP BY song_id"""
            )
            imported = np.fromiter(rows, _IMPORTED_FIELDS)
        song_ids = plays["song_id"].astype(np.intp)
        labels = plays["label"]
        size = max(song_ids.max(initial=0), imported["song_id"].max(initial=0)) + 1
        play_counts = np.bincount(song_ids[labels == PlayLabel.POSITIVE], minlength=size)
        skip_counts = np.bincount(song_ids[labels == PlayLabel.SKIPPED], minlength=size)
        label_counts = play_counts + skip_counts
        sums = np.bincount(song_ids, plays["interest"] * (labels != PlayLabel.NEUTRAL), size)
        mean_interest = np.divide(sums, label_counts, np.full(size, np.nan), where=label_counts > 0)
        last_played = np.full(size, np.nan)
        last_played[song_ids] = plays["started_at"]
        columns = {"plays": play_counts, "skips": skip_counts, "last_played": last_played}
        for field, column in columns.items():
            column[imported["song_id"]] = np.fmax(column[imported["song_id"]], imported[field])
        return _ColumnarSongStats(play_counts, skip_counts, mean_interest, last_played)

    def get_time_range(self) -> tuple[float, float] | None:
        """Return the start times of the first and last plays, or None if there are no plays."""
        start_times = self._load_plays()["started_at"]
        return (float(start_times[0]), float(start_times[-1])) if len(start_times) else None

    def get_period_stats(self, boundaries: Sequence[float]) -> list[PeriodStats]:
        """Return the statistics between each pair of consecutive `boundaries` (Unix seconds)."""
        plays = self._load_plays()
        index_ranges = pairwise(np.searchsorted(plays["started_at"], boundaries))
        return [
            _summarize_period(start, end, plays[start_index:stop_index])
            for (start, end), (start_index, stop_index) in zip(
                pairwise(boundaries), index_ranges, strict=True
            )
        ]

    def _load_plays(self) -> NDArray[np.void]:
        """Update the cache and return all plays, oldest first."""
        with self._lock, self._store.read_transaction() as db:
            generation = self._store.get_revisions()[Topic.GENERATION]
            plays = self._plays if generation == self._generation else self._plays[:0]
            if batches := _read_plays_after(db, int(plays["id"].max(initial=0))):
                # numpy releases the GIL while it copies plain bytes, but not structured rows.
                dtype = plays.dtype
                plays = np.concatenate([part.view("u1") for part in (plays, *batches)]).view(dtype)
                del batches
                if (np.diff(plays["started_at"]) < 0).any():
                    plays = plays[np.argsort(plays["started_at"], kind="stable")]
                plays["label"] = label_plays(plays["interest"], plays["played"], plays["ended"])
            self._plays = plays
            self._generation = generation
            return plays


class _ColumnarSongStats(SongStatsTable):
    """Holds arrays indexed by song id, and builds a `SongStats` only on lookup."""

    def __init__(
        self,
        play_counts: NDArray[Any],
        skip_counts: NDArray[Any],
        mean_interest: NDArray[Any],
        last_played: NDArray[Any],
    ) -> None:
        self._play_counts = play_counts
        self._skip_counts = skip_counts
        self._mean_interest = mean_interest
        self._last_played = last_played
        self._has_stats = (play_counts + skip_counts > 0) | ~np.isnan(last_played)

    def __getitem__(self, song_id: int) -> SongStats:
        if not (0 <= song_id < len(self._has_stats) and self._has_stats[song_id]):
            raise KeyError(song_id)
        mean_interest = self._mean_interest.item(song_id)
        last_played = self._last_played.item(song_id)
        return SongStats(
            self._play_counts.item(song_id),
            self._skip_counts.item(song_id),
            None if isnan(mean_interest) else mean_interest,
            None if isnan(last_played) else last_played,
        )

    def __iter__(self) -> Iterator[int]:
        yield from np.flatnonzero(self._has_stats).tolist()

    def __len__(self) -> int:
        return int(self._has_stats.sum())

    def argsort_by_interest(self, song_ids: Sequence[int], ascending: bool = False) -> list[int]:
        # An id past the end is clipped to the appended NaN, which sorts last.
        all_keys = np.append(self._mean_interest.round(2) * 1e8 + self._play_counts, np.nan)
        keys = all_keys.take(np.array(song_ids, np.intp), mode="clip")
        return cast(list[int], np.argsort(keys if ascending else -keys, kind="stable").tolist())


def _read_plays_after(db: sqlite3.Connection, play_id: int) -> list[NDArray[np.void]]:
    """Return the plays with an id above `play_id`, in batches to bound temporary memory."""
    query = "SELECT id, track_id, started_at, played, ended, chosen_by FROM plays WHERE id > ?"
    cursor = db.execute(query, (play_id,))
    batches = []
    while len(rows := np.fromiter(islice(cursor, BATCH_SIZE), _STORED_FIELDS)):
        batches.append(_add_derived_fields(db, rows))
    return batches


def _add_derived_fields(db: sqlite3.Connection, rows: NDArray[np.void]) -> NDArray[np.void]:
    """Fill every derived field except `label`, which depends on the order of all plays."""
    track_ids, track_indices = np.unique(rows["track_id"], return_inverse=True)
    query = f"SELECT song_id, duration FROM tracks WHERE id {IN_JSON_ARRAY} ORDER BY id"
    cursor = db.execute(query, (msgspec.json.encode(track_ids.tolist()).decode(),))
    tracks = np.fromiter(cursor, _TRACK_FIELDS)[track_indices]
    plays = np.zeros(len(rows), _STORED_FIELDS + _DERIVED_FIELDS)
    plays[[name for name, _ in _STORED_FIELDS]] = rows
    plays["song_id"] = tracks["song_id"]
    plays["interest"] = compute_interest(rows["played"], tracks["duration"], rows["ended"])
    durations = np.nan_to_num(tracks["duration"], nan=DEFAULT_DURATION_SECONDS)
    plays["seconds"] = np.where(np.isnan(rows["played"]), durations, rows["played"])
    return plays


def _summarize_period(start: float, end: float, plays: NDArray[np.void]) -> PeriodStats:
    is_positive = plays["label"] == PlayLabel.POSITIVE
    is_skipped = plays["label"] == PlayLabel.SKIPPED
    is_recommended = plays["chosen_by"] == SelectionSource.SEGUE
    return PeriodStats(
        start,
        end,
        seconds=float(plays["seconds"].sum(dtype=float)),
        play_count=int(is_positive.sum()),
        skip_count=int(is_skipped.sum()),
        recommended_play_count=int((is_positive & is_recommended).sum()),
        recommended_skip_count=int((is_skipped & is_recommended).sum()),
    )
