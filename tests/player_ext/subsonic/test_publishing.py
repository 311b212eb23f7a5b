"""Saving playlists and mixes to a server."""

import pytest

from engine.errors import BadInputError
from engine.library.track import Origin, Tags
from engine.playlists.playlist import Playlist
from player_ext.subsonic import client as client_module
from player_ext.subsonic.errors import SubsonicError
from player_ext.subsonic.publishing import PlaylistPublisher, save_playlist
from tests.support.subsonic import (
    ApiError,
    connect_and_sync,
    get_tracks_by_title,
    open_connected_client,
    sync_library,
)


def get_track_ids(engine, *names):
    tracks = get_tracks_by_title(engine)
    return [tracks[f"Song {name}"].id for name in names]


def save_songs(engine, *names, playlist_id=1):
    return save_playlist(engine, Playlist("", get_track_ids(engine, *names), playlist_id), "Rain")


def publish_mixes(engine, **mixes):
    with open_connected_client(engine) as client:
        track_ids = {name: get_track_ids(engine, *songs) for name, songs in mixes.items()}
        PlaylistPublisher(engine, client).publish_mixes(track_ids)


def test_the_listeners_playlist_of_that_name_is_not_touched(engine, supysonic, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_IDS_PER_REQUEST", 2)
    supysonic.call_method("createPlaylist", name="Rain", songId=supysonic.get_song_ids()[:1])
    connect_and_sync(engine, supysonic)
    assert save_songs(engine, 0, 1).name == "Rain (2)"
    assert save_songs(engine, 2, 0, 1, 0, 3).name == "Rain (2)"
    assert supysonic.read_playlists() == {
        "Rain": ["Song 0"],
        "Rain (2)": ["Song 2", "Song 0", "Song 1", "Song 0", "Song 3"],
    }
    sync_library(engine)
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == ["Rain"]


@pytest.mark.parametrize("edit", ["add", "rename"])
def test_an_edit_on_the_server_is_kept(engine, supysonic, edit):
    connect_and_sync(engine, supysonic)
    save_songs(engine, 0)
    change = {"songIdToAdd": supysonic.get_song_ids()[5]} if edit == "add" else {"name": "Mine"}
    supysonic.call_method("updatePlaylist", playlistId=supysonic.find_playlist_id("Rain"), **change)
    edited = supysonic.read_playlists()
    name = save_songs(engine, 0, 1).name
    assert supysonic.read_playlists() == edited | {name: ["Song 0", "Song 1"]}
    assert name not in edited
    sync_library(engine)
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == list(edited)


def test_a_draft_replaces_only_the_playlist_that_it_continues(engine, supysonic):
    connect_and_sync(engine, supysonic)
    names = [save_songs(engine, *songs, playlist_id=0).name for songs in ([0], [0, 1], [2])]
    assert names == ["Rain", "Rain", "Rain (2)"]


def test_mixes_are_updated_and_removed_but_never_mirrored(engine, supysonic):
    supysonic.call_method("createPlaylist", name="Segue: Calm", songId=supysonic.get_song_ids()[:1])
    connect_and_sync(engine, supysonic)
    save_songs(engine, 6)
    publish_mixes(engine, Calm=[1, 2], Loud=[3], Kept=[4])
    calm_id = supysonic.find_playlist_id("Segue: Calm (2)")
    kept_id = supysonic.find_playlist_id("Segue: Kept")
    supysonic.call_method("updatePlaylist", playlistId=kept_id, name="Favourite")
    publish_mixes(engine, Calm=[2, 5])
    assert supysonic.find_playlist_id("Segue: Calm (2)") == calm_id
    assert supysonic.read_playlists() == {
        "Favourite": ["Song 4"],
        "Rain": ["Song 6"],
        "Segue: Calm": ["Song 0"],
        "Segue: Calm (2)": ["Song 2", "Song 5"],
    }
    sync_library(engine)
    names = [playlist.name for playlist in engine.playlists.list_playlists()]
    assert names == ["Favourite", "Segue: Calm"]


def test_tracks_that_the_server_lacks_are_counted(engine, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    local_tracks = {
        "file:///only.flac": Tags("Song local", "Oak", duration=100),
        "file:///compilation.flac": Tags("Song b", "Artist b", "Hits", duration=200),
    }
    track_ids = list(engine.tracks.save_tracks(local_tracks, Origin.FILE).values())
    with pytest.raises(BadInputError, match="none of this playlist's tracks"):
        save_songs(engine, "local")
    assert not open_subsonic.playlists
    report = save_playlist(engine, Playlist("", track_ids), "Rain")
    assert report.message == "Saved “Rain” to the server. It has only 1 of the 2 tracks."
    assert [song["id"] for song in open_subsonic.playlists["pl-0"]["entry"]] == ["b"]


def test_retry_after_a_failed_write_reuses_the_playlist(engine, open_subsonic, monkeypatch):
    def reject_request(request):
        raise ApiError(0)

    monkeypatch.setattr(client_module, "MAX_IDS_PER_REQUEST", 1)
    connect_and_sync(engine, open_subsonic)
    open_subsonic.overrides["updatePlaylist"] = reject_request
    with pytest.raises(SubsonicError):
        save_songs(engine, "a", "b")
    open_subsonic.overrides.clear()
    save_songs(engine, "a", "b")
    (playlist,) = open_subsonic.playlists.values()
    assert [song["id"] for song in playlist["entry"]] == ["a", "b"]


def test_unchanged_mix_is_not_rewritten_and_a_reused_id_is_not_trusted(engine, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    publish_mixes(engine, Calm="ab")
    write_count = open_subsonic.count_requests("createPlaylist")
    publish_mixes(engine, Calm="ab")
    assert open_subsonic.count_requests("createPlaylist") == write_count
    open_subsonic.playlists["pl-0"]["owner"] = "bob"
    publish_mixes(engine, Calm="c")
    assert [len(playlist["entry"]) for playlist in open_subsonic.playlists.values()] == [2, 1]
