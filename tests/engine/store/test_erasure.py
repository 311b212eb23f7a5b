"""Erased plays are removed from every copy of the database, and all other plays are kept."""

import math
import os
import sqlite3
from contextlib import closing

import pytest

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track_reference import TrackReference
from engine.paths import DataPaths
from engine.store import erasure, migrate, snapshots
from engine.store.database import Store
from engine.store.errors import StoreError
from engine.store.restore import restore_backup
from tests.support.forking import fork_child, wait_for_child
from tests.support.histories import START_TIME, TIDE, make_lastfm_export


def record_song(engine, title, started_at, source="builtin"):
    (track_id,) = engine.tracks.create_placeholders([TrackReference("Ash", title)]).values()
    engine.history.add_plays([Play(track_id, started_at, 200.0, source=source)])


def read_titles(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        query = "SELECT title FROM plays LEFT JOIN tracks ON tracks.id = track_id ORDER BY plays.id"
        return [title for (title,) in db.execute(query)]


def find_traces(paths):
    files = [path for path in paths.data_directory.rglob("*") if path.is_file()]
    return [path for path in files if b"lush" in path.read_bytes()]


def erase_until_killed(owner, function_name):
    """Erase play 2 in a process that exits at its first call of the function."""

    def erase_play(write_line):
        engine = Engine()
        setattr(owner, function_name, lambda *args, **kwargs: os._exit(9))
        engine.history.erase_plays([2])

    assert wait_for_child(*fork_child(erase_play))[0] == 9


@pytest.fixture
def paths(tmp_path):
    """Gull and Blush are in the database, an automatic backup and a replaced database."""
    with closing(Engine()) as engine:
        record_song(engine, "Gull", START_TIME)
        record_song(engine, "Blush", START_TIME + 300)
        engine.store.create_automatic_backup()
        engine.backups.write_backup(tmp_path / "backup")
    restore_backup(engine.paths, tmp_path / "backup", replace=True)
    engine.paths.learned_directory.mkdir(parents=True)
    for path in (engine.paths.learned_directory / "model", engine.paths.log_path):
        path.write_text("Blush")
    return engine.paths


@pytest.mark.parametrize(
    ("owner", "function_name"),
    [
        (erasure, "finish_erasures"),
        (erasure, "redact_copy"),
        (os, "replace"),
        (os, "utime"),
        (Store, "purge_deleted_data"),
    ],
)
def test_the_next_start_finishes_an_interrupted_erasure(paths, owner, function_name):
    erase_until_killed(owner, function_name)
    assert find_traces(paths)
    with closing(Engine()) as engine, engine.store.read_transaction() as db:
        assert db.execute("SELECT * FROM pending_erasures").fetchall() == []
        assert find_traces(paths) == []
    database_paths = [paths.database_path, *snapshots.list_copies(paths.database_path)]
    assert [read_titles(path) for path in database_paths] == [["Gull"]] * 3


def test_restore_does_not_recover_the_play_of_an_interrupted_erasure(paths):
    erase_until_killed(erasure, "finish_erasures")
    restore_backup(paths, snapshots.list_automatic_backups(paths.database_path)[0], replace=True)
    assert read_titles(paths.database_path) == ["Gull"]
    assert find_traces(paths) == []


def test_a_backup_keeps_an_undone_import_until_its_period_is_erased(engine, tmp_path):
    record_song(engine, "Blush", START_TIME - 900)
    export = tmp_path / "scrobbles.csv"
    export.write_text(make_lastfm_export([(TIDE, START_TIME + 600 * index) for index in range(30)]))
    engine.importer.import_paths([export])
    engine.store.create_automatic_backup()
    (backup,) = snapshots.list_automatic_backups(engine.paths.database_path)
    os.utime(backup, (1000, 1000))
    engine.importer.undo_import(1)

    assert engine.history.erase_plays([1]) == 1
    assert (read_titles(backup), backup.stat().st_mtime) == ([TIDE[1]] * 30, 1000)
    assert engine.history.erase_period(START_TIME, START_TIME + 6000) == 0
    assert len(read_titles(backup)) == 20
    engine.history.erase_period(-math.inf, math.inf)
    assert read_titles(backup) == []
    assert TIDE[1].encode() not in backup.read_bytes()


@pytest.mark.parametrize("version", range(2, 8))
@pytest.mark.parametrize(("source", "offset"), [("builtin", 0), ("lastfm", 20)])
def test_a_play_is_found_under_an_older_schema_and_other_ids(
    engine, tmp_path, version, source, offset
):
    with closing(Engine(tmp_path / "other")) as other:
        record_song(other, "Gull", START_TIME)  # the same ids and start time as the erased play's
        record_song(other, "Blush", START_TIME + offset, source)
        record_song(other, "Blush", START_TIME + 50, source)
    path = engine.paths.data_directory / "replaced-1.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "".join(script.read_text() for script in migrate.MIGRATION_SCRIPTS[:version])
        )
        db.execute(f"PRAGMA user_version = {version}")
        db.execute("ATTACH ? AS other", (str(other.paths.database_path),))
        for table in ("songs", "tracks", "plays"):
            columns = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM other.{table}")
        db.execute("PRAGMA main.journal_mode = WAL")
    record_song(engine, "Blush", START_TIME)
    record_song(engine, "Blush", START_TIME + 50)

    engine.history.erase_plays([1])

    assert read_titles(path) == ["Gull", "Blush"]
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT max(started_at) FROM plays").fetchone() == (START_TIME + 50,)
        assert db.execute("PRAGMA user_version").fetchone() == (version,)


def test_a_play_is_found_after_its_track_was_merged(engine):
    record_song(engine, "Blush", START_TIME)
    record_song(engine, "Gull", START_TIME + 300)
    engine.store.create_automatic_backup()
    engine.tracks.merge_tracks({1: 2})
    engine.history.erase_plays([1])
    assert read_titles(snapshots.list_automatic_backups(engine.paths.database_path)[0]) == ["Gull"]


def test_a_damaged_copy_is_reported_and_the_others_are_redacted(paths):
    damaged = paths.data_directory / "replaced-0.db"
    damaged.write_bytes(b"Blush" * 2000)
    with closing(Engine()) as engine, pytest.raises(StoreError, match=r"Forgot 1 .*replaced-0"):
        engine.history.erase_plays([2])
    assert find_traces(DataPaths()) == [damaged]
