"""Removing deleted plays and passwords from every file in the data directory, even across a crash.

The `schedule_` functions record the work in the transaction that deletes the plays.
`finish_erasures` does it, and is idempotent.
"""

import logging
import math
import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path

from engine.atomic_write import sync_directory, sync_file
from engine.paths import DataPaths
from engine.store import snapshots
from engine.store.connection import lock_database, open_connection
from engine.store.database import Store, insert_rows
from engine.store.errors import StoreError, translate_errors
from engine.store.redaction import (
    PlaySelector,
    find_plays,
    read_selectors,
    redact_copy,
    redact_password,
)

# How far apart two sources' start times for one play may be.
_START_TOLERANCE_SECONDS = 65.0
# The copy is damaged or has an unknown schema, so a later attempt would fail too.
_PERMANENT_ERRORS = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_RECORDS_QUERY = """WITH selected AS (SELECT id, track_id, started_at, source FROM plays WHERE {}),
    records AS (
        SELECT * FROM selected UNION
        SELECT id, track_id, echoes.started_at, echoes.source
        FROM selected JOIN echoes ON play_id = id
    )
    SELECT started_at, source, records.id, uri, songs.key, fingerprint FROM records
    JOIN tracks ON tracks.id = track_id LEFT JOIN songs ON songs.id = song_id"""
_NEARBY_STARTS_QUERY = """SELECT started_at FROM plays
    JOIN tracks ON tracks.id = track_id LEFT JOIN songs ON songs.id = song_id
    WHERE started_at BETWEEN ? AND ? AND plays.id != ? AND (uri = ? OR songs.key = ?)"""


class ErasureKind(StrEnum):
    """The stored values of `pending_erasures.kind`."""

    DERIVED = "derived"  # delete the learned cache and truncate the log files
    PLAY = "play"  # erase one play from the copies
    PERIOD = "period"  # erase a time range from the copies
    PASSWORD = "password"  # erase MPD's password from the copies
    VACUUM = "vacuum"  # rewrite the database and truncate its write-ahead log


def schedule_derived(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO pending_erasures (kind) VALUES (?)", (ErasureKind.DERIVED,))


def schedule_password(db: sqlite3.Connection) -> None:
    kinds = [(ErasureKind.PASSWORD,), (ErasureKind.VACUUM,)]
    db.executemany("INSERT INTO pending_erasures (kind) VALUES (?)", kinds)


def schedule_plays(db: sqlite3.Connection, condition: str, *values: object) -> None:
    """Schedule the plays that match the SQL `condition`. Call it before deleting them."""
    selectors = []
    for record in db.execute(_RECORDS_QUERY.format(condition), values).fetchall():
        started_at, _, play_id, uri, song_key, _ = record
        start = started_at - _START_TOLERANCE_SECONDS
        end = started_at + _START_TOLERANCE_SECONDS
        # The range ends halfway to any other play of the song, so that a repeat is not matched.
        search_range = (start - _START_TOLERANCE_SECONDS, end + _START_TOLERANCE_SECONDS)
        for (other_start,) in db.execute(
            _NEARBY_STARTS_QUERY, (*search_range, play_id, uri, song_key)
        ):
            if other_start < started_at:
                start = max(start, (other_start + started_at) / 2)
            elif other_start > started_at:
                end = min(end, (other_start + started_at) / 2)
        selectors.append(PlaySelector(start, math.nextafter(end, math.inf), *record))
    _insert_selectors(db, ErasureKind.PLAY, selectors)


def schedule_period(db: sqlite3.Connection, start: float, end: float) -> None:
    """Schedule every play from `start` up to `end`, including those that only a copy has."""
    _insert_selectors(db, ErasureKind.PERIOD, [PlaySelector(start, end)])
    # A copy may have another source's record of a play, which starts outside the period.
    schedule_plays(
        db,
        """started_at >= ?1 AND started_at < ?2 AND (started_at < ?1 + ?3 OR started_at >= ?2 - ?3
        OR EXISTS (SELECT 1 FROM echoes WHERE play_id = plays.id
            AND (echoes.started_at < ?1 OR echoes.started_at >= ?2)))""",
        start,
        end,
        _START_TOLERANCE_SECONDS,
    )


def has_copied_plays(store: Store, start: float, end: float) -> bool:
    """Whether any copy has, or may have, a play from `start` up to `end`."""
    for path in snapshots.list_copies(store.path):
        try:
            with closing(open_connection(path, "ro")) as copy:
                if find_plays(copy, [PlaySelector(start, end)]):
                    return True
        except sqlite3.DatabaseError:
            return True  # `finish_erasures` reports the file.
    return False


def finish_erasures(store: Store) -> list[Path]:
    """Do all scheduled work, and return the copies that are too damaged to edit.

    Raises `StoreError` if the work remains scheduled.
    """
    with store.read_transaction() as db:
        if not db.execute("SELECT 1 FROM pending_erasures").fetchone():
            return []
    with translate_errors(store.path), lock_database(store.path):
        with store.read_transaction() as db:
            kinds = dict(db.execute("SELECT id, kind FROM pending_erasures"))
            selectors = read_selectors(db)
        if not kinds:
            return []
        # Rows with greater ids belong to a concurrent deletion, which is waiting for the lock.
        last_id = max(kinds)
        if ErasureKind.DERIVED in kinds.values():
            _delete_derived_files(DataPaths(store.path.parent))
        damaged_paths = []
        if ErasureKind.PASSWORD in kinds.values():
            _redact_copies(store, redact_password)
        if selectors:
            identity = store.get_identity()
            damaged_paths = _redact_copies(
                store, lambda path: redact_copy(path, selectors, identity)
            )
        # The selectors identify the plays, so they are deleted before the file is rewritten.
        with store.write_transaction() as db:
            query = "DELETE FROM pending_erasures WHERE id <= ? AND kind != ?"
            db.execute(query, (last_id, ErasureKind.VACUUM))
        if ErasureKind.VACUUM in kinds.values():
            store.purge_deleted_data()
            with store.write_transaction() as db:
                db.execute("DELETE FROM pending_erasures WHERE id <= ?", (last_id,))
    return damaged_paths


def resume_erasures(store: Store) -> None:
    """Finish an interrupted erasure. A failure is logged, so that Segue still starts."""
    try:
        damaged_paths = finish_erasures(store)
    except StoreError as error:
        logging.getLogger(__name__).warning("Could not finish erasing forgotten plays. %s", error)
    else:
        if damaged_paths:
            logging.getLogger(__name__).warning("%s", describe_damaged_copies(damaged_paths))


def describe_damaged_copies(paths: list[Path]) -> str:
    names = ", ".join(map(str, paths))
    return f"Forgotten plays may remain in damaged backups. To erase them, delete {names}."


def _insert_selectors(
    db: sqlite3.Connection, kind: ErasureKind, selectors: list[PlaySelector]
) -> None:
    if selectors:
        query = (
            f"INSERT INTO pending_erasures (kind, {', '.join(PlaySelector._fields)}) VALUES {{}}"
        )
        insert_rows(db, query, ((kind, *selector) for selector in selectors))
        db.execute("INSERT INTO pending_erasures (kind) VALUES (?)", (ErasureKind.VACUUM,))


def _delete_derived_files(paths: DataPaths) -> None:
    shutil.rmtree(paths.learned_directory, ignore_errors=True)
    if paths.cache_directory.is_dir():
        sync_directory(paths.cache_directory)
    # A traceback may name a track. Truncated, because a running Segue has the file open.
    for log_path in paths.data_directory.glob(f"{paths.log_path.name}*"):
        with suppress(OSError), log_path.open("r+b") as file:
            os.ftruncate(file.fileno(), 0)
            sync_file(file.fileno())


def _redact_copies(store: Store, redact: Callable[[Path], None]) -> list[Path]:
    snapshots.delete_temporary_copies(store.path)
    damaged_paths = []
    for path in snapshots.list_copies(store.path):
        try:
            redact(path)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _PERMANENT_ERRORS:
                raise
            damaged_paths.append(path)
    return damaged_paths
