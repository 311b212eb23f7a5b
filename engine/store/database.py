"""The SQLite database that all threads and processes share."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched, chain
from pathlib import Path

from engine.store import snapshots, wal
from engine.store.connection import (
    BUSY_TIMEOUT_SECONDS,
    lock_database,
    open_connection,
    prepare_database_file,
    upgrade_schema,
)
from engine.store.errors import StoreError, translate_error, translate_errors
from engine.store.types import Topic

# Tests a column against a list of any length, which is bound as one JSON array.
IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"
# The tracks of distinct URIs that are bound as one JSON array. Unlike `IN`, it builds no index.
TRACKS_BY_URIS = "json_each(?) CROSS JOIN tracks ON uri = value"

# The write-ahead log is truncated to this size after a large import.
_WAL_SIZE_LIMIT_BYTES = 16 << 20
# Only bulk writes fill the page cache. A smaller one would rewrite index pages many times.
_PAGE_CACHE_KILOBYTES = 24_000
_CHECKPOINT_POLL_SECONDS = 0.02
_INSERT_BATCH_SIZE = 250
_WRITE_BATCH_SIZE = 2000
_LOCK_POLL_MILLISECONDS = 8
_WRITE_PAUSE_SECONDS = 2 * _LOCK_POLL_MILLISECONDS / 1000


class Store:
    """Thread-safe access to the database, through one connection per thread.

    The constructor and every transaction may raise `StoreError`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread_local = threading.local()
        try:
            with translate_errors(path):
                prepare_database_file(path)
                upgrade_schema(self._connection, path)
        except BaseException:
            self.close()
            raise

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._thread_local, "connection", None)
        if connection is None:
            connection = open_connection(self.path)
            self._thread_local.connection = connection
            # `wal.checkpoint_if_due` reads the file's size, so it must shrink to that threshold.
            wal_bytes = wal.CHECKPOINT_BYTES if wal.has_reset_bug() else _WAL_SIZE_LIMIT_BYTES
            connection.executescript(
                f"""PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;
                PRAGMA secure_delete = ON; PRAGMA journal_size_limit = {wal_bytes};
                PRAGMA cache_size = -{_PAGE_CACHE_KILOBYTES}"""
            )
        return connection

    @contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        """Run any number of queries against one consistent snapshot."""
        with self._begin_transaction(is_write=False) as db:
            yield db

    @contextmanager
    def write_transaction(self, *topics: Topic) -> Iterator[sqlite3.Connection]:
        """Write atomically, and increment the revision of each of `topics`.

        A nested write joins the outer transaction. Never start one inside `read_transaction`.
        """
        with self._begin_transaction(is_write=True) as db:
            db.executemany(
                "INSERT INTO revisions VALUES (?, 1) ON CONFLICT DO UPDATE SET number = number + 1",
                [(topic.value,) for topic in topics],
            )
            yield db
        if wal.has_reset_bug() and not db.in_transaction:
            wal.checkpoint_if_due(db, self.path)

    def iterate_batches[T](self, items: Iterable[T]) -> Iterator[tuple[T, ...]]:
        """Yield `items` in batches, for one write transaction each.

        SQLite's lock is not fair, so this pauses between batches to let other writers acquire it.
        """
        for index, batch in enumerate(batched(items, _WRITE_BATCH_SIZE, strict=False)):
            if index and not self._connection.in_transaction:
                time.sleep(_WRITE_PAUSE_SECONDS)
            yield batch

    def increment_revisions(self, *topics: Topic) -> None:
        with self.write_transaction(*topics):
            pass

    def get_revisions(self) -> dict[Topic, int]:
        with self.read_transaction() as db:
            revisions = dict(db.execute("SELECT topic, number FROM revisions"))
        return {topic: revisions.get(topic, 0) for topic in Topic}

    def get_identity(self) -> str:
        """Return the database's unique id, which ties a cache to the database it came from."""
        with self.read_transaction() as db:
            query = "SELECT max(value) FROM settings WHERE name = 'identity'"
            return str(db.execute(query).fetchone()[0])

    def copy_to(self, path: Path) -> None:
        snapshots.write_snapshot(self._connection, path)

    def create_automatic_backup(self) -> None:
        with translate_errors(self.path), lock_database(self.path):
            snapshots.create_automatic_backup(self._connection, self.path)

    def purge_deleted_data(self) -> None:
        """Remove all remnants of deleted rows from the file and its write-ahead log.

        `secure_delete` alone misses the stale copies left when rows move between pages.
        """
        with translate_errors(self.path):
            self._connection.execute("VACUUM")
            # TRUNCATE holds the write lock, which excludes the race of the WAL-reset bug.
            # SQLite's busy timeout does not cover waiting for another connection's checkpoint.
            deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
            while self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise StoreError(f"Another program keeps {self.path} locked. Close it.")
                time.sleep(_CHECKPOINT_POLL_SECONDS)

    def close(self) -> None:
        """Close the calling thread's connection. Others close when their threads exit."""
        if connection := vars(self._thread_local).pop("connection", None):
            connection.close()

    @contextmanager
    def _begin_transaction(self, is_write: bool) -> Iterator[sqlite3.Connection]:
        try:
            db = self._connection
            if db.in_transaction:
                yield db
                return
            if is_write:
                _acquire_write_lock(db)
            else:
                db.execute("BEGIN")
            with db:
                yield db
        except sqlite3.Error as error:
            if store_error := translate_error(error, self.path):
                raise store_error from error
            raise


def _acquire_write_lock(db: sqlite3.Connection) -> None:
    """Begin a write transaction, waiting for up to the busy timeout of `db`.

    SQLite's own wait backs off to one attempt in 100 ms, and so misses the gaps between a scan's
    transactions.
    """
    timeout_milliseconds = db.execute("PRAGMA busy_timeout").fetchone()[0]
    deadline = time.monotonic() + timeout_milliseconds / 1000
    db.execute(f"PRAGMA busy_timeout = {_LOCK_POLL_MILLISECONDS}").fetchall()
    try:
        while not db.in_transaction:
            try:
                db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > deadline:
                    raise
    finally:
        db.execute(f"PRAGMA busy_timeout = {timeout_milliseconds}").fetchall()


def insert_rows(db: sqlite3.Connection, query: str, rows: Iterable[Sequence[object]]) -> None:
    """Run `query`, which contains `VALUES {}`, in multi-row batches.

    This takes half the time of `executemany`.
    """
    for batch in batched(rows, _INSERT_BATCH_SIZE, strict=False):
        row_parameters = f"({','.join('?' * len(batch[0]))})"
        statement = query.format(",".join([row_parameters] * len(batch)))
        db.execute(statement, [*chain.from_iterable(batch)])
