"""Collects measurements and formats them as Markdown tables."""

import math
import sys
from collections import defaultdict
from itertools import pairwise

from benchmarks.processes import ResourceUsage

# The targets for a tenfold increase in library size.
MAX_TIME_GROWTH = 12
MAX_MEMORY_GROWTH = 10

type UsagePair = tuple[ResourceUsage, ResourceUsage]


class Results:
    """Measurements by library size. If one is recorded in several rounds, the fastest is kept."""

    def __init__(self) -> None:
        self._usages: dict[str, dict[int, ResourceUsage]] = defaultdict(dict)
        self._ratios: dict[tuple[str, str], dict[int, UsagePair]] = defaultdict(dict)

    def record_usage(self, feature: str, track_count: int, usage: ResourceUsage) -> None:
        by_size = self._usages[feature]
        by_size[track_count] = min(usage, by_size.get(track_count, usage))
        print(f"{track_count:>9,}  {feature}: {_format_usage(usage)}", file=sys.stderr, flush=True)

    def record_ratio(
        self,
        name: str,
        track_count: int,
        numerator: ResourceUsage,
        denominator: ResourceUsage,
        target: str,
    ) -> None:
        by_size = self._ratios[name, target]
        best_numerator, best_denominator = by_size.get(track_count, (numerator, denominator))
        by_size[track_count] = (min(numerator, best_numerator), min(denominator, best_denominator))
        ratio = _format_ratio(numerator, denominator)
        print(f"{track_count:>9,}  {name}: {ratio}, {target}", file=sys.stderr, flush=True)

    def format_tables(self) -> str:
        sizes = sorted({size for by_size in self._usages.values() for size in by_size})
        size_headings = [f"{size:,} tracks" for size in sizes]
        ratio_rows = []
        for (name, target), pairs in self._ratios.items():
            cells = (_format_ratio(*pairs[size]) if size in pairs else "" for size in sizes)
            ratio_rows.append([name, *cells, target])
        usage_rows = []
        for feature, usages in self._usages.items():
            cells = (_format_usage(usages[size]) if size in usages else "" for size in sizes)
            usage_rows.append([feature, *cells, _format_growth(usages)])
        ratio_table = _format_table(["Side by side", *size_headings, "Target"], ratio_rows)
        usage_table = _format_table(["Feature", *size_headings, "Growth"], usage_rows)
        return f"{ratio_table}\n\n{usage_table}"


def _format_ratio(numerator: ResourceUsage, denominator: ResourceUsage) -> str:
    wall_ratio = numerator.seconds / denominator.seconds
    cpu_ratio = numerator.cpu_seconds / denominator.cpu_seconds
    return f"{wall_ratio:.2f} ({cpu_ratio:.2f})"


def _format_usage(usage: ResourceUsage) -> str:
    """Return the wall-clock time, the CPU time in parentheses, and the peak memory."""
    scale, unit = (1, "s") if max(usage.seconds, usage.cpu_seconds or 0) >= 0.9995 else (1000, "ms")
    cpu_time = f" ({usage.cpu_seconds * scale:.3g})" if usage.cpu_seconds else ""
    return f"{usage.seconds * scale:.3g}{cpu_time} {unit}, {usage.peak_mb:,.0f} MB"


def _format_growth(usages: dict[int, ResourceUsage]) -> str:
    """Return the growth factors of time and memory, in bold if either exceeds its target.

    Uses CPU time if every size has it, because it is less sensitive to other processes.
    """
    if len(usages) < 2:
        return ""
    use_cpu_time = all(usage.cpu_seconds for usage in usages.values())
    time_growth = _compute_growth(
        {
            size: usage.cpu_seconds if use_cpu_time else usage.seconds
            for size, usage in usages.items()
        }
    )
    memory_growth = _compute_growth({size: usage.peak_mb for size, usage in usages.items()})
    text = f"{time_growth:.1f}×, {memory_growth:.1f}×"
    meets_targets = time_growth <= MAX_TIME_GROWTH and memory_growth <= MAX_MEMORY_GROWTH
    return text if meets_targets else f"**{text}**"


def _compute_growth(values_by_size: dict[int, float]) -> float:
    """Return the largest growth factor between consecutive sizes, normalized to a tenfold step."""
    return max(
        (values_by_size[large] / values_by_size[small]) ** (1 / math.log10(large / small))
        for small, large in pairwise(sorted(values_by_size))
    )


def _format_table(headings: list[str], rows: list[list[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
