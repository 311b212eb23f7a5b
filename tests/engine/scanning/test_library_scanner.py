import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.errors import BadInputError, CancelledError
from engine.parsing.uris import uri_to_path
from engine.scanning import scan, workers
from tests.support.audio import FORMATS, write_audio, write_tags
from tests.support.players import wait_until
from tests.support.scanned_library import get_track_by_path


def get_titles(engine):
    return sorted(track.tags.title for track in engine.tracks.get_all_tracks() if track.available)


def test_rescan_reads_only_changed_files(engine, tmp_path):
    paths = [write_audio(tmp_path / f"{name}.{name.upper()}", title=name) for name in FORMATS]
    assert engine.scanner.scan_directories([tmp_path]).added == 10
    revisions = engine.get_revisions()
    assert engine.scanner.scan_directories().summary == "10 tracks: nothing changed"
    assert engine.get_revisions() == revisions

    before = paths[1].stat()
    write_tags(paths[1], title="FLAC")

    def restore_mtime():
        """Return whether the ctime, whose clock is coarse, has advanced."""
        os.utime(paths[1], ns=(before.st_atime_ns, before.st_mtime_ns))
        return paths[1].stat().st_ctime_ns != before.st_ctime_ns

    wait_until(restore_mtime)
    progress_calls = []
    assert (
        engine.scanner.scan_directories(progress=lambda *step: progress_calls.append(step)).updated
        == 1
    )
    assert progress_calls[-1] == ("Reading tags", 1, 1)
    assert get_track_by_path(engine, paths[1]).tags.title == "FLAC"


def test_unreadable_files_are_reported_and_appledouble_files_are_ignored(engine, tmp_path):
    write_audio(tmp_path / ".38 Caliber/Harbour/01 Low Tide.mp3")
    (tmp_path / ".AppleDouble").mkdir()
    for name in ("._01 Low Tide.mp3", ".AppleDouble/01 Low Tide.mp3", "text.flac", "cover.jpg"):
        (tmp_path / name).write_text("not music")
    (tmp_path / "empty.mp3").touch()
    os.mkfifo(tmp_path / "pipe.mp3")

    for _ in range(2):
        report = engine.scanner.scan_directories([tmp_path])
        assert [problem.path.name for problem in report.problems] == ["empty.mp3", "text.flac"]
    assert report.problems[0].reason == "it is empty"
    assert get_titles(engine) == ["Low Tide"]

    write_audio(tmp_path / "text.flac")
    assert len(engine.scanner.scan_directories().problems) == 1


def test_non_utf8_file_name_is_preserved(engine, tmp_path):
    path = write_audio(tmp_path / os.fsdecode(b"Caf\xe9/Wait\x85.mp3"))
    engine.scanner.scan_directories([path.parent])

    (track,) = engine.tracks.get_all_tracks()
    assert (track.tags.title, uri_to_path(track.uri)) == ("Wait…", path)


def test_symbolic_links_list_each_file_once_despite_cycles(engine, tmp_path):
    music = tmp_path / "music"
    real = write_audio(music / "z/real.ogg")
    write_audio(tmp_path / "outside/far.ogg")
    write_audio(tmp_path / "private/unlinked.ogg")
    links = {"a.ogg": real, "z/loop": music, "up": tmp_path, "again": real.parent, "self": "self"}
    links |= {"out": tmp_path / "outside", "far.ogg": tmp_path / "outside/far.ogg", "x.mp3": "gone"}
    for name, target in links.items():
        (music / name).symlink_to(target)

    assert not engine.scanner.scan_directories([music]).problems
    assert {uri_to_path(t.uri) for t in engine.tracks.get_all_tracks()} == {
        real,
        music / "out/far.ogg",
    }


@pytest.mark.parametrize("min_files_for_pool", [1, 1000])
def test_cancelled_scan_keeps_committed_batches(engine, tmp_path, monkeypatch, min_files_for_pool):
    monkeypatch.setattr(scan, "_FIRST_BATCH_SIZE", 2)
    monkeypatch.setattr(scan, "_MAX_BATCH_SECONDS", 1000)
    monkeypatch.setattr(workers, "MIN_FILES_FOR_POOL", min_files_for_pool)
    for number in range(5):
        write_audio(tmp_path / f"{number}.mp3")
    (tmp_path / "All.m3u").write_text("0.mp3\n4.mp3\n")

    def cancel_after_third_file(stage, completed_count, total):
        if stage == "Reading tags" and completed_count == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        engine.scanner.scan_directories([tmp_path], cancel_after_third_file)
    assert get_titles(engine) == ["0", "1"]
    assert engine.scanner.scan_directories().added == 3
    assert len(engine.playlists.find_by_label("All").track_ids) == 2


def test_process_pool_works_from_a_background_thread(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "MIN_FILES_FOR_POOL", 1)
    write_audio(tmp_path / "a.mp3")
    with ThreadPoolExecutor() as executor:
        assert executor.submit(engine.scanner.scan_directories, [tmp_path]).result().added == 1


def test_root_directories_do_not_nest_and_must_exist(engine, tmp_path):
    write_audio(tmp_path / "a/b/song.mp3")
    for directory in ("a/b", "a", "a/b"):
        assert engine.scanner.scan_directories([tmp_path / directory]).tracks == 1
    with pytest.raises(BadInputError, match="nowhere: there is no such folder"):
        engine.scanner.scan_directories([tmp_path, tmp_path / "nowhere"])
    assert engine.scanner.list_directories() == [tmp_path / "a"]


def test_playlist_mirror_tracks_changes_to_its_file(engine, tmp_path):
    first, second = (write_audio(tmp_path / f"{name}.mp3") for name in ("one", "two"))
    file = tmp_path / "Rain.m3u"
    file.write_text("one.mp3\nlater.mp3\n")
    (tmp_path / "bad.xspf").write_text("<playlist")
    report = engine.scanner.scan_directories([tmp_path])
    rain = engine.playlists.find_by_label("Rain")
    assert (report.playlists, [problem.path.name for problem in report.problems]) == (
        1,
        ["bad.xspf"],
    )
    assert [reference.display_text for reference in rain.missing] == ["later.mp3"]

    later = write_audio(tmp_path / "later.mp3")
    engine.scanner.scan_directories()
    assert engine.playlists.get_playlist(rain.id).entries == [
        get_track_by_path(engine, p).id for p in (first, later)
    ]

    (tmp_path / "lists").mkdir()
    file = file.rename(tmp_path / "lists/Rain.m3u")
    file.write_text("../two.mp3\n")
    engine.scanner.scan_directories()
    assert engine.playlists.get_playlist(rain.id).entries == [get_track_by_path(engine, second).id]

    file.unlink()
    engine.scanner.scan_directories()
    assert engine.playlists.list_playlists() == []


def test_playlist_exported_into_the_library_is_listed_once(engine, tmp_path):
    songs = [write_audio(tmp_path / f"{name}.mp3") for name in ("one", "two")]
    engine.scanner.scan_directories([tmp_path])
    ids = [get_track_by_path(engine, song).id for song in songs]
    rain = engine.playlists.create_playlist("Rain", ids)
    engine.exporter.write_playlist(ids, tmp_path / "Rain.m3u8", "Rain", relative=True)
    engine.scanner.scan_directories()
    assert [playlist.id for playlist in engine.playlists.list_playlists()] == [rain]

    (tmp_path / "Rain.m3u8").write_text("two.mp3\n")
    engine.scanner.scan_directories()
    assert [playlist.entries for playlist in engine.playlists.list_playlists()] == [ids, ids[1:]]


def test_imported_playlist_is_reread_when_its_file_changes(engine, tmp_path):
    song = write_audio(tmp_path / "music/song.mp3")
    file = tmp_path / "Rain.m3u"
    file.write_text("#EXTM3U\n")
    rain = engine.playlists.mirror_playlist(file.as_uri(), "Rain", [])
    engine.scanner.scan_directories([song.parent])

    file.write_text(f"{song}\n")
    engine.scanner.scan_directories()
    file.unlink()
    engine.scanner.scan_directories()
    assert engine.playlists.get_playlist(rain).entries == [get_track_by_path(engine, song).id]


def test_watcher_detects_new_files_and_directories(engine, tmp_path):
    def wait_for_titles(expected):
        wait_until(lambda: get_titles(engine) == expected)

    music = tmp_path / "music"
    stop = threading.Event()
    watcher = threading.Thread(target=engine.scanner.watch_directories, args=(stop,), daemon=True)
    watcher.start()
    try:
        write_audio(music / "a.mp3")
        engine.scanner.scan_directories([music])
        write_audio(music / "new/b.mp3")
        wait_for_titles(["a", "b"])
        write_audio(music / os.fsdecode(b"\xe9.mp3"))
        wait_for_titles(["a", "b", "é"])
        shutil.move(music / "new", tmp_path / "gone")
        wait_for_titles(["a", "é"])
    finally:
        stop.set()
        watcher.join()


def test_database_work_is_linear_in_the_number_of_identical_tracks(engine, tmp_path):
    content = write_audio(tmp_path / "a.mp3", title="Tide", artist="Ash", album="Bay").read_bytes()

    def count_rescan_steps(file_count):
        directory = tmp_path / str(file_count)
        directory.mkdir()
        paths = [directory / f"copy {index}.mp3" for index in range(file_count)]
        for path in paths:
            path.write_bytes(content)
        engine.scanner.scan_directories([directory])
        for path in paths[::2]:
            path.unlink()
        steps = []
        with engine.store.read_transaction() as db:
            db.set_progress_handler(lambda: steps.append(None), 100)
        assert engine.scanner.scan_directories().missing == 0
        return len(steps)

    assert count_rescan_steps(50) * 15 > count_rescan_steps(400)
