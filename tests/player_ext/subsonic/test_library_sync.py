"""Reading a server's songs, ratings, play counts and playlists."""

import shutil

import pytest

from engine.errors import CancelledError
from engine.history.play import Play
from engine.library.track import Origin, Tags
from engine.recommend.types import STREAMING_ORIGINS
from engine.store.types import Topic
from player_ext.subsonic import library_sync
from player_ext.subsonic.account import connect_server, disconnect_server
from player_ext.subsonic.errors import SubsonicError
from tests.support.players import wait_for_plays
from tests.support.subsonic import (
    PASSWORD,
    SONG_COUNT,
    USERNAME,
    ApiError,
    connect_and_sync,
    get_tracks_by_title,
    sync_library,
)

START_TIME = 1_700_000_000


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(library_sync, "PAGE_SIZE", 2)


def get_available_titles(engine):
    return {track.tags.title for track in engine.tracks.get_all_tracks() if track.available}


def read_totals(engine):
    with engine.store.read_transaction() as db:
        query = "SELECT title, plays, totals.rating FROM totals JOIN tracks ON id = track_id"
        return set(db.execute(query))


def get_recommended_titles(engine, playable):
    picks = engine.recommendations.get_next_up(20, at=START_TIME, playable=playable)
    return {pick.track.tags.title for pick in picks}


def test_supysonic_songs_ratings_and_playlists_are_read(engine, supysonic):
    song_ids = supysonic.get_song_ids()
    supysonic.call_method("setRating", id=song_ids[1], rating=2)
    supysonic.call_method("star", id=song_ids[2])
    supysonic.call_method("createPlaylist", name="Rain", songId=[song_ids[3], song_ids[1]])
    supysonic.call_method("createPlaylist", "bob", name="Shared", songId=song_ids[:1])
    shared_id = supysonic.find_playlist_id("Shared", "bob")
    supysonic.call_method("updatePlaylist", "bob", playlistId=shared_id, public="true")

    assert connect_and_sync(engine, supysonic) == (SONG_COUNT, 2, True)

    tracks = get_tracks_by_title(engine)
    tags = tracks["Song 3"].tags
    assert (tags.artist, tags.album, tags.genre) == ("Artist 3", "Album 3", "Folk")
    assert (tags.number, tags.duration) == (4, 40)
    assert read_totals(engine) == {("Song 1", 0, 2), ("Song 2", 0, 5)}
    rain, shared = sorted(engine.playlists.list_playlists(), key=lambda playlist: playlist.owner)
    assert (rain.owner, rain.entries) == ("", [tracks["Song 3"].id, tracks["Song 1"].id])
    assert shared.owner == "bob"

    revisions = engine.get_revisions()
    sync_library(engine)
    assert engine.get_revisions() == revisions

    supysonic.call_method("setRating", id=song_ids[1], rating=0)
    supysonic.call_method("unstar", id=song_ids[2])
    supysonic.call_method("updatePlaylist", "bob", playlistId=shared_id, public="false")
    supysonic.call_method("deletePlaylist", id=supysonic.find_playlist_id("Rain"))
    sync_library(engine)
    assert not read_totals(engine)
    assert not engine.playlists.list_playlists()


@pytest.mark.parametrize("is_scanned_first", [True, False])
def test_a_song_that_is_also_a_file_is_one_track(engine, supysonic, local_copy, is_scanned_first):
    if is_scanned_first:
        engine.scanner.scan_directories([local_copy])
    connect_and_sync(engine, supysonic)
    engine.history.add_plays([Play(get_tracks_by_title(engine)["Song 0"].id, START_TIME)])
    engine.scanner.scan_directories([local_copy])
    sync_library(engine)
    assert len(engine.tracks.get_all_tracks()) == SONG_COUNT
    (play,) = wait_for_plays(engine)
    assert play.track.uri.endswith("/renamed.flac")
    assert engine.create_subsonic_repository().get_remote_ids([play.track.id])


def test_tracks_are_recommended_only_where_they_are_playable(engine, supysonic, local_copy):
    engine.scanner.scan_directories([local_copy])
    connect_and_sync(engine, supysonic)
    streaming = STREAMING_ORIGINS
    assert get_recommended_titles(engine, Origin.FILE) == {"Song 0"}
    assert len(get_recommended_titles(engine, streaming)) == SONG_COUNT

    (local_copy / "renamed.flac").unlink()
    engine.scanner.scan_directories([local_copy])
    assert not get_recommended_titles(engine, Origin.FILE)
    assert "Song 0" in get_recommended_titles(engine, streaming)

    disconnect_server(engine)
    assert not get_recommended_titles(engine, streaming)


def test_history_follows_a_song_that_supysonic_moves_and_outlives_its_deletion(engine, supysonic):
    connect_and_sync(engine, supysonic)
    old_track = get_tracks_by_title(engine)["Song 5"]
    engine.history.add_plays([Play(old_track.id, START_TIME)])
    path = supysonic.music_directory / "Album 5" / "5.flac"
    moved_path = shutil.move(path, supysonic.directory / "5.flac")
    try:
        supysonic.scan_library()
        sync_library(engine)
        assert not wait_for_plays(engine)[0].track.available
    finally:
        shutil.move(moved_path, path)
        supysonic.scan_library()
    sync_library(engine)
    (play,) = wait_for_plays(engine)
    assert play.track.available and play.track.uri != old_track.uri
    assert len(engine.tracks.get_all_tracks()) == SONG_COUNT


@pytest.mark.parametrize(
    "difference", [{"duration": 260}, {"album": "Live"}, {"artist": "Elm"}, {"track": 9}]
)
def test_another_recording_of_a_title_is_another_track(engine, open_subsonic, difference):
    tags = Tags("Song a", "Artist a", "Album a", number=1, duration=200.4)
    engine.tracks.save_tracks({"file:///music/CD1/1.flac": tags}, Origin.FILE)
    open_subsonic.songs["a"] |= {"path": "CD1/1.flac", **difference}
    connect_and_sync(engine, open_subsonic)
    assert len(engine.tracks.get_all_tracks()) == 6


def test_untagged_file_is_matched_by_its_path(engine, open_subsonic):
    engine.tracks.save_tracks({"file:///m/Demos/take.mp3": Tags("take", duration=200)}, Origin.FILE)
    open_subsonic.songs["a"] |= {"artist": "[Unknown Artist]", "path": "Demos/take.mp3"}
    connect_and_sync(engine, open_subsonic)
    assert len(engine.tracks.get_all_tracks()) == 5


def test_open_subsonic_fields_and_odd_values_are_read(engine, open_subsonic):
    open_subsonic.songs["a"] |= {
        "genres": [{"name": "Jazz"}, {"name": "Soul"}],
        "displayAlbumArtist": "Oak",
        "replayGain": {"trackGain": -6.5, "albumGain": -7},
        "playCount": 12,
        "played": "2023-11-14T22:13:20.123456789Z",
        "userRating": 4,
    }
    open_subsonic.add_song(7, title=1999, year="", duration="61", played="0001-01-01T00:00:00Z")
    open_subsonic.add_song("x/ y?#", title="<b>'; --\0", playCount=-3, userRating=99, played="?")
    open_subsonic.add_song("video", isVideo=True)
    assert connect_and_sync(engine, open_subsonic).song_count == 7
    tracks = get_tracks_by_title(engine)
    tags = tracks["Song a"].tags
    assert (tags.genre, tags.album_artist, tags.gain) == ("Jazz; Soul", "Oak", -6.5)
    assert tracks["1999"].tags.duration == 61
    assert tracks["<b>'; --"].uri == "subsonic:x%2F%20y%3F%23"
    assert read_totals(engine) == {("Song a", 12, 4)}
    assert engine.history.count_plays() == 0


@pytest.mark.parametrize("failure", ["empty", "short", "error", "malformed", "repeated"])
def test_short_or_failed_listing_removes_nothing(engine, open_subsonic, failure):
    open_subsonic.playlists["1"] = {"id": "1", "name": "Rain", "entry": [open_subsonic.songs["e"]]}
    connect_and_sync(engine, open_subsonic)
    first_page = {"searchResult3": {"song": list(open_subsonic.songs.values())[:2]}}

    def search_songs(request):
        if failure == "repeated" or (failure != "empty" and request.form["songOffset"] == ["0"]):
            return first_page
        if failure == "error":
            raise ApiError(0)
        return {"searchResult3": {"song": 5} if failure == "malformed" else {}}

    open_subsonic.overrides["search3"] = search_songs
    open_subsonic.overrides["getPlaylists"] = lambda request: {"playlists": {}}
    revisions = engine.get_revisions()
    if failure in ("empty", "short"):
        assert not sync_library(engine).is_complete
    else:
        with pytest.raises(SubsonicError):
            sync_library(engine)
    assert len(get_available_titles(engine)) == 5
    assert engine.get_revisions() == revisions


def test_checks_of_unlisted_songs_are_limited(engine, open_subsonic, monkeypatch):
    monkeypatch.setattr(library_sync, "MAX_UNLISTED_SONGS", 2)
    connect_and_sync(engine, open_subsonic)
    page = {"searchResult3": {"song": [open_subsonic.songs["a"]]}}
    open_subsonic.overrides["search3"] = lambda request: page
    sync_library(engine)
    assert open_subsonic.count_requests("getSong") == 2


def test_retagged_song_keeps_its_track_but_a_reused_id_does_not(engine, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    old_tracks = get_tracks_by_title(engine)
    open_subsonic.songs["a"]["title"] = "Corrected"
    songs = open_subsonic.songs
    songs["b"], songs["c"] = songs["c"] | {"id": "b"}, songs["b"] | {"id": "c"}
    engine.history.add_plays([Play(old_tracks["Song b"].id, START_TIME)])
    sync_library(engine)
    assert get_tracks_by_title(engine)["Corrected"].id == old_tracks["Song a"].id
    (play,) = wait_for_plays(engine)
    assert (play.track.tags.title, play.track.uri) == ("Song b", "subsonic:c")
    assert len(engine.tracks.get_all_tracks()) == 5


def test_disconnecting_keeps_history_and_stops_a_running_sync(
    engine, open_subsonic, memory_keyring
):
    connect_and_sync(engine, open_subsonic)
    track = get_tracks_by_title(engine)["Song a"]
    engine.history.add_plays([Play(track.id, START_TIME)])
    with pytest.raises(CancelledError):
        sync_library(engine, progress=lambda *_: disconnect_server(engine))
    assert not get_available_titles(engine)
    assert not memory_keyring.passwords
    connect_server(engine, open_subsonic.url, USERNAME, PASSWORD)
    sync_library(engine)
    assert wait_for_plays(engine)[0].track == track


def test_counts_reach_the_song_statistics(engine, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    revision = engine.get_revisions()[Topic.TOTALS]
    open_subsonic.songs["a"]["playCount"] = 30
    sync_library(engine)
    assert engine.get_revisions()[Topic.TOTALS] > revision
    song_id = get_tracks_by_title(engine)["Song a"].song_id
    assert engine.history.statistics.get_song_stats().get(song_id).play_count == 30
