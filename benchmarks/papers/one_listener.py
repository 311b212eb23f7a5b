"""Compares the Hawkes model's gates and interest sources, trained on one user at a time."""

from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.data import build_tags, list_listener_files, read_rows
from benchmarks.papers.experiment import SEED, Experiment, format_metric, print_table
from benchmarks.papers.metrics import compute_hits, compute_rank, compute_reciprocal_ranks
from engine.history.interest import POSITIVE_THRESHOLD, compute_interest
from engine.history.play import EndReason
from engine.recommend.arrays import Floats
from engine.recommend.hawkes.examples import UserHistory
from engine.recommend.hawkes.model import RECENT_PLAYS, UNSEEN_SCORE
from engine.recommend.hawkes.options import Gate, HawkesOptions, InterestSource
from engine.recommend.hawkes.training import fit_hawkes

TRAINING_FRACTION = 0.8
QUERY_COUNT = 400
TIME_ROUNDING_SECONDS = 600


@cache
def load_history(path: Path) -> tuple[UserHistory, Floats]:
    """Return the plays and their end times. The targets are the positive, non-repeat plays."""
    rows = read_rows(path)
    index_by_uri = {uri: index for index, uri in enumerate(build_tags(rows))}
    songs = np.array([index_by_uri[row["uri"]] for row in rows])
    started_at, played, duration = (
        np.array([float(row[column] or "nan") for row in rows])
        for column in ("started_at", "played_s", "duration_s")
    )
    interest = compute_interest(played, duration, EndReason.UNKNOWN)
    is_target = (interest >= POSITIVE_THRESHOLD) & (np.diff(songs, prepend=-1) != 0)
    return UserHistory(songs, started_at, interest, is_target), started_at + np.nan_to_num(played)


def compute_ranks(path: Path, options: HawkesOptions) -> Floats:
    history, ended_at = load_history(path)
    songs, started_at, interest, is_target = map(np.asarray, history)
    split_index = int(len(songs) * TRAINING_FRACTION)
    training_history = UserHistory(*(np.asarray(column)[:split_index] for column in history))
    model = fit_hawkes([training_history], options, SEED)
    test_plays = split_index + np.flatnonzero(is_target[split_index:])
    plays = test_plays[np.unique(np.arange(QUERY_COUNT) * len(test_plays) // QUERY_COUNT)]
    # Exports derive a play's start from its duration, so the exact start would leak the target.
    rounded_starts = started_at[plays] // TIME_ROUNDING_SECONDS * TIME_ROUNDING_SECONDS
    request_times = np.maximum(ended_at[plays - 1], rounded_starts)
    recent = plays[:, None] + np.arange(-RECENT_PLAYS, 0)
    ages = request_times[:, None] - started_at[recent]
    all_songs = np.arange(songs.max() + 1)
    scores = model.compute_intensity(all_songs, songs[recent], interest[recent], ages)
    queries = zip(songs[plays], scores, songs[plays - 1], strict=True)
    return np.array([compute_rank(*query, threshold=UNSEEN_SCORE) for query in queries])


def main() -> None:
    experiment = Experiment.from_arguments(__doc__)
    paths = list_listener_files(experiment.dataset_directory, "train")[
        : 2 if experiment.quick else None
    ]
    table = []
    for interest_source, gate in product(InterestSource, Gate):
        options = HawkesOptions(interest_source=interest_source, gate=gate)
        labels = [interest_source.name.lower(), gate.name.lower()]
        ranks_by_user = [
            experiment.load_or_compute(
                f"one listener/{' '.join(labels)}/{path.name[:2]}",
                partial(compute_ranks, path, options),
            )
            for path in paths
        ]
        if all(ranks is not None for ranks in ranks_by_user):
            means = (
                np.mean([metric(ranks, 10).mean() for ranks in ranks_by_user])
                for metric in (compute_hits, compute_reciprocal_ranks)
            )
            table.append([*labels, *map(format_metric, means)])
    print_table("One listener at a time", ["Reading", "Gate", "Recall@10", "MRR@10"], table)


if __name__ == "__main__":
    main()
