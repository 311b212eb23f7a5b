"""Normal use opens no network socket. strace covers every thread, library and child process."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.audio import write_audio
from tests.support.commands import SEGUE_COMMAND, encode_request
from tests.support.histories import START_TIME, make_spotify_export

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="requires strace")

SONGS = [(f"Artist {number}", f"Song {number}", f"Album {number}") for number in range(6)]
# These reach only the local display, sound server, D-Bus session and kernel.
LOCAL_ADDRESS_FAMILIES = {"AF_UNIX", "AF_NETLINK"}


@pytest.fixture
def trace_sockets(tmp_path):
    """A function that runs a command, and returns its stdout and non-local address families."""

    def run_traced(*command, stdin=b""):
        trace_path = tmp_path / "trace"
        options = ["--follow-forks", "--seccomp-bpf", "--trace=socket", "--output", trace_path]
        result = subprocess.run(
            ["strace", *options, *command], input=stdin, capture_output=True, timeout=250
        )
        assert result.returncode == 0, result.stderr.decode()
        families = set(re.findall(r"socket\((\w+)", trace_path.read_text()))
        return result.stdout, families - LOCAL_ADDRESS_FAMILIES

    return run_traced


def test_trace_detects_a_socket_in_a_child_process(trace_sockets):
    child_command = [sys.executable, "-c", "import socket; socket.socket().close()"]
    script = f"import subprocess; subprocess.run({child_command})"
    _, families = trace_sockets(sys.executable, "-c", script)
    assert families == {"AF_INET"}


def test_normal_use_opens_no_network_socket(trace_sockets, engine, tmp_path):
    def run_offline(*command, stdin=b""):
        stdout, families = trace_sockets(*command, stdin=stdin)
        assert not families, command
        return stdout

    def run_json_command(*arguments):
        return json.loads(run_offline(*SEGUE_COMMAND, *arguments, "--json"))

    music_directory = tmp_path / "music"
    for number, (artist, title, album) in enumerate(SONGS):
        duration_seconds = 6 if number == 5 else 0.5  # Analysis skips very short tracks.
        path = music_directory / f"{number}.flac"
        write_audio(path, duration_seconds, artist=artist, title=title, album=album)
    (music_directory / "Rain.m3u").write_text("0.flac\nhttp://radio.invalid/stream\n1.flac\n")
    plays = [(SONGS[index % 6], START_TIME + 300 * index) for index in range(60)]
    (tmp_path / "export.json").write_text(make_spotify_export(plays))

    assert run_json_command("scan", music_directory)["tracks"] == 6
    assert run_json_command("analyse")["analysed"] == 1
    assert run_json_command("import", tmp_path / "export.json")["matched_plays"] == 60
    run_offline(sys.executable, "-m", "tests.support.play_in_window")
    assert engine.history.count_plays() >= 62
    assert run_json_command("train")["plays"] >= 62
    assert run_json_command("next")
    assert run_json_command("subsonic")["url"] is None
    assert run_json_command("continue", "Rain")
    run_offline(*SEGUE_COMMAND, "export", "Rain", "-o", tmp_path / "Rain.xspf")
    response = run_offline(*SEGUE_COMMAND, "serve", stdin=encode_request("next_up", count=1))
    assert json.loads(response)["result"]
