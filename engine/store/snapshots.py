"""Complete copies of the database, and the rotation of automatic backups."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from engine.atomic_write import create_directory, sync_directory, write_atomically

MAX_AUTOMATIC_BACKUPS = 5


def write_snapshot(connection: sqlite3.Connection, path: Path) -> None:
    """Write a consistent, compacted copy to `path` with mode 0600, without blocking writers."""
    with write_atomically(path, 0o600) as temporary_file:
        connection.execute("VACUUM INTO CAST(? AS TEXT)", (bytes(Path(temporary_file.name)),))


def list_automatic_backups(database_path: Path) -> list[Path]:
    """Return the automatic backups, newest first."""
    return sorted(_get_backup_directory(database_path).glob("segue-*.db"), reverse=True)


def list_copies(database_path: Path) -> list[Path]:
    """Return the automatic backups and the databases that a restore replaced."""
    replaced_paths = sorted(database_path.parent.glob("replaced-*.db"))
    return [*list_automatic_backups(database_path), *replaced_paths]


def delete_temporary_copies(database_path: Path) -> None:
    """Delete the files of a killed backup or restore. The caller holds the database lock."""
    for directory in (database_path.parent, _get_backup_directory(database_path)):
        if directory.is_dir():
            for path in (*directory.glob(".segue-*.part*"), *directory.glob("restoring.db*")):
                path.unlink(missing_ok=True)
            sync_directory(directory)


def create_automatic_backup(connection: sqlite3.Connection, database_path: Path) -> None:
    """Add an automatic backup and delete the oldest. The caller holds the database lock."""
    directory = _get_backup_directory(database_path)
    create_directory(directory, 0o700)
    new_path = directory / f"segue-{format_timestamp()}.db"
    write_snapshot(connection, new_path)
    # The new backup is kept even if the clock was set back and it sorts last.
    older_paths = [path for path in list_automatic_backups(database_path) if path != new_path]
    for path in (*older_paths[MAX_AUTOMATIC_BACKUPS - 1 :], *directory.glob(".segue-*")):
        path.unlink()


def format_timestamp() -> str:
    """Return the current UTC time in a form that sorts correctly in file names."""
    return datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")


def _get_backup_directory(database_path: Path) -> Path:
    return database_path.with_name("backups")
