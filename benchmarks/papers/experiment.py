"""What the experiments share: command-line options, a resumable result cache and table output."""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from engine.recommend.arrays import Array

SEED = 0
RESULTS_DIRECTORY = Path("build/papers")


@dataclass(frozen=True)
class Experiment:
    dataset_directory: Path
    results_directory: Path = RESULTS_DIRECTORY
    quick: bool = False
    name_pattern: str = ""  # Only results whose names match this regex are computed.

    @classmethod
    def from_arguments(cls, description: str | None) -> Experiment:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the dataset directory")
        parser.add_argument(
            "--results", type=Path, default=RESULTS_DIRECTORY, help="directory of cached results"
        )
        parser.add_argument("--quick", action="store_true", help="run on a small subset")
        parser.add_argument(
            "--only", default="", metavar="REGEX", help="compute only the matching results"
        )
        arguments = parser.parse_args()
        if not (arguments.data / "listeners").is_dir():
            parser.error(f"dataset directory {arguments.data} has no `listeners` subdirectory")
        threadpool_limits(1)  # Fixes the order of summation, so that seeded runs are reproducible.
        return cls(arguments.data, arguments.results, arguments.quick, arguments.only)

    @property
    def output_directory(self) -> Path:
        return self.results_directory / ("quick" if self.quick else "full")

    def load_or_compute(self, name: str, compute_result: Callable[[], Array]) -> Array | None:
        """Return the cached result `name`, calling `compute_result` if there is none.

        Returns None if it is not cached and `name` does not match `name_pattern`.
        """
        path = self.output_directory / f"{re.sub(r'[^A-Za-z0-9/]+', '-', name).strip('-')}.npy"
        if not path.exists():
            if not re.search(self.name_pattern, name):
                return None
            start_time = time.monotonic()
            result = compute_result()
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_suffix(".part.npy")
            np.save(temporary_path, result)
            temporary_path.replace(path)
            print(f"{name}: {time.monotonic() - start_time:.1f} s", file=sys.stderr)
        return np.load(path)

    def save_metrics(self, name: str, metrics: object) -> None:
        """Write `metrics` as JSON, for `benchmarks.papers.plot`."""
        self.output_directory.mkdir(parents=True, exist_ok=True)
        (self.output_directory / f"{name}.json").write_text(json.dumps(metrics))


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")


def format_metric(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")
