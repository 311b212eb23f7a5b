import numpy as np
import pytest

from benchmarks.papers.metrics import (
    UNRANKED,
    compute_hits,
    compute_rank,
    compute_reciprocal_ranks,
    run_sign_test,
)


def test_rank_ignores_excluded_tracks_and_breaks_ties_by_index():
    scores = np.array([5.0, 2, 2, 9, 2, 0])
    ranks = [compute_rank(target, scores, [3], threshold=0) for target in (0, 1, 2, 4, 5)]
    assert ranks == [1, 2, 3, 4, UNRANKED]
    assert compute_rank(0, np.array([np.nan, 1]), []) == UNRANKED


def test_hits_and_reciprocal_ranks_are_zero_beyond_the_cutoff():
    ranks = np.array([1, 4, 5, UNRANKED])
    assert list(compute_hits(ranks, 4)) == [1, 1, 0, 0]
    assert list(compute_reciprocal_ranks(ranks, 4)) == [1, 0.25, 0, 0]


@pytest.mark.parametrize(
    ("wins", "losses", "expected"), [(6, 0, "+"), (5, 0, "="), (1, 9, "−"), (0, 0, "=")]
)
def test_sign_test_is_two_sided_and_ignores_ties(wins, losses, expected):
    assert run_sign_test(np.repeat([1, -1, 0], [wins, losses, 50]), 0) == expected
