"""Checkpointing safely on SQLite versions that have the WAL-reset bug.

In those versions, a commit that resets the write-ahead log while another connection checkpoints it
can corrupt the database: https://sqlite.org/wal.html#walresetbug. Automatic checkpoints run without
the write lock, so on those versions they are disabled and `checkpoint_if_due` replaces them.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from engine.paths import build_sqlite_uri

# About the 1,000 pages at which SQLite checkpoints automatically.
CHECKPOINT_BYTES = 4 << 20


def has_reset_bug() -> bool:
    """Whether the linked SQLite lacks the fix of 3.51.3, backported to 3.44.6 and 3.50.7."""
    version = sqlite3.sqlite_version_info
    is_backport = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not is_backport


def checkpoint_if_due(connection: sqlite3.Connection, path: Path) -> None:
    """Checkpoint a large log while a second connection holds the write lock.

    Never waits or raises: the caller's transaction has committed, and the next one checkpoints.
    """
    with suppress(OSError, sqlite3.OperationalError):
        if path.with_name(f"{path.name}-wal").stat().st_size <= CHECKPOINT_BYTES:
            return
        uri = build_sqlite_uri(path, "rw")
        with closing(
            sqlite3.connect(uri, timeout=0, isolation_level=None, uri=True)
        ) as lock_connection:
            lock_connection.execute("BEGIN IMMEDIATE")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
