"""Storing the plays, counts and playlists of an import, and deleting them when it is undone.

The table `plays` has the most detailed record of each play, and `echoes` has its duplicate records.
The table `totals` has each player's newest counts, and `earlier_totals` has the superseded ones.
"""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from engine.errors import BadInputError
from engine.history.repository import PlayRepository
from engine.importing.batch import PlaylistVersion
from engine.importing.deduplication import (
    PLAY_RECORD_DTYPE,
    PlayRecords,
    compute_name_hash,
    get_time_range,
    link_duplicates,
)
from engine.importing.formats.records import MAX_OFFLINE_SECONDS, ImportedCounts
from engine.importing.types import ImportSummary
from engine.library.track_reference import TrackReference
from engine.playlists.playlist import Playlist
from engine.playlists.repository import PlaylistRepository
from engine.progress import ProgressCallback
from engine.store.database import IN_JSON_ARRAY, Store, insert_rows
from engine.store.types import Topic

_INSERT_BATCH_SIZE = 20_000
_RECORD_COLUMNS = "started_at, played, ended, chosen_by, name_hash, reported_at, source, import_id"
# How detailed a record in the table {0} is: a played time counts for more than an end reason,
# and that for more than a time with seconds.
_DETAIL_SCORE = """(4 * ({0}.played IS NOT NULL) + 2 * ({0}.ended != 0)
    + (ifnull({0}.reported_at, {0}.started_at) % 60 != 0))"""
# The name of the source breaks a tie, so that the result does not depend on the import order.
_IS_BETTER_DUPLICATE = f"""({_DETAIL_SCORE.format("echoes")}, plays.source)
    > ({_DETAIL_SCORE.format("plays")}, echoes.source)"""
# A play is attributed to the first import that had it, even if a later record is more detailed.
_FIRST_IMPORT_ID = """min(import_id, coalesce(
    (SELECT min(import_id) FROM echoes WHERE play_id = plays.id), import_id))"""
# In the order of the count fields of `ImportSummary`.
_ROW_COUNT_QUERIES = [
    f"SELECT import_id, count(*) FROM ({rows}) GROUP BY import_id"
    for rows in (
        f"SELECT {_FIRST_IMPORT_ID} AS import_id FROM plays",
        "SELECT import_id FROM totals UNION ALL SELECT import_id FROM earlier_totals",
        "SELECT import_id FROM imported_playlists",
    )
]


class _CountsRow(NamedTuple):
    play_count: int
    skip_count: int
    rating: float | None
    last_played: float | None
    name_hash: int


class ImportRepository:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._playlists = PlaylistRepository(store)

    def create_import(self, name: str) -> int:
        """Insert an import with the current time, and return its id."""
        with self._store.write_transaction() as db:
            query = "INSERT INTO imports (name, imported_at) VALUES (?, ?) RETURNING id"
            return int(db.execute(query, (name, time.time())).fetchone()[0])

    def list_imports(self) -> list[ImportSummary]:
        """Return all imports, oldest first."""
        with self._store.read_transaction() as db:
            row_counts = [dict(db.execute(query)) for query in _ROW_COUNT_QUERIES]
            return [
                ImportSummary(*row, *(counts.get(row[0], 0) for counts in row_counts))
                for row in db.execute("SELECT id, name, imported_at FROM imports ORDER BY id")
            ]

    def delete_import(self, import_id: int) -> int:
        """Delete the data that only `import_id` provided. Return the number of plays deleted."""
        track_query = " UNION ALL ".join(
            f"SELECT track_id FROM {table} WHERE import_id = ?1"
            for table in ("plays", "totals", "earlier_totals")
        )
        with PlayRepository(self._store).erasure_transaction(track_query, import_id) as db:
            if not db.execute("SELECT 1 FROM imports WHERE id = ?", (import_id,)).fetchone():
                raise BadInputError(f"There is no import number {import_id}.")
            self._store.increment_revisions(Topic.TOTALS, Topic.PLAYLISTS)
            deleted_count = _delete_plays(db, import_id)
            _delete_counts(db, import_id)
            self._revert_playlists(db, import_id)
            db.execute("DELETE FROM imports WHERE id = ?", (import_id,))
        return deleted_count

    def get_track_fields(self, track_ids: list[int]) -> NDArray[np.void]:
        """Return the track id, song id and duration of each of `track_ids`, in order.

        For the id 0, the song id is 0.
        """
        query = """SELECT value, ifnull(song_id, 0), duration
            FROM json_each(?) LEFT JOIN tracks ON tracks.id = value"""
        with self._store.read_transaction() as db:
            rows = db.execute(query, (json.dumps(track_ids),))
            return np.fromiter(rows, [("track", "i4"), ("song_id", "i4"), ("duration", "f4")])

    def filter_library_tracks(self, track_ids: list[int]) -> set[int]:
        """Return those of `track_ids` that are not placeholders."""
        query = f"SELECT id FROM tracks WHERE origin != 'placeholder' AND id {IN_JSON_ARRAY}"
        with self._store.read_transaction() as db:
            return {track_id for (track_id,) in db.execute(query, (json.dumps(track_ids),))}

    def find_counted_tracks(self, songs: Iterable[TrackReference]) -> dict[TrackReference, int]:
        """Return the library track for which each of `songs` has provided counts before."""
        query = """SELECT name_hash, track_id FROM (
                SELECT name_hash, track_id FROM earlier_totals
                UNION ALL SELECT name_hash, track_id FROM totals
            ) JOIN tracks ON tracks.id = track_id WHERE origin != 'placeholder'"""
        with self._store.read_transaction() as db:
            track_ids: dict[int, int] = dict(db.execute(query))
        if not track_ids:
            return {}
        return {song: track_id for song in songs if (track_id := track_ids.get(_hash_entry(song)))}

    def get_nearby_records(self, records: PlayRecords, sources: list[str]) -> PlayRecords:
        """Return the stored records that have a time in `get_time_range(records)`.

        `source_index` is an index into `sources`, or -1 for any other source.
        """
        select = """
            SELECT plays.id, track_id, song_id, duration, {table}.started_at, {table}.played,
                {table}.ended, 0, CASE {table}.source {cases} ELSE -1 END, 0, 0,
                ifnull({table}.name_hash, 0), {table}.reported_at
            FROM plays {join} JOIN tracks ON tracks.id = track_id
            WHERE plays.started_at BETWEEN ?1 - {margin} AND ?2 + {margin}
                AND (plays.started_at BETWEEN ?1 AND ?2 OR {table}.reported_at BETWEEN ?1 AND ?2)"""
        cases = " ".join(f"WHEN ?{index + 3} THEN {index}" for index in range(len(sources)))
        join_distinct_duplicates = """JOIN echoes ON play_id = plays.id
            AND (echoes.source, echoes.started_at, echoes.name_hash)
                IS NOT (plays.source, plays.started_at, plays.name_hash)"""
        select = select.replace("{margin}", str(MAX_OFFLINE_SECONDS))
        query = (
            select.format(table="plays", join="", cases=cases)
            + " UNION ALL "
            + select.format(table="echoes", join=join_distinct_duplicates, cases=cases)
            + " GROUP BY play_id, echoes.source, echoes.name_hash"
        )
        start, end = get_time_range(records)
        with self._store.read_transaction() as db:
            return np.fromiter(db.execute(query, (start, end, *sources)), PLAY_RECORD_DTYPE)

    def add_plays(
        self,
        import_id: int,
        plays_by_file: Sequence[PlayRecords],
        sources: list[str],
        progress: ProgressCallback,
    ) -> PlayRecords:
        """Store the records, and return those that are new plays.

        A record's `source_index` is an index into `sources`.
        """
        with self._store.write_transaction(Topic.PLAYS) as db:
            records: PlayRecords = np.concatenate(plays_by_file)
            stored = self.get_nearby_records(records, sources)
            # Until it is inserted, the record at index i has the temporary id -1 - i.
            temporary_ids = -1 - np.arange(len(records))
            records["play_id"] = temporary_ids
            records = np.concatenate((stored, records))
            link_duplicates(records, np.cumsum([len(stored), *map(len, plays_by_file)]).tolist())
            records = records[len(stored) :]
            duplicates = records[records["play_id"] != temporary_ids]
            new_plays = records[records["play_id"] == temporary_ids]
            new_plays = new_plays[np.argsort(new_plays["started_at"], kind="stable")]

            last_id, latest_start = db.execute(
                """SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'plays'),
                (SELECT max(started_at) FROM plays)"""
            ).fetchone()
            final_ids = np.zeros(len(records), np.int64)
            final_ids[-1 - new_plays["play_id"]] = (last_id or 0) + 1 + np.arange(len(new_plays))
            for group in (new_plays, duplicates):
                is_temporary = group["play_id"] < 0
                group["play_id"][is_temporary] = final_ids[-1 - group["play_id"][is_temporary]]
            duplicates = np.sort(duplicates, order="play_id")

            inserted_count = 0
            for group, key_fields, insert in (
                (new_plays, ["play_id", "track"], "INSERT INTO plays (id, track_id"),
                (duplicates, ["play_id"], "INSERT OR IGNORE INTO echoes (play_id"),
            ):
                query = f"{insert}, {_RECORD_COLUMNS}) SELECT *, {import_id} FROM (VALUES {{}})"
                for offset in range(0, len(group), _INSERT_BATCH_SIZE):
                    progress("Saving plays", inserted_count, len(records))
                    batch = group[offset : offset + _INSERT_BATCH_SIZE]
                    insert_rows(db, query, _to_sql_rows(batch, key_fields, sources))
                    inserted_count += len(batch)
            promoted_count = _promote_duplicates(db, _IS_BETTER_DUPLICATE)
            is_out_of_order = (
                len(new_plays) > 0
                and latest_start is not None
                and new_plays["started_at"][0] < latest_start
            )
            if promoted_count or is_out_of_order:
                self._store.increment_revisions(Topic.GENERATION)
        return np.asarray(new_plays, PLAY_RECORD_DTYPE)

    def add_counts(
        self, import_id: int, counts_by_file: Sequence[Sequence[tuple[int, ImportedCounts]]]
    ) -> None:
        """Store `counts_by_file`, which has a list of `(track_id, counts)` for each export.

        A player's counts are cumulative, so only the newest export of each track is used.
        """
        newest: dict[tuple[int, str], tuple[tuple[float, ...], list[_CountsRow]]] = {}
        for file_counts in counts_by_file:
            rows_by_key = defaultdict(list)
            for track_id, counts in file_counts:
                rows_by_key[track_id, counts.source].append(_build_counts_row(counts))
            file_time = max(row.last_played or 0 for rows in rows_by_key.values() for row in rows)
            for key, rows in rows_by_key.items():
                # The same order as in `_select_newest_counts`.
                rank = (
                    max(row.last_played or 0 for row in rows),
                    sum(row.play_count for row in rows),
                    sum(row.skip_count for row in rows),
                    file_time,
                )
                if key not in newest or rank >= newest[key][0]:
                    newest[key] = (rank, rows)
        with self._store.write_transaction(Topic.TOTALS) as db:
            db.executemany(
                """INSERT INTO earlier_totals
                (track_id, source, plays, skips, rating, last_played, name_hash, import_id)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                ((*key, *row, import_id) for key, (_, rows) in newest.items() for row in rows),
            )
            _select_newest_counts(db)

    def add_playlists(
        self, import_id: int, playlists_by_source: Mapping[str, PlaylistVersion]
    ) -> list[Playlist]:
        """Record a version of each playlist, and return the newest versions, resolved."""
        stored_playlists = []
        with self._store.write_transaction() as db:
            for source, (playlist, *times) in playlists_by_source.items():
                duplicate = self._playlists.find_duplicate(source, playlist, among_files=True)
                stored_source = duplicate.source if duplicate else source
                db.execute(
                    "REPLACE INTO imported_playlists VALUES (?, ?, ?, ?, ?)",
                    (stored_source, import_id, msgspec.msgpack.encode(playlist), *times),
                )
                if duplicate:
                    playlist_id = duplicate.id
                else:
                    playlist_id = self._mirror_version(
                        source, _get_newest_version(db, source), import_id
                    )
                stored_playlists.append(self._playlists.get_playlist(playlist_id) or playlist)
        return stored_playlists

    def _mirror_version(self, source: str, version: bytes, import_id: int | None = None) -> int:
        playlist = msgspec.msgpack.decode(version, type=Playlist)
        return self._playlists.mirror_playlist(
            source, playlist.name, playlist.entries, import_id=import_id
        )

    def _revert_playlists(self, db: sqlite3.Connection, import_id: int) -> None:
        """Revert each playlist of `import_id` to the newest other version, or delete it.

        A playlist is kept if the user has edited it, or if a scan found it before the import.
        """
        query = "SELECT source FROM imported_playlists WHERE import_id = ?"
        for (source,) in db.execute(query, (import_id,)).fetchall():
            previous_version = _get_newest_version(db, source)
            query = "DELETE FROM imported_playlists WHERE source = ? AND import_id = ?"
            db.execute(query, (source, import_id))
            query = "SELECT import_id FROM playlists WHERE source = ?"
            if not (row := db.execute(query, (source,)).fetchone()):
                continue
            query = "SELECT max(import_id) FROM imported_playlists WHERE source = ?"
            (other_import_id,) = db.execute(query, (source,)).fetchone()
            if other_import_id and (version := _get_newest_version(db, source)) != previous_version:
                self._mirror_version(source, version)
            if row[0] == import_id:
                query = "UPDATE playlists SET import_id = ? WHERE source = ?"
                db.execute(query, (other_import_id, source))
                if not other_import_id:
                    self._playlists.stop_mirroring(source)
        db.execute("UPDATE playlists SET import_id = NULL WHERE import_id = ?", (import_id,))


def _get_newest_version(db: sqlite3.Connection, source: str) -> bytes:
    """Return the encoded playlist of `source` that has the greatest `PlaylistVersion.sort_key`."""
    query = """SELECT playlist FROM imported_playlists WHERE source = ?
        ORDER BY exported_at DESC, modified_at DESC, length(playlist) DESC, playlist DESC LIMIT 1"""
    return bytes(db.execute(query, (source,)).fetchone()[0])


def _to_sql_rows(
    records: PlayRecords, key_fields: list[str], sources: list[str]
) -> Iterator[tuple[Any, ...]]:
    # SQLite stores NaN as NULL.
    fields = (*key_fields, "started_at", "played", "ended", "chosen_by", "name_hash", "reported_at")
    columns = [records[field].tolist() for field in fields]
    return zip(*columns, map(sources.__getitem__, records["source_index"].tolist()), strict=True)


def _delete_plays(db: sqlite3.Connection, import_id: int) -> int:
    """Delete the plays of which only `import_id` has a record, and return their number."""
    _promote_duplicates(db, f"plays.import_id = {import_id} AND echoes.import_id != {import_id}")
    db.execute("DELETE FROM echoes WHERE import_id = ?", (import_id,))
    return db.execute("DELETE FROM plays WHERE import_id = ?", (import_id,)).rowcount


def _promote_duplicates(db: sqlite3.Connection, condition: str) -> int:
    """Swap each imported play with its most detailed duplicate that meets the SQL `condition`.

    Plays that Segue recorded itself are never changed. Return the number of plays swapped.
    """
    db.execute(
        f"""CREATE TEMP TABLE promoted AS SELECT * FROM (
            SELECT echoes.*, row_number() OVER (
                PARTITION BY play_id ORDER BY {_DETAIL_SCORE.format("echoes")} DESC, echoes.source
            ) AS position
            FROM echoes JOIN plays ON plays.id = play_id
            WHERE plays.import_id IS NOT NULL AND {condition}
        ) WHERE position = 1"""
    )
    db.execute(
        """DELETE FROM echoes WHERE (play_id, import_id, source)
        IN (SELECT play_id, import_id, source FROM promoted)"""
    )
    db.execute(
        f"""INSERT OR IGNORE INTO echoes (play_id, {_RECORD_COLUMNS})
        SELECT id, {_RECORD_COLUMNS} FROM plays WHERE id IN (SELECT play_id FROM promoted)"""
    )
    promoted_columns = "promoted." + _RECORD_COLUMNS.replace(", ", ", promoted.")
    promoted_count = db.execute(
        f"""UPDATE plays SET ({_RECORD_COLUMNS}) = ({promoted_columns})
        FROM promoted WHERE id = play_id"""
    ).rowcount
    db.execute("DROP TABLE promoted")
    return promoted_count


def _build_counts_row(counts: ImportedCounts) -> _CountsRow:
    """Replace values that are out of range, including NaN."""
    return _CountsRow(
        round(counts.play_count) if 0 <= counts.play_count <= 1e9 else 0,
        round(counts.skip_count) if 0 <= counts.skip_count <= 1e9 else 0,
        round(min(counts.rating, 5), 2) if counts.rating > 0 else None,
        counts.last_played if 1 <= counts.last_played <= 1e10 else None,
        _hash_entry(counts.song),
    )


def _hash_entry(song: TrackReference) -> int:
    """Hash an entry of a player's library, in which two files may have the same tags."""
    return compute_name_hash(song.artist, song.title, song.album, song.location)


def _delete_counts(db: sqlite3.Connection, import_id: int) -> None:
    row_count = sum(
        db.execute(f"DELETE FROM {table} WHERE import_id = ?", (import_id,)).rowcount
        for table in ("totals", "earlier_totals")
    )
    if row_count:
        _select_newest_counts(db)


def _select_newest_counts(db: sqlite3.Connection) -> None:
    """Leave the newest rows of each track and source in `totals`, the rest in `earlier_totals`.

    Exports have no common date field, so their age is inferred from their content. The time of the
    import's last play of any track orders exports that differ only in a track's rating.
    """
    db.execute("INSERT INTO earlier_totals SELECT * FROM totals")
    db.execute("DELETE FROM totals")
    db.execute(
        """WITH versions AS (
            SELECT track_id, source, import_id, max(last_played) AS last_played,
                sum(plays) AS plays, sum(skips) AS skips,
                max(max(last_played)) OVER (PARTITION BY source, import_id) AS export_time
            FROM earlier_totals GROUP BY track_id, source, import_id
        ), ranked AS (
            SELECT track_id, source, import_id, row_number() OVER (
                PARTITION BY track_id, source
                ORDER BY last_played DESC, plays DESC, skips DESC, export_time DESC, import_id DESC
            ) AS position FROM versions
        )
        INSERT INTO totals SELECT earlier.* FROM ranked CROSS JOIN earlier_totals AS earlier
        USING (track_id, source) WHERE position = 1 AND earlier.import_id IS ranked.import_id
        ORDER BY earlier.rowid"""
    )
    db.execute(
        """DELETE FROM earlier_totals AS earlier WHERE EXISTS (
            SELECT 1 FROM totals WHERE track_id = earlier.track_id AND source = earlier.source
            AND import_id IS earlier.import_id)"""
    )
