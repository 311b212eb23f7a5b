"""Queries that read plays as `HistoryEntry` values, or as columns for an export."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.history.interest import compute_interest, label_plays
from engine.history.play import EndReason, SelectionSource
from engine.history.types import HistoryEntry, PlayLabel
from engine.library.repository import TrackRepository
from engine.library.track import Track
from engine.store.database import IN_JSON_ARRAY, Store

_BATCH_SIZE = 2_000  # small enough that a batch's tracks stay in the CPU cache between passes
_SELECT_PLAYS = "SELECT id, track_id, started_at, played, ended, chosen_by, source FROM plays"
# Indexing a tuple is several times faster than calling the enum.
_END_REASONS = tuple(EndReason)
_SELECTION_SOURCES = tuple(SelectionSource)
_PLAY_LABELS = tuple(PlayLabel)
_SELECT_NEXT_BATCH = f"""{_SELECT_PLAYS} WHERE (started_at, id) > (?, ?)
    ORDER BY started_at, id LIMIT {_BATCH_SIZE}"""


class PlayBatch(NamedTuple):
    """The columns of consecutive plays, with the tracks that no earlier batch had."""

    # The id, artist, title, album, duration and URI of each track.
    new_tracks: list[tuple[int, str, str, str, float | None, str]]
    play_ids: tuple[int, ...]
    track_ids: tuple[int, ...]
    start_times: tuple[float, ...]
    played: tuple[float | None, ...]
    ended: tuple[int, ...]
    chosen_by: tuple[int, ...]
    sources: tuple[str, ...]


def get_page(store: Store, offset: int, limit: int) -> list[HistoryEntry]:
    """Return up to `limit` entries, newest first, after skipping the newest `offset`."""
    query = f"""{_SELECT_PLAYS} WHERE id IN (
        SELECT id FROM plays ORDER BY started_at DESC, id DESC LIMIT ? OFFSET ?
    ) ORDER BY started_at, id"""
    with store.read_transaction() as db:
        # Read one extra row, because a label depends on the previous play.
        rows = db.execute(query, (limit + 1, offset)).fetchall()
        return _build_entries(store, rows, {})[::-1][:limit]


def iter_batches(store: Store) -> Iterator[list[HistoryEntry]]:
    """Yield all entries, oldest first.

    No transaction stays open between batches, so a slow consumer blocks no other connection.
    """
    track_cache: dict[int, Track] = {}
    overlap: list[Any] = []  # the previous batch's last row, on which the next label depends
    while True:
        with store.read_transaction() as db:
            last_key = (overlap[0][2], overlap[0][0]) if overlap else (float("-inf"), 0)
            rows = db.execute(_SELECT_NEXT_BATCH, last_key).fetchall()
            batch = _build_entries(store, overlap + rows, track_cache)[len(overlap) :]
        if not batch:
            return
        yield batch
        overlap = rows[-1:]


def iter_columns(store: Store) -> Iterator[PlayBatch]:
    """Like `iter_batches`, but without an object for each play or track."""
    track_query = f"""SELECT id, artist, title, album, duration, uri FROM tracks
        WHERE id {IN_JSON_ARRAY}"""
    seen_track_ids: set[int] = set()
    last_key = (float("-inf"), 0)
    while True:
        with store.read_transaction() as db:
            if not (rows := db.execute(_SELECT_NEXT_BATCH, last_key).fetchall()):
                return
            batch = PlayBatch([], *zip(*rows, strict=True))
            new_track_ids = set(batch.track_ids) - seen_track_ids
            batch.new_tracks.extend(db.execute(track_query, (json.dumps([*new_track_ids]),)))
        seen_track_ids |= new_track_ids
        last_key = (batch.start_times[-1], batch.play_ids[-1])
        yield batch


def _build_entries(
    store: Store, rows: list[Any], track_cache: dict[int, Track]
) -> list[HistoryEntry]:
    """Convert consecutive `rows` to entries, and add their tracks to `track_cache`."""
    if not rows:
        return []
    play_ids, track_ids, start_times, played, ended, chosen_by, sources = zip(*rows, strict=True)
    track_cache.update(TrackRepository(store).get_tracks(set(track_ids).difference(track_cache)))
    played_seconds = [float("nan") if seconds is None else seconds for seconds in played]
    durations = [track_cache[track_id].tags.duration or 0 for track_id in track_ids]
    interest = compute_interest(played_seconds, durations, ended)
    return list(
        map(
            HistoryEntry,
            play_ids,
            map(track_cache.__getitem__, track_ids),
            start_times,
            played,
            map(_END_REASONS.__getitem__, ended),
            map(_SELECTION_SOURCES.__getitem__, chosen_by),
            sources,
            interest.tolist(),
            map(_PLAY_LABELS.__getitem__, label_plays(interest, played_seconds, ended).tolist()),
            strict=True,
        )
    )
