"""Detection of records, from different services or files, that describe the same play.

A *play record* is one source's data about one play. Records are matched one to one, so a song that
was played twice remains two plays however close together they are.
"""

import hashlib
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from engine.history.play import DEFAULT_DURATION_SECONDS

PLAY_RECORD_DTYPE = np.dtype(
    [
        ("play_id", "i8"),  # equal in all records of the same play
        ("track", "i4"),  # an index into `ImportBatch.song_indices`; a track id once resolved
        ("song_id", "i4"),
        ("duration", "f4"),
        ("started_at", "f8"),
        ("played", "f8"),
        ("ended", "i1"),
        ("chosen_by", "i1"),
        ("source_index", "i4"),
        ("may_be_end_time", "?"),  # `started_at` may be the time at which the play ended
        ("may_be_podcast", "?"),
        ("name_hash", "i8"),  # from `compute_name_hash`; 0 if it is unknown
        ("reported_at", "f8"),  # as in `ImportedPlay`; NaN for None
    ]
)
type PlayRecords = NDArray[np.void]
type _IndexPairs = tuple[NDArray[np.intp], NDArray[np.intp]]  # indices into `new` and `known`

# Some exports have a resolution of one minute, and clocks differ slightly.
START_TOLERANCE_SECONDS = 65.0
# The maximum difference between the start times of two records of the same play.
MATCH_WINDOW_SECONDS = 3600.0
# Services scrobble a play only after 30 seconds or half of the track.
_MIN_SCROBBLE_SECONDS = 28.0
# Comparing only this many records on each side keeps the time linear for a song with many plays.
_NEIGHBOR_COUNT = 8


def compute_name_hash(*names: str) -> int:
    """Hash the names that an export gives a song, which do not change when its file is retagged."""
    data = "\0".join(names).casefold().encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def get_time_range(records: PlayRecords) -> tuple[float, float]:
    """Return the range in which a duplicate of any of `records` has one of its two times."""
    started_at = records["started_at"]
    reported_at = records["reported_at"]
    return (
        np.fmin(started_at, reported_at).min() - MATCH_WINDOW_SECONDS,
        np.fmax(started_at, reported_at).max() + MATCH_WINDOW_SECONDS,
    )


def link_duplicates(records: PlayRecords, boundaries: list[int]) -> None:
    """Set the `play_id` of each duplicate in `records` to that of the earlier record.

    `records[: boundaries[0]]` are already stored. Each later range of `boundaries` is one file.
    """
    earliest_times = np.fmin(records["started_at"], records["reported_at"])
    latest_times = np.fmax(records["started_at"], records["reported_at"])
    for start_index, stop_index in pairwise(boundaries):
        new = records[start_index:stop_index]
        start, end = get_time_range(new)
        in_window = (latest_times[:start_index] >= start) & (earliest_times[:start_index] <= end)
        if not in_window.any():
            continue
        known = records[:start_index][in_window]
        rows, columns = _find_identical_pairs(new, known)
        new["play_id"][rows] = known["play_id"][columns]
        remaining = np.delete(np.arange(len(new)), rows)
        known = known[~np.isin(known["play_id"], known["play_id"][columns])]
        if len(remaining) and len(known):
            new["play_id"][remaining] = _match_records(new[remaining], known)


def find_pairs_by_name(new: PlayRecords, known: PlayRecords) -> _IndexPairs:
    """Return the pairs that may be one play and have the same `name_hash`, whatever their songs."""
    names = np.unique(known["name_hash"])
    new = new.copy()
    known = known.copy()
    known["song_id"] = np.searchsorted(names, known["name_hash"])
    has_name = np.isin(new["name_hash"], names)
    new["song_id"] = np.where(has_name, np.searchsorted(names, new["name_hash"]), -1)
    return _concatenate_pairs(_find_identical_pairs(new, known), _find_similar_pairs(new, known))


def _find_identical_pairs(new: PlayRecords, known: PlayRecords) -> _IndexPairs:
    """Match, one to one, the records with the same source, names and time in their files."""
    new_keys = _compute_row_keys(new)
    known_keys = _compute_row_keys(known)
    # Several imports may have provided the same record of one play.
    known_order = np.lexsort((known["play_id"], known_keys))
    is_distinct = (np.diff(known_keys[known_order]) != 0) | (
        np.diff(known["play_id"][known_order]) != 0
    )
    known_order = known_order[np.concatenate(([True], is_distinct))]
    known_keys = known_keys[known_order]
    new_order = np.argsort(new_keys, kind="stable")
    new_keys = new_keys[new_order]
    indices = _search_with_repeats(known_keys, new_keys)
    is_match = (indices < len(known_keys)) & (known_keys.take(indices, mode="clip") == new_keys)
    return new_order[is_match], known_order[indices[is_match]]


def _compute_row_keys(records: PlayRecords) -> NDArray[np.int64]:
    """Combine the source, names and time in a 64-bit hash. The arithmetic wraps around."""
    reported_at = records["reported_at"]
    seconds = np.where(np.isnan(reported_at), records["started_at"], reported_at)
    milliseconds = np.round(seconds * 1000).astype(np.int64)
    sources = records["source_index"].astype(np.int64)
    return np.asarray(records["name_hash"] + (sources << 48) + milliseconds, np.int64)


def _search_with_repeats(
    known_keys: NDArray[np.int64], new_keys: NDArray[np.int64]
) -> NDArray[np.intp]:
    """Like `np.searchsorted`, but offset the nth of equal `new_keys` by n. Both are sorted."""
    repeat_offsets = np.arange(len(new_keys)) - np.searchsorted(new_keys, new_keys)
    return np.searchsorted(known_keys, new_keys) + repeat_offsets


def _relabel_retagged(new: PlayRecords, known: PlayRecords) -> PlayRecords:
    """Return copies of the `known` records whose names denote another song in `new`."""
    names, first_indices = np.unique(new["name_hash"], return_index=True)
    indices = np.searchsorted(names, known["name_hash"]).clip(max=len(names) - 1)
    song_ids = new["song_id"][first_indices[indices]]
    is_retagged = (names[indices] == known["name_hash"]) & (song_ids != known["song_id"])
    copies = known[is_retagged]
    copies["song_id"] = song_ids[is_retagged]
    return copies


def _match_records(new: PlayRecords, known: PlayRecords) -> NDArray[np.int64]:
    """Return the `play_id` of each of `new` after a maximum bipartite matching with `known`."""
    known = np.concatenate((known, _relabel_retagged(new, known)))
    rows, columns = _find_similar_pairs(new, known)
    matched_ids = new["play_id"].copy()
    if not len(rows):
        return matched_ids
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    # The algorithm visits rows, and each row's edges, in order, so sort both by time difference.
    time_differences = np.abs(new["started_at"][rows] - known["started_at"][columns])
    min_differences = np.full(len(new), np.inf)
    np.minimum.at(min_differences, rows, time_differences)
    row_order = np.argsort(min_differences, kind="stable")
    play_ids, columns = np.unique(known["play_id"][columns], return_inverse=True)
    edges = columns[np.lexsort((time_differences, rows, min_differences[rows]))]
    offsets = np.concatenate(([0], np.bincount(rows, minlength=len(new))[row_order].cumsum()))
    graph = csr_array((np.ones(len(edges), bool), edges, offsets), (len(new), len(play_ids)))
    matches = maximum_bipartite_matching(graph, perm_type="column")
    matched_ids[row_order[matches >= 0]] = play_ids[matches[matches >= 0]]
    return matched_ids


def _find_similar_pairs(new: PlayRecords, known: PlayRecords) -> _IndexPairs:
    """Return each pair of records of one song that may be the same play."""
    return _concatenate_pairs(
        _find_nearby_pairs(new, known, "started_at", _may_be_same_play),
        _find_nearby_pairs(new, known, "reported_at", _has_same_reported_time),
    )


def _concatenate_pairs(*pairs: _IndexPairs) -> _IndexPairs:
    rows, columns = zip(*pairs, strict=True)
    return np.concatenate(rows), np.concatenate(columns)


def _find_nearby_pairs(
    new: PlayRecords,
    known: PlayRecords,
    time_field: str,
    is_candidate: Callable[[PlayRecords, PlayRecords], NDArray[np.bool_]],
) -> _IndexPairs:
    """Return the pairs of one song that are close in `time_field` and satisfy `is_candidate`."""
    new_order, new_keys = _sort_by_song_and_time(new, time_field)
    known_order, known_keys = _sort_by_song_and_time(known, time_field)
    if not (len(new_order) and len(known_order)):
        return new_order[:0], known_order[:0]
    centers = _search_with_repeats(known_keys, new_keys)
    pairs = []
    for offset in range(-_NEIGHBOR_COUNT, _NEIGHBOR_COUNT + 1):
        indices = (centers + offset).clip(0, len(known_keys) - 1)
        in_window = (indices == centers + offset) & (
            np.abs(known_keys[indices] - new_keys) <= MATCH_WINDOW_SECONDS
        )
        rows = new_order[in_window]
        columns = known_order[indices[in_window]]
        is_selected = is_candidate(new[rows], known[columns])
        pairs.append((rows[is_selected], columns[is_selected]))
    return _concatenate_pairs(*pairs)


def _sort_by_song_and_time(
    records: PlayRecords, time_field: str
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the indices of the records that have `time_field`, in order, and their sorted keys.

    A key packs the song id above the time.
    """
    indices = np.flatnonzero(~np.isnan(records[time_field]))
    seconds = records[time_field][indices].clip(0, 1 << 33).astype(np.int64)
    keys = (records["song_id"][indices].astype(np.int64) << 34) + seconds
    order = np.argsort(keys, kind="stable")
    return indices[order], keys[order]


def _has_same_reported_time(left: PlayRecords, right: PlayRecords) -> NDArray[np.bool_]:
    """Match the two logs of Rockbox, or an offline play in the two exports of Spotify."""
    time_difference = np.abs(left["reported_at"] - right["reported_at"])
    is_rounded = (time_difference < 60) & (np.abs(left["played"] - right["played"]) < 0.001)
    is_other_source = left["source_index"] != right["source_index"]
    return np.asarray((time_difference == 0) | (is_rounded & is_other_source), bool)


def _may_be_same_play(left: PlayRecords, right: PlayRecords) -> NDArray[np.bool_]:
    time_difference = np.abs(left["started_at"] - right["started_at"])
    left_is_earlier = left["started_at"] <= right["started_at"]
    earlier = np.where(left_is_earlier, left, right)
    later = np.where(left_is_earlier, right, left)
    duration = np.nan_to_num(
        np.fmax(left["duration"], right["duration"]), nan=DEFAULT_DURATION_SECONDS
    )
    earlier_seconds = np.where(np.isnan(earlier["played"]), duration, earlier["played"])
    # A user cannot start a song that is still playing, so overlapping records are one play.
    # Their start times differ if one was computed from the end time and the user paused.
    overlaps = time_difference <= np.maximum(
        START_TOLERANCE_SECONDS, earlier_seconds - START_TOLERANCE_SECONDS
    )
    is_end_time = later["may_be_end_time"] & (
        time_difference <= earlier_seconds + START_TOLERANCE_SECONDS
    )

    scrobble_count = np.isnan(left["played"]).astype(int) + np.isnan(right["played"])
    max_played = np.fmax(left["played"], right["played"])
    played_difference = np.abs(left["played"] - right["played"])
    played_agrees = np.select(
        [scrobble_count == 2, scrobble_count == 1],
        [True, max_played >= np.minimum(_MIN_SCROBBLE_SECONDS, duration / 2)],
        played_difference <= np.maximum(10, max_played / 4),
    )
    # Records from the same source must be identical, except for rounding to the minute.
    is_identical = (time_difference < 60) & ((scrobble_count == 2) | (played_difference < 0.001))
    is_same_source = left["source_index"] == right["source_index"]
    return np.asarray(
        np.where(is_same_source, is_identical, played_agrees & (overlaps | is_end_time)), bool
    )
