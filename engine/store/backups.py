"""Manual and weekly backups. A backup is a compacted copy of the database."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import BadInputError
from engine.paths import DataPaths
from engine.store import erasure, snapshots
from engine.store.connection import get_wal_paths
from engine.store.database import Store
from engine.store.errors import CorruptDatabaseError, translate_error

BACKUP_INTERVAL_SECONDS = 7 * 86400


class BackupService:
    """Writes backups. `engine.store.restore` restores them, which needs no open `Store`."""

    def __init__(self, store: Store, paths: DataPaths) -> None:
        self._store = store
        self._paths = paths

    def write_backup(self, path: Path) -> None:
        """Write a backup to `path`. The caller confirms overwriting an existing file."""
        database_path = self._paths.database_path.resolve()
        if path.resolve() in (database_path, *get_wal_paths(database_path)):
            raise BadInputError(f"{path} is the database in use. Choose another name.")
        try:
            self._store.copy_to(path)
        except OSError as error:
            raise BadInputError(f"Cannot write {path}: {error.strerror}.") from error
        except sqlite3.Error as error:
            store_error = translate_error(error, path)
            if isinstance(store_error, CorruptDatabaseError):  # the source is corrupt, not `path`
                store_error = CorruptDatabaseError(self._store.path)
            raise store_error or error from None

    def create_backup_if_due(self) -> bool:
        """Create an automatic backup if there are plays and the last one is a week old."""
        backup_paths = snapshots.list_automatic_backups(self._store.path)
        ages = (abs(time.time() - path.stat().st_mtime) for path in backup_paths)
        if any(age < BACKUP_INTERVAL_SECONDS for age in ages):
            return False
        with self._store.read_transaction() as db:
            if not db.execute("SELECT 1 FROM plays").fetchone():
                return False
        self._store.create_automatic_backup()
        return True

    @contextmanager
    def password_erasure_transaction(self) -> Iterator[None]:
        """Open a write transaction in which the caller removes MPD's password from the settings.

        Afterwards it is erased from the database's files and from the automatic backups.
        """
        with self._store.write_transaction() as db:
            yield
            erasure.schedule_password(db)
        erasure.finish_erasures(self._store)
