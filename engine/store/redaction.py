"""Erasing plays and passwords from a copy of the database, which keeps its schema and ids."""

import json
import os
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from engine.store import snapshots
from engine.store.connection import get_wal_paths, open_connection
from engine.store.database import IN_JSON_ARRAY
from engine.store.placeholder_cleanup import delete_unused_placeholders

_PERIOD_QUERY = "SELECT id, track_id FROM plays WHERE started_at >= ? AND started_at < ?"
# One source gives a play one start time. Another source's record of it may start seconds apart.
_SAME_PLAY_QUERY = """SELECT plays.id, track_id FROM plays
    LEFT JOIN tracks ON tracks.id = track_id LEFT JOIN songs ON songs.id = song_id
    WHERE started_at = ?3 AND plays.id = ?5
    OR started_at >= ?1 AND started_at < ?2 AND (started_at = ?3 OR source != ?4)
        AND (uri = ?6 OR songs.key = ?7 OR fingerprint = ?8)"""
# Earlier versions stored "password@host". A host that starts with "@" or "/" is a socket.
_MPD_HOST = "json_extract(value, '$.mpd_host')"
_HAS_PASSWORD = f"""name = 'Players' AND instr({_MPD_HOST}, '@')
    AND substr({_MPD_HOST}, 1, 1) NOT IN ('@', '/')"""
_ERASE_PASSWORD_QUERY = f"""UPDATE settings SET value = json_set(value,
        '$.mpd_host', substr({_MPD_HOST}, instr({_MPD_HOST}, '@') + 1),
        '$.has_mpd_password', json('true'))
    WHERE {_HAS_PASSWORD}"""


class PlaySelector(NamedTuple):
    """One play, or if `started_at` is None, every play that starts in the range."""

    range_start: float
    range_end: float
    started_at: float | None = None
    source: str | None = None
    play_id: int | None = None
    uri: str | None = None
    song_key: str | None = None
    fingerprint: int | None = None


def read_selectors(db: sqlite3.Connection) -> set[PlaySelector]:
    """Return the selectors of the erasures that are pending in `db`."""
    if not _has_table(db, "pending_erasures"):
        return set()
    columns = ", ".join(PlaySelector._fields)
    rows = db.execute(f"SELECT {columns} FROM pending_erasures WHERE range_start IS NOT NULL")
    return {PlaySelector(*row) for row in rows}


def find_plays(db: sqlite3.Connection, selectors: Collection[PlaySelector]) -> dict[int, int]:
    """Return the track id of each play that `selectors` match, by play id."""
    plays: dict[int, int] = {}
    if _has_table(db, "plays"):
        for selector in selectors:
            if selector.started_at is None:
                plays.update(db.execute(_PERIOD_QUERY, (selector.range_start, selector.range_end)))
            else:
                plays.update(db.execute(_SAME_PLAY_QUERY, selector))
    return plays


def redact_copy(path: Path, selectors: set[PlaySelector], store_identity: str) -> None:
    """Atomically rewrite `path` without the selected plays. The caller holds the database lock.

    Play ids are compared only if the copy has `store_identity`.
    """
    # The edit is made in an anonymous database, so that a crash leaves no file with the plays.
    with closing(sqlite3.connect("", isolation_level=None)) as temporary_db:
        with closing(open_connection(path, "ro")) as copy:
            # A copy that has a selector was taken after that deletion: its matches are new plays.
            applied_selectors = read_selectors(copy)
            selectors = selectors - applied_selectors
            query = "SELECT 1 FROM settings WHERE name = 'identity' AND value = ?"
            if not copy.execute(query, (store_identity,)).fetchone():
                selectors = {selector._replace(play_id=None) for selector in selectors}
            plays = find_plays(copy, selectors)
            if not plays and not applied_selectors:
                return
            copy.backup(temporary_db)
        temporary_db.execute("BEGIN")
        with temporary_db:
            play_ids = (json.dumps(list(plays)),)
            temporary_db.execute(f"DELETE FROM echoes WHERE play_id {IN_JSON_ARRAY}", play_ids)
            temporary_db.execute(f"DELETE FROM plays WHERE id {IN_JSON_ARRAY}", play_ids)
            delete_unused_placeholders(temporary_db, set(plays.values()))
            if applied_selectors:
                temporary_db.execute("DELETE FROM pending_erasures")
        _replace_copy(path, temporary_db)


def redact_password(path: Path) -> None:
    """Atomically rewrite `path` without MPD's password. The caller holds the database lock."""
    with closing(sqlite3.connect("", isolation_level=None)) as temporary_db:
        with closing(open_connection(path, "ro")) as copy:
            if not copy.execute(f"SELECT 1 FROM settings WHERE {_HAS_PASSWORD}").fetchone():
                return
            copy.backup(temporary_db)
        temporary_db.execute(_ERASE_PASSWORD_QUERY)
        _replace_copy(path, temporary_db)


def _replace_copy(path: Path, source: sqlite3.Connection) -> None:
    status = path.stat()
    if get_wal_paths(path)[0].exists():
        # SQLite would apply the old file's write-ahead log to the new file.
        with closing(open_connection(path)) as copy:
            copy.execute("PRAGMA journal_mode = DELETE").fetchall()
    snapshots.write_snapshot(source, path)
    # The weekly backup is scheduled by modification time.
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    query = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?"
    return db.execute(query, (name,)).fetchone() is not None
