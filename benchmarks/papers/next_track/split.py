"""Splits the users' plays into training, validation and test sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from benchmarks.data import Row
from benchmarks.papers.experiment import SEED
from benchmarks.papers.metrics import compute_rank
from engine.history.interest import compute_interest
from engine.history.play import EndReason
from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.hawkes.examples import SequenceDataset, UserHistory

TEST_USER_FRACTION = 0.2
TEST_PLAY_FRACTION = 0.5
VALIDATION_PLAY_FRACTION = 0.05
QUERY_BATCH_SIZE = 128

# Takes ascending play indices of one user, and returns plays × tracks scores. For each play, a
# scorer may use only its start time and the earlier plays.
type Scorer = Callable[[Ints], Floats]


@dataclass(frozen=True, eq=False)
class Split:
    """A play is identified by its index in `dataset`, where only training plays have a weight."""

    histories: list[UserHistory]
    durations: Floats  # By track.
    validation_plays: Ints
    test_plays: Ints

    @cached_property
    def dataset(self) -> SequenceDataset:
        return SequenceDataset(self.histories)

    def compute_ranks(self, scorer: Scorer, plays: Ints) -> Floats:
        """Return the rank of each play's track among all tracks except the previous one."""
        tracks = self.dataset.rows
        ranks = []
        for user_plays in self.group_by_user(plays):
            for start in range(0, len(user_plays), QUERY_BATCH_SIZE):
                batch = user_plays[start : start + QUERY_BATCH_SIZE]
                ranks += map(
                    compute_rank, tracks[batch], scorer(batch), tracks[batch - 1], strict=True
                )
        return np.array(ranks)

    def group_by_user(self, plays: Ints) -> list[Ints]:
        return np.split(plays, np.flatnonzero(np.diff(self.dataset.user[plays])) + 1)

    def find_high_variance_users(self) -> Mask:
        """Return a mask of the test users whose variance of interest is above the median."""
        test_users = np.unique(self.dataset.user[self.test_plays])
        variances = [np.var(self.histories[user].interest) for user in test_users]
        return variances > np.median(variances)


def create_split(rows: Sequence[Row]) -> Split:
    """Hold out the test users' latest plays for testing, and the other users' for validation."""
    rng = np.random.default_rng(SEED)
    duration_by_name = {row["track"]: float(row["duration_s"]) for row in rows}
    track_names = rng.permutation(sorted(duration_by_name)).tolist()
    index_by_name = {name: index for index, name in enumerate(track_names)}
    durations = np.array([duration_by_name[name] for name in track_names])
    rows_by_user = [list(user_rows) for _, user_rows in groupby(rows, lambda row: row["user"])]
    test_user_mask = rng.permutation(len(rows_by_user)) < TEST_USER_FRACTION * len(rows_by_user)
    histories = []
    validation_masks = []
    test_masks = []
    for user_rows, is_test_user in zip(rows_by_user, test_user_mask, strict=True):
        songs = np.array([index_by_name[row["track"]] for row in user_rows])
        started_at = np.array([float(row["started_at"]) for row in user_rows])
        gaps = np.diff(started_at, append=np.inf)
        interest = compute_interest(gaps, durations[songs], EndReason.UNKNOWN)
        # The first play and immediate repeats are never targets.
        is_target = np.diff(songs, prepend=songs[0]) != 0
        held_out_fraction = TEST_PLAY_FRACTION if is_test_user else VALIDATION_PLAY_FRACTION
        is_held_out = np.arange(len(songs)) >= len(songs) * (1 - held_out_fraction)
        histories.append(UserHistory(songs, started_at, interest, is_target & ~is_held_out))
        validation_masks.append(is_target & is_held_out & ~is_test_user)
        test_masks.append(is_target & is_held_out & is_test_user)
    validation_plays = np.flatnonzero(np.concatenate(validation_masks))
    test_plays = np.flatnonzero(np.concatenate(test_masks))
    return Split(histories, durations, validation_plays, test_plays)
