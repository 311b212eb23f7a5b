import shutil

import pytest

from engine.recommend.settings import ExclusionSettings
from engine.scanning import scan
from engine.store.types import Topic
from tests.support.audio import FORMATS, generate_tone, write_audio, write_tags
from tests.support.scanned_library import get_played_uris, get_track_by_path, record_play


def scan_and_play(engine, directory, *paths):
    engine.scanner.scan_directories([directory])
    ids = [get_track_by_path(engine, path).id for path in paths]
    for track_id in ids:
        record_play(engine, track_id)
    return ids


@pytest.mark.parametrize("extension", FORMATS)
def test_simultaneous_move_rename_and_retag_keep_the_track_id(engine, tmp_path, extension):
    old = write_audio(tmp_path / f"inbox/x.{extension}", title="Track 1", artist="Unknown")
    write_audio(tmp_path / f"music/other.{extension}")
    (track_id,) = scan_and_play(engine, old.parent, old)
    new = old.rename(tmp_path / f"music/Low Tide.{extension}")
    write_tags(new, title="Low Tide", artist="Glass Otters")

    report = engine.scanner.scan_directories([new.parent])
    assert (report.moved, report.added, report.missing) == (1, 1, 0)
    assert (get_track_by_path(engine, new).id, get_track_by_path(engine, new).tags.title) == (
        track_id,
        "Low Tide",
    )


def test_move_does_not_increment_the_generation(engine, tmp_path):
    old = write_audio(tmp_path / "a.mp3", title="Low Tide", artist="Ash")
    scan_and_play(engine, tmp_path, old)
    before = engine.get_revisions()
    new = old.rename(tmp_path / "b.mp3")
    engine.scanner.scan_directories()

    assert engine.get_revisions()[Topic.GENERATION] == before[Topic.GENERATION]
    with engine.store.read_transaction() as db:
        changed = db.execute("SELECT uri FROM tracks WHERE revision > ?", (before[Topic.LIBRARY],))
        assert changed.fetchall() == [(new.as_uri(),)]


@pytest.mark.parametrize("scan_while_missing", [False, True])
def test_playlists_and_exclusions_follow_a_moved_library(engine, tmp_path, scan_while_missing):
    old = tmp_path / "old"
    new = tmp_path / "new"
    song = write_audio(old / "Kids/a.mp3", title="Low Tide", artist="Ash")
    (old / "Mix.m3u").write_text("Kids/a.mp3\n")
    (track_id,) = scan_and_play(engine, old, song)
    (mix,) = engine.playlists.list_playlists()
    engine.playlists.append_entries(mix.id, [track_id])
    engine.settings.update_section(ExclusionSettings, folders=(str(old / "Kids"),))
    old.rename(new)
    if scan_while_missing:
        engine.scanner.scan_directories()
    engine.scanner.scan_directories([new])

    assert [(each.id, each.entries) for each in engine.playlists.list_playlists()] == [
        (mix.id, [track_id] * 2)
    ]
    assert engine.playlists.open_playlist(str(new / "Mix.m3u")).id == mix.id
    assert str(new / "Kids") in engine.settings.get_section(ExclusionSettings).folders


def test_exclusion_is_not_copied_to_a_directory_with_other_files(engine, tmp_path):
    song = write_audio(tmp_path / "Kids/a.mp3", title="Low Tide", artist="Ash")
    write_audio(tmp_path / "Pop/b.flac", title="Salt", artist="Elm")
    engine.scanner.scan_directories([tmp_path])
    excluded = engine.settings.update_section(ExclusionSettings, folders=(str(song.parent),))
    song.rename(tmp_path / "Pop/a.mp3")
    song.parent.rmdir()
    assert engine.scanner.scan_directories().moved == 1
    assert engine.settings.get_section(ExclusionSettings) == excluded


def test_unmounted_drive_only_marks_its_tracks_unavailable(engine, tmp_path):
    drive = tmp_path / "drive"
    song = write_audio(drive / "a.mp3", title="Low Tide", artist="Ash")
    (drive / "Rain.m3u").write_text("a.mp3")
    shutil.copytree(drive, tmp_path / "laptop", ignore=shutil.ignore_patterns("*.m3u"))
    engine.scanner.scan_directories([tmp_path / "laptop"])
    (track_id,) = scan_and_play(engine, drive, song)

    drive.rename(tmp_path / "away")
    assert engine.scanner.scan_directories().missing == 1
    drive.mkdir()  # an empty mount point
    engine.scanner.scan_directories()
    assert not get_track_by_path(engine, song).available
    assert engine.playlists.find_by_label("Rain").entries == [track_id]

    (tmp_path / "away").replace(drive)
    engine.scanner.scan_directories()
    assert (get_track_by_path(engine, song).id, get_track_by_path(engine, song).available) == (
        track_id,
        True,
    )
    assert get_played_uris(engine) == [song.as_uri()]


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("is_tagged", [True, False])
def test_files_that_swap_names_keep_their_history(
    engine, tmp_path, monkeypatch, batch_size, is_tagged
):
    monkeypatch.setattr(scan, "_FIRST_BATCH_SIZE", batch_size)
    a, b = (write_audio(tmp_path / f"{n}.mp3", **({"title": n} if is_tagged else {})) for n in "ab")
    scan_and_play(engine, tmp_path, a, b)
    a.rename(tmp_path / "spare")
    b.rename(a)
    (tmp_path / "spare").rename(b)
    engine.scanner.scan_directories()

    assert get_played_uris(engine) == [b.as_uri(), a.as_uri()]
    assert len(engine.tracks.get_all_tracks()) == 2


def test_different_song_at_the_same_path_gets_a_new_track(engine, tmp_path):
    path = write_audio(tmp_path / "01.mp3", title="Low Tide", artist="Ash")
    (old,) = scan_and_play(engine, tmp_path, path)
    write_audio(path, samples=generate_tone(1), title="Gulls", artist="Elm")
    engine.scanner.scan_directories()

    assert get_track_by_path(engine, path).id != old
    assert engine.tracks.get_tracks([old])[old].tags.title == "Low Tide"


@pytest.mark.parametrize("name", ["a.mp3", "a.flac"])
def test_new_rip_inherits_the_history(engine, tmp_path, name):
    tags = {"title": "Low Tide", "artist": "Ash", "album": "Harbour"}
    old = write_audio(tmp_path / "a.mp3", **tags)
    scan_and_play(engine, tmp_path, old)
    old.unlink()
    new = write_audio(tmp_path / name, samples=generate_tone(0.6), **tags)
    engine.scanner.scan_directories()

    assert (
        get_played_uris(engine)
        == [track.uri for track in engine.tracks.get_all_tracks()]
        == [new.as_uri()]
    )


def test_converted_file_inherits_the_history_in_a_later_scan(engine, tmp_path):
    tags = {"title": "Low Tide", "artist": "Ash", "album": "Harbour"}
    old = write_audio(tmp_path / "a.flac", **tags)
    scan_and_play(engine, tmp_path, old)
    old.unlink()
    engine.scanner.scan_directories()
    new = write_audio(tmp_path / "a.opus", **tags)
    engine.scanner.scan_directories()

    assert get_played_uris(engine) == [new.as_uri()]


def test_retagged_copy_inherits_the_history_when_the_original_is_deleted(engine, tmp_path):
    old = write_audio(tmp_path / "old.flac", title="Track 1")
    scan_and_play(engine, tmp_path, old)
    new = tmp_path / "new.flac"
    write_tags(shutil.copy(old, new), title="Low Tide")
    engine.scanner.scan_directories()
    old.unlink()
    engine.scanner.scan_directories()

    assert get_played_uris(engine) == [new.as_uri()]


def test_files_with_equal_content_hashes_are_matched_by_tags(engine, tmp_path):
    paths = [
        write_audio(tmp_path / f"a/{n}.flac", samples=generate_tone(0.2), title=n) for n in "xyz"
    ]
    scan_and_play(engine, tmp_path, *paths)
    paths[2].unlink()
    engine.scanner.scan_directories()
    moved = [paths[0].rename(tmp_path / "2.flac"), paths[1].rename(tmp_path / "1.flac"), paths[2]]
    engine.scanner.scan_directories()

    assert get_played_uris(engine) == [path.as_uri() for path in moved]


def test_history_of_a_removed_directory_is_restored_with_its_files(engine, tmp_path):
    song = write_audio(tmp_path / "music/a.mp3")
    kept = write_audio(tmp_path / "music2/b.mp3")
    engine.scanner.scan_directories([kept.parent])
    (track_id,) = scan_and_play(engine, song.parent, song)

    assert engine.scanner.remove_directory(song.parent) == 1
    engine.scanner.scan_directories()
    assert [track.uri for track in engine.tracks.get_all_tracks()] == [kept.as_uri()]
    engine.scanner.scan_directories([song.parent.rename(tmp_path / "elsewhere")])
    assert get_track_by_path(engine, tmp_path / "elsewhere/a.mp3").id == track_id


def test_a_deleted_track_is_not_replaced_by_its_namesake_on_the_album(engine, tmp_path):
    tags = {"title": "Promenade", "artist": "Ash", "album": "Bay"}
    paths = [write_audio(tmp_path / f"{number}.mp3", track=number, **tags) for number in (1, 3)]
    scan_and_play(engine, tmp_path, *paths)
    paths[1].unlink()

    assert engine.scanner.scan_directories().missing == 1
    assert get_played_uris(engine) == [path.as_uri() for path in paths]


def test_a_new_rip_with_another_track_number_gets_the_history(engine, tmp_path):
    tags = {"title": "Low Tide", "artist": "Ash", "album": "Bay"}
    old = write_audio(tmp_path / "a.mp3", track=3, **tags)
    scan_and_play(engine, tmp_path, old)
    old.unlink()
    new = write_audio(tmp_path / "b.flac", track=4, **tags)

    engine.scanner.scan_directories()

    assert get_played_uris(engine) == [new.as_uri()]
