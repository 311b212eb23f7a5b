"""Measures the window's start-up time, longest UI-thread stall and memory, on a synthetic library.

    python -m benchmarks.window [--tracks 100000] [--folder CACHE_DIRECTORY]

The history has five plays per track. The window is offscreen if there is no display.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.music_files import write_music_files
from benchmarks.stall_monitor import Interval, monitor_machine_pauses, subtract_pauses
from benchmarks.synthetic_data import populate_store
from benchmarks.window_probe import LONG_STALL_SECONDS
from engine.engine import Engine

START_COUNT = 5
PLAYS_PER_TRACK = 5
SCANNED_FILE_COUNT = 4000
STALL_TARGET_MS = 50
PROBE_ARGUMENTS = ("-m", "benchmarks.window_probe")
EMPTY_WINDOW_SCRIPT = """
import json, os, time
from PySide6.QtWidgets import QApplication, QMainWindow
class EmptyWindow(QMainWindow):
    def paintEvent(self, event):
        print(json.dumps({"usable": time.time()}), flush=True)
        os._exit(0)
app = QApplication([])
window = EmptyWindow()
window.resize(1280, 720)
window.show()
app.exec()
"""


def prepare_data_directory(data_directory: Path, track_count: int) -> None:
    """Create a populated store with a trained model, a snapshot and mixes, unless one exists."""
    completion_marker = data_directory / "ready"
    if completion_marker.exists():
        return
    shutil.rmtree(data_directory, ignore_errors=True)
    with closing(Engine(data_directory)) as engine:
        engine.audio.set_enabled(False)  # There are no files to analyze.
        populate_store(engine, track_count, PLAYS_PER_TRACK * track_count)
        engine.recommender.train_model()
        engine.saved_mixes.list_mixes(time.time())
        engine.backups.create_backup_if_due()
    completion_marker.touch()


def run_probe(data_directory: Path, *python_arguments: str) -> dict[str, Any]:
    """Run Python and return the JSON that it prints, with timestamps relative to its launch."""
    environment = os.environ | {
        "SEGUE_HOME": str(data_directory),
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={data_directory}/no-bus",
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has cached bytecode.
    environment.setdefault("XDG_RUNTIME_DIR", str(data_directory))
    if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    launch_time = time.time()
    output = subprocess.check_output([sys.executable, *python_arguments], env=environment)
    report = json.loads(output)
    for milestone in report.keys() & {"usable", "recommendations", "mixes"}:
        report[milestone] -= launch_time
    return report


def measure_startup(data_directory: Path, start_count: int) -> None:
    empty_reports = []
    reports = []
    for _ in range(start_count):
        empty_reports.append(run_probe(data_directory, "-c", EMPTY_WINDOW_SCRIPT))
        reports.append(run_probe(data_directory, *PROBE_ARGUMENTS))
    empty_seconds = min(report["usable"] for report in empty_reports)
    usable_seconds = min(report["usable"] for report in reports)
    recommendation_seconds = min(report["recommendations"] for report in reports)
    print(f"empty window {empty_seconds:8.2f} s")
    print(f"usable       {usable_seconds:8.2f} s (target: {2 * empty_seconds + 0.5:.2f})")
    print(
        f"first picks  {recommendation_seconds:8.2f} s (target: {1.5 * usable_seconds:.2f})",
        flush=True,
    )


def print_stalls(report: dict[str, Any], pauses: list[Interval]) -> None:
    longest_pause = max((end - start for start, end in pauses), default=0)
    print(f"machine pauses {len(pauses):6} (the longest: {longest_pause * 1000:.0f} ms)")
    print(f"longest stall in ms (target: {STALL_TARGET_MS})")
    print(f"{'whole':>32}{'less waits for a core':>24}{'less machine pauses':>22}")
    for phase, (longest_stall, without_waits) in report["max_stalls"].items():
        corrected_stalls = [
            subtract_pauses((start, end), pauses)
            for stall_phase, start, end in report["long_stalls"]
            if stall_phase == phase
        ]
        without_pauses = max([min(longest_stall, LONG_STALL_SECONDS), *corrected_stalls])
        print(
            f"  {phase:<24}{longest_stall * 1000:6.0f}{without_waits * 1000:24.0f}"
            f"{without_pauses * 1000:22.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="directory that caches the generated data")
    parser.add_argument("--starts", type=int, default=START_COUNT)
    arguments = parser.parse_args()
    track_count = arguments.tracks
    with tempfile.TemporaryDirectory() as temporary_directory:
        cache_directory = (arguments.folder or Path(temporary_directory)).absolute()
        template_directory = cache_directory / f"home-{track_count}"
        prepare_data_directory(template_directory, track_count)
        music_directory = write_music_files(cache_directory / "music", SCANNED_FILE_COUNT)
        data_directory = shutil.copytree(template_directory, Path(temporary_directory, "data"))
        play_count = PLAYS_PER_TRACK * track_count
        print(f"{track_count:,} tracks, {play_count:,} plays; best of {arguments.starts} starts")
        measure_startup(data_directory, arguments.starts)
        with monitor_machine_pauses() as pauses:
            report = run_probe(data_directory, *PROBE_ARGUMENTS, str(music_directory))
    print_stalls(report, pauses)
    target_mb = 300 if track_count <= 10_000 else 700
    print(f"peak memory  {report['peak_bytes'] / 1e6:8.0f} MB (target: {target_mb})")


if __name__ == "__main__":
    main()
