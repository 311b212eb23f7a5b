"""Continue this playlist, up to a number of tracks or a duration."""

import numpy as np

from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.data.dataset import Dataset
from engine.recommend.pipeline import selector
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.relatedness import (
    MIN_RELATEDNESS,
    cluster_songs,
    compute_relatedness,
    find_habitual,
    sample_evenly,
)
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.selector import CONFIG, Constraint, allow_only, limit_repeats
from engine.recommend.pipeline.track_groups import get_durations
from engine.recommend.request import Ranking, RankingRequest, SeedGroup, Task

FILL_TOLERANCE_SECONDS = 30.0
SHORT_TRACK_SECONDS = 150.0
SEEDS_PER_CLUSTER = 8


def select_continuation(context: PipelineContext, allowed: Mask) -> list[Selection]:
    request = context.request
    dataset = context.dataset
    tracks = context.resolve_tracks(request.seeds)
    tracks = tracks[tracks > 0]
    seeds = context.catalog.song[tracks]
    allowed[seeds] = False
    allowed[context.feedback.get_rejected_songs(request.playlist_id)] = False
    allowed[context.feedback.get_snoozed_songs(request.at)] = False
    clusters = _find_clusters(dataset, seeds)
    samples = [sample_evenly(cluster, SEEDS_PER_CLUSTER) for cluster in clusters]
    count = int(min(request.count, request.seconds / SHORT_TRACK_SECONDS + 1))
    ranking = context.rank_songs(
        RankingRequest(
            Task.CONTINUE,
            request.at,
            tracks.tolist(),
            2 * count,
            allowed=allowed,
            max_candidates=selector.get_candidate_limit(count),
            seed_groups=[SeedGroup(songs, np.ones(len(songs))) for songs in samples],
        )
    )

    # A work comes whole, unless the playlist itself has single movements.
    works = context.get_track_groups()
    listed_works = works.group_of_track[tracks]
    has_whole_works = (np.bincount(listed_works)[listed_works] >= works.size_of_track[tracks]).all()
    work_ids = works.group_of_track[ranking.tracks] * has_whole_works
    sizes = np.where(work_ids, works.size_of_track[ranking.tracks], 1)
    durations = np.where(
        work_ids, works.durations[work_ids], get_durations(context.catalog, ranking.tracks)
    )

    is_confident = selector.find_confident(dataset, ranking, CONFIG.continuation_confidence)
    is_trusted = is_confident & (not request.related_only)
    is_related, share_clusters = _match_clusters(context, ranking, clusters, samples, is_trusted)
    required = [allow_only(is_related)] if request.related_only else []
    required += [limit_repeats(work_ids, 1)] if work_ids.any() else []
    versions = context.catalog.songs["version"]
    preferred = [
        limit_repeats(versions[ranking.songs], 1, None, versions[seeds]),
        allow_only(is_related),
    ]
    if work_ids.any():
        preferred.append(lambda selected: sizes <= request.count - sizes[selected].sum())
    if np.isfinite(request.seconds):
        must_fit, should_fit = limit_duration(durations, request.seconds)
        required.append(must_fit)
        preferred += should_fit
    preferred += [
        share_clusters,
        *_limit_variety(context, seeds, ranking.songs, is_confident),
        *selector.apply_dial(dataset, ranking.songs, context.settings.discovery.dial, is_confident),
    ]
    indices: list[int] = []
    remaining = request.count
    candidates = selector.select_candidates(
        len(sizes), lambda step: ranking.scores, required, preferred
    )
    while remaining > 0 and (index := next(candidates, None)) is not None:
        indices.append(index)
        remaining -= sizes[index]
    return expand_works(context, ranking, indices, work_ids, allowed, seeds)[: request.count]


def _find_clusters(dataset: Dataset, seeds: Ints) -> list[Ints]:
    """Return no clusters if neither content nor stored playlists say anything about `seeds`."""
    item_lists = dataset.item_lists
    _, lists = item_lists.lists_by_song.gather_values(seeds)
    if dataset.similarity.is_described(seeds).any() or (lists < item_lists.playlist_count).any():
        return cluster_songs(dataset, seeds)
    return []


def _match_clusters(
    context: PipelineContext,
    ranking: Ranking,
    clusters: list[Ints],
    samples: list[Ints],
    is_trusted: Mask,
) -> tuple[Mask, Constraint]:
    """Return the candidates that fit the playlist, and a constraint for the clusters' shares."""
    dataset = context.dataset
    songs = ranking.songs
    is_related = np.ones(len(songs), bool)
    if not clusters:
        return is_related, lambda selected: True
    seeds = np.concatenate(samples)
    starts = np.cumsum([0, *map(len, samples[:-1])])
    relatedness = np.maximum.reduceat(compute_relatedness(dataset, seeds, songs), starts)
    if dataset.similarity.is_described(seeds).any():
        is_related = relatedness.max(axis=0) >= MIN_RELATEDNESS
        is_related |= is_trusted & find_habitual(dataset, seeds, songs)
    sizes = np.array(list(map(len, clusters)))
    # Every track of a saved playlist is deliberate. In other lists, a small cluster may be chance.
    is_known = dataset.item_lists.lists_by_song.sizes[seeds].any()
    min_size = 1 if context.request.playlist_id else 3 if is_known else 2
    if (sizes >= min_size).sum() < 2:
        return is_related, lambda selected: True
    nearest = relatedness.argmax(axis=0)
    is_member = (nearest == np.arange(len(sizes))[:, None]) & (relatedness >= MIN_RELATEDNESS)

    def share_clusters(selected: list[int]) -> Mask:
        # A highest-averages apportionment. Its small first divisor serves small clusters early.
        counts = np.bincount(nearest[selected], minlength=len(sizes))
        has_candidates = counts < is_member.sum(axis=1)
        members: Mask = is_member[np.argmax(has_candidates * sizes / (counts + 0.3))]
        return members

    return is_related, share_clusters


def _limit_variety(
    context: PipelineContext, seeds: Ints, songs: Ints, exempt: Mask
) -> list[Constraint]:
    """Cap each artist, and the playlist's own albums, unless the playlist itself repeats them."""
    catalog = context.catalog
    window = CONFIG.list_window

    def scale_cap(min_cap: int, repeat_count: int) -> int:
        return max(min_cap, round(window * repeat_count / max(len(seeds) - 1, 1)))

    artists = selector.get_artist_keys(catalog, seeds)[0]
    artists, artist_counts = np.unique(artists[artists != 0], return_counts=True)
    artist_cap = scale_cap(CONFIG.continuation_artist_cap, artist_counts.max(initial=1) - 1)
    album_cap = scale_cap(CONFIG.continuation_album_cap, (artist_counts - 1).sum())
    albums = catalog.album[seeds]
    # Without plays of an artist, the model can only rank the playlist's own artists first.
    unplayed_artists = artists[context.dataset.interactions.artists.last_index[artists.clip(0)] < 0]
    is_from_playlist = np.isin(catalog.album[songs], albums[albums > 0])
    is_from_playlist |= np.isin(catalog.artist[songs], unplayed_artists)
    return [
        limit_repeats(
            selector.get_artist_keys(catalog, songs), artist_cap, window - 1, exempt=exempt
        ),
        limit_repeats(is_from_playlist.astype(int), album_cap, window - 1, exempt=exempt),
    ]


def limit_duration(durations: Floats, seconds: float) -> tuple[Constraint, list[Constraint]]:
    """Return the required and the preferred constraints that make the total close to `seconds`."""

    def get_remainders(selected: list[int]) -> Floats:
        remainders: Floats = seconds - durations[selected].sum() - durations
        return remainders

    def improve_total(selected: list[int]) -> Mask | bool:
        remaining = seconds - durations[selected].sum()
        if remaining <= FILL_TOLERANCE_SECONDS * bool(selected):
            return False
        is_closer: Mask = durations < 2 * remaining + FILL_TOLERANCE_SECONDS
        return is_closer

    def avoid_overrun(selected: list[int]) -> Mask:
        return get_remainders(selected) >= -FILL_TOLERANCE_SECONDS

    def avoid_short_remainder(selected: list[int]) -> Mask:
        remainders = get_remainders(selected)
        return (remainders <= FILL_TOLERANCE_SECONDS) | (remainders >= SHORT_TRACK_SECONDS)

    return improve_total, [avoid_overrun, avoid_short_remainder]


def expand_works(
    context: PipelineContext,
    ranking: Ranking,
    indices: list[int],
    work_ids: Ints,
    allowed: Mask,
    seeds: Ints,
) -> list[Selection]:
    works = context.get_track_groups()
    # A movement may also exist as a track outside its work.
    is_taken = context.pool.songs & ~allowed
    is_taken[seeds] = True
    selections = []
    for index, selection in zip(
        indices, selector.explain_selections(ranking, indices), strict=True
    ):
        members = [selection]
        if work_ids[index]:
            members = [
                Selection(
                    track.id,
                    selection.score,
                    works.explain_member(track) if position else selection.reason,
                )
                for position, track in enumerate(works.get_tracks(selection.track))
            ]
        for member in members:
            song = context.catalog.song[member.track]
            if not is_taken[song]:
                is_taken[song] = True
                selections.append(member)
    return selections
