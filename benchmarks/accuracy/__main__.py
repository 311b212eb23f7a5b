"""Compares Segue with peers and ablations: `python -m benchmarks.accuracy DATA [train|test]`.

The first 80% of each history tunes the model. The rest is replayed through the whole pipeline.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.accuracy.evaluation import evaluate_listener
from benchmarks.data import list_listener_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("group", nargs="?", default="test", choices=["train", "test"])
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        files = list_listener_files(arguments.data, arguments.group)
        listeners = list(pool.map(evaluate_listener, files))
    means = {key: np.mean([results[key] for results in listeners]) for key in listeners[0]}
    columns = sorted({column for _, column in means})
    print("| Method |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in dict.fromkeys(name for name, _ in means):
        cells = [f"{means[name, c]:.3f}" if (name, c) in means else "" for c in columns]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
