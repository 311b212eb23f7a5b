"""Generates the candidates of a request, and computes their feature matrix."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from engine.recommend.arrays import NO_IDS, Floats, Ints, Mask
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.features.base import Columns, FeatureGroup
from engine.recommend.features.content import ContentFeatures
from engine.recommend.features.context_features import compute_context_features
from engine.recommend.features.cooccurrence import (
    ArtistCooccurrenceFeatures,
    SongCooccurrenceFeatures,
)
from engine.recommend.features.first_plays import FirstPlayFeatures
from engine.recommend.features.latent_similarity import LatentSimilarityFeatures
from engine.recommend.features.model_scores import HawkesFeatures, RandomWalkFeatures
from engine.recommend.features.playlist_knn import PlaylistKnnFeatures
from engine.recommend.features.playlist_position import PlaylistPositionFeatures
from engine.recommend.features.recency_frequency import RecencyFrequencyFeatures
from engine.recommend.features.repeat_interval import RepeatIntervalFeatures
from engine.recommend.features.seed_overlap import SeedOverlapFeatures
from engine.recommend.features.seeds import SeedContext
from engine.recommend.features.temporal_proximity import TemporalProximityFeatures
from engine.recommend.features.transitions import TransitionFeatures
from engine.recommend.request import RankingRequest, Task

_SHARED_GROUPS: list[type[FeatureGroup]] = [
    RecencyFrequencyFeatures,
    TransitionFeatures,
    SongCooccurrenceFeatures,
    SeedOverlapFeatures,
    ArtistCooccurrenceFeatures,
    TemporalProximityFeatures,
    HawkesFeatures,
    RandomWalkFeatures,
]
# The order of past plays does not help to predict a whole session.
_QUEUE_GROUPS: list[type[FeatureGroup]] = [
    RecencyFrequencyFeatures,
    SongCooccurrenceFeatures,
    SeedOverlapFeatures,
    ArtistCooccurrenceFeatures,
    HawkesFeatures,
    RandomWalkFeatures,
    RepeatIntervalFeatures,
    FirstPlayFeatures,
]
FEATURE_GROUPS: dict[Task, list[type[FeatureGroup]]] = {
    Task.NEXT: [*_SHARED_GROUPS, RepeatIntervalFeatures],
    Task.QUEUE: _QUEUE_GROUPS,
    Task.DISCOVER: _QUEUE_GROUPS,
    Task.CONTINUE: [
        *_SHARED_GROUPS,
        PlaylistKnnFeatures,
        PlaylistPositionFeatures,
        LatentSimilarityFeatures,
    ],
}
RANDOM_CANDIDATE_COUNT = 40  # so that any part of the library can be recommended


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """The ranker's input for one request."""

    names: list[str]  # the stored name of each row of `features`
    features: Floats  # features × songs
    content: Floats  # content features × songs
    context: Floats


class InputNames(NamedTuple):
    """The stored names of the rows of each array of a `FeatureMatrix`."""

    features: tuple[str, ...]
    content: tuple[str, ...]
    context: tuple[str, ...]


class FeatureExtractor:
    def __init__(self, dataset: Dataset, request: RankingRequest) -> None:
        self._request = request
        self.context = SeedContext(dataset, request)
        self.groups = {group: group(self.context) for group in FEATURE_GROUPS[request.task]}
        self.content = ContentFeatures(self.context)

    def get_group[T: FeatureGroup](self, group_class: type[T]) -> T:
        return cast(T, self.groups[group_class])

    def generate_candidates(self) -> tuple[Ints, Ints]:
        """Return the candidate songs, and each one's best rank in any group's list."""
        request = self._request
        dataset = self.context.dataset
        allowed = get_allowed_songs(dataset, request)
        candidate_lists = [
            songs for group in self.groups.values() for songs in group.generate_candidates()
        ]
        candidate_lists += self.content.generate_candidates()
        candidate_lists.append(request.include)
        songs, ranks = _merge_candidates(candidate_lists, allowed)
        if request.max_candidates and len(songs) > request.max_candidates:
            kept = ranks.argpartition(request.max_candidates)[: request.max_candidates]
            songs = songs[kept]
            ranks = ranks[kept]
        allowed[songs] = False
        random_count = max(RANDOM_CANDIDATE_COUNT, request.count - len(songs))
        offset = len(dataset.interactions) * RANDOM_CANDIDATE_COUNT + int(self.context.songs.sum())
        random_songs = _take_allowed(dataset.catalog.shuffled_songs, offset, allowed, random_count)
        return np.append(songs, random_songs), np.append(ranks, np.full(len(random_songs), 300))

    def compute_columns(self, songs: Ints) -> Columns:
        """Return the features of all groups for `songs`, without the content features."""
        columns: Columns = {}
        for group in self.groups.values():
            columns |= group.compute_features(songs)
        return columns

    def compute_matrix(self, songs: Ints) -> FeatureMatrix:
        columns = self.compute_columns(songs)
        return FeatureMatrix(
            list(columns),
            np.array(list(columns.values()), np.float32),
            np.array(list(self.content.compute_features(songs).values()), np.float32),
            np.array(list(compute_context_features(self.context).values()), np.float32),
        )


@cache
def get_input_names(task: Task) -> InputNames:
    """Return the names of the ranker's inputs for `task`, by computing them on an empty dataset."""
    if task is Task.DISCOVER:
        return get_input_names(Task.QUEUE)
    catalog = Catalog()
    extractor = FeatureExtractor(
        Dataset(catalog, InteractionLog(catalog)), RankingRequest(task, 0.0)
    )
    return InputNames(
        tuple(extractor.compute_columns(NO_IDS)),
        tuple(extractor.content.compute_features(NO_IDS)),
        tuple(compute_context_features(extractor.context)),
    )


def get_allowed_songs(dataset: Dataset, request: RankingRequest) -> Mask:
    """Return a mask of the available, allowed songs, without a continued playlist's own."""
    allowed = dataset.catalog.available.copy()
    if request.allowed is not None:
        allowed &= request.allowed
    if request.task is Task.CONTINUE:
        allowed[dataset.catalog.song[np.asarray(request.seeds, np.int32)]] = False
    return allowed


def _merge_candidates(candidate_lists: list[Ints], allowed: Mask) -> tuple[Ints, Ints]:
    songs = np.concatenate(candidate_lists).astype(np.int64)
    ranks = np.concatenate([np.arange(len(candidates)) for candidates in candidate_lists])
    pairs = np.sort((songs << 32 | ranks)[allowed[songs]])
    pairs = pairs[np.diff(pairs >> 32, prepend=-1) > 0]
    return pairs >> 32, pairs & 0xFFFFFFFF


def _take_allowed(songs: Ints, offset: int, allowed: Mask, count: int) -> Ints:
    """Return the first `count` allowed songs of the circular list `songs`, from `offset` on."""
    offset %= max(len(songs), 1)
    nearby = songs[offset : offset + 8 * count]
    if allowed[nearby].sum() < count:
        nearby = np.roll(songs, -offset)
    return nearby[allowed[nearby]][:count]
