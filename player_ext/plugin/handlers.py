"""The protocol's methods. Each one resolves the host's URIs to tracks and calls the engine."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

from engine.engine import Engine
from engine.errors import BadInputError
from engine.history.play import (
    END_REASONS_BY_NAME,
    SELECTION_SOURCES_BY_NAME,
    Play,
    SelectionSource,
)
from engine.library.track import Origin, Tags
from engine.recommend.settings import DiscoverySettings
from engine.recommend.types import (
    DEFAULT_MODEL,
    Mix,
    MixRequest,
    OriginSet,
    Recommendation,
    TrainingMetrics,
)
from player_ext.plugin import schemas
from player_ext.plugin.rpc import MethodTable
from player_ext.plugin.uris import HostUriResolver

PLAY_SOURCE = "plugin"
PLAYABLE_ORIGINS = OriginSet([Origin.HOST, Origin.FILE])  # A host cannot open MPD's tracks.
MAX_PRIVATE_PLAYS = 200
MAX_RECENT_RESPONSES = 20
# If a host plays a track from lower in a response, the user probably selected it.
MAX_ATTRIBUTED_RANK = 10

_logger = logging.getLogger(__name__)


def create_method_table(engine: Engine) -> MethodTable:
    """Return the methods for one host's connection, by their names in the protocol."""
    handlers = RpcHandlers(engine)
    return {
        "add_tracks": (schemas.AddTracksParams, handlers.add_tracks),
        "remove_tracks": (schemas.RemoveTracksParams, handlers.remove_tracks),
        "add_playlists": (schemas.AddPlaylistsParams, handlers.add_playlists),
        "log_plays": (schemas.LogPlaysParams, handlers.log_plays),
        "train": (schemas.TrainParams, handlers.train_model),
        "next_up": (schemas.NextUpParams, handlers.get_next_up),
        "suggest": (schemas.NextUpParams, handlers.get_suggestions),
        "continue_playlist": (schemas.ContinuePlaylistParams, handlers.continue_playlist),
        "mix": (schemas.MixParams, handlers.create_mix),
        "set_radio": (schemas.RadioParams, handlers.set_radio),
        "get_mixes": (schemas.GetMixesParams, handlers.get_mixes),
        "find_path": (schemas.FindPathParams, handlers.find_path),
        "reorder_tracks": (schemas.ReorderTracksParams, handlers.reorder_tracks),
        "set_rating": (schemas.SetRatingParams, handlers.set_rating),
        "give_feedback": (schemas.GiveFeedbackParams, handlers.give_feedback),
        "undo_feedback": (schemas.UndoFeedbackParams, handlers.undo_feedback),
        "set_dial": (schemas.SetDialParams, handlers.set_dial),
    }


class RecentRecommendations:
    """The unplayed tracks of recent `next_up` responses, to infer an omitted `chosen_by`."""

    def __init__(self) -> None:
        # Each dict is an ordered set of track ids.
        self._responses: deque[dict[int, None]] = deque(maxlen=MAX_RECENT_RESPONSES)

    def add_response(self, track_ids: Iterable[int]) -> None:
        self._responses.append(dict.fromkeys(track_ids))

    def mark_played(self, track_id: int) -> None:
        for response in self._responses:
            response.pop(track_id, None)

    def is_top_ranked(self, track_id: int) -> bool:
        for response in self._responses:
            if track_id in response and track_id in islice(response, MAX_ATTRIBUTED_RANK):
                return True
        return False

    def get_track_ids(self) -> set[int]:
        return {track_id for response in self._responses for track_id in response}


class RpcHandlers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._resolver = HostUriResolver(engine)
        self._recent = RecentRecommendations()
        # Private plays are not stored, but they affect this connection's recommendations.
        self._private_plays: deque[Play] = deque(maxlen=MAX_PRIVATE_PLAYS)

    def add_tracks(self, params: schemas.AddTracksParams) -> dict[str, int]:
        tags_by_uri = {track.uri: _create_tags(track) for track in params.tracks}
        with self._engine.write_transaction():
            return {"tracks": self._resolver.save_tracks(tags_by_uri)}

    def remove_tracks(self, params: schemas.RemoveTracksParams) -> dict[str, int]:
        tracks = self._engine.tracks.get_tracks(self._resolver.get_known_ids(params.tracks))
        track_ids = [track.id for track in tracks.values() if track.origin is Origin.HOST]
        self._engine.tracks.mark_unavailable(track_ids)
        return {"tracks": len(track_ids)}

    def add_playlists(self, params: schemas.AddPlaylistsParams) -> dict[str, int]:
        with self._engine.write_transaction():
            ids_by_uri, unknown_count = self._resolver.get_or_create_ids(
                uri for playlist in params.playlists for uri in playlist.tracks
            )
            for playlist in params.playlists:
                source = f"{PLAY_SOURCE}:{json.dumps([playlist.owner, playlist.name])}"
                track_ids = [ids_by_uri[uri] for uri in playlist.tracks]
                self._engine.playlists.mirror_playlist(
                    source, playlist.name, track_ids, playlist.owner
                )
        return {"playlists": len(params.playlists), "unknown_tracks": unknown_count}

    def log_plays(self, params: schemas.LogPlaysParams) -> dict[str, int]:
        with self._engine.write_transaction():
            privacy = self._engine.history.privacy
            # A placeholder for a private play would store the URI of its track.
            ids_by_uri, unknown_count = self._resolver.get_or_create_ids(
                play.uri for play in params.plays if not privacy.excludes_play(play.started_at)
            )
            ids_by_uri |= self._resolver.get_ids_by_uri(
                play.uri for play in params.plays if play.uri not in ids_by_uri
            )
            plays = []
            for host_play in params.plays:
                if track_id := ids_by_uri.get(host_play.uri):
                    plays.append(self._create_play(host_play, track_id))
                    self._recent.mark_played(track_id)
            stored_count = self._engine.history.add_plays(plays)
        self._private_plays.extend(play for play in plays if privacy.excludes_play(play.started_at))
        return {"plays": stored_count, "unknown_tracks": unknown_count}

    def train_model(self, params: schemas.TrainParams) -> TrainingMetrics:
        return self._engine.recommender.train_model(params.model or DEFAULT_MODEL)

    def get_next_up(self, params: schemas.NextUpParams) -> list[dict[str, object]]:
        queued_ids = self._resolver.get_known_ids(params.queued)
        recommendations = self._engine.recommendations.get_auto_queue(
            params.count,
            at=_resolve_timestamp(params.at),
            playing=self._get_current_play(params),
            queued=queued_ids,
            chosen=set(queued_ids) - self._recent.get_track_ids(),
            unlogged=[*self._private_plays],
            playable=PLAYABLE_ORIGINS,
            rules=params.rules,
            model=params.model,
        )[: params.count]
        if params.rules:
            self._recent.add_response(item.track.id for item in recommendations)
        return self._serialize_recommendations(recommendations)

    def get_suggestions(self, params: schemas.NextUpParams) -> list[dict[str, object]]:
        """Return the Next up panel. The user chooses from it, so nothing is attributed to Segue."""
        recommendations = self._engine.recommendations.get_next_up(
            params.count,
            at=_resolve_timestamp(params.at),
            playing=self._get_current_play(params),
            queued=self._resolver.get_known_ids(params.queued),
            unlogged=[*self._private_plays],
            playable=PLAYABLE_ORIGINS,
            rules=params.rules,
            model=params.model,
        )
        return self._serialize_recommendations(recommendations)

    def continue_playlist(self, params: schemas.ContinuePlaylistParams) -> list[dict[str, object]]:
        recommendations = self._engine.recommendations.continue_playlist(
            self._resolver.get_known_ids(params.tracks),
            params.count,
            at=_resolve_timestamp(params.at),
            owner=params.owner,
            playlist_id=self._find_playlist_id(params.playlist),
            playable=PLAYABLE_ORIGINS,
            rules=params.rules,
            model=params.model,
        )
        return self._serialize_recommendations(recommendations)

    def create_mix(self, params: schemas.MixParams) -> list[dict[str, object]]:
        mix = self._engine.mixes.create_mix(
            self._create_mix_request(params),
            params.count,
            at=_resolve_timestamp(params.at),
            playable=PLAYABLE_ORIGINS,
        )
        return self._serialize_mix(mix)

    def set_radio(self, params: schemas.RadioParams) -> dict[str, object]:
        request = self._create_mix_request(params)
        self._engine.mixes.set_radio(request, at=_resolve_timestamp(params.at))
        fields = self._engine.mixes.serialize_request(request)
        return fields | {"tracks": params.tracks} if params.tracks else fields

    def get_mixes(self, params: schemas.GetMixesParams) -> list[dict[str, object]]:
        return [
            {
                "name": mix.name,
                "tracks": [
                    self._resolver.get_host_uri(item.track.uri)
                    for item in mix.recommendations
                    if item.track.origin in PLAYABLE_ORIGINS
                ],
            }
            for mix in self._engine.saved_mixes.list_mixes(_resolve_timestamp(params.at))
        ]

    def find_path(self, params: schemas.FindPathParams) -> list[dict[str, object]]:
        start_id, end_id = self._require_track_ids([params.start, params.end])
        at = _resolve_timestamp(params.at)
        return self._serialize_mix(
            self._engine.mixes.find_path(
                start_id, end_id, params.count, at=at, playable=PLAYABLE_ORIGINS
            )
        )

    def reorder_tracks(self, params: schemas.ReorderTracksParams) -> list[dict[str, object]]:
        track_ids = self._require_track_ids(params.tracks)
        return self._serialize_mix(self._engine.mixes.reorder_tracks(track_ids, at=time.time()))

    def set_rating(self, params: schemas.SetRatingParams) -> dict[str, int]:
        track_ids = self._require_track_ids([params.uri])
        self._engine.ratings.set_rating(track_ids, params.rating, time.time())
        return {"rating": params.rating}

    def give_feedback(self, params: schemas.GiveFeedbackParams) -> dict[str, int]:
        track_ids = self._require_track_ids([params.uri])
        playlist_id = self._find_playlist_id(params.playlist)
        if params.playlist is not None and playlist_id is None:
            raise BadInputError(f"There is no playlist named {params.playlist}")
        entry_id = self._engine.feedback.add_entry(
            params.kind, track_ids[0], _resolve_timestamp(params.at), playlist_id
        )
        return {"id": entry_id}

    def undo_feedback(self, params: schemas.UndoFeedbackParams) -> dict[str, bool]:
        return {"undone": self._engine.feedback.remove_entry(params.id)}

    def set_dial(self, params: schemas.SetDialParams) -> DiscoverySettings:
        fields = msgspec.structs.asdict(params)
        changes = {name: value for name, value in fields.items() if value is not None}
        return self._engine.settings.update_section(DiscoverySettings, **changes)

    def _require_track_ids(self, uris: Sequence[str]) -> list[int]:
        ids_by_uri = self._resolver.get_ids_by_uri(uris)
        if unknown_uris := [uri for uri in uris if uri not in ids_by_uri]:
            raise BadInputError(f"There is no track {unknown_uris[0]}")
        return [ids_by_uri[uri] for uri in uris]

    def _create_mix_request(self, params: schemas.RadioParams) -> MixRequest:
        fields = msgspec.structs.asdict(params) | {"tracks": self._require_track_ids(params.tracks)}
        return msgspec.convert(fields, MixRequest)  # ignores `count` and `at`

    def _serialize_mix(self, mix: Mix) -> list[dict[str, object]]:
        """The result is only a list, so the reason for a short one goes to standard error."""
        if mix.message:
            _logger.warning("%s", mix.message)
        return self._serialize_recommendations(mix.recommendations)

    def _get_current_play(self, params: schemas.NextUpParams) -> Play | None:
        if params.playing and (track_ids := self._resolver.get_known_ids([params.playing.uri])):
            return self._create_play(params.playing, track_ids[0])
        return None

    def _create_play(self, play: schemas.HostPlay, track_id: int) -> Play:
        if play.chosen_by:
            chosen_by = SELECTION_SOURCES_BY_NAME[play.chosen_by]
        elif self._recent.is_top_ranked(track_id):
            # Otherwise each recommendation would become the seed track, and the queue would drift.
            chosen_by = SelectionSource.SEGUE
        else:
            chosen_by = SelectionSource.UNKNOWN
        end_reason = END_REASONS_BY_NAME[play.ended or "unknown"]
        return Play(track_id, play.started_at, play.played, end_reason, chosen_by, PLAY_SOURCE)

    def _serialize_recommendations(
        self, recommendations: Iterable[Recommendation]
    ) -> list[dict[str, object]]:
        return [
            item.to_dict() | {"uri": self._resolver.get_host_uri(item.track.uri)}
            for item in recommendations
        ]

    def _find_playlist_id(self, name: str | None) -> int | None:
        playlist = None if name is None else self._engine.playlists.find_by_label(name)
        return playlist.id if playlist else None


def _create_tags(track: schemas.HostTrack) -> Tags:
    optional_fields = {
        name: value
        for name, value in msgspec.structs.asdict(track).items()
        if value and name not in ("uri", "title")
    }
    return Tags(track.title, **optional_fields)


def _resolve_timestamp(timestamp: float | None) -> float:
    return time.time() if timestamp is None else timestamp
