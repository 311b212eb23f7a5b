"""The clusters of the user's taste or, without a history, of the library."""

from datetime import date

import numpy as np

from engine.recommend.arrays import (
    Floats,
    Ints,
    count_previous_occurrences,
    select_top_indices,
)
from engine.recommend.data.dataset import MIN_FAMILIAR_STARS, Dataset
from engine.recommend.data.excitation import DAY
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.relatedness import (
    MAX_CLUSTER_COUNT,
    MAX_CLUSTERED_SONGS,
    MIN_RELATEDNESS,
    cluster_songs,
    compute_relatedness,
)
from engine.recommend.pipeline.selector import get_artist_keys
from engine.recommend.request import SeedGroup

MIN_CLUSTER_COUNT = 3
MAX_ROTATING_CLUSTERS = 12
TASTE_GROUP_SIZE = 4
MAX_SONGS_PER_ARTIST = 3
DAILY_SEED_COUNT = 5
MAX_SEEDS_PER_ARTIST = 2
MIN_SEED_RELATEDNESS = 0.45
FAVOURITE_COUNT = 1000  # the songs from which the clustered ones are taken
# A cluster with less of the clustered songs than this is an occasional interest.
MIN_CLUSTER_SHARE = 0.03


def compute_taste_weights(dataset: Dataset, songs: Ints, at: float) -> Floats:
    """Return a value for sampling favourites: about each song's plays in the last half year."""
    ratings = dataset.ratings
    weights = dataset.interactions.song_excitation.get_values(songs, at)["excitation_180d"]
    weights = weights + np.log1p(ratings.play_counts[songs])
    weights += (ratings.stars[songs] - MIN_FAMILIAR_STARS + 1).clip(0)
    return np.where(ratings.is_disliked[songs], 0, weights)


def find_taste_groups(context: PipelineContext) -> list[SeedGroup]:
    """Return seed groups for the clusters of the user's favourites, or none without a history."""
    dataset = context.dataset

    def compute_groups() -> list[SeedGroup]:
        songs = _select_favourites(context, np.flatnonzero(context.catalog.available))
        clusters = _find_coherent_clusters(dataset, songs)[:MAX_CLUSTER_COUNT]
        samples = [cluster[:TASTE_GROUP_SIZE] for cluster in clusters]
        return [SeedGroup(sample, np.ones(len(sample))) for sample in samples]

    key = dataset.ratings, len(dataset.interactions), context.request.at // DAY
    return context.cache.get_value(context.catalog, "taste groups", key, compute_groups)


def find_daily_clusters(context: PipelineContext) -> list[Ints]:
    """Return three to six clusters, largest first. A library of one or two artists has fewer."""
    dataset = context.dataset
    pool = context.pool.songs
    clusters = _find_coherent_clusters(dataset, _select_favourites(context, np.flatnonzero(pool)))
    if len(clusters) < MIN_CLUSTER_COUNT:
        songs = context.catalog.shuffled_songs
        songs = _limit_artists(context, songs[pool[songs]][:FAVOURITE_COUNT])
        if clusters:
            relatedness = compute_relatedness(dataset, np.concatenate(clusters), songs)
            songs = songs[relatedness.max(axis=0) < MIN_RELATEDNESS]
        max_count = MIN_CLUSTER_COUNT if clusters else None
        clusters = [*clusters, *_find_coherent_clusters(dataset, songs)][:max_count]
    while 0 < len(clusters) < MAX_ROTATING_CLUSTERS:
        # A cluster is divided if it has unrelated artists, or if there are too few clusters.
        limit = np.inf if len(clusters) < MIN_CLUSTER_COUNT else MIN_RELATEDNESS
        for index, cluster in enumerate(clusters):
            if parts := _split_cluster(context, cluster, limit):
                clusters[index : index + 1] = parts
                break
        else:
            break
        clusters.sort(key=len, reverse=True)
    if len(clusters) <= MAX_CLUSTER_COUNT:
        return clusters
    # The largest clusters have a mix every day, and the others take turns.
    others = clusters[MIN_CLUSTER_COUNT:]
    count = MAX_CLUSTER_COUNT - MIN_CLUSTER_COUNT
    start = date.fromtimestamp(context.request.at).toordinal() * count
    indices = sorted(index % len(others) for index in range(start, start + count))
    return clusters[:MIN_CLUSTER_COUNT] + [others[index] for index in indices]


def sample_neighbours(dataset: Dataset, cluster: Ints, rng: np.random.Generator) -> Ints:
    """Return a random song of `cluster` and its nearest ones: a wide cluster is no one style."""
    songs = rng.permutation(cluster)
    relatedness = compute_relatedness(dataset, songs[:1], songs)[0]
    relatedness[0] = 1
    relatedness *= count_previous_occurrences(dataset.catalog.artist[songs]) < MAX_SEEDS_PER_ARTIST
    return songs[select_top_indices(relatedness - MIN_SEED_RELATEDNESS, DAILY_SEED_COUNT)]


def _select_favourites(context: PipelineContext, songs: Ints) -> Ints:
    dataset = context.dataset
    # Only these can have a positive weight, and decaying every song's sums is slow.
    songs = songs[~dataset.is_unplayed(songs)]
    play_counts = dataset.interactions.song_excitation.get_total("excitation_180d")[songs]
    play_counts = play_counts + dataset.ratings.play_counts[songs] + dataset.ratings.stars[songs]
    songs = songs[select_top_indices(play_counts, 5 * FAVOURITE_COUNT)]
    weights = compute_taste_weights(dataset, songs, context.request.at)
    return _limit_artists(context, songs[select_top_indices(weights, FAVOURITE_COUNT)])


def _limit_artists(context: PipelineContext, songs: Ints) -> Ints:
    repeats = count_previous_occurrences(_get_artists(context, songs))
    return songs[repeats < MAX_SONGS_PER_ARTIST][:MAX_CLUSTERED_SONGS]


def _get_artists(context: PipelineContext, songs: Ints) -> Ints:
    artists: Ints = get_artist_keys(context.catalog, songs)[0]
    return artists


def _find_coherent_clusters(dataset: Dataset, songs: Ints) -> list[Ints]:
    if not len(songs):
        return []
    clusters = cluster_songs(dataset, songs)
    if len(clusters) == MAX_CLUSTER_COUNT:
        # The last one is a remainder of unrelated songs, and so is that of the second pass.
        clusters[-1:] = cluster_songs(dataset, clusters[-1])[: MAX_CLUSTER_COUNT - 1]
    # The first cluster took every song within reach of its center, even if another is nearer.
    songs = np.concatenate(clusters)
    relatedness = compute_relatedness(dataset, songs, songs)
    np.fill_diagonal(relatedness, 1)
    blocks = np.split(
        relatedness, np.cumsum([len(cluster) for cluster in clusters[:-1]], dtype=int)
    )
    nearest = np.argmax([block.mean(axis=0) for block in blocks], axis=0)
    clusters = [songs[nearest == index] for index in np.unique(nearest)]
    return [
        cluster
        for index, cluster in enumerate(sorted(clusters, key=len, reverse=True))
        if index < MIN_CLUSTER_COUNT or len(cluster) >= MIN_CLUSTER_SHARE * len(songs)
    ]


def _split_cluster(context: PipelineContext, songs: Ints, max_relatedness: float) -> list[Ints]:
    """Divide `songs` between the two least related artists, if below `max_relatedness`."""
    _, first_indices, artist_indices = np.unique(_get_artists(context, songs), True, True)
    relatedness = compute_relatedness(context.dataset, songs[first_indices], songs[first_indices])
    if len(first_indices) < 2 or relatedness.min() >= max_relatedness:
        return []
    first, second = np.unravel_index(relatedness.argmin(), relatedness.shape)
    differences = relatedness[first] - relatedness[second]
    # Artists that are equally near to both alternate, so that neither part is empty.
    is_first = np.where(differences == 0, np.arange(len(differences)) % 2, differences > 0) > 0
    if is_first.all() or not is_first.any():
        return []
    return [songs[is_first[artist_indices]], songs[~is_first[artist_indices]]]
