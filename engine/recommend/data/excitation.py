"""Hawkes excitations: sums that each play increments and that decay exponentially."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from engine.recommend.arrays import Array, Floats, Ints, pad_rows

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
NO_DECAY = np.inf

# Sum name -> (key in the `amounts` of `add_events`, half-life in seconds).
SumSpecs = Mapping[str, tuple[str, float]]


class HawkesExcitation:
    """Decayed sums by id. Adding events singly or in batches gives the same sums."""

    def __init__(self, sums: SumSpecs) -> None:
        self._sums = sums
        self._rates = np.array([-1 / half_life for _, half_life in sums.values()], np.float32)
        self.values: Floats = np.zeros((0, len(sums)), np.float32)
        self.updated_at: Floats = np.zeros(0)

    def ensure_capacity(self, id_count: int) -> None:
        self.values = pad_rows(self.values, id_count)
        self.updated_at = pad_rows(self.updated_at, id_count)

    def add_events(self, ids: Ints, times: Floats, amounts: Mapping[str, Array]) -> None:
        order = np.argsort(ids, kind="stable")
        ids = ids[order]
        times = times[order]
        group_starts = np.flatnonzero(np.concatenate(([True], ids[1:] != ids[:-1])))
        updated_ids = ids[group_starts]
        previous_times = self.updated_at[updated_ids]
        self.updated_at[updated_ids] = np.maximum(
            previous_times, np.maximum.reduceat(times, group_starts)
        )
        event_amounts = np.array([amounts[source] for source, _ in self._sums.values()], np.float32)
        increments = event_amounts.T[order] * self._compute_decay(self.updated_at[ids] - times)
        decayed = self.values[updated_ids] * self._compute_decay(
            self.updated_at[updated_ids] - previous_times
        )
        self.values[updated_ids] = decayed + np.add.reduceat(increments, group_starts)
        self.values[0] = self.updated_at[0] = 0  # id 0 (unknown) is not one entity

    def get_values(self, ids: Ints, at: float) -> dict[str, Floats]:
        values = self.values[ids] * self._compute_decay(np.maximum(at - self.updated_at[ids], 0))
        return dict(zip(self._sums, np.ascontiguousarray(values.T), strict=True))

    def get_total(self, name: str) -> Floats:
        """Return the sum `name`, whose half-life must be `NO_DECAY`, for every id."""
        return self.values[:, list(self._sums).index(name)]

    def _compute_decay(self, seconds: Floats) -> Floats:
        # Clamping the exponent avoids denormal numbers, which are very slow.
        return cast(
            Floats, np.exp2(np.maximum(seconds.astype(np.float32)[:, None] * self._rates, -40))
        )
