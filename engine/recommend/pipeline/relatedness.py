"""Whether songs belong together, by their content or by the user's own playlists and sessions."""

import numpy as np

from engine.recommend.arrays import Floats, Ints, Mask, drop_duplicates
from engine.recommend.data.dataset import Dataset

# Below this content similarity, two artists share listeners no more often than by chance.
MIN_RELATEDNESS = 0.3
AFFINITY_SCALE = 1.3  # keeps one shared session below `MIN_RELATEDNESS`
MAX_CLUSTER_COUNT = 6
MAX_CLUSTERED_SONGS = 80  # a longer playlist is sampled evenly


def compute_relatedness(dataset: Dataset, seeds: Ints, songs: Ints) -> Floats:
    """Return values from 0 to 1, as `seeds` × `songs`."""
    affinity = AFFINITY_SCALE * dataset.artist_affinity.compare_songs(seeds, songs)
    return np.maximum(dataset.similarity.compare_songs(seeds, songs), affinity.clip(max=1))


def find_habitual(dataset: Dataset, seeds: Ints, songs: Ints) -> Mask:
    """Return whether the user has ever put each song's artist together with a seed's.

    The model has evidence about such a song, so content does not overrule it.
    """
    counts = dataset.artist_affinity.count_shared_lists(seeds, songs)
    return counts.any(axis=0)


def sample_evenly(songs: Ints, max_count: int) -> Ints:
    return songs[np.linspace(0, len(songs) - 1, min(len(songs), max_count)).astype(int)]


def cluster_songs(dataset: Dataset, songs: Ints) -> list[Ints]:
    """Return clusters of related songs, the densest first. The last takes any remainder."""
    songs = sample_evenly(drop_duplicates(songs), MAX_CLUSTERED_SONGS)
    relatedness = compute_relatedness(dataset, songs, songs)
    np.fill_diagonal(relatedness, 1)
    is_remaining = np.ones(len(songs), bool)
    clusters: list[Ints] = []
    while is_remaining.any() and len(clusters) < MAX_CLUSTER_COUNT - 1:
        center = np.argmax(relatedness[is_remaining].sum(axis=0) * is_remaining)
        is_member = is_remaining & (relatedness[center] >= MIN_RELATEDNESS)
        clusters.append(songs[is_member])
        is_remaining &= ~is_member
    return [*clusters, songs[is_remaining]] if is_remaining.any() else clusters
