import json
import shutil
from contextlib import closing

import pytest

from engine.engine import Engine
from engine.store import migrate
from engine.store.types import Topic
from tests.support.audio import write_audio
from tests.support.commands import run_segue
from tests.support.histories import BRUME, START_TIME, TIDE, make_lastfm_export, make_spotify_export
from tests.support.library import add_tracks, make_unrelated_tags, record_plays


@pytest.fixture
def export_path(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(
        make_spotify_export(
            [(TIDE, START_TIME), (BRUME, START_TIME + 3 * 86400), (TIDE, START_TIME + 6 * 86400)]
        )
    )
    return path


def test_a_backup_of_overlapping_imports_is_restored(export_path, tmp_path):
    scrobbles = tmp_path / "scrobbles.csv"
    scrobbles.write_text(make_lastfm_export([(TIDE, START_TIME)]))
    for path in (scrobbles, scrobbles, export_path):
        run_segue("import", path)
    run_segue("backup", tmp_path / "backup")
    assert "Restored 3 plays" in run_segue("restore", tmp_path / "backup", "--force")


def test_undoing_an_import_reports_its_removed_playlist(tmp_path):
    (tmp_path / "Mix.m3u").write_text("a.mp3\n")
    run_segue("import", tmp_path / "Mix.m3u")
    assert "and 1 playlist" in run_segue("imports", "--undo", 1)


def test_import_list_and_undo(export_path):
    assert run_segue("history", "--json") == []
    assert "Added 3 plays, 0 of them" in run_segue("import", export_path)
    first = run_segue("history", "--json")[0]
    expected = {
        "uri": "",
        "artist": TIDE[0],
        "title": TIDE[1],
        "started_at": START_TIME,
        "played": 200,
    }
    assert first.items() >= (expected | {"interest": 1}).items()
    assert run_segue("history", "-n", 2).splitlines()[0].endswith("100%  Café Brume - Été")
    assert "export.json\t3 plays" in run_segue("imports")
    assert run_segue("imports", "--undo", 1, "--json") == {"removed": 3}
    assert run_segue("history") == run_segue("imports") == ""


def test_terminal_escapes_in_names_are_sanitized(tmp_path):
    (tmp_path / "a.csv").write_text(make_lastfm_export([(("A\x1b[2J", "B", ""), START_TIME)]))
    assert "\x1b" not in run_segue("import", tmp_path / "a.csv") + run_segue("history")


def test_forgetting_a_period_requires_confirmation(export_path):
    run_segue("import", export_path)
    period = ("--since", "2024-03-07", "--until", "2024-03-10")
    assert "1 play for good. To go ahead, add --yes" in run_segue(
        "forget", *period, expect_failure=True
    )
    assert (
        run_segue("forget", *period, "--yes")
        == run_segue("forget", "--last", 1)
        == "Forgot 1 play.\n"
    )
    assert [play["id"] for play in run_segue("history", "--json")] == [1]
    run_segue("forget", expect_failure=True)


def test_forgetting_an_unknown_id_erases_nothing(engine, export_path):
    run_segue("import", export_path)
    assert "No play has the id 4711" in run_segue("forget", 1, 4711, expect_failure=True)
    assert run_segue("forget", 1) == "Forgot 1 play.\n"


def test_forgetting_a_period_that_only_a_backup_has_prompts(engine, export_path):
    run_segue("import", export_path)
    engine.store.create_automatic_backup()
    run_segue("imports", "--undo", 1)
    period = ("--since", "2024-01-01")
    assert "only in backups. To go ahead, add --yes" in run_segue(
        "forget", *period, expect_failure=True
    )
    assert engine.history.has_backed_up_plays(0, float("inf"))
    run_segue("forget", *period, "--yes")
    assert not engine.history.has_backed_up_plays(0, float("inf"))


def test_private_listening_applies_to_other_processes(engine):
    assert "is on" in run_segue("private", "on")
    record_plays(engine, add_tracks(engine, make_unrelated_tags(1)))
    assert (run_segue("history"), run_segue("private", "off", "--json")) == ("", {"private": False})


@pytest.mark.parametrize("command", [("backup",), ("history", "-o")])
def test_overwriting_a_file_requires_force(command, tmp_path):
    (path := tmp_path / "mine.csv").write_text("mine")
    assert "--force" in run_segue(*command, path, expect_failure=True)
    assert path.read_text() == "mine"
    run_segue(*command, path, "--force")
    assert path.read_bytes() != b"mine"
    assert "No such file" in run_segue(*command, tmp_path / "absent" / "a.csv", expect_failure=True)


@pytest.mark.parametrize("scanned_first", [False, True])
def test_restore_relinks_music_in_a_different_directory(
    scanned_first, export_path, tmp_path, monkeypatch
):
    old_directory = tmp_path / "old"
    new_directory = tmp_path / "new"
    write_audio(old_directory / "a.flac", artist=TIDE[0], title=TIDE[1])
    write_audio(old_directory / "untagged.mp3")
    (old_directory / "Rain.m3u").write_text("a.flac\n")
    run_segue("scan", old_directory)
    run_segue("import", export_path)
    with closing(Engine()) as engine:
        engine.playlists.create_playlist(
            "Mine", [track.id for track in engine.tracks.get_all_tracks()]
        )
    before = [run_segue(listing, "--json") for listing in ("history", "playlists", "tracks")]
    run_segue("backup", tmp_path / "backup")

    shutil.copytree(old_directory, new_directory)
    shutil.rmtree(old_directory)
    monkeypatch.setenv("SEGUE_HOME", str(tmp_path / "other machine"))
    if scanned_first:
        run_segue("scan", new_directory)
    options = ("--force",) if scanned_first else ("--music", new_directory)
    output = run_segue("restore", tmp_path / "backup", *options)
    assert output.splitlines()[0] == "Restored 3 plays."
    assert len(output.splitlines()) == 1 + scanned_first  # the path of the replaced database
    after = [run_segue(listing, "--json") for listing in ("history", "playlists", "tracks")]
    assert json.dumps(after) == json.dumps(before).replace(
        old_directory.as_uri(), new_directory.as_uri()
    )
    assert run_segue("folders", "--json") == [str(new_directory)]


def test_restoring_over_a_history_requires_force_and_is_reversible(engine, export_path, tmp_path):
    run_segue("backup", tmp_path / "backup")
    run_segue("import", export_path)
    assert "--force" in run_segue("restore", tmp_path / "backup", expect_failure=True)
    assert engine.history.count_plays() == 3
    before = engine.store.get_revisions()
    run_segue("restore", tmp_path / "backup", "--force")
    assert engine.history.count_plays() == 0
    assert all(engine.store.get_revisions()[topic] > before[topic] for topic in Topic)
    run_segue("restore", *engine.paths.data_directory.glob("replaced-*.db"))
    assert engine.history.count_plays() == 3


@pytest.mark.parametrize("corrupt_bytes", [b"", b"x" * 8192])
def test_suggested_command_restores_a_corrupt_database(corrupt_bytes, export_path):
    run_segue("import", export_path)
    with closing(Engine()) as engine:
        engine.backups.create_backup_if_due()
    engine.paths.database_path.write_bytes(corrupt_bytes)
    (message,) = run_segue("history", expect_failure=True).splitlines()
    run_segue(*message.split("`")[1].split()[1:], "--force")
    assert len(run_segue("history", "--json")) == 3
    assert [path.read_bytes() for path in engine.paths.data_directory.glob("replaced-*.db")] == [
        corrupt_bytes
    ]


def test_invalid_backup_changes_nothing(export_path, tmp_path, monkeypatch):
    run_segue("import", export_path)
    run_segue("backup", backup := tmp_path / "backup")
    valid_backup = backup.read_bytes()
    for content in (
        b"",
        valid_backup[:8192],
        valid_backup[:-4096] + b"\xff" * 4096,
        export_path.read_bytes(),
    ):
        backup.write_bytes(content)
        assert str(backup) in run_segue("restore", backup, "--force", expect_failure=True)
    backup.write_bytes(
        valid_backup[:60] + (len(migrate.MIGRATION_SCRIPTS) + 1).to_bytes(4) + valid_backup[64:]
    )
    assert "newer version" in run_segue("restore", backup, "--force", expect_failure=True)
    assert len(run_segue("history", "--json")) == 3
