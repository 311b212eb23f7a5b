"""One benchmark run at one library size. Its stages share a data directory, in order."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import classical_library, music_files, synthetic_data
from benchmarks.performance.results import Results
from benchmarks.processes import SEGUE_EXECUTABLE, ResourceUsage, measure_command
from engine.library.track import Tags

PLAYS_PER_TRACK = 10


class LibraryShape(NamedTuple):
    """A kind of synthetic library. Each `int` parameter is a track count."""

    name: str
    generate_library: Callable[[int], list[Tags]]
    get_relative_path: Callable[[Tags], str]
    write_music_files: Callable[[Path, int], Path]


POPULAR_SHAPE = LibraryShape(
    "popular",
    synthetic_data.generate_library,
    synthetic_data.get_relative_path,
    music_files.write_music_files,
)
CLASSICAL_SHAPE = LibraryShape(
    "classical",
    classical_library.generate_library,
    classical_library.get_relative_path,
    classical_library.write_music_files,
)


@dataclass
class Trial:
    shape: LibraryShape
    track_count: int
    cache_directory: Path  # Generated input files, which are reused between runs.
    temporary_directory: Path
    results: Results

    @property
    def data_directory(self) -> Path:
        return self.temporary_directory / "data"

    @property
    def output_path(self) -> Path:
        return self.temporary_directory / "output"

    @property
    def play_count(self) -> int:
        return PLAYS_PER_TRACK * self.track_count

    @cached_property
    def library(self) -> list[Tags]:
        return self.shape.generate_library(self.track_count)

    @cached_property
    def music_directory(self) -> Path:
        return self.shape.write_music_files(self.get_cache_path("music"), self.track_count)

    def get_cache_path(self, name: str) -> Path:
        return self.cache_directory / f"{self.shape.name}-{name}-{self.track_count}"

    def record_usage(self, feature: str, usage: ResourceUsage) -> None:
        self.results.record_usage(feature, self.track_count, usage)

    def record_ratio(
        self, name: str, numerator: ResourceUsage, denominator: ResourceUsage, target: str
    ) -> None:
        self.results.record_ratio(name, self.track_count, numerator, denominator, target)

    def run_segue(self, feature: str, *arguments: object, run_count: int = 1) -> ResourceUsage:
        """Run `segue ARGUMENTS` `run_count` times, and record the fastest run under `feature`."""
        usage = min(
            measure_command(
                SEGUE_EXECUTABLE,
                *arguments,
                data_directory=self.data_directory,
                output_path=self.output_path,
            )
            for _ in range(run_count)
        )
        self.record_usage(feature, usage)
        return usage

    def read_json_output(self) -> Any:
        """Parse the standard output of the last `run_segue` call."""
        return json.loads(self.output_path.read_bytes())
