"""The entry point for music that the user asks for: mixes, radio, paths and reordering."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from math import inf
from typing import Any

import msgspec
import numpy as np

from engine.errors import BadInputError
from engine.formatting import format_count
from engine.library.repository import TrackRepository
from engine.library.track import Origin
from engine.recommend.arrays import Mask, create_mask, select_top_indices
from engine.recommend.data.catalog import ORIGINS
from engine.recommend.pipeline import scope
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.genre_index import get_genre_index
from engine.recommend.pipeline.mix import create_daily_rng
from engine.recommend.pipeline.mix_seeds import compare_clusters, find_artist_tracks, resolve_seeds
from engine.recommend.pipeline.pipeline import MAX_RECOMMENDATIONS, apply_scope
from engine.recommend.pipeline.radio import match_related_tracks
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS, compute_relatedness
from engine.recommend.pipeline.request import PlaylistKind, Request
from engine.recommend.pipeline.taste import find_daily_clusters, sample_neighbours
from engine.recommend.request import Task
from engine.recommend.service import RecommendationService, create_recommendations
from engine.recommend.settings import RadioSettings
from engine.recommend.types import (
    EMPTY_REQUEST,
    GenreSummary,
    Mix,
    MixKind,
    MixRequest,
    Playable,
    RelatedArtist,
    describe_shortfall,
)
from engine.settings import Settings
from engine.store.database import Store

DAILY_TRACK_COUNT = 30
MAX_PATH_TRACKS = 500
MAX_NAMED_SEEDS = 3
# Below this relatedness, a step of a path is reported as a jump.
MIN_STEP_RELATEDNESS = MIN_RELATEDNESS / 3


class MixService:
    def __init__(self, store: Store, recommendations: RecommendationService) -> None:
        self._recommendations = recommendations
        self._settings = Settings(store)
        self._tracks = TrackRepository(store)

    def create_mix(
        self,
        request: MixRequest,
        count: int | None,
        *,
        at: float,
        seconds: float | None = None,
        playable: Playable = None,
        refresh: int = 0,
        excluded: Collection[int] = (),
    ) -> Mix:
        """Return `count` tracks or about `seconds` of them, or fewer with a `message`."""
        request.validate_fields()
        with self._recommendations.open_context(
            Request(
                task=Task.QUEUE,
                kind=PlaylistKind.MIX,
                mix=request,
                count=MAX_RECOMMENDATIONS if count is None else count,
                seconds=inf if seconds is None else seconds,
                at=at,
                playable=playable,
                refresh=refresh,
                excluded=excluded,
            )
        ) as context:
            recommendations = create_recommendations(context)
            message = describe_shortfall(recommendations, count, seconds) or ""
            if message and not recommendations:
                message = _explain_empty_mix(context, request)
            elif message and len(recommendations) >= context.pool.size:
                message += " No other available track matches the request."
            elif message and request.has_seeds:
                alternative = ", or are in another mix" if excluded else ""
                message += f" The other tracks are not related to the seeds{alternative}."
        return Mix(
            self.describe_request(request), MixKind.CUSTOM, recommendations, message, request
        )

    def create_daily_mixes(self, at: float) -> list[Mix]:
        """Return a mix for each cluster of taste, then the forgotten and the unplayed."""
        mixes = []
        with self._open_context(at) as context:
            rng = create_daily_rng(at)
            seed_lists = [
                context.catalog.main_copy[sample_neighbours(context.dataset, cluster, rng)].tolist()
                for cluster in find_daily_clusters(context)
            ]
            # The mixes share no track, so each leaves the others their part of a small library.
            count = min(DAILY_TRACK_COUNT, context.pool.size // max(len(seed_lists), 1))
        used_ids = {track_id for seeds in seed_lists for track_id in seeds}
        used_genres = set()
        for seeds in seed_lists:
            request = MixRequest(tracks=tuple(seeds))
            mix = self.create_mix(request, count, at=at, excluded=used_ids.difference(seeds))
            used_ids.update(mix.track_ids)
            if mix.recommendations:
                # A scan may have added tracks of `mix` since the seeds were chosen.
                with self._open_context(at) as context:
                    genre = get_genre_index(context).find_main_genre(np.array(mix.track_ids))
                # The genre is the title of a mix's tile, so only one mix may have it.
                name = _create_name("" if genre in used_genres else genre, mix, seeds)
                used_genres.add(genre)
                mixes.append(Mix(name, MixKind.DAILY, mix.recommendations, mix.message, request))
        for name, kind, request in (
            ("Forgotten favourites", MixKind.FORGOTTEN, MixRequest(forgotten=True)),
            ("Unplayed for you", MixKind.UNPLAYED, MixRequest(unplayed=True)),
        ):
            mix = self.create_mix(request, DAILY_TRACK_COUNT, at=at)
            mixes.append(Mix(name, kind, mix.recommendations, mix.message, request))
        return mixes

    def find_path(
        self,
        start_track_id: int,
        end_track_id: int,
        count: int,
        *,
        at: float,
        playable: Playable = None,
    ) -> Mix:
        """Return `count` tracks from the start to the end, both included."""
        if not 2 <= count <= MAX_PATH_TRACKS:
            raise BadInputError(f"A path has 2 to {MAX_PATH_TRACKS} tracks, not {count:,}")
        with self._recommendations.open_context(
            Request(
                task=Task.QUEUE,
                kind=PlaylistKind.PATH,
                seeds=(start_track_id, end_track_id),
                count=count,
                at=at,
                playable=playable,
            )
        ) as context:
            recommendations = create_recommendations(context)
            songs = context.catalog.song[[item.track.id for item in recommendations]]
            steps = compute_relatedness(context.dataset, songs[:-1], songs[1:]).diagonal()
        titles = [item.track.tags.title for item in recommendations]
        messages = [describe_shortfall(recommendations, count, None) or ""]
        if count > 2 and steps.min() < MIN_STEP_RELATEDNESS:
            index = int(steps.argmin())
            messages.append(
                f"The path jumps from {titles[index]} to {titles[index + 1]}: it has too few"
                " tracks, or the library has nothing between them."
            )
        name = f"From {titles[0]} to {titles[-1]}"
        return Mix(name, MixKind.CUSTOM, recommendations, " ".join(messages).strip())

    def reorder_tracks(self, track_ids: Sequence[int], *, at: float) -> Mix:
        """Return all of `track_ids`, ordered for smooth transitions. The first stays first."""
        if len(track_ids) > MAX_RECOMMENDATIONS:
            raise BadInputError(f"Segue reorders at most {MAX_RECOMMENDATIONS:,} tracks at a time")
        request = Request(
            task=Task.QUEUE, kind=PlaylistKind.ORDER, seeds=track_ids, count=len(track_ids), at=at
        )
        with self._recommendations.open_context(request) as context:
            return Mix("Reordered", MixKind.CUSTOM, create_recommendations(context))

    def set_radio(self, request: MixRequest, *, at: float) -> int:
        """Make auto-queue follow `request`, or stop following if it is empty.

        Returns the number of songs that the radio can play. Raises `BadInputError` if that is 0.
        """
        request.validate_fields()
        song_count = 0
        if not request.is_empty:
            with self._open_context(at, request) as context:
                apply_scope(context)
                if not (song_count := context.pool.size):
                    raise BadInputError(_explain_empty_mix(context, request))
        self._settings.update_section(RadioSettings, request=request)
        return song_count

    def get_radio(self) -> MixRequest:
        return self._settings.get_section(RadioSettings).request

    def describe_request(self, request: MixRequest) -> str:
        tracks = self._tracks.get_current_tracks([*request.tracks, *request.album_tracks])
        seeds = [tracks[n].tags.title for n in request.tracks if n in tracks]
        seeds += [
            tracks[n].tags.album or tracks[n].tags.title
            for n in request.album_tracks
            if n in tracks
        ]
        seeds += [*request.artists, *request.albums, *request.playlists]
        if len(seeds) > MAX_NAMED_SEEDS:
            seeds[MAX_NAMED_SEEDS:] = [f"{len(seeds) - MAX_NAMED_SEEDS:,} more"]
        parts = (
            ", ".join(seeds),
            ", ".join(request.genres),
            ", ".join(path.rstrip("/").rpartition("/")[2] for path in request.directories),
            request.format_years(),
            request.min_rating and f"at least {format_count(request.min_rating, 'star')}",
            request.energy,
            request.unplayed and "unplayed",
            request.forgotten and "forgotten favourites",
        )
        return " · ".join(str(part) for part in parts if part) or "Your library"

    def serialize_request(self, request: MixRequest) -> dict[str, Any]:
        """Return the JSON object of the command line and the protocol, without unset fields."""
        tracks = self._tracks.get_current_tracks([*request.tracks, *request.album_tracks])
        albums = [tracks[n].tags.album for n in request.album_tracks if n in tracks]
        fields = msgspec.structs.asdict(request) | {
            "tracks": [tracks[n].uri for n in request.tracks if n in tracks],
            "albums": [*request.albums, *albums],
            "album_tracks": None,
        }
        return {name: value for name, value in fields.items() if value}

    def list_recommendable_ids(self, track_ids: Sequence[int], at: float) -> list[int]:
        """Return those of `track_ids` that are available, and neither banned nor excluded."""
        with self._open_context(at) as context:
            is_allowed = context.pool.group_tracks[context.resolve_tracks(track_ids)]
        return [n for n, is_kept in zip(track_ids, is_allowed.tolist(), strict=True) if is_kept]

    def list_genres(self) -> list[GenreSummary]:
        with self._open_context() as context:
            return get_genre_index(context).list_genres(np.flatnonzero(_match_listed(context)))

    def list_genre_tracks(self, name: str) -> list[int]:
        """Return the ids of the tracks in the genre `name` or its subgenres, album by album."""
        with self._open_context() as context:
            is_match = get_genre_index(context).match_genres([name]) & _match_listed(context)
            rows = context.catalog.tracks[is_match]
        order = np.lexsort([rows[column] for column in ("number", "disc", "album")])
        return list(np.flatnonzero(is_match)[order].tolist())

    def list_related_artists(self, name: str, count: int = 10) -> list[RelatedArtist]:
        """Return up to `count` artists of the library, the most related first."""
        with self._open_context() as context:
            catalog = context.catalog
            clusters = resolve_seeds(context, MixRequest(artists=(name,))).clusters
            own_artists = catalog.tracks["artist"][find_artist_tracks(context, name)]
            is_other = ~create_mask(own_artists, catalog.artist_count)[catalog.artist]
            songs = np.flatnonzero(catalog.available & is_other & (catalog.artist > 0))
            # One song stands for all of an artist's songs with the same genre tag.
            profiles = context.dataset.similarity.profiles.profile_of_song
            songs = songs[np.unique(profiles[songs], return_index=True)[1]]
            relatedness = compare_clusters(context.dataset, clusters, songs).max(axis=0)
            songs = songs[select_top_indices(relatedness - MIN_RELATEDNESS, len(songs))]
            first_indices = np.unique(catalog.artist[songs], return_index=True)[1]
            track_ids = catalog.main_copy[songs[np.sort(first_indices)[:count]]].tolist()
        tracks = self._tracks.get_tracks(track_ids)
        return [RelatedArtist(tracks[n].tags.artist, tracks[n]) for n in track_ids if n in tracks]

    def _open_context(
        self, at: float = 0.0, mix: MixRequest = EMPTY_REQUEST
    ) -> AbstractContextManager[PipelineContext]:
        request = Request(task=Task.QUEUE, at=at, count=0, mix=mix)
        return self._recommendations.open_context(request)


def _match_listed(context: PipelineContext) -> Mask:
    """Return a mask of the tracks that the library lists, which include unavailable ones."""
    tracks = context.catalog.tracks
    is_listed: Mask = (tracks["song"] > 0) & (tracks["origin"] != ORIGINS.index(Origin.PLACEHOLDER))
    return is_listed


def _explain_empty_mix(context: PipelineContext, request: MixRequest) -> str:
    conditions = scope.match_conditions(context, request)
    if request.has_seeds:
        seeds = resolve_seeds(context, request)
        conditions["is related to the seeds"] = match_related_tracks(context, seeds)
    return scope.explain_empty_scope(context, conditions)


def _create_name(genre: str, mix: Mix, seeds: list[int]) -> str:
    """Name a mix from its genre and two artists: those of its seeds, and then the most frequent."""
    counts = Counter[str]()
    seed_weight = len(mix.recommendations)
    for item in mix.recommendations:
        tags = item.track.tags
        counts[tags.artist or tags.album] += seed_weight if item.track.id in seeds else 1
    artists = ", ".join([artist for artist, _ in counts.most_common() if artist][:2])
    return ": ".join(filter(None, (genre, artists))) or "Daily mix"
