"""Holds out the last track of each list, and reports each method's hit rate and MRR."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from benchmarks.data import list_listener_files, read_rows
from benchmarks.papers.continuation.methods import CUTOFF, METHODS, Method
from benchmarks.papers.continuation.splits import Split, generate_folds, generate_windows
from benchmarks.papers.experiment import Experiment, format_metric, print_table
from benchmarks.papers.metrics import (
    compute_hits,
    compute_rank,
    compute_reciprocal_ranks,
    run_sign_test,
)
from engine.recommend.arrays import Floats

MAX_CASES_PER_SPLIT = 400
QUICK_CASES_PER_SPLIT = 150
BASELINE = "LCTA"


def generate_datasets(experiment: Experiment) -> Iterator[tuple[str, Iterator[Split]]]:
    """Yield the name and the splits of each playlist dataset, and then of the users' sessions."""
    max_splits = 1 if experiment.quick else None
    directory = experiment.dataset_directory
    for path in sorted((directory / "playlists").glob("*.tsv.gz")):
        yield path.name.split(".")[0], islice(generate_folds(read_rows(path)), max_splits)
    history_paths = list_listener_files(directory, "test")[:: 3 if experiment.quick else 1]
    windows = (islice(generate_windows(read_rows(path)), max_splits) for path in history_paths)
    yield "sessions", chain.from_iterable(windows)


def compute_ranks(method: Method, split: Split, max_cases: int) -> Floats:
    """Return the ranks of the held-out tracks, as cases × variants of `method`."""
    cases = split.sample_cases(max_cases)
    with method.fit_scorer(split.corpus, [query for query, _ in cases]) as scorer:
        ranks = [
            compute_rank(target, scores, query.tracks, threshold=0)
            for query, target in cases
            for scores in np.atleast_2d(scorer(query))
        ]
    return np.reshape(ranks, (len(cases), len(method.variants)))


def evaluate_methods(
    experiment: Experiment, dataset_name: str, splits: Iterator[Split]
) -> tuple[dict[str, Floats], Floats]:
    """Return the ranks of each method variant that has complete results, and the case weights.

    A case's weight is the fraction of all test lists that it represents.
    """
    max_cases = QUICK_CASES_PER_SPLIT if experiment.quick else MAX_CASES_PER_SPLIT
    test_list_count = 0
    weights = []
    results: dict[Method, list[Floats | None]] = {method: [] for method in METHODS}
    for split_index, split in enumerate(splits):
        test_list_count += len(split.test_cases)
        case_weight = max(len(split.solvable_indices) / max_cases, 1)
        weights += [case_weight] * len(split.sample_cases(max_cases))
        for method in METHODS:
            name = f"continuation/{dataset_name}/{method.name}/{split_index}"
            compute_result = partial(compute_ranks, method, split, max_cases)
            results[method].append(experiment.load_or_compute(name, compute_result))
    ranks_by_method = {
        method.name + variant: ranks
        for method, split_results in results.items()
        if all(result is not None for result in split_results)
        for variant, ranks in zip(method.variants, np.vstack(split_results).T, strict=True)
    }
    return ranks_by_method, np.array(weights) / test_list_count


def main() -> None:
    experiment = Experiment.from_arguments(__doc__)
    cells: dict[str, dict[str, str]] = {"Cases scored": {}, "Findable share": {}}
    metrics: dict[str, dict[str, list[float]]] = {}
    for dataset_name, splits in generate_datasets(experiment):
        ranks_by_method, weights = evaluate_methods(experiment, dataset_name, splits)
        cells["Cases scored"][dataset_name] = f"{len(weights):,}"
        cells["Findable share"][dataset_name] = format_metric(weights.sum())
        metrics[dataset_name] = {}
        for method_name, ranks in ranks_by_method.items():
            baseline_ranks = ranks_by_method.get(BASELINE, ranks)
            cell_parts = []
            for metric in (compute_hits, compute_reciprocal_ranks):
                values = metric(ranks, CUTOFF)
                mean = weights @ values
                metrics[dataset_name].setdefault(method_name, []).append(mean)
                sign = run_sign_test(values, metric(baseline_ranks, CUTOFF)).strip("=")
                cell_parts.append(format_metric(mean) + sign)
            cells.setdefault(method_name, {})[dataset_name] = " / ".join(cell_parts)
    table = [[label, *(row.get(name, "") for name in metrics)] for label, row in cells.items()]
    title = f"Hit rate / MRR at {CUTOFF}; + and − mark a sign test against {BASELINE} at 5%"
    print_table(title, ["Method", *metrics], table)
    experiment.save_metrics("continuation", metrics)


if __name__ == "__main__":
    main()
