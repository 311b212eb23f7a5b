"""Latent factors of the playlists, which relate songs that share no playlist."""

import numpy as np
from scipy.sparse import csr_array

from engine.recommend.arrays import Floats, Ints, select_top_indices

MAX_FACTOR_COUNT = 96
LISTS_PER_FACTOR = 4
MIN_FACTOR_COUNT = 4
ITERATION_COUNT = 6
FREQUENCY_SMOOTHING = 20  # an item in fewer lists than about this has less influence
MAX_SEARCHED_ITEMS = 30_000


class PlaylistFactors:
    """A unit vector for each listed song or artist, from a truncated SVD of the lists."""

    def __init__(self, list_ids: Ints, item_ids: Ints, id_count: int) -> None:
        """`list_ids` and `item_ids` have a value for each entry. Item 0 is unknown."""
        list_ids = list_ids[item_ids > 0]
        item_ids = item_ids[item_ids > 0]
        entry_counts = np.bincount(item_ids, minlength=id_count)
        self._ids = select_top_indices(entry_counts, id_count)
        self._entry_counts = entry_counts[self._ids]
        self._row = np.full(id_count, -1, np.int32)  # The last row is all zero.
        self._row[self._ids] = np.arange(len(self._ids))
        shape = len(self._ids) + 1, list_ids.max(initial=0) + 1
        matrix = csr_array(
            (np.ones(len(list_ids), np.float32), (self._row[item_ids], list_ids)), shape
        )
        matrix = matrix.sign()
        list_sizes = matrix.sum(axis=0)
        list_counts = matrix.sum(axis=1)
        matrix.data /= np.sqrt(
            list_sizes[matrix.indices]
            * np.repeat(list_counts + FREQUENCY_SMOOTHING, np.diff(matrix.indptr))
        )
        max_rank = min(int(np.count_nonzero(list_sizes)), len(self._ids))
        factor_count = min(MAX_FACTOR_COUNT, max_rank // LISTS_PER_FACTOR)
        self._vectors = (
            _compute_item_vectors(matrix, factor_count)
            if factor_count >= MIN_FACTOR_COUNT
            else np.zeros((shape[0], 0))
        )

    def get_vectors(self, ids: Ints) -> Floats:
        return self._vectors[self._row[ids]]

    def find_nearest(self, query_vector: Floats, count: int) -> Ints:
        """Return the `count` ids with the best mix of similarity and popularity."""
        searched_count = min(len(self._ids), MAX_SEARCHED_ITEMS)
        similarity = (self._vectors[:searched_count] @ query_vector.astype(np.float32)).clip(0)
        return self._ids[
            select_top_indices(similarity**2 * np.sqrt(self._entry_counts[:searched_count]), count)
        ]


def _compute_item_vectors(matrix: csr_array, factor_count: int) -> Floats:
    """Approximate the SVD by subspace iteration. An exact SVD takes ten times as long."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], factor_count), np.float32)
    transposed = matrix.T.tocsr()
    for _ in range(ITERATION_COUNT):
        basis = transposed @ (matrix @ basis)
        eigenvalues, eigenvectors = np.linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (eigenvectors / np.sqrt(eigenvalues.clip(1e-6 * eigenvalues[-1]))).astype(
            np.float32
        )
    vectors: Floats = matrix @ basis
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-3
    return vectors
