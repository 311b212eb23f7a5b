"""Array types and numpy helpers shared by the recommender."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.signedinteger[Any]]
type Floats = NDArray[np.floating[Any]]
type Mask = NDArray[np.bool_]
type Array = NDArray[Any]

NO_IDS: Ints = np.zeros(0, np.int32)


def append_rows(column: Array, rows: Array) -> Array:
    """Return `column` followed by `rows`, using spare capacity so that most calls do not copy."""
    size = len(column) + len(rows)
    buffer = column.base
    if not isinstance(buffer, np.ndarray) or buffer.dtype != column.dtype or len(buffer) < size:
        buffer = np.empty(size + size // 8 + 1024, column.dtype)
        # Copying records as bytes is a single memcpy, and releases the GIL.
        buffer[: len(column)].view(np.uint8)[:] = column.view(np.uint8)
    buffer[len(column) : size] = rows
    return buffer[:size]


def pad_rows(table: Array, size: int, fill_value: float = 0) -> Array:
    """Return `table`, padded with `fill_value` to at least `size` rows."""
    if len(table) >= size:
        return table
    return np.concatenate(
        [table, np.full((size - len(table), *table.shape[1:]), fill_value, table.dtype)]
    )


def select_top_indices(scores: Array, count: int) -> Ints:
    """Return the indices of the `count` highest positive `scores`, highest first."""
    (indices,) = (scores > 0).nonzero()
    negated = -scores[indices]
    if len(indices) > count:
        top = negated.argpartition(count)[:count]
        indices = indices[top]
        negated = negated[top]
    return indices[negated.argsort(kind="stable")]


def drop_duplicates(ids: Ints) -> Ints:
    """Return the first occurrence of each of `ids`, in order."""
    return ids[np.sort(np.unique(ids, return_index=True)[1])]


def count_previous_occurrences(ids: Ints) -> Ints:
    """Return, for each position, how many earlier positions hold the same id."""
    order = np.argsort(ids, kind="stable")
    counts = np.empty(len(ids), np.intp)
    counts[order] = np.arange(len(ids)) - np.searchsorted(ids[order], ids[order])
    return counts


def create_mask(ids: Iterable[int] | Ints, size: int) -> Mask:
    """Return a mask of `ids`. Ids from `size` up are newer than the catalog, and are ignored."""
    indices = ids if isinstance(ids, np.ndarray) else np.fromiter(ids, np.int64)
    mask = np.zeros(size, bool)
    mask[indices[indices < size]] = True
    return mask


def expand_ranges(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Return, for every position in the ranges, the index of its range and the position."""
    range_indices = np.arange(len(sizes)).repeat(sizes)
    offsets = starts - (sizes.cumsum() - sizes)
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


class InvertedIndex:
    """Maps each integer key in `[0, key_count)` to an array of values."""

    def __init__(self, keys: Ints, values: Ints, key_count: int) -> None:
        self.sizes = np.bincount(keys, minlength=key_count)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._values = values[np.argsort(keys, kind="stable")]

    def __getitem__(self, key: int) -> Ints:
        return self._values[self._starts[key] : self._starts[key] + self.sizes[key]]

    def gather_values(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return `(key_indices, values)` for all `keys`; `key_indices` index into `keys`."""
        key_indices, positions = expand_ranges(self._starts[keys], self.sizes[keys])
        return key_indices, self._values[positions]


class SparseAccumulator:
    """Aggregates weights by id, in time proportional to `len(ids)` rather than `id_count`."""

    def __init__(self, ids: Ints, id_count: int) -> None:
        ids = ids.ravel()
        self._slots = np.zeros(id_count, np.int32)
        order = np.arange(1, len(ids) + 1)
        self._slots[ids] = order
        self.ids = ids[self._slots[ids] == order]
        self._slots[self.ids] = order[: len(self.ids)]
        self.input_slots = self._slots[ids].astype(np.intp)

    def compute_sums(self, weights: Array) -> Floats:
        """Return the sum of `weights` for each slot. Slot 0, for absent ids, is always 0."""
        sums = np.bincount(self.input_slots, weights.ravel(), len(self.ids) + 1)
        return sums.astype(float, copy=False)

    def compute_maxima(self, weights: Array) -> Floats:
        maxima = np.zeros(len(self.ids) + 1)
        np.maximum.at(maxima, self.input_slots, weights.ravel())
        return maxima

    def get_slots(self, ids: Ints) -> Ints:
        return self._slots[ids].astype(np.intp)

    def get_top_ids(self, totals: Floats, count: int) -> Ints:
        return cast(Ints, self.ids[select_top_indices(totals[1:], count)])
