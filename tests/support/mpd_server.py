"""A real MPD or Mopidy process with a private socket and a null audio output."""

import os
import socket
import subprocess
import textwrap
from contextlib import suppress

from player_ext.mpd.connection import MpdClient
from tests.support.players import DEFAULT_TIMEOUT_SECONDS, wait_until


class MpdServer:
    """`client` is a python-mpd2 client, with which a test acts as another MPD client."""

    def __init__(self, directory, music_directory, extra_config="", database_options=""):
        self.socket_path = str(directory / "socket")
        self.playlist_directory = directory / "playlists"
        self.playlist_directory.mkdir(parents=True, exist_ok=True)
        self.client = None
        self._process = None
        self._config_path = directory / "mpd.conf"
        self._config_path.write_text(f"""
            music_directory "{music_directory}"
            playlist_directory "{self.playlist_directory}"
            database {{
                plugin "simple"
                path "{directory}/db"
                {database_options}
            }}
            state_file "{directory}/state"
            log_file "{directory}/log"
            bind_to_address "{self.socket_path}"
            zeroconf_enabled "no"
            audio_output {{
                type "null"
                name "null"
                mixer_type "null"
            }}
            {extra_config}
        """)

    def start(self, password=None):
        self._process = self._start_process()
        try:
            self.client = wait_until(self._try_connect)
            if password:
                self.client.password(password)
            self._wait_for_database()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        if self.client:
            self.client.disconnect()
        if self._process:
            self._process.terminate()  # MPD writes its state file on SIGTERM.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(DEFAULT_TIMEOUT_SECONDS)
            self._process.kill()
            self._process.wait()
            self._process = None

    def update_database(self):
        self.client.update()
        self._wait_for_database()

    def get_queue_paths(self):
        return [song["file"] for song in self.client.playlistinfo()]

    def _start_process(self):
        return subprocess.Popen(
            ["mpd", "--no-daemon", self._config_path], stderr=subprocess.DEVNULL
        )

    def _wait_for_database(self):
        wait_until(lambda: "updating_db" not in self.client.status())

    def _try_connect(self):
        client = MpdClient()
        client.timeout = DEFAULT_TIMEOUT_SECONDS
        try:
            client.connect(self.socket_path)
        except OSError:
            return None
        return client


class MopidyServer(MpdServer):
    """Mopidy's MPD front end. With `has_local_library`, Mopidy-Local scans the music first."""

    def __init__(self, directory, music_directory, has_local_library=False, max_queue_length=100):
        super().__init__(directory, music_directory)
        self._has_local_library = has_local_library
        self._config_path = directory / "mopidy.conf"
        config = f"""
            [core]
            cache_dir = {directory}/cache
            config_dir = {directory}/config
            data_dir = {directory}/data
            max_tracklist_length = {max_queue_length}
            [audio]
            output = fakesink sync=true
            [mpd]
            hostname = unix:{self.socket_path}
            zeroconf =
            [file]
            media_dirs = {music_directory}
            metadata_timeout = {DEFAULT_TIMEOUT_SECONDS * 1000}
            [local]
            enabled = {has_local_library}
            media_dir = {music_directory}
            scan_timeout = {DEFAULT_TIMEOUT_SECONDS * 1000}
            [m3u]
            playlists_dir = {self.playlist_directory}
            [http]
            enabled = false
            [stream]
            enabled = false
        """
        self._config_path.write_text(textwrap.dedent(config))

    def _start_process(self):
        command = ["mopidy", "--quiet", "--config", self._config_path]
        # Mopidy runs on the system's Python.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        options = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if self._has_local_library:
            subprocess.run([*command, "local", "scan"], check=True, **options)
        return subprocess.Popen(command, **options)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
