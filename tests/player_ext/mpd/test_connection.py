import socket

import pytest

from player_ext.mpd import connection, library_sync
from player_ext.mpd.connection import MpdAddress, MpdConnection
from player_ext.remote import PlayerUnavailableError
from tests.support.mpd_server import MpdServer, find_free_port
from tests.support.players import DEFAULT_TIMEOUT_SECONDS, wait_until


def wait_for_connection_timeout(mpd):
    """Wait until MPD disconnects a new inactive client, and therefore every older one."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(DEFAULT_TIMEOUT_SECONDS)
        probe.connect(mpd.socket_path)
        while probe.recv(1024):
            pass


# With the short timeout the idle connection is reopened. With the long one nothing triggers a poll,
# so MPD closes the command connection.
@pytest.mark.parametrize("idle_timeout_seconds", [0.3, 300])
def test_player_uses_password_and_port_and_reconnects_after_timeouts(
    engine,
    start_player,
    music_directory,
    socket_directory,
    monkeypatch,
    exit_stack,
    idle_timeout_seconds,
):
    port = find_free_port()
    extra_config = f"""
        bind_to_address "127.0.0.1:{port}"
        password "sesame@read,add,control"
        connection_timeout "1"
    """
    mpd = MpdServer(socket_directory, music_directory, extra_config).start("sesame")
    exit_stack.callback(mpd.stop)
    monkeypatch.setattr(connection, "IDLE_TIMEOUT_SECONDS", idle_timeout_seconds)
    # On a busy machine, MPD's connection timeout can also interrupt the library sync.
    monkeypatch.setattr(library_sync, "RETRY_DELAY_SECONDS", 0.1)
    monkeypatch.setenv("MPD_PORT", str(port))
    monkeypatch.setenv("MPD_HOST", "guess@127.0.0.1")
    harness = start_player("mpd", wait_until_ready=False)
    (error_message,) = wait_until(lambda: harness.error_messages)
    assert "password" in error_message
    assert "guess" not in error_message

    monkeypatch.setenv("MPD_HOST", "sesame@127.0.0.1")
    wait_until(harness.player.get_playable_tracks)
    harness.wait_until_idle()
    wait_for_connection_timeout(mpd)
    harness.player.play_now(engine.tracks.get_all_tracks()[:1])
    harness.wait_for_start(1)
    assert harness.error_messages == [error_message]


@pytest.mark.parametrize(
    ("mpd_host", "expected_host", "expected_password"),
    [
        ("box", "box", ""),
        ("secret@/run/mpd/socket", "/run/mpd/socket", "secret"),
        ("/run/user@1/mpd", "/run/user@1/mpd", ""),
        ("@mpd", "@mpd", ""),
        ("secret@@mpd", "@mpd", "secret"),
    ],
)
def test_mpd_host_is_split_into_host_and_password(
    engine, monkeypatch, mpd_host, expected_host, expected_password
):
    monkeypatch.setenv("MPD_HOST", mpd_host)
    address = MpdAddress.from_settings(engine)
    assert (address.host, address.password) == (expected_host, expected_password)


# In these two tests, a leaked socket raises `ResourceWarning`, which is an error.


def test_failed_connect_closes_the_socket(socket_directory):
    with pytest.raises(PlayerUnavailableError, match="Cannot reach MPD"):
        MpdConnection(MpdAddress(str(socket_directory / "missing")))


def test_failed_write_closes_the_socket(mpd):
    mpd_connection = MpdConnection(MpdAddress(mpd.socket_path))
    mpd.stop()
    with pytest.raises(PlayerUnavailableError, match="Cannot reach MPD"):
        mpd_connection.send_command("ping")
