"""`MpdPlayer` with Mopidy's MPD front end. The contract tests cover ordinary playback."""

import time
from types import SimpleNamespace

import pytest

from engine.library.track import Origin, Tags
from engine.recommend.types import FeedbackKind
from player_ext.events import PlaylistSaved
from player_ext.mpd import player as mpd_player
from player_ext.mpd.connection import MpdConnection
from player_ext.mpd.queue_mirror import QueueMirror
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until


def test_local_library_is_imported_queued_and_merged_with_a_later_scan(
    engine, start_mopidy, start_player, music_directory
):
    (music_directory / "0.flac").rename(music_directory / "Gull #1 100%.flac")
    mopidy = start_mopidy(has_local_library=True)
    harness = start_player("mpd", auto_queue=True)
    wait_until(lambda: len(harness.player.get_playable_tracks()) == 20)
    (track,) = [track for track in engine.tracks.get_all_tracks() if track.tags.title == "Song 0"]
    harness.player.play_now([track])
    first_entry = harness.wait_for_recommendations()[0]
    engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, first_entry.track.id, 0.0)
    harness.controller.refresh_auto_queue()
    wait_until(lambda: first_entry not in harness.state.upcoming)
    harness.wait_for_recommendations()
    harness.wait_for_start(1)
    harness.close()

    assert mopidy.get_queue_paths()[0] == "local:track:Gull%20%231%20100%25.flac"
    assert harness.error_messages == []
    engine.scanner.scan_directories([music_directory])
    assert [track.origin for track in engine.tracks.get_all_tracks()] == [Origin.FILE] * 20
    assert wait_for_outcomes(engine) == [("Song 0", "STOPPED")]


def test_files_are_recorded_before_a_scan_and_the_lack_of_picks_is_explained(
    engine, start_mopidy, start_player, music_directory
):
    mopidy = start_mopidy()
    harness = start_player("mpd", auto_queue=True, wait_until_ready=False)
    mopidy.client.add((music_directory / "0.flac").as_uri())
    mopidy.client.play()
    harness.wait_for_start(1)
    (message,) = wait_until(lambda: harness.error_messages)
    harness.close()

    assert "Scan your music directory" in message
    engine.scanner.scan_directories([music_directory])
    (play,) = wait_for_plays(engine)
    assert (play.track.tags.title, play.track.origin) == ("Song 0", Origin.FILE)


def test_unreadable_files_ranges_and_a_full_queue_are_reported(
    engine, start_mopidy, start_player, tracks, music_directory
):
    range_uri = f"{tracks[9].uri}#t=0,30"
    range_ids = engine.tracks.save_tracks({range_uri: Tags("Part", duration=30)}, Origin.FILE)
    mopidy = start_mopidy(max_queue_length=2)
    harness = start_player("mpd")
    (music_directory / "1.flac").unlink()
    harness.player.enqueue_tracks(tracks[1:2])
    harness.player.enqueue_tracks(list(engine.tracks.get_tracks(range_ids.values()).values()))
    harness.player.enqueue_tracks(tracks[2:5])
    wait_until(lambda: len(harness.error_messages) == 3)

    expected_causes = ("cannot read a file", "cue sheet", "queue is full")
    for message, cause in zip(harness.error_messages, expected_causes, strict=True):
        assert cause in message
    assert mopidy.get_queue_paths() == [tracks[2].uri, tracks[3].uri]
    assert harness.player.get_playable_tracks() == {track.id for track in tracks}


def test_playlists_are_mirrored_and_extended(engine, start_mopidy, start_player, tracks):
    mopidy = start_mopidy()
    harness = start_player("mpd")
    for saved_tracks in (tracks[:2], tracks[:3], tracks[5:6]):
        harness.player.save_playlist("Rain", saved_tracks)
    wait_until(lambda: engine.playlists.find_by_label("Rain (2)"))

    saved_names = [event.name for event in harness.events if isinstance(event, PlaylistSaved)]
    assert saved_names == ["Rain", "Rain", "Rain (2)"]
    assert mopidy.client.listplaylist("Rain") == [track.uri for track in tracks[:3]]
    expected_ids = [track.id for track in tracks[:3]]
    wait_until(lambda: engine.playlists.find_by_label("Rain").track_ids == expected_ids)


@pytest.mark.parametrize("stale_field", ["songid", "elapsed"])
def test_an_inconsistent_status_between_songs_is_ignored(
    engine, start_mopidy, start_player, tracks, monkeypatch, stale_field
):
    """A real Mopidy sends such a status for about 30 ms, so the test makes sure of one."""
    start_mopidy()
    harness = start_player("mpd")
    harness.player.play_now(tracks[:2])
    first_id = str(harness.wait_for_start(1).key)
    stale_value = {"songid": first_id, "elapsed": "59.990"}[stale_field]
    altered_statuses = []
    delays = []

    def alter_status(status):
        """The inconsistency lasts until Segue waits, or has taken it for the start of a play."""
        if status.get("songid") == first_id or delays or len(harness.started_entries) > 1:
            return status
        altered_statuses.append(status)
        return status | {"elapsed": "0.010", stale_field: stale_value}

    def record_delay(seconds):
        delays.append(seconds)
        time.sleep(seconds)

    send_command = MpdConnection.send_command
    sync_entries = QueueMirror.sync_entries

    def send_and_alter(connection, name, *arguments):
        response = send_command(connection, name, *arguments)
        return alter_status(response) if name == "status" else response

    monkeypatch.setattr(MpdConnection, "send_command", send_and_alter)
    monkeypatch.setattr(
        QueueMirror, "sync_entries", lambda *args: alter_status(sync_entries(*args))
    )
    monkeypatch.setattr(mpd_player, "time", SimpleNamespace(sleep=record_delay))
    harness.play_to_end()
    wait_until(lambda: altered_statuses or delays)
    harness.wait_for_start(2)
    harness.wait_for_played_seconds(0.5)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 1", "STOPPED")]
