"""What the stages of one request share, with a cache for the parts that are slow to compute."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from engine.audio.repository import AudioRepository
from engine.library.repository import TrackRepository
from engine.library.track import Origin
from engine.recommend.arrays import Floats, Ints, create_mask
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.dataset import Dataset
from engine.recommend.models import TrainedModel
from engine.recommend.pipeline import filters, repository
from engine.recommend.pipeline.categories import TrackCategories
from engine.recommend.pipeline.request import Request
from engine.recommend.pipeline.track_groups import TrackGroups
from engine.recommend.ranking import rank_songs
from engine.recommend.request import Ranking, RankingRequest
from engine.recommend.settings import RecommendationSettings
from engine.recommend.types import DEFAULT_MODEL, STREAMING_ORIGINS
from engine.settings import Settings
from engine.store.database import Store
from engine.store.types import Topic

PAGE_COUNT = 6  # refreshes, after which the best results return with other tie-breaking
TIE_BREAK_SCALE = 0.01
_CACHED_VALUES_PER_NAME = 2  # the window alternates between its player's tracks and all tracks


class PipelineCache:
    """Values derived from one catalog, each stored with the inputs that it was computed from."""

    def __init__(self) -> None:
        self._catalog: Catalog | None = None
        self._entries: dict[str, list[tuple[object, Any]]] = {}

    def get_value[T](self, catalog: Catalog, name: str, key: object, compute: Callable[[], T]) -> T:
        if catalog is not self._catalog:
            self._catalog = catalog
            self._entries.clear()
        entries = self._entries.get(name, [])
        for entry_key, value in entries:
            if entry_key == key:
                return cast(T, value)
        value = compute()
        self._entries[name] = [(key, value), *entries][:_CACHED_VALUES_PER_NAME]
        return value


@dataclass(eq=False)
class PipelineContext:
    """Valid only while `dataset` is locked."""

    request: Request
    dataset: Dataset
    trained_model: TrainedModel
    store: Store
    cache: PipelineCache

    def __post_init__(self) -> None:
        self.catalog = self.dataset.catalog
        self.tracks = TrackRepository(self.store)
        with self.store.read_transaction():
            self.settings = RecommendationSettings.from_settings(Settings(self.store))
            self._revisions = self.store.get_revisions()

    def resolve_tracks(self, track_ids: Iterable[int]) -> Ints:
        """Return the ids after any merge, with 0 for a track that the catalog lacks."""
        ids = list(track_ids)
        songs = self.catalog.song
        resolved = self.tracks.resolve_merged_ids(ids) if ids else ()
        return np.array([n if 0 < n < len(songs) and songs[n] else 0 for n in resolved], np.int32)

    def create_rng(self) -> np.random.Generator:
        """Return a generator that is the same for equal requests, and for the pages of one list."""
        request = self.request
        last_tracks = [abs(play.track_id) for play in (*request.unlogged, *request.pending)[-1:]]
        cycle = abs(request.refresh) // PAGE_COUNT
        return np.random.default_rng([cycle, len(self.dataset.interactions), *last_tracks])

    def rank_songs(self, request: RankingRequest) -> Ranking:
        """Return the model's ranking, with each song's copy taken from the pool."""
        request = replace(request, model=self.request.model, owner=self.request.owner)
        ranking = rank_songs(self.dataset, request, self.trained_model, self.tracks)
        ranking = replace(ranking, tracks=self.pool.select_copies(ranking.songs, ranking.tracks))
        if not self.request.rules:
            return ranking
        if request.model != DEFAULT_MODEL:
            # The papers' models have no probability scale, so only their order is used.
            return replace(ranking, scores=-10 - np.log1p(np.arange(len(ranking.songs))))
        noise: Floats = TIE_BREAK_SCALE * self.create_rng().random(len(ranking.songs))
        discovery_scores = ranking.discovery_scores
        return replace(
            ranking,
            scores=ranking.scores - noise,
            discovery_scores=None if discovery_scores is None else discovery_scores - noise,
        )

    @cached_property
    def feedback(self) -> filters.Feedback:
        def read_feedback() -> filters.Feedback:
            with self.store.read_transaction() as connection:
                entries = repository.read_feedback(connection, len(self.catalog.tracks))
            return filters.Feedback(entries, self.catalog)

        return self._get_cached("feedback", self._revisions[Topic.FEEDBACK], read_feedback)

    @cached_property
    def categories(self) -> TrackCategories:
        def read_categories() -> TrackCategories:
            assert self.dataset.labels
            with self.store.read_transaction() as connection:
                return TrackCategories(connection, self.catalog, self.dataset.labels)

        return self._get_cached("categories", None, read_categories)

    @cached_property
    def pool(self) -> filters.TrackPool:
        """The tracks that may be recommended. With the rules off, exclusions do not apply."""
        playable = self._get_playable_pool()
        if not self.request.rules:
            return playable
        exclusions = self.settings.exclusions
        is_christmas = filters.is_christmas_season(self.request.at)

        def apply_exclusions() -> filters.TrackPool:
            is_movement = self._get_works() > 0
            return filters.apply_exclusions(
                self.catalog,
                playable.tracks,
                self.categories,
                is_movement,
                exclusions,
                is_christmas,
            )

        return self._get_cached("pool", (playable, exclusions, is_christmas), apply_exclusions)

    def get_track_groups(self, is_albums: bool = False) -> TrackGroups:
        def build_groups() -> TrackGroups:
            keys = self.catalog.tracks["album"] if is_albums else self._get_works()
            return TrackGroups(self.catalog, keys, self.pool.group_tracks, self.tracks, is_albums)

        return self._get_cached("albums" if is_albums else "work groups", self.pool, build_groups)

    def _get_playable_pool(self) -> filters.TrackPool:
        playable = self.request.playable
        undecodable: list[int] = []
        # MPD and hosts have their own decoders.
        if playable is None or playable is Origin.FILE or playable is STREAMING_ORIGINS:
            read_undecodable = AudioRepository(self.store).list_undecodable_track_ids
            revision = self._revisions[Topic.SOUND]
            undecodable = self._get_cached("undecodable", revision, read_undecodable)

        def build_pool() -> filters.TrackPool:
            tracks = filters.find_playable_tracks(self.catalog, playable)
            tracks &= ~(self.feedback.banned_tracks | create_mask(undecodable, len(tracks)))
            return filters.TrackPool(self.catalog, tracks)

        return self._get_cached("playable", (self.feedback, playable, undecodable), build_pool)

    def _get_works(self) -> Ints:
        def read_works() -> Ints:
            with self.store.read_transaction() as connection:
                return repository.read_works(connection, len(self.catalog.tracks))

        return self._get_cached("works", None, read_works)

    def _get_cached[T](self, name: str, key: object, compute: Callable[[], T]) -> T:
        return self.cache.get_value(self.catalog, name, key, compute)
