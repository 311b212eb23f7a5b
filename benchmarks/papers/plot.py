"""Plots the metrics that the two experiments saved in their results directory."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from benchmarks.papers.experiment import RESULTS_DIRECTORY

PAPER_WALK = "RW-hybrid, Jaccard, 2"  # The variant that the paper selects.

type MetricTables = dict[str, dict[str, list[float]]]  # By table title, then by method.


def get_bar_color(method: str) -> str:
    if method.startswith("Segue"):
        return "#d9650f"
    return "#2b6cb0" if method.startswith(("RW-", "Interest-aware")) else "#a0a8b3"


def draw_bars(axes: Axes, title: str, values: dict[str, float]) -> None:
    bars = axes.barh(list(values), list(values.values()), color=list(map(get_bar_color, values)))
    axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8)
    axes.set(title=title, xticks=[], xlim=(0, 1.3 * max(values.values())))
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def plot_next_track(figure: SubFigure, tables: MetricTables) -> None:
    figure.suptitle("Next track on lastfm-1K (embeddings at D = 64)", weight="bold")
    rows = {
        method.removesuffix(", D = 64"): metrics
        for method, metrics in tables["Mean of the listeners"].items()
        if not method.startswith("Leaking") and not method.endswith(("D = 16", "D = 32"))
    }
    recall_axes, mrr_axes = figure.subplots(1, 2, sharey=True)
    draw_bars(recall_axes, "Recall@10", {method: metrics[0] for method, metrics in rows.items()})
    draw_bars(mrr_axes, "MRR@10", {method: metrics[2] for method, metrics in rows.items()})


def plot_continuation(figure: SubFigure, tables: MetricTables) -> None:
    figure.suptitle("Playlist continuation: MRR at 100", weight="bold")
    all_axes = figure.subplots(1, len(tables), sharey=True)
    for axes, (title, rows) in zip(all_axes, tables.items(), strict=True):
        methods = (name for name in rows if name == PAPER_WALK or not name.startswith("RW-"))
        draw_bars(axes, title, {method: rows[method][1] for method in methods})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--results", type=Path, default=RESULTS_DIRECTORY)
    arguments = parser.parse_args()
    directory = arguments.results / "full"
    figure = plt.figure(figsize=(10, 7), layout="constrained")
    upper, lower = figure.subfigures(2)
    plot_next_track(upper, json.loads((directory / "next_track.json").read_text()))
    plot_continuation(lower, json.loads((directory / "continuation.json").read_text()))
    figure.savefig(arguments.output_path, dpi=100)


if __name__ == "__main__":
    main()
