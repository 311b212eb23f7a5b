import numpy as np
import pytest

from engine.audio.embeddings import compute_embeddings
from engine.audio.result import FEATURE_COUNT


def test_planted_clusters_are_recovered_despite_correlated_noise():
    rng = np.random.default_rng(0)
    groups = np.arange(900) % 6
    features = rng.normal(size=(6, FEATURE_COUNT))[groups, None] + rng.normal(
        size=(900, 2, FEATURE_COUNT)
    )
    # A strong noise component shared by all features, which differs between a track's features.
    features += 8 * rng.normal(size=(900, 2, 1))

    embeddings = compute_embeddings(np.arange(900), features.astype(np.float16))

    similarity = embeddings.vectors @ embeddings.vectors.T
    assert similarity[groups == groups[:, None]].mean() > 0.5
    clusters = [groups[embeddings.clusters == each] for each in np.unique(embeddings.clusters)]
    assert all(20 <= len(cluster) <= 50 for cluster in clusters)
    assert sum(np.bincount(cluster).max() for cluster in clusters) > 0.95 * 900


@pytest.mark.parametrize("deviation", [0, 1])
@pytest.mark.parametrize("count", [0, 1, 2, 51, 300])
def test_few_or_identical_tracks_get_unit_vectors(count, deviation):
    features = (
        np.random.default_rng(0).normal(3, deviation, (count, 2, FEATURE_COUNT)).astype(np.float16)
    )
    track_ids = 2 * np.arange(count) + 1

    embeddings = compute_embeddings(track_ids, features)

    is_analyzed = np.arange(len(embeddings.clusters)) % 2
    assert np.linalg.norm(embeddings.vectors, axis=1) == pytest.approx(is_analyzed, abs=1e-5)
    assert (embeddings.clusters.astype(bool) == is_analyzed).all()
    assert np.bincount(embeddings.clusters)[1:].max(initial=0) <= 50
