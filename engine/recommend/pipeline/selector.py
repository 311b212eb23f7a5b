"""The selector: a greedy loop over scored candidates. Constraints forbid, and never rescore."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.dataset import Dataset
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS
from engine.recommend.pipeline.request import Selection
from engine.recommend.request import Ranking

# Given the candidate indices selected so far, returns the candidates that may come next.
type Constraint = Callable[[list[int]], Mask | bool]


@dataclass(frozen=True)
class SelectorConfig:
    dial_exponent: float = 1.3  # the share of discoveries is the dial to this power: 0.4 at 0.5
    # In a list, a song with a history and at least this probability is exempt from variety.
    next_up_confidence: float = 0.02
    continuation_confidence: float = 0.015
    list_window: int = 10
    next_up_artist_cap: int = 3
    new_user_play_count: int = 200  # below this, the cap is one lower: few songs are exempt
    continuation_artist_cap: int = 2
    continuation_album_cap: int = 3  # songs from the playlist's own albums, or its unplayed artists
    queue_confidence: float = 0.004  # an unplayed song by a recent artist then counts as familiar
    queue_window: int = 20
    queue_artist_cap: int = 2
    queue_favourite_artist_cap: int = 5
    favourite_artist_excitation: float = 1.5  # about this many own plays in the last half year
    new_artist_interval: int = 9  # one discovery in this many is by an unplayed artist


CONFIG = SelectorConfig()


def get_candidate_limit(count: int) -> int:
    """Return how many candidates are worth scoring to select `count` of them."""
    return 250 + 35 * count


def select_candidates(
    size: int,
    get_scores: Callable[[int], Floats],
    required: Sequence[Constraint],
    preferred: Sequence[Constraint],
) -> Iterator[int]:
    """Yield indices below `size` until no remaining candidate satisfies `required`.

    Each step takes the best of `get_scores(step)` under `preferred`, which is ordered by priority.
    A preferred constraint is skipped if it would leave no candidate.
    """
    is_remaining = np.ones(size, bool)
    selected: list[int] = []
    while True:
        eligible = is_remaining
        for constraint in required:
            eligible = eligible & constraint(selected)
        if not eligible.any():
            return
        for constraint in preferred:
            if (mask := constraint(selected)) is not True:
                narrowed = eligible & mask
                eligible = narrowed if np.count_nonzero(narrowed) else eligible
        (indices,) = eligible.nonzero()
        index = int(indices[get_scores(len(selected))[indices].argmax()])
        is_remaining[index] = False
        selected.append(index)
        yield index


def explain_selections(
    ranking: Ranking, indices: Sequence[int], announcement: str | None = None
) -> list[Selection]:
    """An `announcement` replaces the first reason."""
    reasons = ranking.get_reasons(indices)
    if announcement and reasons:
        reasons[0] = announcement
    return [
        Selection(int(ranking.tracks[index]), float(ranking.scores[index]), reason)
        for index, reason in zip(indices, reasons, strict=True)
    ]


def allow_only(mask: Mask) -> Constraint:
    return lambda selected: mask


def prefer_related(relatedness: Floats, exempt: Mask | bool = False) -> list[Constraint]:
    """Return constraints that allow the related candidates or, failing those, the nearest ones."""
    masks = [(relatedness >= MIN_RELATEDNESS / divisor) | exempt for divisor in (4, 2, 1)]
    return [allow_only(mask) for mask in masks if not mask.all()]


def limit_repeats(
    keys: Ints,
    limit: int | Ints,
    window: int | None = None,
    previous_keys: Ints | None = None,
    exempt: Mask | bool = False,
) -> Constraint:
    """Allow a candidate if fewer than `limit` of the last `window` selections share a key with it.

    `keys` has a column for each candidate and `previous_keys` for each play before the selections;
    with several rows, each column has several keys. The key 0 is unlimited.
    """
    keys = np.atleast_2d(keys)
    previous = keys[:, :0] if previous_keys is None else np.atleast_2d(previous_keys)
    unique_keys, slots = np.unique(np.hstack((keys, previous)), return_inverse=True)
    (unlimited_slots,) = (unique_keys == 0).nonzero()
    candidate_slots = list(slots[:, : keys.shape[1]])
    limits = np.where(exempt, np.iinfo(np.int32).max, limit)
    previous_columns = list(range(keys.shape[1], slots.shape[1]))

    def find_allowed(selected: list[int]) -> Mask:
        columns = previous_columns + selected
        columns = columns if window is None else columns[max(len(columns) - window, 0) :]
        counts = np.bincount(slots.take(columns, axis=1).ravel(), minlength=len(unique_keys))
        counts[unlimited_slots] = 0
        return reduce(np.maximum, map(counts.take, candidate_slots)) < limits

    return find_allowed


def get_artist_keys(catalog: Catalog, songs: Ints) -> Ints:
    """Return each song's artists, for caps. The album or directory stands in for a missing one."""
    keys = catalog.song_artists[:, songs]
    albums = catalog.album[songs]
    directories = catalog.songs["directory"][songs]
    substitutes = np.where(
        albums > 0, albums, (catalog.album_count + directories) * (directories > 0)
    )
    keys[0] = np.where(keys[0] > 0, keys[0], -substitutes)
    return keys


def find_confident(dataset: Dataset, ranking: Ranking, min_probability: float) -> Mask:
    """Return the candidates that the model is sure of, on evidence from plays or playlists."""
    songs = ranking.songs
    has_history = dataset.interactions.songs.last_index[songs] >= 0
    has_history |= dataset.item_lists.lists_by_song.sizes[songs] > 0
    is_confident: Mask = has_history & (ranking.scores >= np.log(min_probability))
    return is_confident


def get_discovery_share(dial: float) -> float:
    return float(dial**CONFIG.dial_exponent)


def apply_dial(dataset: Dataset, songs: Ints, dial: float, exempt: Mask) -> list[Constraint]:
    """Return the constraints that give a list at least the dial's share of discoveries.

    Below the middle, the dial also reserves a share for played songs. Above it, it overrides
    `exempt` and prefers songs that were never played.
    """
    is_discovery = ~dataset.is_familiar(songs)
    is_unplayed = dataset.is_unplayed(songs)
    if dial > 0.5:
        return [
            _require_share(is_discovery, get_discovery_share(dial), False),
            _require_share(is_unplayed, 2 * dial - 1, False),
        ]
    return [
        _require_share(is_discovery, get_discovery_share(dial), exempt),
        _require_share(~is_unplayed, 1 - 2 * dial, False),
    ]


def _require_share(members: Mask, share: float, exempt: Mask | bool) -> Constraint:
    allowed = members | exempt
    if not share:
        return lambda selected: True
    return lambda selected: (
        allowed if allowed[selected].sum() < int(share * (len(selected) + 1)) else True
    )
