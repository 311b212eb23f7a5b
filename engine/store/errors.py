"""Database errors. Each message is one line that gives the cause and the remedy."""

import errno
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import SegueError
from engine.store import snapshots


class StoreError(SegueError):
    """The database is currently unusable. Committed data is unaffected."""


class DiskFullError(StoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"The disk that holds {path} is full. Free some space and try again.")


class ReadOnlyError(StoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"Segue cannot write to {path}: it is read-only or not yours."
            " Make it and its folder writable, or set SEGUE_HOME to a folder that is."
        )


class CorruptDatabaseError(StoreError):
    def __init__(self, path: Path, state: str = "damaged") -> None:
        backup = shlex.quote(str(next(iter(snapshots.list_automatic_backups(path)), "BACKUP")))
        super().__init__(
            f"Segue's database {path} is {state}. Bring it back with `segue restore {backup}`,"
            f" or move the folder {path.parent} away to start afresh."
        )


class NewerVersionError(StoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer version of Segue. Upgrade Segue.")


def translate_error(error: sqlite3.Error | OSError, path: Path) -> StoreError | None:
    """Return the `StoreError` for `error` on `path`, or None if it is not a storage failure."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return DiskFullError(path)
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            return ReadOnlyError(path)
        return StoreError(f"Segue cannot use {error.filename or path}: {error.strerror}.")
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return DiskFullError(path)
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return ReadOnlyError(path)
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return CorruptDatabaseError(path)
        case sqlite3.SQLITE_IOERR:
            # SQLite reports an exceeded quota, and no room for its shared memory, this way too.
            return StoreError(
                f"The disk that holds {path} is full or failing."
                " Free some space, check the disk and try again."
            )
        case sqlite3.SQLITE_BUSY:
            return StoreError(f"Another program keeps {path} locked. Close it and try again.")
    return None


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Raise storage failures as `StoreError`. The block may access only `path`'s directory."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if store_error := translate_error(error, path):
            raise store_error from error
        raise
