"""Audio embeddings and clusters, fitted to the features of this library without using tags."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DIMENSIONS = 32
MAX_CLUSTER_SIZE = 50
_MIN_CLUSTER_SIZE = 20
# A sample of this size determines the projection as well as a whole large library does.
_MAX_SAMPLE_SIZE = 10_000
# Shrinkage of the noise covariance, whose estimate is imprecise in a small library.
_SHRINKAGE = 0.3

type FloatArray = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class AudioEmbeddings:
    """Both arrays are indexed by track id. They are shared between callers: do not modify them."""

    # Unit rows, so a dot product is the cosine similarity. Zeros for a track that is not analyzed.
    vectors: FloatArray
    # Cluster ids, starting at 1. 0 for a track that is not analyzed.
    clusters: NDArray[np.int32]

    @classmethod
    def create_empty(cls, row_count: int) -> AudioEmbeddings:
        return cls(np.zeros((row_count, DIMENSIONS), np.float32), np.zeros(row_count, np.int32))

    def resize_rows(self, row_count: int) -> AudioEmbeddings:
        """Return these embeddings truncated or zero-padded to `row_count` rows."""
        if row_count <= len(self.clusters):
            return AudioEmbeddings(self.vectors[:row_count], self.clusters[:row_count])
        padded = AudioEmbeddings.create_empty(row_count)
        padded.vectors[: len(self.vectors)] = self.vectors
        padded.clusters[: len(self.clusters)] = self.clusters
        return padded


def compute_embeddings(
    track_ids: NDArray[np.int64], features: NDArray[np.float16]
) -> AudioEmbeddings:
    """`features` has shape [track, half, feature]; the halves are the even and odd excerpts."""
    embeddings = AudioEmbeddings.create_empty(int(track_ids.max(initial=0)) + 1)
    if len(track_ids):
        vectors = _project_features(features)
        embeddings.vectors[track_ids] = vectors
        for cluster_id, members in enumerate(_find_clusters(vectors), 1):
            embeddings.clusters[track_ids[members]] = cluster_id
    return embeddings


def _project_features(features: NDArray[np.float16]) -> FloatArray:
    """Whiten by the within-track covariance, then keep the top principal components."""
    standardized = np.add(features[:, 0], features[:, 1], dtype=np.float32)
    sample = slice(None, None, len(standardized) // _MAX_SAMPLE_SIZE + 1)
    scale = standardized[sample].std(0) + 0.01
    standardized -= standardized[sample].mean(0)
    standardized /= scale
    standardized.clip(-4, 4, out=standardized)

    differences = np.subtract(features[sample, 0], features[sample, 1], dtype=np.float64) / scale
    variances, directions = np.linalg.eigh(differences.T @ differences / len(differences))
    whitening = directions / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
    whitened = standardized[sample] @ whitening
    components = np.linalg.eigh(whitened.T @ whitened)[1][:, : -DIMENSIONS - 1 : -1]

    vectors: FloatArray = standardized @ (whitening @ components).astype(np.float32)
    # A track that equals the mean, as a library's only track does, still needs a unit vector.
    vectors[~vectors.any(1), 0] = 1
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def _find_clusters(vectors: FloatArray) -> list[NDArray[np.intp]]:
    """Return row indices by cluster. Unlike k-means, repeated bisection bounds cluster sizes."""
    pending = [np.arange(len(vectors))]
    clusters = []
    while pending:
        members = pending.pop()
        if len(members) <= MAX_CLUSTER_SIZE:
            clusters.append(members)
        else:
            pending += [members[side] for side in _bisect_cluster(vectors[members])]
    return clusters


def _bisect_cluster(vectors: FloatArray) -> list[NDArray[np.intp]]:
    """Split along the first principal component, maximizing the variance between the two sides."""
    centered = vectors - vectors.mean(0)
    projections = centered @ np.linalg.eigh(centered.T @ centered)[1][:, -1]
    order = projections.argsort()
    # Limiting the imbalance keeps the depth logarithmic in the size of the library.
    min_size = max(_MIN_CLUSTER_SIZE, len(order) // 8)
    sizes = np.arange(min_size, len(order) - min_size + 1)
    separation = projections[order].cumsum()[sizes - 1] ** 2 / (sizes * (len(order) - sizes))
    return list(np.split(order, [sizes[separation.argmax()]]))
