"""Ranking metrics and significance tests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from engine.recommend.arrays import Floats, Ints

UNRANKED = np.inf


def compute_rank(
    target: int, scores: Floats, excluded: ArrayLike, threshold: float = -np.inf
) -> float:
    """Return the 1-based rank of `target` among the tracks that are not `excluded`.

    Returns `UNRANKED` unless its score exceeds `threshold`. Ties favor the lower index, so track
    indices must be assigned at random.
    """
    target_score = scores[target]
    if not target_score > threshold:
        return UNRANKED
    ranks_higher = scores > target_score
    ranks_higher[:target] |= scores[:target] == target_score
    ranks_higher[np.asarray(excluded, int)] = False
    return np.count_nonzero(ranks_higher) + 1


def compute_hits(ranks: Floats, cutoff: int) -> Floats:
    return (ranks <= cutoff).astype(float)


def compute_reciprocal_ranks(ranks: Floats, cutoff: int) -> Floats:
    return compute_hits(ranks, cutoff) / ranks


def run_sign_test(values: Floats, baseline: Floats) -> str:
    """Return "+" or "−" if `values` is significantly better or worse (p < 0.05), otherwise "="."""
    wins = int(np.sum(values > baseline))
    losses = int(np.sum(values < baseline))
    if wins == losses or binomtest(wins, wins + losses).pvalue >= 0.05:
        return "="
    return "+" if wins > losses else "−"


def sample_indices(indices: Ints, max_count: int, seed: int) -> Ints:
    """Return a sorted random sample of at most `max_count` of `indices`."""
    return np.sort(np.random.default_rng(seed).permutation(indices)[:max_count])
