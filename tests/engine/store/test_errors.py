import os
import resource
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from engine.engine import Engine
from engine.store import migrate, snapshots
from engine.store.errors import CorruptDatabaseError, DiskFullError, NewerVersionError, StoreError
from tests.support.forking import fork_child, run_in_child, wait_for_child
from tests.support.library import add_tracks, make_unrelated_tags, record_plays

NOBODY_UID = 65534


def create_populated_database(data_directory=None):
    with closing(Engine(data_directory)) as engine:
        record_plays(engine, add_tracks(engine, make_unrelated_tags(30)))
    return engine.paths.database_path


def count_plays(data_directory=None):
    with closing(Engine(data_directory)) as engine:
        return engine.history.count_plays()


def add_migration(monkeypatch, tmp_path, sql):
    script = tmp_path / f"9{len(migrate.MIGRATION_SCRIPTS):02}_later.sql"
    script.write_text(sql)
    monkeypatch.setattr(migrate, "MIGRATION_SCRIPTS", [*migrate.MIGRATION_SCRIPTS, script])


@pytest.mark.parametrize(
    "corrupt_content",
    [
        lambda content: b"",
        lambda content: content[:1],
        lambda content: content[:4096],
        lambda content: content[: len(content) // 8192 * 4096],
        lambda content: content[:-100],
        lambda content: bytes(len(content)),
        lambda content: content[:100] + b"\xff" * (len(content) - 100),
        lambda content: content[:68] + bytes(4) + content[72:],
    ],
    ids=["empty", "byte", "page", "half", "nearly", "zeros", "garbage", "foreign"],
)
def test_a_corrupt_database_is_rejected_and_not_modified(corrupt_content):
    database_path = create_populated_database()
    database_path.write_bytes(damaged := corrupt_content(database_path.read_bytes()))
    with pytest.raises(CorruptDatabaseError, match="segue restore") as caught:
        count_plays()
    assert str(database_path) in str(caught.value) and "\n" not in str(caught.value)
    assert database_path.read_bytes() == damaged


def test_a_corrupt_page_is_reported_when_it_is_read():
    database_path = create_populated_database()
    with closing(sqlite3.connect(database_path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'plays'").fetchone()
    with database_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with closing(Engine()) as engine, pytest.raises(CorruptDatabaseError):
        engine.history.get_page(0, 10)


def test_a_missing_database_error_names_the_latest_backup():
    database_path = create_populated_database()
    with closing(Engine()) as engine:
        assert engine.backups.create_backup_if_due()
        assert not engine.backups.create_backup_if_due()
    database_path.unlink()
    with pytest.raises(
        CorruptDatabaseError,
        match=f"missing.*{snapshots.list_automatic_backups(database_path)[0].name}",
    ):
        Engine()
    assert not database_path.exists()


def test_a_database_from_a_newer_version_is_rejected(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        add_migration(patch, tmp_path, "CREATE TABLE later (x);")
        create_populated_database()
    with pytest.raises(NewerVersionError, match="Upgrade"):
        Engine()


def test_each_migration_is_preceded_by_a_backup_kept_in_rotation(monkeypatch, tmp_path):
    database_path = create_populated_database()
    for number in range(snapshots.MAX_AUTOMATIC_BACKUPS + 2):
        add_migration(monkeypatch, tmp_path, f"CREATE TABLE later_{number} (x);")
        assert count_plays() == 30
    versions = []
    for backup in snapshots.list_automatic_backups(database_path):
        with closing(sqlite3.connect(backup)) as db:
            assert db.execute("SELECT count(*) FROM plays").fetchone() == (30,)
            versions.append(len(migrate.MIGRATION_SCRIPTS) - migrate.get_schema_version(db))
    assert versions == [1, 2, 3, 4, 5]


def test_a_migration_that_fails_changes_nothing(monkeypatch, tmp_path):
    create_populated_database()
    with monkeypatch.context() as patch:
        add_migration(patch, tmp_path, "DELETE FROM plays;")
        add_migration(patch, tmp_path, "SELECT * FROM nowhere;")
        with pytest.raises(sqlite3.OperationalError):
            Engine()
    assert count_plays() == 30


def test_a_full_disk_loses_no_plays_and_writes_resume_when_space_is_free(engine):
    track_ids = add_tracks(engine, make_unrelated_tags(3))
    record_plays(engine, track_ids)
    with engine.store.read_transaction() as db:
        db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(DiskFullError, match="Free some space"):
        record_plays(engine, track_ids * 2000)
    db.execute("PRAGMA max_page_count = 1000000")
    record_plays(engine, track_ids)
    assert engine.history.count_plays() == 6


def test_erasing_without_space_to_vacuum_reports_the_partial_result():
    size = create_populated_database().stat().st_size

    def child_main(write_line):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        with closing(Engine()) as engine, pytest.raises(StoreError) as caught:
            engine.history.erase_plays([1])
        write_line(caught.value)

    assert run_in_child(child_main)[0].startswith("Forgot 1 play, but")
    assert count_plays() == 29


@pytest.mark.parametrize("database_exists", [False, True])
def test_a_full_disk_is_reported_on_open(database_exists):
    if database_exists:
        create_populated_database()

    def child_main(write_line):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        with pytest.raises(StoreError) as caught:
            create_populated_database()
        write_line(caught.value)

    assert "is full" in run_in_child(child_main)[0]
    assert count_plays() == 30 * database_exists


@pytest.mark.parametrize("read_only_target", ["parent", "directory", "file"])
def test_a_read_only_data_directory_is_reported(read_only_target):
    parent = Path(tempfile.mkdtemp())  # pytest's own directories are not accessible to other users
    data_directory = parent / "segue"
    create_populated_database(data_directory)
    if os.getuid() == 0:
        for path in (parent, data_directory, *data_directory.iterdir()):
            os.chown(path, NOBODY_UID, NOBODY_UID)
    if read_only_target == "parent":
        shutil.rmtree(data_directory)
    path = {"parent": parent, "directory": data_directory, "file": data_directory / "segue.db"}[
        read_only_target
    ]
    path.chmod(0o500)

    def child_main(write_line):
        if os.getuid() == 0:  # root may write anywhere
            os.setuid(NOBODY_UID)
        with pytest.raises(StoreError) as caught:
            create_populated_database(data_directory)
        write_line(f"{type(caught.value).__name__}: {caught.value}")

    try:
        (message,) = run_in_child(child_main)
    finally:
        path.chmod(0o700)
        shutil.rmtree(parent)
    assert message.startswith("ReadOnlyError") and "SEGUE_HOME" in message


def test_only_the_owner_can_read_the_data_directory(tmp_path):
    data_directory = tmp_path / "data"
    create_populated_database(data_directory).chmod(0o644)
    data_directory.chmod(0o755)
    with closing(Engine(data_directory)) as engine:
        record_plays(engine, [1])
        engine.store.create_automatic_backup()
        engine.backups.write_backup(tmp_path / "copy")
        paths = [data_directory, *data_directory.rglob("*"), tmp_path / "copy"]
        assert data_directory / "segue.db-wal" in paths
        assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("attempt", range(3))
def test_several_processes_can_open_a_new_store_at_once(attempt):
    read_descriptor, write_descriptor = os.pipe()

    def child_main(write_line):
        os.read(read_descriptor, 1)
        with closing(Engine()) as engine:
            record_plays(engine, add_tracks(engine, make_unrelated_tags(1)))

    children = [fork_child(child_main) for _ in range(6)]
    os.write(write_descriptor, bytes(6))
    exit_codes = [wait_for_child(*child)[0] for child in children]
    os.close(read_descriptor)
    os.close(write_descriptor)
    assert exit_codes == [0] * 6
    assert count_plays() == 6
