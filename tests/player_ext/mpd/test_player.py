"""`MpdPlayer`, while another client controls MPD."""

import socket
from functools import partial

import pytest

from engine.history.play import SelectionSource
from player_ext import auto_queue
from player_ext.mpd import player as mpd_player
from player_ext.mpd.queue_mirror import DEBOUNCE_SECONDS
from player_ext.state import PlaybackStatus
from tests.support.mpd_server import MpdServer
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until
from tests.support.remote_players import seek_mpd_near_end, wait_for_poll


class ManualClock:
    def __init__(self):
        self.seconds = 0.0

    def __call__(self):
        return self.seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The debounce clock of each `MpdPlayer`, which advances only when the test advances it."""
    clock = ManualClock()
    monkeypatch.setattr(mpd_player, "MpdPlayer", partial(mpd_player.MpdPlayer, clock=clock))
    return clock


def play_songs(mpd, *song_numbers):
    for song_number in song_numbers:
        mpd.client.add(f"{song_number}.flac")
    mpd.client.play()


def expire_debounce(harness, clock, wait_until_idle=True):
    wait_for_poll(harness.player)
    clock.seconds += DEBOUNCE_SECONDS
    if wait_until_idle:
        harness.wait_until_idle()
    else:
        wait_for_poll(harness.player)


def test_no_recommendation_is_added_between_another_clients_clear_and_add(mpd, start_player, clock):
    harness = start_player("mpd", auto_queue=True)
    play_songs(mpd, 0)
    expire_debounce(harness, clock)
    harness.wait_for_recommendations()

    mpd.client.clear()
    harness.wait_until_idle()
    play_songs(mpd, 1)
    harness.wait_until_idle()
    clock.seconds += DEBOUNCE_SECONDS / 2
    harness.wait_until_idle()
    for song_number in (2, 3, 4):
        mpd.client.add(f"{song_number}.flac")
    expire_debounce(harness, clock)

    assert mpd.get_queue_paths() == ["1.flac", "2.flac", "3.flac", "4.flac"]
    assert mpd.client.status()["song"] == "0"


def test_another_clients_track_precedes_the_recommendations(mpd, start_player, clock):
    harness = start_player("mpd", auto_queue=True)
    play_songs(mpd, 0)
    expire_debounce(harness, clock)
    song_number = harness.wait_for_recommendations()[0].track.tags.title.split()[1]
    # The same file as a recommendation, but selected by the user.
    user_song_id = mpd.client.addid(f"{song_number}.flac")
    expire_debounce(harness, clock)
    harness.wait_for_recommendations(2)

    assert mpd.client.playlistinfo()[1]["id"] == user_song_id


@pytest.mark.parametrize("modes", ["consume", "random", "consume repeat"])
def test_auto_queue_refills_after_each_song(engine, mpd, start_player, clock, modes):
    harness = start_player("mpd", auto_queue=True)
    for mode in modes.split():
        getattr(mpd.client, mode)(1)
    play_songs(mpd, 0)
    for start_count in range(1, 5):
        harness.wait_for_start(start_count)
        expire_debounce(harness, clock)
        wait_until(lambda: harness.state.upcoming)
        seek_mpd_near_end(mpd.client, harness.player)

    sources = [play.chosen_by for play in wait_for_plays(engine, 4)]
    assert sources == [SelectionSource.LISTENER] + [SelectionSource.SEGUE] * 3


def test_auto_queue_does_not_resume_playback_after_oneshot(engine, mpd, start_player, clock):
    harness = start_player("mpd", auto_queue=True)
    mpd.client.single("oneshot")
    play_songs(mpd, 0)
    harness.wait_for_start(1)
    expire_debounce(harness, clock)
    harness.wait_for_recommendations()
    seek_mpd_near_end(mpd.client, harness.player)
    wait_for_plays(engine, 1)
    wait_until(lambda: harness.state.status is not PlaybackStatus.PLAYING)
    expire_debounce(harness, clock)
    harness.close()

    assert mpd.client.status()["state"] != "play"
    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED")]


def test_deleted_files_are_neither_recorded_as_skips_nor_recommended(
    engine, mpd, start_player, clock, music_directory, monkeypatch
):
    # An update that has only missing files changes nothing, so auto-queue waits for its timeout.
    monkeypatch.setattr(auto_queue, "UPDATE_TIMEOUT_SECONDS", 0.05)
    harness = start_player("mpd", auto_queue=True)
    for song_number in (1, *range(5, 20)):
        (music_directory / f"{song_number}.flac").unlink()
    play_songs(mpd, 0, 1, 2)
    harness.wait_for_start(1)
    expire_debounce(harness, clock)
    seek_mpd_near_end(mpd.client, harness.player)
    # Shortly after a seek, MPD sometimes stops at the missing file instead of skipping it.
    wait_until(
        lambda: len(harness.started_entries) > 1 or harness.state.status is PlaybackStatus.STOPPED
    )
    if mpd.client.status()["state"] == "stop":
        mpd.client.play(2)
    harness.wait_for_start(2)
    wait_until(lambda: {"3.flac", "4.flac"} <= set(mpd.get_queue_paths()))
    wait_until(lambda: any("left out a track" in each for each in harness.error_messages))
    harness.close()

    assert set(mpd.get_queue_paths()) == {f"{song_number}.flac" for song_number in range(5)}
    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 2", "STOPPED")]


def test_crossfade_is_not_recorded_as_a_skip(engine, mpd, start_player):
    harness = start_player("mpd")
    mpd.client.crossfade(2)
    play_songs(mpd, 0, 1)
    harness.wait_for_start(1)
    seek_mpd_near_end(mpd.client, harness.player, remaining_seconds=3)
    harness.wait_for_start(2)
    harness.player.pause_playback()
    wait_until(lambda: harness.state.status is PlaybackStatus.PAUSED)
    elapsed_seconds = float(mpd.client.status()["elapsed"])
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "FINISHED"), ("Song 1", "STOPPED")]
    assert wait_for_plays(engine)[1].played == pytest.approx(elapsed_seconds, abs=0.7)


def test_stream_entry_has_no_track(mpd, start_player):
    harness = start_player("mpd")
    with socket.create_server(("127.0.0.1", 0)) as radio_server:
        url = f"http://127.0.0.1:{radio_server.getsockname()[1]}/radio.mp3"
        mpd.client.add(url)
        (entry,) = wait_until(lambda: harness.state.queue)

    assert (entry.track, entry.label) == (None, url)


def test_restarting_mpd_during_a_song_records_one_play(engine, mpd, start_player):
    harness = start_player("mpd")
    play_songs(mpd, 0, 1)
    harness.wait_for_start(1)
    mpd.client.seekcur(30)
    wait_for_poll(harness.player)
    mpd.stop()
    wait_until(lambda: harness.state.status is PlaybackStatus.ABSENT)
    mpd.start()
    harness.wait_for_start(2)
    mpd.client.next()
    harness.wait_for_start(3)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "SKIPPED"), ("Song 1", "STOPPED")]


@pytest.fixture
def start_configured_mpd(music_directory, socket_directory, exit_stack, monkeypatch):
    def start_server(extra_config, password=None):
        server = MpdServer(socket_directory, music_directory, extra_config).start(password)
        exit_stack.callback(server.stop)
        monkeypatch.setenv("MPD_HOST", server.socket_path)
        monkeypatch.setattr(auto_queue, "UPDATE_TIMEOUT_SECONDS", 0.05)
        return server

    return start_server


@pytest.mark.parametrize("free_count", [0, 2])
def test_a_full_queue_is_reported_once_and_added_picks_stay_marked(
    start_configured_mpd, start_player, clock, free_count
):
    mpd = start_configured_mpd(f'max_playlist_length "{4 + free_count}"')
    harness = start_player("mpd", auto_queue=True)
    play_songs(mpd, 0, 1, 2, 3)
    mpd.client.play(3)
    expire_debounce(harness, clock, wait_until_idle=False)
    wait_until(lambda: harness.error_messages)
    wait_for_poll(harness.player)
    assert [entry.is_recommendation for entry in harness.state.upcoming] == [True] * free_count

    mpd.client.delete((0, 3))
    expire_debounce(harness, clock, wait_until_idle=False)
    harness.wait_for_recommendations()
    (message,) = harness.error_messages
    assert "queue is full" in message


def test_a_read_only_client_records_plays_and_names_the_missing_permission(
    engine, start_configured_mpd, start_player, clock
):
    config = 'default_permissions "read"\npassword "secret@read,add,control,admin"'
    mpd = start_configured_mpd(config, "secret")
    harness = start_player("mpd", auto_queue=True)
    play_songs(mpd, 0)
    harness.wait_for_start(1)
    expire_debounce(harness, clock, wait_until_idle=False)
    wait_until(lambda: harness.error_messages)
    harness.close()

    (message,) = harness.error_messages
    assert 'permission for "addid"' in message
    assert wait_for_outcomes(engine) == [("Song 0", "STOPPED")]


def test_a_library_that_cannot_be_read_is_reported(start_configured_mpd, start_player):
    start_configured_mpd('max_connections "3"')  # the test's client, and two of Segue's three
    harness = start_player("mpd", wait_until_ready=False)

    (message,) = wait_until(lambda: harness.error_messages)
    assert message.startswith("Could not read MPD's library.")
