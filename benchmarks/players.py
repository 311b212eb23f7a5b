"""Measures `segue follow mpd` on a large library: the initial sync, and CPU use when idle.

    python -m benchmarks.players [SONGS]

MPD is given a synthetic database and no files, like a server on another machine. Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.processes import (
    SEGUE_EXECUTABLE,
    ResourceUsage,
    measure_command,
    read_process_usage,
)
from engine.engine import Engine
from player_ext.mpd.library_sync import MpdSyncState
from player_ext.mpd.song_listing import PAGE_SIZE
from tests.support.mpd_server import MpdServer

TRACKS_PER_ALBUM = 10
SETTLE_SECONDS = 10
IDLE_SECONDS = 30
_TAG_NAMES = ("Artist", "Album", "AlbumArtist", "Title", "Track", "Genre", "Date")
_BASELINE_SCRIPT = f"""
import itertools, sys, mpd
client = mpd.MPDClient()
client.connect(sys.argv[1])
for offset in itertools.count(0, {PAGE_SIZE}):
    if not client.find('(modified-since "0")', "window", (offset, offset + {PAGE_SIZE})):
        break
"""


def write_mpd_database(path: Path, song_count: int) -> None:
    lines = ["info_begin", "format: 2", "mpd_version: 0.23.0", "fs_charset: UTF-8"]
    lines += [*(f"tag: {name}" for name in _TAG_NAMES), "info_end"]
    for album in range(song_count // TRACKS_PER_ALBUM):
        lines += [f"directory: Album {album}", f"begin: Album {album}"]
        for number in range(1, TRACKS_PER_ALBUM + 1):
            lines += [f"song_begin: {number:02}.flac", "Time: 200.0", f"Track: {number}"]
            lines += [f"Artist: Artist {album // 4}", f"Album: Album {album}", "Genre: Rock"]
            lines += [f"Title: Song {number} of {album}", "mtime: 1700000000", "song_end"]
        lines.append(f"end: Album {album}")
    path.write_text("\n".join(lines) + "\n")


def measure_client_baseline(server: MpdServer, directory: Path) -> ResourceUsage:
    """Measure a process that lists every song with python-mpd2, and stores nothing."""
    command = (sys.executable, "-c", _BASELINE_SCRIPT, server.socket_path)
    return measure_command(*command, data_directory=directory)


def measure_follow_command(data_directory: Path, server: MpdServer) -> None:
    environment = os.environ | {"SEGUE_HOME": str(data_directory), "MPD_HOST": server.socket_path}
    with closing(Engine(data_directory)) as engine:
        with subprocess.Popen([SEGUE_EXECUTABLE, "follow", "mpd"], env=environment) as process:
            try:
                wait_for_mpd_sync(engine, process, poll_interval_seconds=0.2)
                _, peak_mb, cpu_seconds = read_process_usage(process.pid)
                print(f"Start-up and first sync: {cpu_seconds:.1f} s of CPU, {peak_mb:.0f} MB")
                time.sleep(SETTLE_SECONDS)
                cpu_before = read_process_usage(process.pid).cpu_seconds
                time.sleep(IDLE_SECONDS)
                idle_cpu_seconds = read_process_usage(process.pid).cpu_seconds - cpu_before
                print(f"Idle: {idle_cpu_seconds / IDLE_SECONDS:.2%} of a core")
            finally:
                process.terminate()
        print(f"Tracks in the store: {len(engine.tracks.get_all_tracks()):,}")


def wait_for_mpd_sync(
    engine: Engine, process: subprocess.Popen[bytes], poll_interval_seconds: float
) -> None:
    """Block until `process` has stored MPD's library, or has exited."""
    while process.poll() is None and not engine.settings.get_section(MpdSyncState).version:
        time.sleep(poll_interval_seconds)


def main(song_count: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "music").mkdir()
        write_mpd_database(directory / "db", song_count)
        extra_config = f'metadata_to_use "{",".join(_TAG_NAMES)}"'
        server = MpdServer(directory, directory / "music", extra_config).start()
        try:
            baseline = measure_client_baseline(server, directory)
            print(f"python-mpd2 alone, listing every song: {baseline.cpu_seconds:.1f} s of CPU")
            measure_follow_command(directory / "data", server)
        finally:
            server.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
