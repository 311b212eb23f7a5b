"""Times every feature through the command line, the plugin protocol and the window. Linux only.

The synthetic history has ten plays per track. The output is Markdown tables of time, peak memory
and growth, and of the targets that are relative to other programs.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.performance.commands import measure_commands, measure_destructive_commands
from benchmarks.performance.desktop import measure_window
from benchmarks.performance.protocol import measure_protocol
from benchmarks.performance.results import Results
from benchmarks.performance.scanning import measure_scanning
from benchmarks.performance.trial import CLASSICAL_SHAPE, POPULAR_SHAPE, Trial
from benchmarks.scan import BEET_EXECUTABLE

OPTIONAL_STAGES = {"window": measure_window, "protocol": measure_protocol}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sizes",
        type=int,
        nargs="*",
        default=[1000, 10_000, 100_000],
        help="track counts of the popular music library (default: %(default)s)",
    )
    parser.add_argument(
        "--classical-sizes",
        type=int,
        nargs="*",
        default=[1000, 10_000],
        help="track counts of the classical library (default: %(default)s)",
    )
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "segue-benchmarks"),
        help="directory that caches the generated files (default: %(default)s)",
    )
    parser.add_argument("--beet", default=BEET_EXECUTABLE, help="path of the beets executable")
    parser.add_argument("--without", nargs="+", default=[], choices=list(OPTIONAL_STAGES))
    parser.add_argument("--rounds", type=int, default=1, help="report the fastest of this many")
    arguments = parser.parse_args()
    cache_directory = arguments.folder.absolute()
    sizes_by_shape = {POPULAR_SHAPE: arguments.sizes, CLASSICAL_SHAPE: arguments.classical_sizes}
    for shape, sizes in sizes_by_shape.items():
        results = Results()
        for track_count in sizes * arguments.rounds:
            with tempfile.TemporaryDirectory() as directory:
                trial = Trial(shape, track_count, cache_directory, Path(directory), results)
                measure_scanning(trial, arguments.beet)
                measure_commands(trial)
                for name, measure_stage in OPTIONAL_STAGES.items():
                    if name not in arguments.without:
                        measure_stage(trial)
                measure_destructive_commands(trial)
        if sizes:
            print(f"## The {shape.name} library\n\n{results.format_tables()}\n", flush=True)


if __name__ == "__main__":
    main()
