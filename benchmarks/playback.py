"""Records the built-in player through a PulseAudio null sink, and measures gaps and dropouts.

    python -m benchmarks.playback [--tracks 100000] [--seconds 60] [--cache CACHE_DIRECTORY]

A tone is split across two files or two cue ranges. Then a longer one plays while this process
scans, trains and answers requests on a synthetic library. `--seconds 0` omits that part.
"""

import argparse
import os
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PySide6.QtCore import QCoreApplication

from benchmarks.music_files import write_music_files
from benchmarks.window import SCANNED_FILE_COUNT, prepare_data_directory
from engine.engine import Engine
from engine.errors import CancelledError
from engine.library.track import Origin, Tags, Track
from engine.parsing.uris import TimeRange, add_time_range, path_to_uri
from player_ext.builtin.player import BuiltinPlayer
from player_ext.events import TrackEnded
from tests.support.audio import SAMPLE_RATE, generate_tone, write_audio
from tests.support.players import wait_until
from tests.support.pulse_server import PulseServer, run_pulse_server
from ui.desktop.app import SWITCH_INTERVAL_SECONDS

FORMATS = ("flac", "mp3", "opus", "m4a")
TONE_SECONDS = 6
SPLIT_SECONDS = 3.013
SILENCE_THRESHOLD = 0.01
# The tone stays under the threshold for two samples at each zero crossing.
MIN_SILENCE_SAMPLES = 8


def record_playback(server: PulseServer, engine: Engine, uris: Sequence[str]) -> np.ndarray:
    """Play `uris`, and return the recording from its first audible sample to its last."""
    tracks = [Track(0, uri, Origin.FILE, True, 0, Tags("Tone")) for uri in uris]
    ended_events = []
    with (
        closing(BuiltinPlayer(engine)) as player,
        server.record_sink() as read_samples,
    ):
        player.add_event_handler(
            lambda event: isinstance(event, TrackEnded) and ended_events.append(event)
        )
        player.play_now(tracks)
        wait_until(lambda: len(ended_events) == len(tracks), timeout_seconds=3600)
        wait_until(lambda: not read_samples()[-SAMPLE_RATE // 4 :].any())
        samples = read_samples()
    audible_indices = np.flatnonzero(np.abs(samples) > SILENCE_THRESHOLD)
    return samples[audible_indices[0] : audible_indices[-1] + 2]


def print_result(label: str, samples: np.ndarray, expected_seconds: float) -> None:
    run_lengths = np.diff(np.flatnonzero(np.abs(samples) > SILENCE_THRESHOLD)) - 1
    silences = run_lengths[run_lengths >= MIN_SILENCE_SAMPLES]
    extra_count = len(samples) - round(expected_seconds * SAMPLE_RATE)
    silence_ms = 1000 * silences.sum() / SAMPLE_RATE
    print(f"{label:<24}{len(silences):>10}{silence_ms:>12.1f}{extra_count:>16}", flush=True)


def measure_gaps(server: PulseServer, directory: Path) -> None:
    tone = generate_tone(TONE_SECONDS)
    parts = np.split(tone, [round(SPLIT_SECONDS * SAMPLE_RATE)])
    with closing(Engine(directory / "empty")) as engine:
        for extension in FORMATS:
            file_uris = [
                path_to_uri(write_audio(directory / f"{index}.{extension}", samples=part))
                for index, part in enumerate(parts)
            ]
            uri = path_to_uri(write_audio(directory / f"album.{extension}", samples=tone))
            time_ranges = (TimeRange(0, SPLIT_SECONDS), TimeRange(SPLIT_SECONDS))
            range_uris = [add_time_range(uri, time_range) for time_range in time_ranges]
            for label, uris in (("files", file_uris), ("cue ranges", range_uris)):
                samples = record_playback(server, engine, uris)
                print_result(f"{extension}, two {label}", samples, TONE_SECONDS)


def measure_dropouts(
    server: PulseServer, directory: Path, cache_directory: Path, track_count: int, seconds: int
) -> None:
    template_directory = cache_directory / f"home-{track_count}"
    prepare_data_directory(template_directory, track_count)
    music_directory = write_music_files(cache_directory / "music", SCANNED_FILE_COUNT)
    parts = np.array_split(generate_tone(seconds), len(FORMATS))
    uris = [
        path_to_uri(write_audio(directory / f"long.{extension}", samples=part))
        for extension, part in zip(FORMATS, parts, strict=True)
    ]
    stop_event = threading.Event()
    run_counts: Counter[str] = Counter()

    def repeat_job(name: str, job: Callable[[], object]) -> None:
        with suppress(CancelledError):
            while not stop_event.is_set():
                job()
                run_counts[name] += 1

    with closing(Engine(shutil.copytree(template_directory, directory / "data"))) as engine:
        jobs = {
            "scans": lambda: engine.scanner.scan_directories([music_directory]),
            "trainings": lambda: engine.recommender.train_model(stop=stop_event),
            "answers": lambda: engine.recommendations.get_next_up(10, at=time.time()),
        }
        threads = [threading.Thread(target=repeat_job, args=item) for item in jobs.items()]
        for thread in threads:
            thread.start()
        try:
            samples = record_playback(server, engine, uris)
            completed_jobs = ", ".join(f"{run_counts[name]} {name}" for name in jobs)
        finally:
            stop_event.set()
            for thread in threads:
                thread.join()
    print_result(f"{seconds} s under load", samples, seconds)
    print(f"Completed meanwhile, at {track_count:,} tracks: {completed_jobs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--cache", type=Path, help="directory that caches the generated data")
    arguments = parser.parse_args()
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    with tempfile.TemporaryDirectory() as name, run_pulse_server(Path(name)) as server:
        directory = Path(name)
        os.environ.update(server.environment)
        app = QCoreApplication()
        print(f"{'':<24}{'silences':>10}{'total ms':>12}{'extra samples':>16}")
        measure_gaps(server, directory)
        if arguments.seconds:
            cache_directory = (arguments.cache or directory).absolute()
            measure_dropouts(
                server, directory, cache_directory, arguments.tracks, arguments.seconds
            )
        app.shutdown()


if __name__ == "__main__":
    main()
