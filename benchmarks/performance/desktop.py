"""Benchmarks of the window, on the data directory that the commands populated and trained."""

from contextlib import closing

from benchmarks.performance.trial import Trial
from benchmarks.processes import ResourceUsage
from benchmarks.window import PROBE_ARGUMENTS, run_probe
from engine.engine import Engine

START_COUNT = 3
SCANNED_FILE_COUNT = 1000
BYTES_PER_MB = 2**20
_MILESTONE_LABELS = {
    "usable": "start",
    "recommendations": "first picks",
    "mixes": "Home with its mixes",
}


def measure_window(trial: Trial) -> None:
    with closing(Engine(trial.data_directory)) as engine:
        engine.backups.create_backup_if_due()  # Weekly, so it is not part of a typical start.
    reports = [run_probe(trial.data_directory, *PROBE_ARGUMENTS) for _ in range(START_COUNT)]
    for milestone, label in _MILESTONE_LABELS.items():
        fastest = min(
            ResourceUsage(report[milestone], report["peak_bytes"] / BYTES_PER_MB)
            for report in reports
        )
        trial.record_usage(f"Window: {label}", fastest)
    music_directory = trial.shape.write_music_files(
        trial.cache_directory / f"{trial.shape.name}-more-music", SCANNED_FILE_COUNT
    )
    report = run_probe(trial.data_directory, *PROBE_ARGUMENTS, str(music_directory))
    for phase, seconds in report["slowest_steps"].items():
        usage = ResourceUsage(seconds, report["peak_bytes"] / BYTES_PER_MB)
        trial.record_usage(f"Window: {phase}, slowest step", usage)
    for phase, (longest_stall, without_waits) in report["max_stalls"].items():
        # The CPU time field holds the stall without the time spent waiting for a core.
        usage = ResourceUsage(longest_stall, report["peak_bytes"] / BYTES_PER_MB, without_waits)
        trial.record_usage(f"Window: longest stall {phase}", usage)
