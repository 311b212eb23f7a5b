"""Password storage, and moving MPD's password out of the database."""

import sqlite3
from contextlib import closing

import keyring
import keyring.backends.null
import pytest

from engine.engine import Engine
from engine.store import snapshots
from engine.store.migrate import APPLICATION_ID, MIGRATION_SCRIPTS
from player_ext.credentials import CredentialError, CredentialStore, PasswordLocation
from player_ext.mpd.connection import MpdAddress
from player_ext.mpd.password import move_password_out_of_database, save_host
from player_ext.remote import PlayerUnavailableError
from player_ext.settings import PlayerSettings
from tests.support.commands import run_segue
from tests.support.keyrings import find_files_containing

PASSWORD = "sésame-4711"


def test_a_keyring_leaves_no_password_on_disk(engine, memory_keyring):
    credentials = CredentialStore(engine.paths)
    credentials.update_file("a", "from before there was a keyring")
    assert credentials.set_password("a", PASSWORD) is PasswordLocation.KEYRING
    assert credentials.get_password("a") == PASSWORD
    assert not credentials.file_path.exists()
    credentials.delete_password("a")
    credentials.delete_password("a")
    assert not memory_keyring.passwords


def test_without_a_keyring_the_file_is_private_and_not_backed_up(engine, tmp_path):
    credentials = CredentialStore(engine.paths)
    assert credentials.set_password("a", PASSWORD) is PasswordLocation.FILE
    credentials.set_password("b", "other")
    assert credentials.file_path.stat().st_mode & 0o777 == 0o600
    engine.store.create_automatic_backup()
    run_segue("backup", tmp_path / "backup.db")
    assert find_files_containing(engine.paths.data_directory, PASSWORD) == {"passwords.json"}
    assert not find_files_containing(tmp_path, PASSWORD)
    credentials.delete_password("a")
    assert (credentials.get_password("a"), credentials.get_password("b")) == (None, "other")


def test_a_disabled_keyring_does_not_lose_the_password(engine, memory_keyring):
    keyring.set_keyring(keyring.backends.null.Keyring())
    assert CredentialStore(engine.paths).set_password("a", PASSWORD) is PasswordLocation.FILE


def test_a_damaged_file_is_named_and_not_overwritten(engine):
    credentials = CredentialStore(engine.paths)
    credentials.file_path.write_bytes(b'{"a": "\xff')
    with pytest.raises(CredentialError, match=r"passwords\.json is damaged"):
        credentials.set_password("b", PASSWORD)
    assert credentials.file_path.read_bytes() == b'{"a": "\xff'


def test_a_locked_keyring_is_reported_and_prompts_once(engine, memory_keyring, monkeypatch):
    save_host(engine, "box", PASSWORD)
    memory_keyring.is_locked = True
    memory_keyring.access_count = 0
    for _ in range(3):
        with pytest.raises(PlayerUnavailableError, match="keyring: Failed to unlock"):
            MpdAddress.from_settings(engine)
    assert memory_keyring.access_count == 1
    monkeypatch.setenv("MPD_HOST", "other@box")
    assert MpdAddress.from_settings(engine).password == "other"


def test_mpd_without_a_password_never_reads_the_keyring(engine, memory_keyring):
    save_host(engine, "box")
    assert MpdAddress.from_settings(engine).password == ""
    assert memory_keyring.access_count == 0


def test_mpd_password_is_not_sent_to_another_host(engine, memory_keyring, monkeypatch):
    monkeypatch.setenv("MPD_HOST", "elsewhere-secret@elsewhere")
    save_host(engine, f"{PASSWORD}@box")
    save_host(engine, "box")
    assert MpdAddress.from_settings(engine) == MpdAddress("box", password=PASSWORD)
    assert not find_files_containing(engine.paths.data_directory, PASSWORD)
    save_host(engine, "attic")
    assert MpdAddress.from_settings(engine) == MpdAddress("attic")
    assert not memory_keyring.passwords


@pytest.mark.parametrize("host", ["box", "@abstract", "/run/user@1/mpd"])
@pytest.mark.parametrize("is_locked", [False, True])
def test_stored_mpd_password_leaves_the_database_and_backups(
    engine, memory_keyring, host, is_locked
):
    memory_keyring.is_locked = is_locked
    engine.settings.update_section(PlayerSettings, mpd_host=f"{PASSWORD}@{host}", mpd_port=6601)
    engine.store.create_automatic_backup()
    directory = engine.paths.data_directory
    assert len(find_files_containing(directory, PASSWORD)) >= 2

    run_segue("players")

    assert find_files_containing(directory, PASSWORD) == (
        {"passwords.json"} if is_locked else set()
    )
    expected = MpdAddress(host, "6601", PASSWORD)
    assert MpdAddress.from_settings(engine) == expected
    (backup_path,) = snapshots.list_automatic_backups(engine.paths.database_path)
    run_segue("restore", backup_path, "--force")
    assert MpdAddress.from_settings(engine) == expected


@pytest.mark.parametrize("host", ["@abstract", "/run/user@1/mpd"])
def test_a_socket_name_is_not_mistaken_for_a_password(engine, memory_keyring, host):
    engine.settings.update_section(PlayerSettings, mpd_host=host)
    engine.store.create_automatic_backup()
    (backup_path,) = snapshots.list_automatic_backups(engine.paths.database_path)
    contents = backup_path.read_bytes()
    move_password_out_of_database(engine)
    with engine.backups.password_erasure_transaction():
        pass
    assert engine.settings.get_section(PlayerSettings).mpd_host == host
    assert backup_path.read_bytes() == contents


def test_upgrade_erases_a_password_that_only_a_backup_still_has(tmp_path):
    database_path = tmp_path / "segue.db"
    scripts = [path for path in MIGRATION_SCRIPTS if path.name < "008"]
    with closing(sqlite3.connect(database_path, isolation_level=None)) as db:
        db.executescript("\n".join(path.read_text() for path in scripts))
        db.executescript(
            f"""PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(scripts)};
            PRAGMA secure_delete = ON;
            INSERT INTO settings VALUES ('Players', '{{"mpd_host": "{PASSWORD}@box"}}')"""
        )
        snapshots.create_automatic_backup(db, database_path)
        db.executescript("UPDATE settings SET value = '{}' WHERE name = 'Players'; VACUUM")
    assert find_files_containing(tmp_path, PASSWORD)
    Engine(tmp_path).close()
    assert not find_files_containing(tmp_path, PASSWORD)
