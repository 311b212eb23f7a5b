"""Streaming a server's songs, as files and in the built-in player."""

import io
import random

import pytest

from engine.library.track import Origin
from player_ext.subsonic.errors import SubsonicError
from player_ext.subsonic.playback import open_song
from player_ext.subsonic.service import SubsonicService
from tests.support.players import wait_for_plays, wait_until
from tests.support.subsonic import USERNAME, connect_and_sync, get_tracks_by_title

AUDIO = random.Random(0).randbytes(3_000_000)


@pytest.fixture
def open_stream(engine, open_subsonic):
    open_subsonic.audio = AUDIO
    connect_and_sync(engine, open_subsonic)
    return lambda: open_song(engine, get_tracks_by_title(engine)["Song a"])


def get_requested_ranges(server):
    return [request.headers["Range"] for request in server.requests if request.method == "stream"]


@pytest.mark.parametrize("behavior", ["ranges", "no ranges", "no length"])
def test_random_reads_return_the_songs_bytes(open_subsonic, open_stream, behavior):
    headers = {"Content_Type": "audio/flac"}
    if behavior == "no length":
        headers["Content_Length"] = None
    if behavior != "ranges":
        open_subsonic.overrides["stream"] = lambda request: request.send_body(AUDIO, **headers)
    generator = random.Random(1)
    with open_stream() as stream:
        assert stream.seek(-128, io.SEEK_END) == len(AUDIO) - 128
        assert stream.read() == AUDIO[-128:]
        for _ in range(40):
            offset = generator.randrange(len(AUDIO) + 1000)
            stream.seek(offset)
            assert stream.read(70_000) == AUDIO[offset : offset + 70_000]
        stream.seek(0)
        assert stream.read() == AUDIO
    assert (len(get_requested_ranges(open_subsonic)) == 1) == (behavior != "ranges")


def test_seek_requests_only_the_needed_range(open_subsonic, open_stream):
    with open_stream() as stream:
        stream.read(10)
        stream.seek(2_000_000)
        stream.read(10)
        stream.seek(0)
        assert stream.read(10) == AUDIO[:10]
    assert get_requested_ranges(open_subsonic) == ["bytes=0-", "bytes=2000000-"]


def test_closed_connection_resumes_where_it_ended(open_subsonic, open_stream):
    open_subsonic.overrides["stream"] = lambda request: request.send_audio(AUDIO, 1_000_000)
    with open_stream() as stream:
        assert stream.read() == AUDIO
    assert get_requested_ranges(open_subsonic) == ["bytes=0-", "bytes=1000000-", "bytes=2000000-"]


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ("no data", "Cannot reach"),
        ("replaced", "changed on the Subsonic server"),
        ("wrong range", "wrong part"),
        ("deleted", "refused stream: Not found"),
        ("web page", "malformed response"),
    ],
)
def test_failed_stream_is_an_error_and_not_a_short_song(
    open_subsonic, open_stream, failure, expected
):
    overrides = {
        "no data": lambda request: request.send_audio(AUDIO, 0),
        "replaced": lambda request: request.send_audio(AUDIO + b"tag"),
        "wrong range": lambda request: request.send_body(
            b"ab", 206, Content_Type="audio/flac", Content_Range=f"bytes 0-1/{len(AUDIO)}"
        ),
        "web page": lambda request: request.send_body(b"Sign in", Content_Type="text/html"),
    }
    with open_stream() as stream:
        open_subsonic.overrides["stream"] = overrides.get(failure)
        open_subsonic.songs.clear()
        stream.seek(2_000_000)
        with pytest.raises(SubsonicError, match=expected):
            stream.read(10)


def test_builtin_player_streams_logs_and_queues_supysonic_songs(engine, supysonic, start_player):
    connect_and_sync(engine, supysonic)
    supysonic.call_method("stream", id=supysonic.get_song_ids()[1])
    harness = start_player("builtin", auto_queue=True)
    harness.player.play_now([get_tracks_by_title(engine)["Song 4"]])
    harness.wait_for_start(1)
    assert {entry.track.origin for entry in harness.wait_for_recommendations()} == {Origin.SUBSONIC}
    harness.play_to_end()
    harness.wait_for_start(2)
    (play,) = wait_for_plays(engine, 1)
    assert (play.track.tags.title, play.ended.name, play.source) == (
        "Song 4",
        "FINISHED",
        "builtin",
    )
    assert not harness.error_messages
    # supysonic would count a `stream` request as a play, and show it as playing.
    entries = supysonic.call_method("getNowPlaying")["nowPlaying"]["entry"]
    assert [entry["title"] for entry in entries if entry["username"] == USERNAME] == ["Song 1"]


def test_missing_file_is_streamed_instead(engine, supysonic, local_copy, start_player):
    engine.scanner.scan_directories([local_copy])
    connect_and_sync(engine, supysonic)
    (local_copy / "renamed.flac").unlink()
    harness = start_player("builtin")
    harness.player.play_now([get_tracks_by_title(engine)["Song 0"]])
    harness.wait_for_played_seconds(0.2)
    assert not harness.error_messages


def test_unreachable_server_is_an_error_and_is_left_out_of_auto_queue(
    engine, open_subsonic, start_player, exit_stack
):
    connect_and_sync(engine, open_subsonic)
    harness = start_player("builtin")
    assert Origin.SUBSONIC in harness.player.get_playable_tracks()
    open_subsonic.stop()
    harness.player.play_now([get_tracks_by_title(engine)["Song a"]])
    assert "Cannot reach the Subsonic server" in wait_until(lambda: harness.error_messages)[0]
    assert {play.ended.name for play in wait_for_plays(engine)} <= {"ERROR"}
    service = SubsonicService(engine, lambda message: None)
    exit_stack.callback(service.close)
    service.request_poll()
    wait_until(lambda: harness.player.get_playable_tracks() is Origin.FILE)
