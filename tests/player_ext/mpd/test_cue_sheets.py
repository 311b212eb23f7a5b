"""Cue sheets in a real MPD: loaded, as a virtual directory, embedded, and known only to Segue."""

import shutil

import mutagen
import pytest

from engine.history.play import Play
from engine.library.track import Origin, Tags
from tests.support.cue_sheets import TITLES, format_sheet, write_image
from tests.support.mpd_server import MpdServer
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until

TRACK_SECONDS = 20
STARTS_BY_TITLE = {title: index * TRACK_SECONDS for index, title in enumerate(TITLES)}
# Frames make the ranges fractional.
SHEET = format_sheet(STARTS_BY_TITLE).replace("20:00", "20:13").replace("40:00", "40:26")
EXPECTED_RANGES = ["0.000-20.173", "20.173-40.346", "40.346-"]
SHEET_PATHS = {"external": "Harbour/Harbour.cue", "embedded": "Harbour/rip.flac"}


@pytest.fixture
def music_directory(tmp_path, sheet):
    directory = tmp_path / "music"
    image_path = write_image(directory / "Harbour/rip.flac", TRACK_SECONDS)
    if sheet == "embedded":
        image = mutagen.File(image_path)
        image["cuesheet"] = SHEET
        image.save()
    elif sheet == "external":
        (directory / SHEET_PATHS[sheet]).write_text(SHEET)
    return directory


def get_parts(engine):
    """Return the tracks that can be recommended, in album order."""
    tracks = [track for track in engine.tracks.get_all_tracks() if not track.tags.whole_album]
    return sorted(tracks, key=lambda track: track.tags.number)


def start_synced_player(start_player, **options):
    harness = start_player("mpd", **options)
    wait_until(lambda: not harness.player.is_loading_library)
    return harness


def get_queued_starts(mpd):
    return [float(song["range"].partition("-")[0]) for song in mpd.client.playlistinfo()]


@pytest.mark.parametrize("scan", ["before", "after"])
@pytest.mark.parametrize(
    ("sheet", "command"), [("external", "load"), ("external", "add"), ("embedded", "load")]
)
def test_each_part_is_recorded_as_the_scanned_cue_track(
    engine, mpd, start_player, music_directory, sheet, command, scan
):
    if scan == "before":
        engine.scanner.scan_directories([music_directory])
    harness = start_synced_player(start_player)
    getattr(mpd.client, command)(SHEET_PATHS[sheet])
    for index in range(3):
        mpd.client.play(index)
        harness.wait_for_start(index + 1)
    harness.close()
    assert [title for title, _ in wait_for_outcomes(engine)] == list(TITLES)

    engine.scanner.scan_directories([music_directory])
    parts = get_parts(engine)
    assert [track.origin for track in parts] == [Origin.FILE] * 3
    assert [play.track for play in wait_for_plays(engine)] == parts


@pytest.mark.parametrize("is_scanned", [True, False])
@pytest.mark.parametrize("sheet", ["external", "embedded"])
def test_parts_are_queued_and_recommended_as_their_ranges(
    engine, mpd, start_player, music_directory, sheet, is_scanned
):
    if is_scanned:
        engine.scanner.scan_directories([music_directory])
    harness = start_synced_player(start_player, auto_queue=True)
    parts = get_parts(engine)
    harness.player.play_now(parts[1:2])
    wait_until(lambda: len(harness.state.queue) >= 3)
    harness.close()

    entries = harness.state.queue[:3]
    assert {entry.track for entry in entries} == set(parts)
    assert [entry.is_recommendation for entry in entries] == [False, True, True]
    starts = [float(EXPECTED_RANGES[parts.index(entry.track)].split("-")[0]) for entry in entries]
    assert get_queued_starts(mpd)[:3] == pytest.approx(starts, abs=0.002)


@pytest.mark.parametrize("scan", ["before", "after"])
@pytest.mark.parametrize("sheet", [None])
def test_a_sheet_that_only_segue_has_is_queued_as_ranges(
    engine, mpd, start_player, music_directory, tmp_path, sheet, scan
):
    local_directory = shutil.copytree(music_directory, tmp_path / "local")
    (local_directory / SHEET_PATHS["external"]).write_text(SHEET)
    if scan == "before":
        engine.scanner.scan_directories([local_directory])
    harness = start_synced_player(start_player)
    engine.scanner.scan_directories([local_directory])
    parts = get_parts(engine)
    harness.player.enqueue_tracks(parts)
    wait_until(lambda: [entry.track for entry in harness.state.queue] == parts)
    harness.player.save_playlist("Rain", parts)

    assert get_queued_starts(mpd) == pytest.approx([0, 20.173, 40.346], abs=0.002)
    (message,) = wait_until(lambda: harness.error_messages)
    assert "cannot name a part of a file" in message


@pytest.mark.parametrize("sheet", ["external"])
def test_a_file_that_mpd_lists_beside_its_parts_is_never_recommended(
    engine, start_player, music_directory, socket_directory, exit_stack, monkeypatch, sheet
):
    server = MpdServer(
        socket_directory, music_directory, database_options='hide_playlist_targets "no"'
    )
    exit_stack.callback(server.start().stop)
    monkeypatch.setenv("MPD_HOST", server.socket_path)
    start_synced_player(start_player)

    assert len(engine.tracks.get_all_tracks()) == 4
    assert [track.tags.title for track in get_parts(engine)] == list(TITLES)


@pytest.mark.parametrize("sheet", ["external"])
def test_plays_stored_under_a_virtual_path_move_to_the_range(engine, mpd, start_player, sheet):
    path = f"{SHEET_PATHS[sheet]}/track0002"
    track_id = engine.create_mpd_song_repository().save_songs({path: Tags("Gull")})[path]
    engine.history.add_plays([Play(track_id, 1.0)])
    start_synced_player(start_player)

    assert wait_for_plays(engine)[0].track.uri == "mpd:Harbour/rip.flac#t=20.173,40.346"


@pytest.mark.parametrize("sheet", ["embedded"])
def test_a_range_that_another_client_sets_later_changes_the_entry(mpd, start_player, sheet):
    harness = start_synced_player(start_player)
    song_id = mpd.client.addid(SHEET_PATHS[sheet])
    assert wait_until(lambda: harness.state.queue)[0].track.tags.whole_album
    mpd.client.rangeid(song_id, "20.17:40.35")

    wait_until(lambda: harness.get_queue_titles() == ["Gull"])
