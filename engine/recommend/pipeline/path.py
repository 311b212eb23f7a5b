"""A path: tracks that lead from one track to another in small steps."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from engine.errors import BadInputError
from engine.recommend.arrays import Floats, Ints, Mask, count_previous_occurrences
from engine.recommend.pipeline import selector
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.mix_seeds import compare_in_batches, resolve_known_tracks
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS, compute_relatedness
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.selector import Constraint, allow_only, limit_repeats
from engine.recommend.request import RankingRequest, SeedGroup, Task


@dataclass(frozen=True)
class PathConfig:
    node_count: int = 500  # songs of distinct genre profiles, among which the route is searched
    min_relatedness: float = 0.01  # bounds the distance of unrelated songs
    # The model chooses among the songs whose cost at a position exceeds the least by at most this.
    tolerances: tuple[float, ...] = (0.8, 0.4, 0.2, 0.1)


CONFIG = PathConfig()


def select_path(context: PipelineContext, allowed: Mask) -> list[Selection]:
    """`request.seeds` are the two ends, which are included even if the filters reject them."""
    request = context.request
    catalog = context.catalog
    end_tracks = resolve_known_tracks(context, tuple(request.seeds))
    ends = catalog.song[end_tracks]
    if ends[0] == ends[1]:
        raise BadInputError("A path needs two different songs")
    allowed[ends] = False
    allowed[context.feedback.get_snoozed_songs(request.at)] = False
    route = _find_route(context, ends, allowed)
    ranking = context.rank_songs(
        RankingRequest(
            Task.QUEUE,
            request.at,
            catalog.main_copy[route].tolist(),
            2 * request.count,
            allowed=allowed,
            include=route,
            seed_groups=[SeedGroup(song, np.ones(1)) for song in route[:, None]],
            is_mix=True,
        )
    )
    songs = ranking.songs
    relatedness = compute_relatedness(context.dataset, route, songs)
    is_related = relatedness.max(axis=0) >= MIN_RELATEDNESS
    step_count = min(request.count - 2, int(is_related.sum()))
    squares = _to_distance(relatedness) ** 2
    lengths = _to_distance(compute_relatedness(context.dataset, route, route).diagonal(1))
    offsets = np.cumulative_sum(lengths + 1e-3, include_initial=True)
    # For each step, its fractional index in `route`. The steps are equally far apart.
    positions = np.interp(
        np.linspace(0, offsets[-1], step_count + 2)[1:], offsets, np.arange(len(route))
    )

    @lru_cache(1)
    def get_excess_costs(selected: tuple[int, ...]) -> Floats:
        position = positions[len(selected)]
        weights = (1 - abs(np.arange(len(route)) - position)).clip(0)
        costs: Floats = np.where(is_related, weights @ squares, np.inf)
        costs[list(selected)] = np.inf
        return costs - costs.min()

    def limit_cost(tolerance: float, selected: list[int]) -> Mask:
        return get_excess_costs(tuple(selected)) <= tolerance

    artists = selector.get_artist_keys(catalog, songs)
    end_artists = selector.get_artist_keys(catalog, ends)
    versions = catalog.songs["version"]
    widest_limit, *limits = (partial(limit_cost, tolerance) for tolerance in CONFIG.tolerances)
    preferred: list[Constraint] = [
        limit_repeats(versions[songs], 1, None, versions[ends]),
        allow_only(~context.dataset.ratings.is_disliked[songs]),
        limit_repeats(artists, 1, 1, end_artists[:, :1]),
        widest_limit,
        limit_repeats(artists, 1, None, end_artists),
        limit_repeats(artists, 1, 2, end_artists[:, :1]),
        *limits,
    ]
    candidates = selector.select_candidates(
        len(songs), lambda step: ranking.scores, [allow_only(is_related)], preferred
    )
    steps = selector.explain_selections(ranking, list(islice(candidates, step_count)))
    return [
        Selection(int(end_tracks[0]), 0.0, "The start of the path"),
        *steps,
        Selection(int(end_tracks[1]), 0.0, "The end of the path"),
    ]


def _find_route(context: PipelineContext, ends: Ints, allowed: Mask) -> Ints:
    """Return the songs, with both `ends`, that minimize the sum of the squared steps."""
    from scipy.sparse.csgraph import dijkstra  # slow to import

    dataset = context.dataset
    profiles = dataset.similarity.profiles
    songs = context.catalog.shuffled_songs
    songs = songs[allowed[songs]][: 20 * CONFIG.node_count]
    # One song of each genre comes before a second of any, and one of each artist likewise.
    songs = songs[
        np.argsort(count_previous_occurrences(context.catalog.artist[songs]), kind="stable")
    ]
    genres = profiles.genres[profiles.profile_of_song[songs], 0]
    songs = songs[np.argsort(count_previous_occurrences(genres), kind="stable")]
    nodes = np.append(ends, songs[: CONFIG.node_count])
    costs = _to_distance(compare_in_batches(dataset, nodes, nodes)) ** 2
    # A cost of 0 would mean no edge. The constant also keeps the route short.
    _, predecessors = dijkstra(costs + 0.01, indices=0, return_predecessors=True)
    indices = [1]
    while indices[-1]:
        indices.append(predecessors[indices[-1]])
    return nodes[indices[::-1]]


def _to_distance(relatedness: Floats) -> Floats:
    return -np.log(relatedness.clip(CONFIG.min_relatedness, 1))
