"""Fixtures for a real MPD, Mopidy and D-Bus session, all private to the test."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.mpd_server import MopidyServer, MpdServer


@pytest.fixture
def exit_stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def socket_directory():
    """A directory with a short path: `tmp_path` can exceed the length limit of a socket path."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@pytest.fixture
def mpd(music_directory, socket_directory, monkeypatch):
    """A running MPD. The test's conftest.py defines `music_directory`."""
    server = MpdServer(socket_directory, music_directory).start()
    monkeypatch.setenv("MPD_HOST", server.socket_path)
    yield server
    server.stop()


@pytest.fixture
def start_mopidy(music_directory, socket_directory, monkeypatch, exit_stack):
    """A function that starts a `MopidyServer` with the given options."""

    def start_server(**options):
        server = MopidyServer(socket_directory, music_directory, **options).start()
        exit_stack.callback(server.stop)
        monkeypatch.setenv("MPD_HOST", server.socket_path)
        return server

    return start_server


@pytest.fixture
def session_bus(socket_directory, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("MPRIS exists only on Linux")
    from tests.support.desktop_bus import run_session_bus

    with run_session_bus(socket_directory) as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        yield address
