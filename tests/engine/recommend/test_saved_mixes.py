import time
from contextlib import closing

import pytest

from engine import maintenance
from engine.engine import Engine
from engine.errors import BadInputError
from engine.playlists import publishing
from engine.recommend.settings import MixSettings
from engine.recommend.types import FeedbackKind, MixKind, MixRequest
from tests.support.audio import write_audio
from tests.support.players import wait_until
from tests.support.simulation import JULY, SessionSimulator, make_tags

TOMORROW = JULY + 86400
FOLK = MixRequest(genres=("Folk",))


@pytest.fixture
def simulator(engine):
    return SessionSimulator(engine, make_tags(artists=5))


def read_track_ids(engine, path):
    return engine.playlists.read_playlist_file(path).track_ids


def test_mixes_last_for_the_day_in_every_process_and_then_refresh(engine, simulator):
    assert engine.saved_mixes.list_stored_mixes() == []
    saved = engine.saved_mixes.save_mix("Porch", FOLK, 10, at=JULY)
    mixes = engine.saved_mixes.list_mixes(JULY)
    assert [mix.kind for mix in mixes[3:]] == [MixKind.FORGOTTEN, MixKind.UNPLAYED, MixKind.SAVED]
    assert mixes[-1] == saved
    simulator.play_tracks(simulator.find_tracks("Folk")[:20])
    with closing(Engine()) as other:
        assert other.saved_mixes.list_mixes(JULY + 60) == mixes
        assert other.saved_mixes.list_stored_mixes() == mixes
    refreshed = engine.saved_mixes.list_mixes(TOMORROW)[-1]
    assert refreshed.track_ids != saved.track_ids
    assert [item.track.tags.genre for item in refreshed.recommendations] == ["Folk"] * 10


def test_a_first_scan_and_a_ban_apply_on_the_same_day(engine):
    assert engine.saved_mixes.get_track_ids_by_name(JULY) == {}
    SessionSimulator(engine, make_tags(artists=5))
    track_ids = engine.saved_mixes.list_mixes(JULY)[0].track_ids
    key = engine.saved_mixes.get_revision_key(JULY)
    engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, track_ids[0], JULY)
    assert engine.saved_mixes.get_revision_key(JULY) != key
    assert engine.saved_mixes.list_mixes(JULY)[0].track_ids == track_ids[1:]


def test_a_name_is_not_reused_unasked_and_a_lost_seed_is_explained(engine, simulator):
    playlist_id = engine.playlists.create_playlist("Late", [simulator.tracks[0].id])
    engine.saved_mixes.save_mix("Porch", MixRequest(playlists=("Late",)), 5, at=JULY)
    for name in ("porch", " ", "a\nb"):
        with pytest.raises(BadInputError):
            engine.saved_mixes.save_mix(name, FOLK, 5, at=JULY)
    engine.playlists.delete_playlist(playlist_id)
    assert engine.saved_mixes.list_mixes(TOMORROW)[-1].message == "There is no playlist named Late."
    engine.saved_mixes.save_mix("porch", FOLK, 5, at=TOMORROW, replace=True)
    assert len(engine.saved_mixes.get_track_ids_by_name(TOMORROW)["porch"]) == 5


def test_export_replaces_and_deletes_only_unedited_files_of_its_own(engine, simulator, tmp_path):
    mixes = engine.saved_mixes
    for name in ("Kept", "Edited", "Deleted", "Foreign", "../Escape"):
        mixes.save_mix(name, FOLK, 10, at=JULY)
    directory = tmp_path / "phone"
    directory.mkdir()
    (directory / "foreign.m3u8").write_text("mine.flac\n")
    assert mixes.export_mixes(directory, JULY) == []
    assert list(tmp_path.iterdir()) == [directory]
    assert (directory / "Deleted.m3u8").exists()
    edited_text = (directory / "Edited.m3u8").read_text() + "mine.flac\n"
    (directory / "Edited.m3u8").write_text(edited_text)
    mixes.delete_mix("deleted")

    (warning,) = mixes.export_mixes(directory, TOMORROW)

    assert "Edited.m3u8" in warning
    assert (directory / "Edited.m3u8").read_text() == edited_text
    assert (directory / "foreign.m3u8").read_text() == "mine.flac\n"
    assert not (directory / "Deleted.m3u8").exists()
    expected = mixes.get_track_ids_by_name(TOMORROW)
    for name, stem in (("Kept", "Kept"), ("Edited", "Edited (2)"), ("Foreign", "Foreign (2)")):
        assert read_track_ids(engine, directory / f"{stem}.m3u8") == expected[name]
    assert len(list(directory.iterdir())) == len(expected) + 2


def test_a_file_stays_segues_after_a_failed_write(engine, simulator, tmp_path, monkeypatch):
    engine.saved_mixes.save_mix("Porch", FOLK, 10, at=JULY)
    engine.saved_mixes.export_mixes(tmp_path, JULY)
    write_playlist = publishing.DirectoryDestination.write_playlist

    def write_and_fail(destination, name, content):
        write_playlist(destination, name, content)
        if name == "Porch.m3u8":
            raise OSError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(publishing.DirectoryDestination, "write_playlist", write_and_fail)
        with pytest.raises(OSError, match="interrupted"):
            engine.saved_mixes.export_mixes(tmp_path, TOMORROW)
    assert engine.saved_mixes.export_mixes(tmp_path, TOMORROW) == []
    assert not (tmp_path / "Porch (2).m3u8").exists()


def test_mixes_in_the_library_are_relative_and_not_scanned_until_edited(engine, tmp_path):
    write_audio(tmp_path / "Ash/tide.flac", title="Tide", artist="Ash", genre="Folk")
    engine.scanner.scan_directories([tmp_path])
    engine.saved_mixes.save_mix("Porch", FOLK, 10, at=JULY)
    engine.saved_mixes.export_mixes(tmp_path / "Mixes", JULY)
    path = tmp_path / "Mixes/Porch.m3u8"
    assert path.read_text().splitlines()[-1] == "../Ash/tide.flac"
    engine.scanner.scan_directories([])
    assert engine.playlists.list_playlists() == []
    path.write_text(path.read_text() + "../Ash/tide.flac\n")
    engine.scanner.scan_directories([])
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == ["Porch"]


def test_maintenance_keeps_the_directory_up_to_date(engine, simulator, tmp_path, monkeypatch):
    monkeypatch.setattr(maintenance, "INITIAL_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(maintenance, "LIBRARY_SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(maintenance, "POLL_INTERVAL_SECONDS", 0.01)
    engine.audio.set_enabled(False)
    engine.settings.update_section(MixSettings, directory=str(tmp_path))
    errors = []
    scheduler = maintenance.MaintenanceScheduler(engine, errors.append)
    scheduler.start()
    try:
        wait_until((tmp_path / "Unplayed for you.m3u8").exists)
        engine.saved_mixes.save_mix("Porch", FOLK, 10, at=time.time())
        wait_until((tmp_path / "Porch.m3u8").exists)
    finally:
        scheduler.stop()
    assert not errors
