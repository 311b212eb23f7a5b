"""Radio: auto-queue within the scope of a mix request, and among the songs related to its seeds."""

import numpy as np

from engine.recommend.arrays import Mask, create_mask
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.mix_seeds import MixSeeds, compare_clusters, resolve_seeds
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS
from engine.recommend.pipeline.seeds import Seeds
from engine.recommend.pipeline.taste import compute_taste_weights
from engine.recommend.request import SeedGroup

RUN_LENGTH = 3  # consecutive tracks from the same seeds
SAMPLE_SIZE = 500
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def match_related_tracks(context: PipelineContext, seeds: MixSeeds) -> Mask:
    """Return a mask of the tracks that are among `seeds` or related to them."""
    dataset = context.dataset
    catalog = context.catalog

    def compute_mask() -> Mask:
        songs = np.arange(catalog.song_count)
        is_related = create_mask(seeds.songs, catalog.song_count)
        for cluster in seeds.clusters:
            is_related |= compare_clusters(dataset, [cluster], songs)[0] >= MIN_RELATEDNESS
        return is_related[catalog.song]

    key = dataset.similarity, dataset.artist_affinity, seeds.songs.tobytes()
    return context.cache.get_value(catalog, "related tracks", key, compute_mask)


def apply_radio(context: PipelineContext, position: int, seeds: Seeds) -> Seeds:
    """Return the radio's seeds for play number `position`, in place of those from the timeline.

    Repeated skips and "More like this" still change the direction, within the radio's pool.
    """
    radio = context.request.mix
    if radio.is_empty or (seeds.reason and context.pool.tracks[seeds.track]):
        return seeds
    run_index = position // RUN_LENGTH
    if radio.has_seeds:
        # The runs take the clusters in turn, in proportion to their shares.
        clusters = resolve_seeds(context, radio).clusters
        limits = np.cumsum([cluster.share for cluster in clusters])
        index = np.searchsorted(limits, run_index * _GOLDEN_RATIO % 1 * limits[-1])
        songs = np.roll(clusters[int(index)].samples, run_index)
    else:
        # Following the latest play would keep the radio in one corner of its scope.
        rng = np.random.default_rng(run_index)
        songs = rng.choice(np.flatnonzero(context.pool.songs), SAMPLE_SIZE)
        weights = compute_taste_weights(context.dataset, songs, context.request.at)
        # Favourites and other songs each start about half of the runs.
        weights = weights.astype(float) + (weights.mean() or 1)
        songs = rng.choice(songs, 1, p=weights / weights.sum())
    return Seeds(int(context.catalog.main_copy[songs[0]]), SeedGroup(songs, np.ones(len(songs))))


def limit_batch_size(context: PipelineContext, size: int) -> int:
    """Return how many of `size` tracks may be selected before the seeds are renewed."""
    request = context.request
    return size if request.mix.is_empty else min(size, RUN_LENGTH + request.count // 50)
