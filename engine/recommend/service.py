"""The entry point for recommendations. Every interface calls it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from math import inf

from engine.history.play import Play, SelectionSource
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.models import validate_model_name
from engine.recommend.pipeline.context import PipelineCache, PipelineContext
from engine.recommend.pipeline.pipeline import MAX_RECOMMENDATIONS, run_pipeline
from engine.recommend.pipeline.request import Request
from engine.recommend.recommender import Recommender
from engine.recommend.request import Task
from engine.recommend.settings import RadioSettings, RecommendationSettings
from engine.recommend.types import (
    DEFAULT_MODEL,
    EMPTY_REQUEST,
    MixRequest,
    Playable,
    Recommendation,
)
from engine.settings import Settings
from engine.store.database import Store
from engine.store.types import Topic


class RecommendationService:
    """Deterministic: `at` is the current time, and equal requests give equal results.

    Another `refresh` gives other results. `rules=False` gives the ranker's order without banned
    tracks. `unlogged` holds the plays that private listening did not store, oldest first.
    """

    def __init__(self, store: Store, recommender: Recommender) -> None:
        self._store = store
        self._recommender = recommender
        self._cache = PipelineCache()

    def get_preferences_key(self) -> object:
        """Return a value that changes whenever feedback, ratings, the radio or settings change."""
        with self._store.read_transaction():
            settings = RecommendationSettings.from_settings(Settings(self._store))
            revisions = self._store.get_revisions()
            return settings, self._get_radio(), revisions[Topic.FEEDBACK], revisions[Topic.RATINGS]

    def get_next_up(
        self,
        count: int,
        *,
        at: float,
        playing: Play | None = None,
        queued: Sequence[int] = (),
        unlogged: Sequence[Play] = (),
        playable: Playable = None,
        rules: bool = True,
        model: str = DEFAULT_MODEL,
        refresh: int = 0,
    ) -> list[Recommendation]:
        """Return alternatives for the next track, best first. None is playing or `queued`.

        While a radio is on, they are the tracks that auto-queue would play, which stay inside it.
        """
        if rules and not self._get_radio().is_empty:
            return self.get_auto_queue(
                count,
                at=at,
                playing=playing,
                queued=queued,
                unlogged=unlogged,
                playable=playable,
                model=model,
                refresh=refresh,
            )[:count]
        pending = [playing] if playing else []
        return self._recommend_tracks(
            Request(
                task=Task.NEXT,
                count=count,
                unlogged=unlogged,
                pending=pending,
                excluded=queued,
                at=at,
                playable=playable,
                rules=rules,
                model=model,
                refresh=refresh,
            )
        )

    def get_auto_queue(
        self,
        count: int,
        *,
        at: float,
        playing: Play | None = None,
        queued: Sequence[int] = (),
        chosen: Collection[int] = (),
        unlogged: Sequence[Play] = (),
        rejected: Collection[int] = (),
        playable: Playable = None,
        rules: bool = True,
        model: str = DEFAULT_MODEL,
        refresh: int = 0,
    ) -> list[Recommendation]:
        """Return tracks to play after `queued`, in order. An album or a work may run past `count`.

        `chosen` are those of `queued` that the listener put there. With `rules`, the result follows
        the radio, if there is one.
        """
        pending = [playing] if playing else []
        for track in queued:
            source = SelectionSource.LISTENER if track in chosen else SelectionSource.SEGUE
            pending.append(Play(track, at, chosen_by=source))
        return self._recommend_tracks(
            Request(
                task=Task.QUEUE,
                mix=self._get_radio() if rules else EMPTY_REQUEST,
                count=count,
                unlogged=unlogged,
                pending=pending,
                excluded=rejected,
                at=at,
                playable=playable,
                rules=rules,
                model=model,
                refresh=refresh,
            )
        )

    def continue_playlist(
        self,
        track_ids: Sequence[int],
        count: int | None,
        *,
        at: float,
        owner: str | None = LOCAL_USER,
        playlist_id: int | None = None,
        seconds: float | None = None,
        related_only: bool = False,
        rejected: Collection[int] = (),
        playable: Playable = None,
        rules: bool = True,
        model: str = DEFAULT_MODEL,
        refresh: int = 0,
    ) -> list[Recommendation]:
        """Return `count` tracks to add, or about `seconds` of them, whichever comes first.

        With `seconds` or `related_only`, the result stops short rather than add unrelated music.
        """
        return self._recommend_tracks(
            Request(
                task=Task.CONTINUE,
                count=MAX_RECOMMENDATIONS if count is None else count,
                seconds=inf if seconds is None else seconds,
                related_only=related_only or seconds is not None,
                seeds=track_ids,
                owner=owner,
                playlist_id=playlist_id,
                excluded=rejected,
                at=at,
                playable=playable,
                rules=rules,
                model=model,
                refresh=refresh,
            )
        )

    @contextmanager
    def open_context(self, request: Request) -> Iterator[PipelineContext]:
        """Lock the dataset, and yield the pipeline's context for `request`."""
        validate_model_name(request.model)
        with self._recommender.lock_dataset() as dataset:
            trained_model = self._recommender.get_trained_model(request.model)
            yield PipelineContext(request, dataset, trained_model, self._store, self._cache)

    def _recommend_tracks(self, request: Request) -> list[Recommendation]:
        with self.open_context(request) as context:
            return create_recommendations(context)

    def _get_radio(self) -> MixRequest:
        return Settings(self._store).get_section(RadioSettings).request


def create_recommendations(context: PipelineContext) -> list[Recommendation]:
    """Run the pipeline, and attach each selection's track."""
    selections = run_pipeline(context)
    tracks = context.tracks.get_tracks(selection.track for selection in selections)
    scores = accumulate((selection.score for selection in selections), min)
    return [
        Recommendation(tracks[selection.track], score, selection.reason)
        for selection, score in zip(selections, scores, strict=True)
        if selection.track in tracks  # another process may have just merged it
    ]
