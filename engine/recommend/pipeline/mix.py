"""A mix: a playlist drawn from the request's seeds and scope, which differs from day to day."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.recommend.arrays import NO_IDS, Floats, Ints, Mask, select_top_indices
from engine.recommend.pipeline import selector
from engine.recommend.pipeline.context import PAGE_COUNT, PipelineContext
from engine.recommend.pipeline.continuation import SHORT_TRACK_SECONDS, expand_works, limit_duration
from engine.recommend.pipeline.mix_seeds import MixSeeds, compare_clusters, resolve_seeds
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.selector import Constraint, allow_only, limit_repeats
from engine.recommend.pipeline.taste import compute_taste_weights, find_taste_groups
from engine.recommend.pipeline.track_groups import get_durations
from engine.recommend.request import Ranking, RankingRequest, SeedGroup, Task


@dataclass(frozen=True)
class MixConfig:
    # A mix is a sample from the model's distribution. At 0 it would be the same every day.
    temperature: float = 0.3
    seed_interval: int = 4  # one track in this many is from the seeds themselves
    artist_cap: int = 3
    artist_window: int = 20
    close_relatedness: float = 0.5  # less related songs come only when these are exhausted
    scope_candidates_per_track: int = 3
    min_scope_candidates: int = 100


CONFIG = MixConfig()


def select_mix(context: PipelineContext, allowed: Mask) -> list[Selection]:
    request = context.request
    catalog = context.catalog
    seeds = resolve_seeds(context, request.mix)
    allowed[context.feedback.get_snoozed_songs(request.at)] = False
    rng = create_daily_rng(request.at, abs(request.refresh) // PAGE_COUNT)
    ranking = _rank_songs(context, seeds, allowed, rng)
    songs = ranking.songs
    if not len(songs):
        return []

    works = context.get_track_groups()
    work_ids = works.group_of_track[ranking.tracks]
    sizes = works.size_of_track[ranking.tracks]
    required = [limit_repeats(work_ids, 1)] if work_ids.any() else []
    preferred = [
        limit_repeats(catalog.songs["version"][songs], 1),
        allow_only(~context.dataset.ratings.is_disliked[songs]),
    ]
    if work_ids.any():
        preferred.append(lambda selected: sizes <= request.count - sizes[selected].sum())
    if np.isfinite(request.seconds):
        durations = get_durations(catalog, ranking.tracks)
        must_fit, should_fit = limit_duration(
            np.where(work_ids, works.durations[work_ids], durations), request.seconds
        )
        required.append(must_fit)
        preferred += should_fit
    artists = selector.get_artist_keys(catalog, songs)
    is_seed = np.isin(songs, seeds.songs)
    preferred.append(limit_repeats(artists, 1, 1))
    closeness = np.ones(len(songs))
    if seeds.clusters:
        relatedness = compare_clusters(context.dataset, seeds.clusters, songs)
        closeness = np.where(is_seed, 1, relatedness.max(axis=0))
        is_related = closeness >= MIN_RELATEDNESS
        required.append(allow_only(is_related))
        preferred += _share_clusters(seeds, relatedness.argmax(axis=0), is_related, is_seed)
    preferred += [
        limit_repeats(artists, 1, context.settings.cooldowns.artist_tracks),
        limit_repeats(artists, CONFIG.artist_cap, CONFIG.artist_window - 1, exempt=is_seed),
        allow_only(closeness >= CONFIG.close_relatedness),
        *selector.apply_dial(
            context.dataset, songs, context.settings.discovery.dial, np.zeros(len(songs), bool)
        ),
    ]

    scores = _sample_scores(context, ranking, rng)
    candidates = selector.select_candidates(len(songs), lambda step: scores, required, preferred)
    indices: list[int] = []
    remaining = request.count
    while remaining > 0 and (index := next(candidates, None)) is not None:
        indices.append(index)
        remaining -= sizes[index]
    return expand_works(context, ranking, indices, work_ids, allowed, NO_IDS)[: request.count]


def create_daily_rng(at: float, stream: int = 0) -> np.random.Generator:
    """Return a generator that is the same throughout one local day."""
    return np.random.default_rng([date.fromtimestamp(at).toordinal(), stream])


def _rank_songs(
    context: PipelineContext, seeds: MixSeeds, allowed: Mask, rng: np.random.Generator
) -> Ranking:
    request = context.request
    count = int(min(request.count, request.seconds / SHORT_TRACK_SECONDS + 1))
    if seeds.clusters:
        samples = [cluster.samples for cluster in seeds.clusters]
        groups = [SeedGroup(songs, np.ones(len(songs))) for songs in samples]
        tracks = context.catalog.main_copy[rng.permutation(np.concatenate(samples))].tolist()
        include = rng.permutation(seeds.songs[allowed[seeds.songs]])[: 2 * count]
    else:
        # The candidate sources follow the latest plays, which may all be outside the scope.
        groups = find_taste_groups(context)
        tracks = []
        size = max(CONFIG.scope_candidates_per_track * count, CONFIG.min_scope_candidates)
        songs = np.flatnonzero(allowed)
        weights = compute_taste_weights(context.dataset, songs, request.at)
        include = np.append(
            songs[select_top_indices(weights, size)],
            rng.choice(songs, min(size, len(songs)), replace=False),
        )
    return context.rank_songs(
        RankingRequest(
            Task.QUEUE,
            request.at,
            tracks,
            count,
            allowed=allowed,
            include=include,
            seed_groups=groups,
            is_mix=True,
        )
    )


def _sample_scores(context: PipelineContext, ranking: Ranking, rng: np.random.Generator) -> Floats:
    """Sorting by these scores samples from the model without replacement (the Gumbel-max trick)."""
    scores = ranking.scores
    mix = context.request.mix
    # The model of first plays was trained on logged plays only, and misjudges seeds.
    is_discovery = mix.unplayed and not (mix.has_seeds or mix.min_rating)
    if is_discovery and ranking.discovery_scores is not None:
        scores = ranking.discovery_scores
    # Drawn by song id, so that a new play or candidate does not reshuffle the day's mix.
    noise = rng.spawn(1)[0].random(context.catalog.song_count, np.float32)[ranking.songs]
    sampled: Floats = scores - CONFIG.temperature * np.log(-np.log(noise.clip(1e-9)))
    return sampled


def _share_clusters(
    seeds: MixSeeds, nearest: Ints, is_related: Mask, is_seed: Mask
) -> list[Constraint]:
    """Apportion the mix among the clusters by highest averages, and give each its own seeds."""
    shares = np.array([cluster.share for cluster in seeds.clusters])
    is_member = (nearest == np.arange(len(shares))[:, None]) & is_related
    sizes = is_member.sum(axis=1)

    def find_members(selected: list[int]) -> Mask:
        counts = np.bincount(nearest[selected], minlength=len(shares))
        members: Mask = is_member[np.argmax((counts < sizes) * shares / (counts + 0.5))]
        return members

    def alternate_seeds(selected: list[int]) -> Mask:
        clusters = nearest[selected]
        counts = np.bincount(clusters, minlength=len(shares))
        seed_counts = np.bincount(clusters[is_seed[selected]], minlength=len(shares))
        is_allowed: Mask = (seed_counts * CONFIG.seed_interval <= counts)[nearest] == is_seed
        return is_allowed

    return [find_members, alternate_seeds]
