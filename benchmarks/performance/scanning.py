"""Benchmarks of loading the library: from files, compared with MPD and beets, and from MPD."""

import os
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

from benchmarks.performance.trial import Trial
from benchmarks.players import measure_client_baseline, wait_for_mpd_sync
from benchmarks.processes import SEGUE_EXECUTABLE, ResourceUsage, read_process_usage
from benchmarks.scan import (
    create_beets_scanner,
    measure_first_scan,
    measure_rescan_and_walk,
    scan_with_mpd,
    scan_with_segue,
)
from engine.engine import Engine
from tests.support.mpd_server import MpdServer

MAX_BEETS_TRACK_COUNT = 1000


def measure_scanning(trial: Trial, beet_executable: str) -> None:
    music_directory = trial.music_directory
    track_count = trial.track_count
    peer_directory = trial.temporary_directory / "peer"
    run_count = 3 if track_count <= 10_000 else 1
    paths = sorted(filter(Path.is_file, music_directory.glob("*/**/*")))
    sheet_paths = [path for path in paths if path.suffix == ".cue"]
    file_count = len(paths) - len(sheet_paths)
    for path in paths:
        path.read_bytes()  # Warms the page cache, so that the first scanner is not penalized.

    segue_usage = measure_first_scan(
        scan_with_segue, music_directory, track_count, trial.data_directory, run_count
    )
    trial.record_usage("`scan`, first", segue_usage)
    if track_count <= MAX_BEETS_TRACK_COUNT and shutil.which(beet_executable):
        scanner = create_beets_scanner(beet_executable)
        beets_usage = measure_first_scan(scanner, music_directory, file_count, peer_directory, 1)
        trial.record_ratio("beets' import ÷ first scan", beets_usage, segue_usage, "at least 12")
    if shutil.which("mpd"):
        mpd_usage = measure_first_scan(
            scan_with_mpd, music_directory, track_count, peer_directory, run_count
        )
        trial.record_ratio("MPD's update ÷ first scan", mpd_usage, segue_usage, "at least 3")
        sync_usage, client_usage = _measure_mpd_sync(music_directory, peer_directory)
        trial.record_usage("`follow mpd`, reading its library", sync_usage)
        trial.record_ratio(
            "Reading MPD's library ÷ python-mpd2 alone", sync_usage, client_usage, "at most 3"
        )

    rescan, walk = measure_rescan_and_walk(music_directory, trial.data_directory, 3 * run_count)
    trial.record_ratio("Rescan ÷ a bare walk", rescan, walk, "at most 3")
    trial.run_segue("`scan`, nothing changed", "scan", run_count=run_count)
    for path in paths[::100]:
        path.touch()
    trial.run_segue("`scan`, 1% changed", "scan")
    if sheet_paths:
        for path in sheet_paths:
            path.touch()
        trial.run_segue("`scan`, every cue sheet changed", "scan")


def _measure_mpd_sync(
    music_directory: Path, mpd_directory: Path
) -> tuple[ResourceUsage, ResourceUsage]:
    """Measure `segue follow mpd` reading the database in `mpd_directory` into an empty store.

    Return its usage, and that of python-mpd2 listing the same songs.
    """
    data_directory = mpd_directory / "data"
    command = [SEGUE_EXECUTABLE, "follow", "mpd"]
    server = MpdServer(mpd_directory, music_directory).start()
    environment = os.environ | {"SEGUE_HOME": str(data_directory), "MPD_HOST": server.socket_path}
    try:
        client_usage = measure_client_baseline(server, data_directory)
        with closing(Engine(data_directory)) as engine:
            start_time = time.perf_counter()
            with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
                try:
                    wait_for_mpd_sync(engine, process, poll_interval_seconds=0.02)
                    elapsed_seconds = time.perf_counter() - start_time
                    return read_process_usage(process.pid, elapsed_seconds), client_usage
                finally:
                    process.terminate()
    finally:
        server.stop()
