"""Storing, reading and erasing plays."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from engine.formatting import format_count
from engine.history.play import Play
from engine.history.settings import CLOCK_TOLERANCE_SECONDS, MAX_PAST_INTERVALS, PrivacySettings
from engine.library.repository import TrackRepository
from engine.settings import Settings
from engine.store import erasure
from engine.store.database import IN_JSON_ARRAY, Store, insert_rows
from engine.store.errors import StoreError
from engine.store.types import Topic

if TYPE_CHECKING:
    from engine.history.statistics import HistoryStatistics
    from engine.history.types import ExportedPlay, HistoryEntry

# A track may be merged into another while it plays. An unknown track id violates NOT NULL.
_INSERT_PLAYS = """INSERT INTO plays (track_id, started_at, played, ended, chosen_by, source)
    SELECT coalesce(
        (SELECT id FROM tracks WHERE id = column1),
        (SELECT track_id FROM merged WHERE old_id = column1)
    ), column2, column3, column4, column5, column6 FROM (VALUES {})"""
_FROM_PLAYS_IN_PERIOD = "FROM plays WHERE started_at >= ? AND started_at < ?"


class PlayRepository:
    """Modules that need numpy are imported on first use, to keep start-up fast."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._settings = Settings(store)

    def add_plays(self, plays: Sequence[Play]) -> int:
        """Durably store `plays` in order, except private ones. Return the number stored."""
        with self._store.write_transaction():
            privacy = self.privacy
            allowed_plays = [play for play in plays if not privacy.excludes_play(play.started_at)]
            self.add_plays_unfiltered(allowed_plays)
        return len(allowed_plays)

    def add_plays_unfiltered(self, plays: Sequence[Play]) -> None:
        """Store `plays`, which the caller checked against `privacy` when they were played."""
        if plays:
            with self._store.write_transaction(Topic.PLAYS) as db:
                insert_rows(db, _INSERT_PLAYS, map(astuple, plays))

    def update_play(self, play: Play) -> bool:
        """Update `played` and `ended` of the stored play with the same track, start and source.

        This completes a play that a restart interrupted. Return whether such a play exists.
        """
        with self._store.write_transaction() as db:
            row = db.execute(
                """SELECT id, played, ended FROM plays
                WHERE started_at = ? AND track_id = ? AND source = ?""",
                (play.started_at, play.track_id, play.source),
            ).fetchone()
            if row and row[1:] != (play.played, play.ended):
                db.execute(
                    "UPDATE plays SET played = ?, ended = ? WHERE id = ?",
                    (play.played, play.ended, row[0]),
                )
                self._store.increment_revisions(Topic.PLAYS, Topic.GENERATION)
        return row is not None

    @property
    def privacy(self) -> PrivacySettings:
        """Check this before storing any data for a play: even a track name reveals the play."""
        return self._settings.get_section(PrivacySettings)

    @property
    def is_private(self) -> bool:
        return self.privacy.is_private

    def set_private(self, is_private: bool) -> None:
        """Turn private listening on or off for every process that uses this store."""
        previous = self.privacy
        now = time.time()
        if is_private and not previous.is_private:
            self._settings.update_section(PrivacySettings, is_private=True, started_at=now)
        elif previous.is_private and not is_private:
            intervals = (*previous.past_intervals, (previous.started_at, now))
            self._settings.update_section(
                PrivacySettings, is_private=False, past_intervals=intervals[-MAX_PAST_INTERVALS:]
            )

    def count_plays(self, start: float = float("-inf"), end: float = float("inf")) -> int:
        """Return the number of plays that started in `[start, end)`."""
        with self._store.read_transaction() as db:
            query = f"SELECT count(*) {_FROM_PLAYS_IN_PERIOD}"
            return int(db.execute(query, (start, end)).fetchone()[0])

    def find_unknown_ids(self, play_ids: Sequence[int]) -> list[int]:
        """Return those of `play_ids` that no play has."""
        with self._store.read_transaction() as db:
            rows = db.execute(
                f"SELECT id FROM plays WHERE id {IN_JSON_ARRAY}", [json.dumps(play_ids)]
            )
            return sorted(set(play_ids).difference(play_id for (play_id,) in rows))

    def get_page(self, offset: int, limit: int) -> list[HistoryEntry]:
        """Return up to `limit` plays, newest first, after skipping the newest `offset`."""
        from engine.history.queries import get_page

        return get_page(self._store, offset, limit)

    def get_latest(self, count: int) -> list[HistoryEntry]:
        """Return the last `count` plays, ignoring those that a wrong clock dated in the future."""
        with self._store.read_transaction():
            future_play_count = self.count_plays(time.time() + CLOCK_TOLERANCE_SECONDS)
            return self.get_page(future_play_count, count)

    def iter_batches(self) -> Iterator[list[HistoryEntry]]:
        """Yield all plays in batches, oldest first."""
        from engine.history.queries import iter_batches

        return iter_batches(self._store)

    @cached_property
    def statistics(self) -> HistoryStatistics:
        from engine.history.statistics import HistoryStatistics

        return HistoryStatistics(self._store)

    @staticmethod
    def is_positive_play(play: Play, duration: float | None) -> bool:
        """Return whether the interest of `play` reaches `POSITIVE_THRESHOLD`."""
        from engine.history.interest import POSITIVE_THRESHOLD, compute_interest

        interest = compute_interest(play.played or 0.0, duration or 0.0, play.ended)
        return bool(interest >= POSITIVE_THRESHOLD)

    @staticmethod
    def to_exported_plays(entries: list[HistoryEntry]) -> list[ExportedPlay]:
        from engine.history.export import to_exported_plays

        return to_exported_plays(entries)

    def export_plays(self, path: Path) -> None:
        """Write all plays to `path` (.csv or .jsonl), replacing any existing file."""
        from engine.history.export import write_plays
        from engine.history.queries import iter_columns

        write_plays(iter_columns(self._store), path)

    def iter_json_chunks(self) -> Iterator[bytes]:
        """Yield all plays as the chunks of one JSON array."""
        from engine.history.export import encode_json_array
        from engine.history.queries import iter_columns

        return encode_json_array(iter_columns(self._store))

    def erase_plays(self, play_ids: Iterable[int]) -> int:
        """Erase plays from the database and its automatic backups. Return the number erased."""
        condition = f"id {IN_JSON_ARRAY}"
        from_plays = f"FROM plays WHERE {condition}"
        ids_json = json.dumps(list(play_ids))
        with self._deletion_transaction(f"SELECT track_id {from_plays}", ids_json) as db:
            erasure.schedule_plays(db, condition, ids_json)
            erased_count = db.execute(f"DELETE {from_plays}", (ids_json,)).rowcount
        self._finish_erasure(erased_count)
        return erased_count

    def erase_period(self, start: float, end: float) -> int:
        """Erase the plays that started in `[start, end)`. Return the number in the database.

        Plays of that period that exist only in the automatic backups are erased too.
        """
        period = (start, end)
        with self._deletion_transaction(f"SELECT track_id {_FROM_PLAYS_IN_PERIOD}", *period) as db:
            has_plays = db.execute(f"SELECT 1 {_FROM_PLAYS_IN_PERIOD}", period).fetchone()
            if has_plays or self.has_backed_up_plays(start, end):
                erasure.schedule_period(db, start, end)
            erased_count = db.execute(f"DELETE {_FROM_PLAYS_IN_PERIOD}", period).rowcount
        self._finish_erasure(erased_count)
        return erased_count

    def has_backed_up_plays(self, start: float, end: float) -> bool:
        """Return whether `erase_period` would erase plays from the automatic backups."""
        return erasure.has_copied_plays(self._store, start, end)

    @contextmanager
    def erasure_transaction(
        self, track_query: str, *parameters: object
    ) -> Iterator[sqlite3.Connection]:
        """Open a write transaction in which another repository deletes history rows.

        `track_query`, with `parameters`, selects the track ids of those rows. Afterwards their
        unused placeholder tracks and the data derived from the history are erased.
        """
        with self._deletion_transaction(track_query, *parameters) as db:
            yield db
        erasure.resume_erasures(self._store)

    @contextmanager
    def _deletion_transaction(
        self, track_query: str, *parameters: object
    ) -> Iterator[sqlite3.Connection]:
        with self._store.write_transaction() as db:
            track_ids = {track_id for (track_id,) in db.execute(track_query, parameters)}
            yield db
            if track_ids:
                self._store.increment_revisions(Topic.PLAYS, Topic.GENERATION, Topic.FORGOTTEN)
                TrackRepository(self._store).delete_unused_placeholders(track_ids)
                erasure.schedule_derived(db)

    def _finish_erasure(self, erased_count: int) -> None:
        summary = f"Forgot {format_count(erased_count, 'play')}"
        try:
            damaged_copies = erasure.finish_erasures(self._store)
        except StoreError as error:
            # The original message suggests a retry, which with `--last` would erase other plays.
            raise StoreError(
                f"{summary}, but could not rewrite {self._store.path} and its backups."
                " Is the disk full? Segue will finish the erasure when it next starts."
            ) from error
        if damaged_copies:
            raise StoreError(f"{summary}. {erasure.describe_damaged_copies(damaged_copies)}")
