"""A private PulseAudio server whose devices are null sinks, and recordings of their output."""

import os
import subprocess
from contextlib import contextmanager

import numpy as np

from tests.support.audio import SAMPLE_RATE
from tests.support.players import wait_until

DEFAULT_SINK_NAME = "speakers"
_SINK_OPTIONS = f"rate={SAMPLE_RATE} format=float32le norewinds=1"


class PulseServer:
    def __init__(self, directory):
        self.directory = directory
        self.address = f"unix:{directory}/pulse"
        self.environment = os.environ | {
            "PULSE_SERVER": self.address,
            # Qt would prefer a running PipeWire server, and so the real speakers.
            "QT_AUDIO_BACKEND": "pulseaudio",
            "PULSE_RUNTIME_PATH": str(directory / "runtime"),
            "PULSE_STATE_PATH": str(directory / "state"),
            "HOME": str(directory),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={directory}/no-bus",
        }

    def run_pactl(self, *arguments):
        """Return whether the command succeeded."""
        process = subprocess.run(["pactl", *arguments], env=self.environment, capture_output=True)
        return process.returncode == 0

    def add_sink(self, sink_name):
        """Return whether the sink was added."""
        options = f"sink_name={sink_name} {_SINK_OPTIONS}"
        return self.run_pactl("load-module", "module-null-sink", options)

    @contextmanager
    def record_sink(self, sink_name=DEFAULT_SINK_NAME):
        """Yield a function that returns the left channel of the sink's output so far."""
        path = self.directory / f"{sink_name}.raw"
        command = ["parec", f"--device={sink_name}.monitor", "--format=float32le", "--channels=2"]
        command += [f"--rate={SAMPLE_RATE}", "--latency-msec=100"]
        with path.open("wb") as file, _run_process(command, env=self.environment, stdout=file):
            wait_until(lambda: path.stat().st_size)
            yield lambda: np.fromfile(path, "<f4")[::2]


@contextmanager
def run_pulse_server(directory):
    server = PulseServer(directory)
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
    command += [f"--load=module-native-protocol-unix socket={directory}/pulse auth-anonymous=1"]
    with _run_process(command, env=server.environment, stderr=subprocess.DEVNULL):
        wait_until(lambda: server.add_sink(DEFAULT_SINK_NAME))
        yield server


@contextmanager
def _run_process(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.terminate()
