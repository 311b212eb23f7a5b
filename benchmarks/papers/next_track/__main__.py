"""Predicts the next play of lastfm-1K users, and reports Recall and MRR at 10 and 20."""

from functools import partial
from itertools import groupby

import numpy as np
import torch

from benchmarks.data import read_rows
from benchmarks.papers.experiment import SEED, Experiment, format_metric, print_table
from benchmarks.papers.metrics import compute_hits, compute_reciprocal_ranks, sample_indices
from benchmarks.papers.next_track.methods import generate_methods
from benchmarks.papers.next_track.segue import SEGUE_VARIANTS, evaluate_segue
from benchmarks.papers.next_track.split import Split, create_split
from engine.recommend.arrays import Floats, Ints

MAX_CASES_PER_USER = 500
QUICK_CASES_PER_USER = 200
QUICK_USER_COUNT = 10
METRICS = {
    f"{name}@{cutoff}": partial(metric, cutoff=cutoff)
    for name, metric in (("Recall", compute_hits), ("MRR", compute_reciprocal_ranks))
    for cutoff in (10, 20)
}


def evaluate_methods(
    experiment: Experiment, split: Split, plays_by_user: list[Ints]
) -> dict[str, list[Floats]]:
    """Return the ranks for each test user, for each method that has complete results."""
    plays = np.concatenate(plays_by_user)
    ranks_by_method = {
        name: experiment.load_or_compute(f"next track/{name}", partial(method, split, plays))
        for name, method in generate_methods(experiment.quick)
    }
    segue_results = [
        experiment.load_or_compute(
            f"next track/Segue/{index}", partial(evaluate_segue, split, user_plays)
        )
        for index, user_plays in enumerate(plays_by_user)
    ]
    if all(result is not None for result in segue_results):
        ranks_by_method |= zip(SEGUE_VARIANTS, np.hstack(segue_results), strict=True)
    boundaries = np.cumsum([len(user_plays) for user_plays in plays_by_user])[:-1]
    return {
        name: np.split(ranks, boundaries)
        for name, ranks in ranks_by_method.items()
        if ranks is not None
    }


def main() -> None:
    experiment = Experiment.from_arguments(__doc__)
    torch.set_num_threads(1)
    rows = read_rows(experiment.dataset_directory / "lastfm1k-60-users.tsv.gz")
    if experiment.quick:
        users = [user for user, _ in groupby(row["user"] for row in rows)][:QUICK_USER_COUNT]
        rows = [row for row in rows if row["user"] in users]
    split = create_split(rows)
    test_plays_by_user = split.group_by_user(split.test_plays)
    max_cases = QUICK_CASES_PER_USER if experiment.quick else MAX_CASES_PER_USER
    sampled_plays = [sample_indices(plays, max_cases, SEED) for plays in test_plays_by_user]
    ranks_by_method = evaluate_methods(experiment, split, sampled_plays)
    has_high_variance = split.find_high_variance_users()
    # A few users have most of the plays, so the macro and micro averages differ considerably.
    user_weights_by_title = {
        "Mean of the listeners": np.ones(len(test_plays_by_user)),
        "Mean of the plays": [len(plays) for plays in test_plays_by_user],
        "Listeners whose interest varies most": has_high_variance,
        "The other listeners": ~has_high_variance,
    }
    metrics: dict[str, dict[str, list[float]]] = {title: {} for title in user_weights_by_title}
    for title, user_weights in user_weights_by_title.items():
        for name, ranks_by_user in ranks_by_method.items():
            user_means = [
                [metric(ranks).mean() for metric in METRICS.values()] for ranks in ranks_by_user
            ]
            metrics[title][name] = np.average(user_means, axis=0, weights=user_weights).tolist()
        table = [[name, *map(format_metric, values)] for name, values in metrics[title].items()]
        print_table(title, ["Method", *METRICS], table)
    experiment.save_metrics("next_track", metrics)


if __name__ == "__main__":
    main()
