"""Replacing the database with a backup, even if the database is corrupt or missing."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from engine.atomic_write import sync_directory
from engine.errors import BadInputError
from engine.paths import DataPaths
from engine.store import erasure, migrate, snapshots
from engine.store.connection import get_wal_paths, lock_database, open_connection
from engine.store.database import Store
from engine.store.errors import CorruptDatabaseError, NewerVersionError, translate_errors
from engine.store.types import RestoreResult, Topic, WouldReplaceError

# Excludes the rows that differ between two new databases. Every other difference is user data.
_USER_DATA_CONDITIONS = {"revisions": "FALSE", "settings": "name != 'identity'"}


def restore_backup(paths: DataPaths, backup_path: Path, replace: bool = False) -> RestoreResult:
    """Replace the database with `backup_path`, keeping a copy if it contains user data.

    Raises `WouldReplaceError` if it contains user data and `replace` is False.
    """
    database_path = paths.database_path
    if backup_path.resolve() == database_path.resolve():
        raise BadInputError(f"{backup_path} is the database in use, not a backup.")
    validate_backup(backup_path)
    with translate_errors(database_path):
        try:
            with closing(Store(database_path)) as store:
                # Otherwise an automatic backup could bring back plays that were erased.
                erasure.finish_erasures(store)
                with store.read_transaction() as db:
                    is_intact = _passes_integrity_check(db)
                    must_keep_copy = not is_intact or _has_user_data(db)
                    revisions = store.get_revisions()
                    rows = db.execute("SELECT path FROM folders")
                    music_directories = [Path(os.fsdecode(path)) for (path,) in rows]
        except CorruptDatabaseError, NewerVersionError:
            is_intact = False
            must_keep_copy = database_path.exists()
            revisions = {}
            music_directories = []
        if must_keep_copy and not replace:
            raise WouldReplaceError(
                "Restoring would replace the history, playlists, library and settings in"
                f" {paths.data_directory}. A copy of them will be kept."
            )

        previous_path = database_path.with_name(f"replaced-{snapshots.format_timestamp()}.db")
        staging_path = database_path.with_name("restoring.db")
        with lock_database(database_path):
            try:
                _stage_backup(backup_path, staging_path, revisions)
                shutil.rmtree(paths.cache_directory, ignore_errors=True)
                if is_intact:
                    must_keep_copy = _replace_contents(staging_path, database_path, previous_path)
                else:
                    _replace_files(staging_path, database_path, previous_path)
            finally:
                _delete_database(staging_path)
    return RestoreResult(previous_path if must_keep_copy else None, music_directories)


def validate_backup(backup_path: Path) -> None:
    """Raise `SegueError` unless `backup_path` is an intact backup that this version can read."""
    if not backup_path.is_file():
        raise BadInputError(f"{backup_path} is not a file.")
    try:
        with closing(open_connection(backup_path, "ro")) as db:
            version = migrate.get_schema_version(db)
            if version > len(migrate.MIGRATION_SCRIPTS):
                raise NewerVersionError(backup_path)
            if not version:
                raise BadInputError(f"{backup_path} is not a Segue backup.")
            if not _passes_integrity_check(db):
                raise BadInputError(f"The backup {backup_path} is damaged.")
    except sqlite3.Error as error:
        raise BadInputError(f"{backup_path} is not a whole Segue backup: {error}.") from error


def _passes_integrity_check(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))


def _has_user_data(db: sqlite3.Connection) -> bool:
    """Whether any table differs from a new database's, so that no table has to be listed."""
    from sqlite_utils import Database  # slow to import

    with closing(Database(memory=True, execute_plugins=False)) as new_database:
        migrate.create_schema(new_database.conn)
        for table in Database(db, recursive_triggers=False, execute_plugins=False).tables:
            # SQLite's internal tables, and the one that sqlite-utils creates during an upgrade.
            if table.name.startswith(("sqlite_", "_sqlite_migrations")):
                continue
            condition = _USER_DATA_CONDITIONS.get(table.name)
            initial_rows = list(new_database.table(table.name).rows_where(condition))
            if list(table.rows_where(condition, limit=len(initial_rows) + 1)) != initial_rows:
                return True
    return False


def _stage_backup(backup_path: Path, staging_path: Path, revisions: dict[Topic, int]) -> None:
    """Copy the backup to `staging_path` and migrate it.

    Its revisions are raised above its own and `revisions`, so that every reader sees a change.
    """
    _delete_database(staging_path)
    with closing(open_connection(backup_path, "ro")) as source:
        snapshots.write_snapshot(source, staging_path)
    with closing(open_connection(staging_path)) as db:
        if migrate.get_schema_version(db) < len(migrate.MIGRATION_SCRIPTS):
            migrate.apply_migrations(db)
        db.executemany(
            """INSERT INTO revisions VALUES (?1, ?2 + 1)
            ON CONFLICT DO UPDATE SET number = max(number, ?2) + 1""",
            [(topic.value, revisions.get(topic, 0)) for topic in Topic],
        )
        # An erasure that was pending when the backup was written does not apply to later copies.
        db.execute("DELETE FROM pending_erasures")
        db.execute("PRAGMA journal_mode = WAL")


def _replace_contents(staging_path: Path, database_path: Path, previous_path: Path) -> bool:
    """Overwrite the database in one transaction, which is safe while other processes use it.

    Returns whether it had user data, which is then saved to `previous_path`.
    """
    with (
        closing(open_connection(staging_path)) as source,
        closing(open_connection(database_path)) as db,
    ):
        # Checked again, because another process may have written while the backup was staged.
        has_user_data = _has_user_data(db)
        if has_user_data:
            snapshots.write_snapshot(db, previous_path)
        source.backup(db)
    return has_user_data


def _replace_files(staging_path: Path, database_path: Path, previous_path: Path) -> None:
    """Rename the database and its WAL files to `previous_path`, and move the staged one in."""
    sources = (*get_wal_paths(database_path), database_path)
    targets = (*get_wal_paths(previous_path), previous_path)
    for source, target in zip(sources, targets, strict=True):
        if source.exists():
            source.replace(target)
    # The old write-ahead log must be gone from the disk before the new database appears.
    sync_directory(database_path.parent)
    staging_path.replace(database_path)
    sync_directory(database_path.parent)


def _delete_database(database_path: Path) -> None:
    journal_path = database_path.with_name(f"{database_path.name}-journal")
    for path in (database_path, journal_path, *get_wal_paths(database_path)):
        path.unlink(missing_ok=True)
