"""Implicit feedback derived from plays. The history stores facts; only this module interprets them.

The functions are vectorized over columns, in which NaN is an unknown value.
"""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.history.play import DEFAULT_DURATION_SECONDS, EndReason, SelectionSource
from engine.history.types import PlayLabel

# The minimum interest of a positive play.
POSITIVE_THRESHOLD = 0.5
# Consecutive skips shorter than this are browsing: only the first is labelled as a skip.
BROWSING_MAX_SECONDS = 2.0
# Plays of Segue's recommendations have less weight, to limit the training feedback loop.
RECOMMENDED_PLAY_WEIGHT = 0.35


def compute_interest(
    played: ArrayLike, duration: ArrayLike, ended: ArrayLike
) -> NDArray[np.float64]:
    """Return `played / duration`, clipped to [0, 1]."""
    played_seconds = np.asarray(played, float)
    durations = np.asarray(duration, float)
    has_duration = durations > 0
    is_complete = np.isnan(played_seconds) | (~has_duration & np.equal(ended, EndReason.FINISHED))
    fractions = played_seconds / np.where(has_duration, durations, DEFAULT_DURATION_SECONDS)
    return np.where(is_complete, 1.0, np.clip(fractions, 0, 1))


def label_plays(interest: ArrayLike, played: ArrayLike, ended: ArrayLike) -> NDArray[np.int8]:
    """Return the `PlayLabel` of each consecutive play. A label depends on the previous play too."""
    reaches_threshold = np.greater_equal(interest, POSITIVE_THRESHOLD)
    is_positive = reaches_threshold & np.not_equal(ended, EndReason.ERROR)
    is_skip = ~reaches_threshold & (
        np.equal(ended, EndReason.SKIPPED) | np.equal(ended, EndReason.UNKNOWN)
    )
    is_short_skip = is_skip & np.less(played, BROWSING_MAX_SECONDS)
    is_browsing = is_short_skip & np.concatenate(([False], is_short_skip[:-1]))
    labels = is_positive * PlayLabel.POSITIVE + (is_skip & ~is_browsing) * PlayLabel.SKIPPED
    return cast(NDArray[np.int8], labels.astype(np.int8))


def compute_sample_weights(chosen_by: ArrayLike) -> NDArray[np.float64]:
    """Return the weight of a positive play for each `SelectionSource` in `chosen_by`."""
    return np.where(np.equal(chosen_by, SelectionSource.SEGUE), RECOMMENDED_PLAY_WEIGHT, 1.0)


def is_interrupted(interest: ArrayLike, ended: ArrayLike) -> NDArray[np.bool_]:
    """Return whether each play ended with an error or an early stop, which give no feedback."""
    stopped_early = np.equal(ended, EndReason.STOPPED) & np.less(interest, POSITIVE_THRESHOLD)
    return cast(NDArray[np.bool_], stopped_early | np.equal(ended, EndReason.ERROR))
