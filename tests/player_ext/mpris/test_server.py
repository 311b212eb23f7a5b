from contextlib import closing

import pytest
from jeepney import MatchRule, MessageType, message_bus
from PIL import Image

from engine.parsing.uris import uri_to_path
from player_ext.mpris.bus import (
    BUS_NAME_PREFIX,
    OBJECT_PATH,
    PLAYER_INTERFACE,
    PROPERTIES_INTERFACE,
    ROOT_INTERFACE,
    BusConnection,
    MessageReceiver,
    unwrap_variants,
)
from player_ext.mpris.server import MprisServer
from player_ext.remote import CommandRejectedError
from player_ext.state import PlaybackStatus, RepeatMode
from tests.support.audio import write_audio
from tests.support.players import wait_for_outcomes, wait_until

BUS_NAME = BUS_NAME_PREFIX + "segue"


class ServerClient:
    """A D-Bus client of the built-in player, which is paused 2 s into the first of two tracks."""

    def __init__(self, harness, server, bus):
        self.harness = harness
        self.server = server
        self.signalled_statuses = []
        self._bus = bus

    def call_method(self, member, signature="", *arguments):
        self._bus.call_method(BUS_NAME, f"{PLAYER_INTERFACE}.{member}", signature, *arguments)

    def set_property(self, name, signature, value):
        arguments = (PLAYER_INTERFACE, name, (signature, value))
        self._bus.call_method(BUS_NAME, f"{PROPERTIES_INTERFACE}.Set", "ssv", *arguments)

    def get_metadata(self):
        return unwrap_variants(self._bus.get_properties(BUS_NAME, PLAYER_INTERFACE)["Metadata"])

    def get_playback(self):
        """Return (status, title, position) after every earlier call has taken effect."""
        volume = self.harness.state.volume / 2
        self.set_property("Volume", "d", volume)
        wait_until(lambda: self.harness.state.volume == volume)
        state = self.harness.state
        return state.status, state.current.track.tags.title, state.position

    def handle_message(self, message):
        is_signal = message and message.header.message_type is MessageType.signal
        if is_signal and message.body[0] == PLAYER_INTERFACE:
            self.signalled_statuses.append(unwrap_variants(message.body[1]).get("PlaybackStatus"))


@pytest.fixture
def client(engine, tracks, session_bus, start_player, exit_stack):
    harness = start_player("builtin")
    harness.player.play_now(tracks[:2])
    harness.wait_for_start(1)
    harness.player.pause_playback()
    harness.player.seek_to(2)
    wait_until(lambda: (harness.state.status, harness.state.position) == (PlaybackStatus.PAUSED, 2))
    server = MprisServer(engine, harness.player, lambda: None, lambda: None)
    exit_stack.callback(server.close)
    bus = exit_stack.enter_context(closing(BusConnection()))
    wait_until(lambda: BUS_NAME in bus.list_player_names())
    return ServerClient(harness, server, bus)


def test_mpris_calls_control_the_builtin_player(
    engine, tracks, session_bus, start_player, exit_stack
):
    builtin = start_player("builtin")
    raise_calls = []
    server = MprisServer(engine, builtin.player, lambda: raise_calls.append(True), lambda: None)
    exit_stack.callback(server.close)
    # Like a desktop's playback controls, this client reads the properties after each signal.
    client = start_player("mpris:segue")
    bus = exit_stack.enter_context(closing(BusConnection()))
    builtin.player.enqueue_tracks(tracks[:2])

    bus.call_method(BUS_NAME, f"{PLAYER_INTERFACE}.PlayPause")
    bus.call_method(BUS_NAME, f"{ROOT_INTERFACE}.Raise")
    builtin.wait_for_start(1)
    client.wait_for_start(1)
    client.player.skip_to_next()
    client.player.set_volume(0.5)
    client.player.set_repeat(RepeatMode.ALL)
    builtin.wait_for_start(2)
    client.wait_for_start(2)  # A seek is relative to the position that the client last read.
    client.player.seek_to(30)
    client.player.pause_playback()
    wait_until(lambda: client.state.status is PlaybackStatus.PAUSED)

    state = client.state
    assert state.current.label == "Artist 1 - Song 1"
    assert (state.volume, state.repeat) == (0.5, RepeatMode.ALL)
    assert state.position == pytest.approx(30, abs=3)
    assert raise_calls == [True]
    introspection = bus.call_method(BUS_NAME, "org.freedesktop.DBus.Introspectable.Introspect")
    assert "PlayPause" in introspection


def test_next_and_previous_keep_the_player_paused_or_stopped(client, engine, exit_stack):
    subscribed = []
    rule = message_bus.AddMatch(MatchRule(type="signal", path=OBJECT_PATH))

    def handle_message(message):
        if message and message.header.message_type is MessageType.method_return:
            subscribed.append(True)
        client.handle_message(message)

    receiver = MessageReceiver(handle_message, rule)
    exit_stack.callback(receiver.close)
    receiver.start()
    wait_until(lambda: subscribed)

    client.call_method("Next")
    assert client.get_playback() == (PlaybackStatus.PAUSED, "Song 1", pytest.approx(0, abs=1))
    client.call_method("Previous")
    assert client.get_playback()[:2] == (PlaybackStatus.PAUSED, "Song 0")
    client.call_method("Stop")
    client.call_method("Next")
    assert client.get_playback()[:2] == (PlaybackStatus.STOPPED, "Song 1")
    wait_until(lambda: "Stopped" in client.signalled_statuses)
    assert "Playing" not in client.signalled_statuses


def test_next_does_nothing_on_the_last_track(client):
    for member in ("Next", "Play", "Next"):
        client.call_method(member)
    assert client.get_playback()[:2] == (PlaybackStatus.PLAYING, "Song 1")


def test_set_position_ignores_a_position_out_of_range_and_a_stale_track_id(client):
    track_path = client.get_metadata()["mpris:trackid"]
    for path, seconds in ((track_path, -1), (track_path, 61), ("/stale", 30)):
        client.call_method("SetPosition", "ox", path, seconds * 10**6)
        assert client.get_playback() == (PlaybackStatus.PAUSED, "Song 0", 2)
    client.call_method("SetPosition", "ox", track_path, 30 * 10**6)
    assert client.get_playback()[2] == pytest.approx(30)


def test_seek_is_clamped_at_the_start_and_acts_as_next_beyond_the_end(client):
    client.call_method("Seek", "x", -(10**8))
    assert client.get_playback() == (PlaybackStatus.PAUSED, "Song 0", 0)
    client.call_method("Seek", "x", 10**8)
    assert client.get_playback()[:2] == (PlaybackStatus.PAUSED, "Song 1")


@pytest.mark.parametrize(
    ("rate", "expected_status"), [(0.0, PlaybackStatus.PAUSED), (2.0, PlaybackStatus.PLAYING)]
)
def test_only_a_rate_of_zero_has_an_effect(client, rate, expected_status):
    client.call_method("Play")
    client.set_property("Rate", "d", rate)
    assert client.get_playback()[0] is expected_status


def test_open_uri_plays_a_file_in_or_outside_the_library(client, engine, tracks, tmp_path):
    client.call_method("OpenUri", "s", tracks[5].uri)
    assert client.harness.wait_for_start(2).track == tracks[5]
    client.call_method("OpenUri", "s", write_audio(tmp_path / "Gull #1.flac", 0.5).as_uri())
    assert wait_for_outcomes(engine, 3)[2] == ("Gull #1", "FINISHED")


@pytest.mark.parametrize(
    ("uri", "expected_message"), [("cdda:1", "only `file:`"), ("{}/lost.flac", "is not a file")]
)
def test_open_uri_rejects_anything_but_an_existing_file(client, tmp_path, uri, expected_message):
    with pytest.raises(CommandRejectedError, match=expected_message):
        client.call_method("OpenUri", "s", uri.format(tmp_path.as_uri()))
    assert client.get_playback() == (PlaybackStatus.PAUSED, "Song 0", 2)


def test_cover_is_published_until_the_server_closes(client, music_directory):
    Image.new("RGB", (20, 20), "red").save(music_directory / "cover.png")
    client.call_method("OpenUri", "s", (music_directory / "7.flac").as_uri())

    def find_cover_url():
        metadata = client.get_metadata()
        return metadata["xesam:title"] == "Song 7" and metadata.get("mpris:artUrl")

    cover_path = uri_to_path(wait_until(find_cover_url))
    with Image.open(cover_path) as image:
        assert image.getpixel((0, 0)) == (255, 0, 0, 255)
    client.server.close()
    wait_until(lambda: not cover_path.parent.exists())
