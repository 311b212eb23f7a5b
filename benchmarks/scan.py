"""Compares scanning with MPD, beets and a plain directory walk, on the same files in a warm cache.

python -m benchmarks.scan [--files 10000] [--folder CACHE_DIRECTORY] [--beet EXECUTABLE]
"""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import mpd

from benchmarks.music_files import write_music_files
from benchmarks.processes import (
    SEGUE_EXECUTABLE,
    ResourceUsage,
    measure_command,
    read_process_usage,
)
from engine.engine import Engine

BEET_EXECUTABLE = str(Path(sys.executable).with_name("beet"))

# Takes the music directory and an empty data directory. Returns the number of tracks found, and
# the resources used until all of them were stored.
type Scanner = Callable[[Path, Path], tuple[int, ResourceUsage]]


def scan_with_segue(music_directory: Path, data_directory: Path) -> tuple[int, ResourceUsage]:
    output_path = data_directory / "counts"
    command = (SEGUE_EXECUTABLE, "scan", "--json", music_directory)
    usage = measure_command(*command, data_directory=data_directory, output_path=output_path)
    return json.loads(output_path.read_bytes())["tracks"], usage


def scan_with_mpd(music_directory: Path, data_directory: Path) -> tuple[int, ResourceUsage]:
    """Start MPD without a database, which makes it scan immediately."""
    socket_path = data_directory / "socket"
    config_path = data_directory / "mpd.conf"
    config_path.write_text(
        f'music_directory "{music_directory}"\n'
        f'db_file "{data_directory}/db"\n'
        f'bind_to_address "{socket_path}"\n'
        'zeroconf_enabled "no"\naudio_output {\ntype "null"\nname "null"\n}\n'
    )
    start_time = time.perf_counter()
    with subprocess.Popen(["mpd", "--no-daemon", config_path], stderr=subprocess.DEVNULL) as server:
        try:
            while not socket_path.exists() and server.poll() is None:
                time.sleep(0.005)
            client = mpd.MPDClient()
            client.connect(str(socket_path))
            while "updating_db" in client.status():
                client.idle("update")
            usage = read_process_usage(server.pid, time.perf_counter() - start_time)
            track_count = int(client.stats()["songs"])
            client.disconnect()
            return track_count, usage
        finally:
            server.terminate()


def create_beets_scanner(executable: str) -> Scanner:
    def scan_with_beets(music_directory: Path, data_directory: Path) -> tuple[int, ResourceUsage]:
        (data_directory / "config.yaml").write_text(f"directory: {data_directory}\nplugins: []\n")
        command = ("env", f"BEETSDIR={data_directory}", executable, "import", "-A", "-C", "-W")
        usage = measure_command(*command, music_directory, data_directory=data_directory)
        with closing(sqlite3.connect(data_directory / "library.db")) as connection:
            return connection.execute("SELECT count(*) FROM items").fetchone()[0], usage

    return scan_with_beets


def measure_first_scan(
    scanner: Scanner, music_directory: Path, file_count: int, data_directory: Path, run_count: int
) -> ResourceUsage:
    """Return the fastest of `run_count` scans. The last database remains in `data_directory`."""
    usages = []
    for _ in range(run_count):
        shutil.rmtree(data_directory, ignore_errors=True)
        data_directory.mkdir()
        track_count, usage = scanner(music_directory, data_directory)
        if track_count != file_count:
            raise SystemExit(f"{scanner.__name__} found {track_count} of {file_count} files")
        usages.append(usage)
    return min(usages)


def measure_rescan_and_walk(
    music_directory: Path, data_directory: Path, run_count: int
) -> tuple[ResourceUsage, ResourceUsage]:
    """Return the fastest in-process rescan of unchanged files, and the fastest plain walk."""
    rescans = []
    walks = []
    with closing(Engine(data_directory)) as engine:
        scanner = engine.scanner
        for _ in range(run_count):
            rescans.append(_measure_call(scanner.scan_directories))
            walks.append(_measure_call(lambda: _stat_files(str(music_directory))))
    return min(rescans), min(walks)


def _stat_files(directory: str) -> None:
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_dir():
                _stat_files(entry.path)
            else:
                entry.stat()


def _measure_call(function: Callable[[], object]) -> ResourceUsage:
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    function()
    return ResourceUsage(time.perf_counter() - start_time, 0, time.process_time() - start_cpu_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--folder", type=Path, help="directory that caches the generated files")
    parser.add_argument("--beet", default=BEET_EXECUTABLE)
    arguments = parser.parse_args()
    file_count = arguments.files
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory = Path(temporary_directory, "data")
        peer_directory = Path(temporary_directory, "peer")
        cache_directory = (arguments.folder or Path(temporary_directory)).absolute()
        music_directory = cache_directory / f"popular-music-{file_count}"
        write_music_files(music_directory, file_count)
        segue = measure_first_scan(scan_with_segue, music_directory, file_count, data_directory, 3)
        print(f"Segue {segue.seconds:8.2f} s, {segue.cpu_seconds:.2f} s of CPU", flush=True)
        for executable, scanner, run_count in (
            ("mpd", scan_with_mpd, 3),
            (arguments.beet, create_beets_scanner(arguments.beet), 1),
        ):
            if shutil.which(executable):
                peer = measure_first_scan(
                    scanner, music_directory, file_count, peer_directory, run_count
                )
                print(
                    f"{Path(executable).name:6}{peer.seconds:8.2f} s,"
                    f" {peer.cpu_seconds:.2f} s of CPU: {peer.seconds / segue.seconds:.2f}×"
                    f" and {peer.cpu_seconds / segue.cpu_seconds:.2f}× Segue's"
                )
        rescan, walk = measure_rescan_and_walk(music_directory, data_directory, run_count=9)
        print(f"A rescan takes {rescan.seconds / walk.seconds:.2f}× a bare walk")


if __name__ == "__main__":
    main()
