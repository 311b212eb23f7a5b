"""Fixtures for real players. The tracks are long, so a test must seek to reach the end of one."""

import shutil

import numpy as np
import pytest

from player_ext.state import Capability, PlaybackStatus
from tests.support.audio import SAMPLE_RATE, write_audio, write_tags
from tests.support.players import PlayerHarness, wait_until

TRACK_COUNT = 20
TRACK_DURATION_SECONDS = 60


@pytest.fixture(scope="session")
def music_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("music")
    samples = np.zeros(TRACK_DURATION_SECONDS * SAMPLE_RATE)
    untagged_path = write_audio(directory / "untagged.flac", samples=samples)
    for index in range(TRACK_COUNT):
        path = shutil.copy(untagged_path, directory / f"{index}.flac")
        write_tags(path, title=f"Song {index}", artist=f"Artist {index}", album=f"Album {index}")
    untagged_path.unlink()
    return directory


@pytest.fixture
def music_directory(music_template, tmp_path):
    return shutil.copytree(music_template, tmp_path / "music")


@pytest.fixture
def tracks(engine, music_directory):
    engine.scanner.scan_directories([music_directory])
    return sorted(
        engine.tracks.get_all_tracks(), key=lambda track: int(track.tags.title.split()[1])
    )


@pytest.fixture
def start_player(engine, request):
    """A function that starts a `PlayerHarness`, which is closed after the test."""

    def start_harness(player_id, auto_queue=False, wait_until_ready=True):
        if player_id == "builtin":
            request.getfixturevalue("qapp")
        harness = PlayerHarness(engine, player_id, log_only=not auto_queue)
        request.addfinalizer(harness.close)
        if wait_until_ready:
            wait_until(lambda: harness.events and harness.state.status is not PlaybackStatus.ABSENT)
            if player_id == "mpd":
                wait_until(harness.player.get_playable_tracks)
        return harness

    return start_harness


@pytest.fixture
def start_backend(request, tracks, start_player, socket_directory, exit_stack):
    """Like `start_player`, for the player id, or "mopidy", that the test is parametrized with."""
    player_id = "mpd" if request.param == "mopidy" else request.param
    if request.param == "mpd":
        request.getfixturevalue("mpd")
    elif request.param == "mopidy":
        request.getfixturevalue("start_mopidy")()
    elif request.param == "mpris:mpv":
        from tests.support.desktop_bus import run_mpv

        request.getfixturevalue("session_bus")
        exit_stack.enter_context(run_mpv(f"--input-ipc-server={socket_directory}/mpv"))

    def start_harness(**options):
        harness = start_player(player_id, **options)
        request.addfinalizer(harness.close)  # before the server is stopped
        wait_until(lambda: Capability.ENQUEUE in harness.state.capabilities)
        return harness

    return start_harness
