"""Feedback and edits follow a playlist when its source moves or returns."""

import shutil

import pytest

from engine.recommend.types import FeedbackKind
from tests.support.audio import write_audio
from tests.support.scanned_library import get_track_by_path


@pytest.fixture
def playlist_file(engine, tmp_path):
    """A scanned playlist, on a drive mounted inside the library, with one rejected track."""
    paths = [write_audio(tmp_path / f"music/{name}.mp3", title=name) for name in "abc"]
    file = tmp_path / "music/drive/Rain.m3u"
    file.parent.mkdir()
    file.write_text(f"{paths[0]}\n{paths[1]}\n")
    engine.scanner.scan_directories([tmp_path / "music"])
    playlist_id = engine.playlists.find_by_label("Rain").id
    engine.feedback.add_entry(
        FeedbackKind.NOT_FOR_PLAYLIST, get_track_by_path(engine, paths[2]).id, 1.0, playlist_id
    )
    return file


def get_rejected_titles(engine, name_or_path):
    playlist_id = engine.playlists.open_playlist(str(name_or_path)).id
    entries = engine.feedback.list_entries()
    return [entry.track.tags.title for entry in entries if entry.playlist_id == playlist_id]


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("scan_while_missing", [False, True])
@pytest.mark.parametrize("target", ["drive/Rain.m3u", "drive/Storm.m3u", "Rain.m3u", "Storm.m3u8"])
def test_playlist_follows_file(
    engine, tmp_path, playlist_file, target, scan_while_missing, is_edited
):
    playlist_id = engine.playlists.find_by_label("Rain").id
    if is_edited:
        engine.playlists.replace_entries(
            playlist_id, engine.playlists.get_playlist(playlist_id).entries[:1]
        )
    expected = engine.playlists.get_playlist(playlist_id).entries
    outside_file = playlist_file.rename(tmp_path / "outside")
    if scan_while_missing:
        engine.scanner.scan_directories()
    new_file = outside_file.rename(tmp_path / "music" / target)
    engine.scanner.scan_directories()

    playlists = [(each.id, each.name, each.entries) for each in engine.playlists.list_playlists()]
    assert playlists == [(playlist_id, new_file.stem, expected)]
    assert get_rejected_titles(engine, new_file) == ["c"]


def test_feedback_survives_removal_of_library_directory(engine, tmp_path, playlist_file):
    engine.scanner.remove_directory(tmp_path / "music")
    assert engine.playlists.list_playlists() == []
    engine.scanner.scan_directories([tmp_path / "music"])
    assert get_rejected_titles(engine, playlist_file) == ["c"]


def test_unrelated_playlist_gets_no_feedback(engine, tmp_path, playlist_file):
    playlist_file.unlink()
    (tmp_path / "music/Other.m3u").write_text("a.mp3\n")
    engine.scanner.scan_directories()
    assert get_rejected_titles(engine, "Other") == []


def test_copy_gets_feedback_when_original_is_deleted(engine, playlist_file):
    shutil.copy(playlist_file, playlist_file.with_stem("Storm"))
    engine.scanner.scan_directories()
    assert get_rejected_titles(engine, "Storm") == []
    playlist_file.unlink()
    engine.scanner.scan_directories()
    assert get_rejected_titles(engine, "Storm") == ["c"]


def test_returning_file_has_feedback_after_copy_took_its_id(engine, playlist_file):
    copy = playlist_file.rename(playlist_file.with_stem("Storm"))
    engine.scanner.scan_directories()
    shutil.copy(copy, playlist_file)
    engine.scanner.scan_directories()
    assert [get_rejected_titles(engine, name) for name in ("Rain", "Storm")] == [["c"], ["c"]]


def test_edited_version_keeps_feedback_when_file_changes(engine, playlist_file):
    engine.playlists.replace_entries(engine.playlists.find_by_label("Rain").id, [])
    playlist_file.write_text("../a.mp3\n")
    engine.scanner.scan_directories()
    assert get_rejected_titles(engine, "Rain") == ["c"]
    assert get_rejected_titles(engine, "Rain (edited)") == ["c"]


def test_player_playlist_returns_with_its_id(engine, playlist_file):
    first_id, second_id = engine.playlists.find_by_label("Rain").track_ids
    playlist_id = engine.playlists.mirror_playlist("mpd:Mix", "Mix", [first_id])
    engine.feedback.add_entry(FeedbackKind.NOT_FOR_PLAYLIST, second_id, 1.0, playlist_id)
    engine.playlists.stop_mirroring("mpd:Mix")
    assert engine.playlists.mirror_playlist("mpd:Mix", "Mix", [first_id]) == playlist_id


def test_imported_file_keeps_feedback_after_rename_and_can_be_undone(
    engine, tmp_path, playlist_file
):
    file = tmp_path / "Mix.m3u"
    file.write_text("music/a.mp3\n")
    import_ids = [engine.importer.import_paths([file]).import_id]
    track_id = engine.playlists.find_by_label("Rain").track_ids[1]
    engine.feedback.add_entry(
        FeedbackKind.NOT_FOR_PLAYLIST, track_id, 1.0, engine.playlists.find_by_label("Mix").id
    )
    import_ids.append(engine.importer.import_paths([file.rename(tmp_path / "Set.m3u")]).import_id)
    assert get_rejected_titles(engine, "Set") == ["b"]
    for import_id in import_ids:
        engine.importer.undo_import(import_id)
    assert [each.name for each in engine.playlists.list_playlists()] == ["Rain"]
