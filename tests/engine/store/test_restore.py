import sqlite3
from contextlib import closing

import pytest

from engine.paths import DataPaths
from engine.store import migrate
from engine.store.database import Store
from engine.store.restore import restore_backup
from engine.store.types import WouldReplaceError


def dump_database(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.iterdump())


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO playlists (name, source, edited) VALUES ('Rain', 'file:///Rain.m3u', 1)",
        "INSERT INTO settings VALUES ('Privacy', '{\"private\":true}')",
        "INSERT INTO folders VALUES (CAST('/music' AS BLOB))",
        "INSERT INTO imports (name, imported_at) VALUES ('export', 1)",
        "CREATE TABLE future AS SELECT 1 AS value",
    ],
)
def test_any_state_requires_confirmation_and_is_kept(engine, tmp_path, statement):
    engine.backups.write_backup(tmp_path / "backup")
    with engine.store.write_transaction() as db:
        db.execute(statement)
    expected = dump_database(engine.paths.database_path)
    with pytest.raises(WouldReplaceError):
        restore_backup(engine.paths, tmp_path / "backup")
    assert dump_database(engine.paths.database_path) == expected
    result = restore_backup(engine.paths, tmp_path / "backup", replace=True)
    assert dump_database(result.previous_database_path) == expected


@pytest.mark.parametrize("script_count", [7, len(migrate.MIGRATION_SCRIPTS)])
def test_an_unused_database_is_replaced_without_confirmation(
    engine, tmp_path, monkeypatch, script_count
):
    engine.backups.write_backup(tmp_path / "backup")
    paths = DataPaths(tmp_path / "unused")
    with monkeypatch.context() as patch:
        patch.setattr(migrate, "MIGRATION_SCRIPTS", migrate.MIGRATION_SCRIPTS[:script_count])
        Store(paths.database_path).close()
    assert restore_backup(paths, tmp_path / "backup").previous_database_path is None
