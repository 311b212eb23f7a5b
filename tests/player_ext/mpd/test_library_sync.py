import shutil

from engine.history.play import Play
from engine.library.track import Origin
from player_ext.events import PlaylistSaved
from player_ext.mpd import queue_mirror, song_listing, songs
from tests.support.audio import write_audio, write_tags
from tests.support.players import wait_for_plays, wait_until


def get_track_by_title(engine, title):
    (track,) = [track for track in engine.tracks.get_all_tracks() if track.tags.title == title]
    return track


def get_playlist_names(engine):
    return [playlist.name for playlist in engine.playlists.list_playlists()]


def test_library_is_imported_in_pages_and_merges_with_a_later_scan(
    engine, mpd, start_player, music_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr(song_listing, "PAGE_SIZE", 5)
    monkeypatch.setattr(queue_mirror, "PAGE_SIZE", 5)
    write_audio(music_directory / "Glass Otters/Harbour/03 Low Tide.flac")
    mpd.update_database()
    mpd.client.add("/")
    harness = start_player("mpd")
    wait_until(lambda: len(harness.player.get_playable_tracks()) == len(harness.state.queue) == 21)
    untagged_track = get_track_by_title(engine, "Low Tide")
    assert (untagged_track.origin, untagged_track.tags.artist) == (Origin.MPD, "Glass Otters")
    engine.history.add_plays([Play(untagged_track.id, 1.0)])

    mount_directory = shutil.copytree(music_directory, tmp_path / "mounted elsewhere")
    engine.scanner.scan_directories([mount_directory])

    all_tracks = engine.tracks.get_all_tracks()
    assert [track.origin for track in all_tracks] == [Origin.FILE] * 21
    assert wait_for_plays(engine)[0].track == get_track_by_title(engine, "Low Tide")
    assert harness.player.get_playable_tracks() == {track.id for track in all_tracks}


def test_only_tracks_in_mpds_database_are_recommended(engine, mpd, start_player, tracks, tmp_path):
    for number in range(30):
        write_audio(tmp_path / f"other/{number}.flac", artist="Artist 0", album="Album 0")
    engine.scanner.scan_directories([tmp_path / "other"])
    local_track = next(track for track in engine.tracks.get_all_tracks() if track not in tracks)
    harness = start_player("mpd", auto_queue=True)
    harness.player.play_now([tracks[0], local_track])

    assert all(entry.track in tracks for entry in harness.wait_for_recommendations())
    assert len(engine.tracks.get_all_tracks()) == 50
    assert [message.split(" “")[0] for message in harness.error_messages] == ["MPD's library lacks"]


def test_songs_are_recommended_while_their_local_files_are_unavailable(
    engine, mpd, start_player, music_directory, tmp_path
):
    drive_directory = shutil.copytree(music_directory, tmp_path / "drive")
    engine.scanner.scan_directories([drive_directory])
    shutil.rmtree(drive_directory)
    engine.scanner.scan_directories()
    assert not engine.recommendations.get_auto_queue(3, at=0.0)
    harness = start_player("mpd", auto_queue=True)
    harness.player.play_now([get_track_by_title(engine, "Song 0")])

    assert [entry.track.available for entry in harness.wait_for_recommendations()] == [False] * 3
    assert not engine.recommendations.get_auto_queue(3, at=0.0)


def test_plays_are_preserved_when_a_song_is_moved_or_deleted(
    engine, mpd, start_player, music_directory
):
    start_player("mpd")
    engine.history.add_plays(
        [Play(get_track_by_title(engine, f"Song {number}").id, number) for number in (0, 1)]
    )
    (music_directory / "0.flac").rename(music_directory / "moved.flac")
    (music_directory / "1.flac").unlink()
    mpd.update_database()
    wait_until(lambda: not get_track_by_title(engine, "Song 1").available)

    played_tracks = [(play.track.uri, play.track.available) for play in wait_for_plays(engine)]
    assert played_tracks == [("mpd:moved.flac", True), ("mpd:1.flac", False)]


def test_playlists_are_mirrored_and_saved_without_overwriting(engine, mpd, start_player, tracks):
    (mpd.playlist_directory / "Rain.m3u").write_text("0.flac\nlost.flac\n1.flac\n")
    harness = start_player("mpd")
    playlist = wait_until(lambda: engine.playlists.find_by_label("Rain"))
    assert (playlist.track_ids, len(playlist.missing)) == ([tracks[0].id, tracks[1].id], 1)

    harness.player.save_playlist("Rain", tracks[:3])
    harness.player.save_playlist("Rain", tracks[5:6])
    harness.player.save_playlist("Two\nlines", tracks[:1])
    wait_until(lambda: harness.error_messages)

    saved_names = [event.name for event in harness.events if isinstance(event, PlaylistSaved)]
    assert saved_names == ["Rain", "Rain (2)"]
    assert mpd.client.listplaylist("Rain") == ["0.flac", "lost.flac", "1.flac", "2.flac"]
    assert mpd.client.listplaylist("Rain (2)") == ["5.flac"]
    mpd.client.rm("Rain")
    wait_until(lambda: get_playlist_names(engine) == ["Rain (2)"])


def test_a_database_update_saves_only_the_changed_songs(
    engine, mpd, start_player, music_directory, monkeypatch
):
    player = start_player("mpd").player
    wait_until(lambda: not player.is_loading_library)
    parsed_paths = []

    def parse_song_tags(engine, song):
        parsed_paths.append(song["file"])
        return songs.parse_song_tags(engine, song)

    monkeypatch.setattr(song_listing, "parse_song_tags", parse_song_tags)
    write_tags(music_directory / "3.flac", title="Retagged")
    mpd.client.rescan()
    wait_until(lambda: parsed_paths and not player.is_loading_library)

    assert set(parsed_paths) == {"3.flac"}
    assert get_track_by_title(engine, "Retagged").available
    assert len(player.get_playable_tracks()) == 20
