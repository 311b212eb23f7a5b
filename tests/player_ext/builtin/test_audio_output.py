import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support.audio import write_audio
from tests.support.players import wait_until
from tests.support.pulse_server import run_pulse_server

# Qt connects to the audio server once per process, so the player needs a process of its own.
PLAYER_SCRIPT = """
from PySide6.QtCore import QCoreApplication
from engine.engine import Engine
from player_ext.builtin.player import BuiltinPlayer
from player_ext.builtin.main_thread import quit_on_signals
from player_ext.state import RepeatMode

app = QCoreApplication()
engine = Engine()
player = BuiltinPlayer(engine)
player.set_volume(0.5)
player.set_repeat(RepeatMode.ONE)
player.play_now(engine.tracks.get_all_tracks())
with quit_on_signals(app):
    app.exec()
player.close()
"""


# Prints whether a track has a device: once before the server exits, and twice after.
SERVER_EXIT_SCRIPT = """
import sys
from PySide6.QtCore import QCoreApplication
from engine.engine import Engine
from player_ext.builtin.audio_output import AudioOutput
from player_ext.builtin.pulseaudio_monitor import connection_monitor
from player_ext.builtin.main_thread import MainThreadDispatcher
from tests.support.players import wait_until

def play_track(output):
    output.load_track(track, 0.0, 1.0)
    output.start_playback()
    wait_until(lambda: output.position)
    print(output.has_device, flush=True)

app = QCoreApplication()
(track,) = Engine().tracks.get_all_tracks()
outputs = [AudioOutput(MainThreadDispatcher(), None, print) for _ in range(2)]
play_track(outputs[0])
if sys.argv[1] == "paused":
    outputs[0].pause_playback()
wait_until(connection_monitor.is_connection_lost)
outputs[0].start_playback()
wait_until(lambda: not outputs[0].has_device)
for output in outputs:
    play_track(output)
    output.close()
"""

pytestmark = pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs pulseaudio")


def test_playback_follows_a_new_device_at_the_set_level(engine, socket_directory, tmp_path):
    write_audio(tmp_path / "tone.flac", 30, rg_track_gain=12.0)
    engine.scanner.scan_directories([tmp_path])
    expected_peak = 0.3 * 10 ** (12 / 20) * 0.5**3

    def measure_peak(sink_name):
        with server.record_sink(sink_name) as read_samples:
            wait_until(lambda: np.count_nonzero(read_samples()) > 10_000)
            return read_samples().max()

    with (
        run_pulse_server(socket_directory) as server,
        subprocess.Popen([sys.executable, "-c", PLAYER_SCRIPT], env=server.environment) as process,
    ):
        try:
            peaks = [measure_peak("speakers")]
            # With no sink left, the server ends the stream instead of moving it.
            assert server.run_pactl("unload-module", "module-null-sink")
            assert server.add_sink("headphones")
            peaks.append(measure_peak("headphones"))
        finally:
            process.terminate()

    assert peaks == pytest.approx([expected_peak] * 2, rel=0.01)
    assert process.returncode == 0


@pytest.mark.parametrize("status", ["playing", "paused"])
def test_playback_continues_silently_after_the_server_exits(
    engine, socket_directory, tmp_path, exit_stack, status
):
    write_audio(tmp_path / "tone.wav", 60)
    engine.scanner.scan_directories([tmp_path])
    command = [sys.executable, "-c", SERVER_EXIT_SCRIPT, status]

    with run_pulse_server(socket_directory) as server:
        process = exit_stack.enter_context(
            subprocess.Popen(command, env=server.environment, stdout=subprocess.PIPE, text=True)
        )
        assert process.stdout.readline() == "True\n"

    assert (process.stdout.read().split(), process.wait()) == (["False", "False"], 0)
