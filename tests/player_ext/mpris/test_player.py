"""`MprisPlayer`, with fake players and a real mpv."""

import os
import threading
import time
from types import SimpleNamespace

import pytest

from engine.library.track import Origin, Tags
from player_ext.mpris import enqueue_state, mpv
from player_ext.mpris import player as mpris_player
from player_ext.registry import list_players
from player_ext.state import Capability, PlaybackStatus
from tests.support.audio import write_audio
from tests.support.desktop_bus import run_mpv
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until
from tests.support.remote_players import wait_for_poll


@pytest.fixture
def create_fake_player(create_fake_player, monkeypatch):
    """A fake player has no transient states, so these tests need no debounce."""
    monkeypatch.setattr(mpris_player, "DEBOUNCE_SECONDS", 0.01)
    return create_fake_player


def test_plays_are_recorded_despite_constant_id_no_position_and_invalid_lengths(
    engine, tracks, create_fake_player, start_player
):
    fake_player = create_fake_player("fake")
    harness = start_player("mpris:fake")
    start_time = time.monotonic()
    length_milliseconds = 60_000
    fake_player.play_song(length_milliseconds, url=tracks[0].uri)
    harness.wait_for_start(1)
    fake_player.play_song(
        length_milliseconds, url=tracks[0].uri, title="Song 0", artist=["Artist 0"]
    )
    wait_for_poll(harness.player)
    assert harness.state.duration == 60
    harness.wait_for_played_seconds(0.5)
    fake_player.play_song(-(2**31), title="song 1", artist="ARTIST 1")
    harness.wait_for_start(2)
    elapsed_seconds = time.monotonic() - start_time
    fake_player.play_song(title="New", artist=["Stranger"], album="Elsewhere")
    harness.wait_for_start(3)
    fake_player.close()

    expected_outcomes = [("Song 0", "SKIPPED"), ("Song 1", "SKIPPED"), ("New", "STOPPED")]
    assert wait_for_outcomes(engine, 3) == expected_outcomes
    assert 0.5 <= wait_for_plays(engine)[0].played <= elapsed_seconds
    wait_until(lambda: harness.state.status is PlaybackStatus.ABSENT)


def test_each_repeat_is_recorded_for_a_player_without_position(
    engine, create_fake_player, start_player, tmp_path, monkeypatch
):
    monkeypatch.setattr(mpris_player, "POLL_INTERVAL_SECONDS", 0.1)
    path = write_audio(tmp_path / "short" / "1.flac", 0.5, title="Salt")
    engine.scanner.scan_directories([path.parent])
    fake_player = create_fake_player("fake")
    start_player("mpris:fake", wait_until_ready=False)
    fake_player.set_properties(LoopStatus=("s", "Track"))
    fake_player.play_song(url=path.as_uri())

    assert wait_for_outcomes(engine, 2)[:2] == [("Salt", "FINISHED")] * 2


def test_stale_position_after_a_gapless_transition_is_ignored(
    engine, tracks, create_fake_player, start_player
):
    fake_player = create_fake_player("gapless")
    harness = start_player("mpris:gapless")
    fake_player.play_song(url=tracks[0].uri)
    harness.wait_for_start(1)
    fake_player.set_properties(Position=("x", 58_500_000))
    wait_for_poll(harness.player)
    fake_player.play_song(url=tracks[1].uri)
    harness.wait_for_start(2)
    fake_player.set_properties(Position=("x", 100_000))
    wait_for_poll(harness.player)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 1", "STOPPED")]


def test_videos_and_radio_are_not_recorded(engine, tracks, create_fake_player, start_player):
    fake_player = create_fake_player("vlc")
    harness = start_player("mpris:vlc")
    tags = {"title": "Song 1", "artist": ["Artist 1"], "album": "Album 1"}
    fake_player.play_song(url="file:///films/clip.mkv", **tags)
    harness.wait_for_start(1)
    fake_player.play_song(length_microseconds=0, url="http://radio.invalid/live", **tags)
    harness.wait_for_start(2)
    harness.close()

    assert wait_for_plays(engine) == []


def test_mpd_bridge_is_recorded_only_while_mpd_is_not_monitored_directly(
    engine, tracks, mpd, create_fake_player, start_player
):
    mpd_harness = start_player("mpd")
    bridge = create_fake_player("mpd")
    bridge_harness = start_player("mpris:mpd")
    mpd_harness.player.play_now(tracks[:1])
    mpd_harness.wait_for_start(1)
    mpd_harness.wait_until_idle()
    bridge.play_song(url=tracks[0].uri)
    bridge_harness.wait_for_start(1)
    bridge.stop_playback()
    wait_until(lambda: not bridge_harness.state.is_active)
    bridge_harness.wait_until_idle()
    mpd_harness.close()
    bridge.play_song(url=tracks[1].uri)
    bridge_harness.wait_for_start(2)
    bridge_harness.close()

    assert [play.source for play in wait_for_plays(engine)] == ["mpd", "mpris:mpd"]


def test_player_without_enqueue_support_is_recorded_and_reports_the_reason(
    engine, tracks, session_bus, start_player, music_directory
):
    with run_mpv("--start=41", music_directory / "0.flac"):
        harness = start_player("mpris:mpv", auto_queue=True)
        (error_message,) = wait_until(lambda: harness.error_messages)

    assert "input-ipc-server" in error_message
    assert wait_for_outcomes(engine, 1) == [("Song 0", "STOPPED")]


def test_two_controllers_enqueue_one_recommendation_near_the_end_of_a_track(
    tracks, session_bus, start_player, music_directory, socket_directory
):
    ipc_option = f"--input-ipc-server={socket_directory}/mpv"
    with run_mpv(ipc_option, music_directory / "0.flac") as process:

        def get_playlist_length():
            return mpv.send_command(process.pid, "get_property", "playlist-count")

        harnesses = [start_player("mpris:mpv", auto_queue=True) for _ in range(2)]
        for harness in harnesses:
            harness.wait_for_start(1)
        wait_until(lambda: all(Capability.ENQUEUE in item.state.capabilities for item in harnesses))
        for harness in harnesses:
            harness.wait_until_idle()
        assert get_playlist_length() == 1

        harnesses[0].player.seek_to(42)
        wait_until(lambda: any(harness.state.upcoming for harness in harnesses))
        for harness in harnesses:
            harness.wait_until_idle()
        assert get_playlist_length() == 2

        harnesses[0].player.skip_to_next()
        assert all(harness.wait_for_start(2).is_recommendation for harness in harnesses)
        assert get_playlist_length() == 2


@pytest.mark.parametrize("rate", [2.2, 4.0])
def test_a_track_finished_at_a_higher_rate_is_played_in_full(
    engine, session_bus, start_player, socket_directory, tmp_path, rate
):
    path = write_audio(tmp_path / "short" / "1.flac", 8, title="Salt")
    engine.scanner.scan_directories([path.parent])
    with run_mpv(f"--speed={rate}", "--pause", path):
        harness = start_player("mpris:mpv")
        wait_until(lambda: harness.state.status is PlaybackStatus.PAUSED)
        harness.player.start_playback()
        assert wait_for_outcomes(engine, 1) == [("Salt", "FINISHED")]

    assert wait_for_plays(engine)[0].played > 7


@pytest.fixture
def create_strawberry(create_fake_player, tracks, tmp_path, monkeypatch):
    """Start a fake that is near the end of its playlist. Its command logs what it is given."""
    monkeypatch.setattr(mpris_player, "POLL_INTERVAL_SECONDS", 0.05)
    program_path = tmp_path / "bin" / "strawberry"
    program_path.parent.mkdir()
    program_path.write_text(f'#!/bin/sh\necho "$2" >> "{tmp_path}/appended"\n')
    program_path.chmod(0o700)
    monkeypatch.setenv("PATH", str(program_path.parent), prepend=os.pathsep)

    def create_player(name="strawberry"):
        fake_player = create_fake_player(name)
        fake_player.set_properties(Position=("x", 59_000_000), CanGoNext=("b", False))
        fake_player.play_song(url=tracks[0].uri)
        return fake_player

    return create_player


def test_a_client_name_in_the_bus_name_does_not_prevent_queueing(
    engine, create_strawberry, create_fake_player, start_player
):
    create_fake_player("mpv.kitchen.instance-aB")
    create_strawberry("strawberry.kitchen")
    start_player("mpris:strawberry.kitchen", auto_queue=True).wait_for_recommendations(1)

    queueing_ids = [player.id for player in list_players(engine) if player.can_queue]
    assert "mpris:mpv.kitchen" in queueing_ids


@pytest.mark.parametrize("is_next", [True, False])
def test_a_pick_that_went_to_another_playlist_is_reported(
    create_strawberry, start_player, monkeypatch, is_next
):
    clock = SimpleNamespace(monotonic=lambda: 1.0, time=time.time)
    monkeypatch.setattr(enqueue_state, "time", clock)
    fake_player = create_strawberry()
    harness = start_player("mpris:strawberry", auto_queue=True)
    harness.wait_for_recommendations(1)
    fake_player.set_properties(CanGoNext=("b", is_next))
    wait_for_poll(harness.player)
    clock.monotonic = lambda: 1.0 + enqueue_state.LOAD_TIMEOUT_SECONDS
    wait_for_poll(harness.player)
    # Adapter commands run in order, so the check has finished once this one has.
    command_finished = threading.Event()
    harness.player._command_queue.submit_command(lambda bus: command_finished.set())
    wait_until(command_finished.is_set)
    wait_for_poll(harness.player)

    assert len(harness.state.upcoming) == int(is_next)
    reports = ["Show the playlist that is playing" in each for each in harness.error_messages]
    assert reports == ([] if is_next else [True])


def test_a_pick_that_the_player_stops_before_is_reported(
    create_strawberry, start_player, monkeypatch
):
    monkeypatch.setattr(mpris_player, "MAX_STATUS_LAG_SECONDS", 0.1)
    fake_player = create_strawberry()
    harness = start_player("mpris:strawberry", auto_queue=True)
    fake_player.set_properties(Position=("x", 59_500_000))
    harness.wait_for_recommendations(1)
    fake_player.set_properties(CanGoNext=("b", True))
    fake_player.stop_playback()

    (message,) = wait_until(lambda: harness.error_messages)
    assert "stopped without playing it" in message


def test_a_cue_track_is_never_sent_to_a_player(
    engine, tracks, create_strawberry, start_player, tmp_path
):
    ranges = {
        f"{tmp_path.as_uri()}/rip.flac#t={start},{start + 60}": Tags(
            f"Part {start}", "Artist 0", "Album 0", duration=60
        )
        for start in range(0, 600, 60)
    }
    range_ids = engine.tracks.save_tracks(ranges, Origin.FILE).values()
    create_strawberry()
    harness = start_player("mpris:strawberry", auto_queue=True)
    (entry,) = harness.wait_for_recommendations(1)
    harness.player.play_now([tracks[1], *engine.tracks.get_tracks(range_ids).values()])
    wait_until(lambda: len(harness.error_messages) >= 2)

    assert harness.player.get_playable_tracks() == {track.id for track in tracks}
    assert (tmp_path / "appended").read_text().split() == [entry.track.uri.removeprefix("file://")]
    assert all("part of a file" in message for message in harness.error_messages[:2])


def test_a_player_that_rejects_status_requests_is_reported_once(create_fake_player, start_player):
    create_fake_player("fake").rejects_calls = True
    harness = start_player("mpris:fake", wait_until_ready=False)
    wait_until(lambda: wait_for_poll(harness.player) or harness.error_messages)
    wait_for_poll(harness.player)

    (message,) = harness.error_messages
    assert "cannot log or queue" in message and "AccessDenied" in message


@pytest.mark.parametrize(
    ("song", "expected_cause"),
    [
        ({"title": "Only a title"}, "cannot log what VLC is playing"),
        ({"url": "file:///new.flac", "length_microseconds": 0}, "length of its track is unknown"),
    ],
)
def test_missing_metadata_is_reported_once(create_fake_player, start_player, song, expected_cause):
    fake_player = create_fake_player("vlc")
    fake_player.set_properties(Position=("x", 10_000_000))
    fake_player.play_song(**song)
    harness = start_player("mpris:vlc")
    wait_until(lambda: harness.error_messages)
    wait_for_poll(harness.player)

    (message,) = harness.error_messages
    assert expected_cause in message
