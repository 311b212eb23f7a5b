"""Opening the database file: creation, permissions, validation and schema upgrades."""

import sqlite3
import stat
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from engine.atomic_write import create_directory, delete_stale_temporary_files, write_atomically
from engine.paths import DataPaths, build_sqlite_uri
from engine.store import migrate, snapshots, wal
from engine.store.errors import CorruptDatabaseError, NewerVersionError

# An import holds the write lock until it commits. Recording a play must wait rather than fail.
BUSY_TIMEOUT_SECONDS = 600
_PAGE_BYTES = 4096


class _Connection(sqlite3.Connection):
    """Closes without a `ResourceWarning` when its thread exits, since a thread has no exit hook."""

    def __del__(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # raised if the file could not be opened
            self.close()


def open_connection(path: Path, mode: str = "rw") -> sqlite3.Connection:
    """Open `path` in autocommit mode. Never creates the file."""
    uri = build_sqlite_uri(path, mode)
    connection = sqlite3.connect(
        uri,
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,  # The garbage collector may close it from any thread.
        factory=_Connection,
        uri=True,
    )
    connection.execute("PRAGMA fullfsync = ON")  # F_FULLFSYNC on macOS, for checkpoints too
    if wal.has_reset_bug():
        connection.execute("PRAGMA wal_autocheckpoint = 0").fetchall()
    return connection


def get_wal_paths(path: Path) -> tuple[Path, Path]:
    """Return the paths of the write-ahead log and of its shared-memory index."""
    return path.with_name(f"{path.name}-wal"), path.with_name(f"{path.name}-shm")


def lock_database(path: Path) -> AbstractContextManager[object]:
    """Return the inter-process lock for creating, migrating, replacing or backing up `path`."""
    from filelock import FileLock  # slow to import, and rarely needed

    return FileLock(path.with_suffix(".lock"), mode=0o600)


def prepare_database_file(path: Path) -> None:
    """Create `path` if it is new. Raise `CorruptDatabaseError` if it is empty or truncated."""
    restrict_permissions(path)
    learned_directory = DataPaths(path.parent).learned_directory
    for directory in (path.parent, *path.parent.glob("*/"), learned_directory):
        delete_stale_temporary_files(directory)
    if not path.exists():
        with lock_database(path):
            if not path.exists():
                _create_database(path)
    size_bytes = path.stat().st_size
    # Checked before SQLite opens the file: it treats an empty one as new and discards its WAL.
    if not size_bytes or (size_bytes % _PAGE_BYTES and not get_wal_paths(path)[0].exists()):
        raise CorruptDatabaseError(path, "cut short" if size_bytes else "empty")


def restrict_permissions(database_path: Path) -> None:
    """Remove group and other permissions from the database and its directory."""
    create_directory(database_path.parent, 0o700)
    for path in (database_path.parent, database_path, *get_wal_paths(database_path)):
        # It may not exist yet, or be on a file system that has no permissions.
        with suppress(OSError):
            mode = path.stat().st_mode
            if mode & 0o077 and not mode & stat.S_ISVTX:  # A sticky directory is shared, like /tmp.
                path.chmod(stat.S_IMODE(mode) & ~0o077)


def upgrade_schema(connection: sqlite3.Connection, path: Path) -> None:
    """If migrations are pending, create an automatic backup and apply them."""
    if _has_pending_migrations(connection, path):
        with lock_database(path):
            if _has_pending_migrations(connection, path):
                snapshots.create_automatic_backup(connection, path)
                # A new connection has foreign keys off, so a script may rebuild a table.
                with closing(open_connection(path)) as migration_connection:
                    migrate.apply_migrations(migration_connection)


def _has_pending_migrations(connection: sqlite3.Connection, path: Path) -> bool:
    version = migrate.get_schema_version(connection)
    if not version:
        raise CorruptDatabaseError(path, "emptied, or is some other program's")
    if version > len(migrate.MIGRATION_SCRIPTS):
        raise NewerVersionError(path)
    return version < len(migrate.MIGRATION_SCRIPTS)


def _create_database(path: Path) -> None:
    """Create `path` atomically, so that an empty or unversioned file always means corruption."""
    if get_wal_paths(path)[0].exists() or snapshots.list_automatic_backups(path):
        raise CorruptDatabaseError(path, "missing")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        migrate.create_schema(db)
        image = bytearray(db.serialize())
    image[18:20] = b"\2\2"  # the header bytes for WAL mode, which an in-memory database cannot set
    with write_atomically(path, 0o600) as file:
        file.write(image)
