"""The background service, `segue subsonic` and `segue follow subsonic`."""

import signal
import subprocess
import time

import pytest
from click.testing import CliRunner

from engine.recommend.types import MixRequest
from player_ext.subsonic import service as service_module
from player_ext.subsonic.account import PASSWORD_VARIABLE, connect_server
from player_ext.subsonic.service import SubsonicService
from player_ext.subsonic.settings import SubsonicSettings, get_connection_problem
from tests.support.commands import SEGUE_COMMAND, run_segue
from tests.support.keyrings import find_files_containing
from tests.support.players import wait_for_plays, wait_until
from tests.support.subsonic import (
    PASSWORD,
    SONG_COUNT,
    USERNAME,
    connect_and_sync,
    get_tracks_by_title,
)
from ui.cli.main import main


class ServiceHarness:
    def __init__(self, engine, **options):
        self.errors = []
        self.statuses = []
        self.service = SubsonicService(engine, self.errors.append, self.statuses.append, **options)

    def run_poll(self):
        """Poll once, and wait for that and for any sync that it starts."""
        self.service.request_poll()
        wait_until(lambda: self.service.is_idle and self.service.is_idle)


@pytest.fixture
def start_service(engine, exit_stack):
    def create_harness(**options):
        harness = ServiceHarness(engine, **options)
        exit_stack.callback(harness.service.close)
        harness.run_poll()
        return harness

    return create_harness


def test_service_starts_when_a_server_is_connected(engine, open_subsonic, start_service):
    harness = start_service()
    connect_server(engine, open_subsonic.url, USERNAME, PASSWORD)
    harness.run_poll()
    harness.run_poll()
    assert len(engine.tracks.get_all_tracks()) == 5
    assert open_subsonic.count_requests("search3") == 2  # one page, and the empty one after it
    assert harness.errors == []
    (status,) = harness.statuses
    assert "Plays and skips in your other apps are logged" in status


def test_wrong_password_is_tried_once_until_it_changes(engine, open_subsonic, start_service):
    connect_and_sync(engine, open_subsonic)
    open_subsonic.password = "changed"
    open_subsonic.requests.clear()
    harness = start_service()
    harness.run_poll()
    assert len(open_subsonic.requests) == 1
    assert harness.errors == [get_connection_problem(engine)]
    assert "rejected the user name or password" in harness.errors[0]
    connect_server(engine, open_subsonic.url, USERNAME, "changed")
    assert not get_connection_problem(engine)
    harness.run_poll()
    assert len(harness.statuses) == 1


def test_outage_is_reported_once_and_loses_no_play(
    engine, open_subsonic, start_service, monkeypatch
):
    monkeypatch.setattr(service_module, "MAX_RECONNECT_SECONDS", 0)
    connect_and_sync(engine, open_subsonic)
    open_subsonic.overrides["ping"] = lambda request: request.send_body(b"", 503)
    harness = start_service()
    harness.run_poll()
    open_subsonic.scrobble_song("a", time.time() - 600)
    open_subsonic.overrides.clear()
    harness.run_poll()
    assert len(harness.errors) == 1 and "HTTP status 503" in harness.errors[0]
    assert [play.track.tags.title for play in wait_for_plays(engine)] == ["Song a"]
    assert not get_connection_problem(engine)


def test_one_process_works_and_another_takes_over(engine, open_subsonic, start_service):
    connect_server(engine, open_subsonic.url, USERNAME, PASSWORD)
    first = start_service()
    second = start_service()
    assert (len(first.statuses), len(second.statuses)) == (1, 0)
    first.service.close()
    wait_until(lambda: second.run_poll() or second.statuses)


def test_mixes_on_the_server_follow_the_saved_mixes(engine, open_subsonic, start_service):
    def read_playlists():
        playlists = open_subsonic.playlists.values()
        return {each["name"]: [song["title"] for song in each["entry"]] for each in playlists}

    connect_and_sync(engine, open_subsonic)
    mix = engine.saved_mixes.save_mix("Calm", MixRequest(unplayed=True), 3, at=time.time())
    harness = start_service()
    expected_titles = [pick.track.tags.title for pick in mix.recommendations]
    assert len(expected_titles) == 3
    assert read_playlists()["Segue: Calm"] == expected_titles
    engine.saved_mixes.delete_mix("Calm")
    harness.run_poll()
    assert "Segue: Calm" not in read_playlists()
    assert harness.errors == []


@pytest.mark.parametrize("is_read_only", [True, False])
def test_mixes_are_not_published_if_that_is_switched_off(
    engine, open_subsonic, start_service, is_read_only
):
    connect_and_sync(engine, open_subsonic)
    engine.saved_mixes.save_mix("New", MixRequest(unplayed=True), 3, at=time.time())
    engine.settings.update_section(SubsonicSettings, publishes_mixes=is_read_only)
    harness = start_service(is_read_only=is_read_only)
    assert not open_subsonic.playlists
    engine.settings.update_section(SubsonicSettings, publishes_mixes=True)
    harness.run_poll()
    assert bool(open_subsonic.playlists) != is_read_only


def test_command_connects_saves_and_disconnects(engine, supysonic, memory_keyring):
    arguments = ["subsonic", supysonic.url, "--user", USERNAME]
    result = CliRunner().invoke(main, arguments, input=f"{PASSWORD}\n")
    assert "in your keyring" in result.stderr and "Read 7 songs" in result.stderr
    assert "no skips" in result.stdout
    assert not find_files_containing(engine.paths.data_directory, PASSWORD)

    engine.playlists.create_playlist("Rain", [get_tracks_by_title(engine)["Song 1"].id])
    picks = run_segue("continue", "Rain", "-n", 2, "--save", "--json")
    assert run_segue("subsonic", "--save", "Rain", "--no-mixes", "--json") == {
        "url": supysonic.url,
        "user": USERNAME,
        "songs": SONG_COUNT,
        "plays_from": "requests",
        "mixes": False,
    }
    assert picks
    assert supysonic.read_playlists() == {"Rain": ["Song 1", *(pick["title"] for pick in picks)]}
    assert run_segue("subsonic", "--off", "--json")["songs"] == 0
    assert not memory_keyring.passwords


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["follow", "subsonic"], "No Subsonic server is connected"),
        (["subsonic", "--sync"], "No Subsonic server is connected"),
        (["subsonic", "--user", "ada"], "Give both"),
        (["subsonic", "ada:secret@127.0.0.1", "--user", "ada"], "must not contain"),
        (["subsonic", "127.0.0.1", "--user", "ada"], "needs a user name and a password"),
    ],
)
def test_incomplete_command_fails_in_one_line(arguments, expected):
    (line,) = run_segue(*arguments, expect_failure=True).splitlines()
    assert expected in line and "secret" not in line


def test_follow_takes_the_password_from_the_environment(
    engine, open_subsonic, exit_stack, monkeypatch
):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    run_segue("subsonic", open_subsonic.url, "--user", USERNAME)
    open_subsonic.scrobble_song("c", time.time() - 600)
    process = subprocess.Popen([*SEGUE_COMMAND, "follow", "subsonic"], stderr=subprocess.PIPE)
    exit_stack.enter_context(process)
    exit_stack.callback(process.kill)
    assert any(line.startswith(b"Found the Subsonic server") for line in process.stderr)
    assert wait_for_plays(engine, 1)[0].track.tags.title == "Song c"
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert not find_files_containing(engine.paths.data_directory, PASSWORD)
    monkeypatch.delenv(PASSWORD_VARIABLE)
    assert "No password is saved" in run_segue("subsonic", "--sync", expect_failure=True)
