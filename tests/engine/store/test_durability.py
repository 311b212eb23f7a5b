import errno
import fcntl
import gc
import os
import sqlite3
import threading
import warnings
from contextlib import closing

import pytest

from engine.atomic_write import create_directory, write_atomically
from engine.engine import Engine
from engine.store import wal
from engine.store.connection import get_wal_paths
from engine.store.restore import restore_backup


@pytest.fixture
def events(monkeypatch):
    """Each rename, and the inode of each synced file or directory, in order."""
    recorded = []
    replace = os.replace

    def record_rename(source, target):
        replace(source, target)
        recorded.append("rename")

    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "replace", record_rename)
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: recorded.append(os.fstat(descriptor).st_ino)
    )
    return recorded


def test_a_file_and_its_new_directory_are_synced_in_order(tmp_path, events):
    path = tmp_path / "new" / "file"
    create_directory(path.parent)
    with write_atomically(path) as file:
        file.write(b"content")
    inodes = [each.stat().st_ino for each in (tmp_path, path, path.parent)]
    assert events == [inodes[0], inodes[1], "rename", inodes[2]]


def test_restoring_over_a_damaged_database_syncs_each_rename(engine, tmp_path, events):
    engine.backups.write_backup(tmp_path / "backup")
    engine.close()
    engine.paths.database_path.write_bytes(b"")
    restore_backup(engine.paths, tmp_path / "backup", replace=True)
    assert events[-4:] == ["rename", engine.paths.data_directory.stat().st_ino] * 2


@pytest.mark.parametrize("is_supported", [True, False])
def test_full_sync_is_preferred_to_fsync(tmp_path, events, monkeypatch, is_supported):
    commands = []

    def record_command(descriptor, command):
        commands.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", record_command)
    with write_atomically(tmp_path / "file"):
        pass
    assert (commands, len(events)) == ([51, 51], 1 if is_supported else 3)


def test_connections_use_full_sync(engine):
    with engine.store.read_transaction() as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        *((version, True) for version in [(3, 44, 5), (3, 45, 0), (3, 50, 6), (3, 51, 2)]),
        *((version, False) for version in [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]),
    ],
)
def test_wal_reset_bug_is_detected_by_version(monkeypatch, version, expected):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert wal.has_reset_bug() is expected


def test_an_affected_version_checkpoints_only_under_the_write_lock(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 46, 1))
    lock_states = []

    def record_lock_state(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(engine.paths.database_path, timeout=0)) as writer:
                try:
                    writer.execute("BEGIN IMMEDIATE")
                    lock_states.append("free")
                except sqlite3.OperationalError:
                    lock_states.append("locked")

    with closing(Engine()) as engine:
        with engine.store.write_transaction() as db:
            assert db.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
            db.execute("CREATE TABLE payload (content BLOB)")
        db.set_trace_callback(record_lock_state)
        for _ in range(14):
            with engine.store.write_transaction():
                db.execute("INSERT INTO payload VALUES (zeroblob(1 << 20))")
        assert lock_states == ["locked"] * 3
        assert get_wal_paths(engine.paths.database_path)[0].stat().st_size <= wal.CHECKPOINT_BYTES


def test_a_connection_closes_without_a_warning_when_its_thread_exits(engine):
    with warnings.catch_warnings(record=True, action="always") as caught:
        thread = threading.Thread(target=engine.history.count_plays)
        thread.start()
        thread.join()
        gc.collect()
    assert caught == []
