"""The parameters of each method. Field names and the string values here are the wire format."""

from typing import Annotated

from msgspec import Meta, Struct

from engine.history.play import EndReasonName, SelectionSourceName
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.types import DEFAULT_MODEL, Energy, FeedbackKind

Uri = Annotated[str, Meta(min_length=1, max_length=8192)]
Name = Annotated[str, Meta(max_length=4096)]
# The upper bound is about the year 2900, which rejects a timestamp in milliseconds.
Timestamp = Annotated[float, Meta(ge=0, le=3e10)]
Seconds = Annotated[float, Meta(ge=0, le=1e7)]
Stars = Annotated[int, Meta(ge=0, le=5)]
BoundedInt = Annotated[int, Meta(ge=0, le=100_000)]


class Schema(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Rejects unknown fields, so that a misspelled parameter cannot silently take its default."""


class HostTrack(Schema, frozen=True):
    uri: Uri
    title: Name
    artist: Name | None = None
    album: Name | None = None
    duration: Seconds | None = None
    album_artist: Name | None = None
    genre: Name | None = None
    year: BoundedInt | None = None
    disc: BoundedInt | None = None
    number: BoundedInt | None = None
    rating: Annotated[float, Meta(ge=0, le=5)] | None = None


class HostPlaylist(Schema, frozen=True):
    name: Name
    tracks: list[Uri]
    owner: Name | None = LOCAL_USER


class HostPlay(Schema, frozen=True):
    uri: Uri
    started_at: Timestamp
    played: Seconds | None = None
    ended: EndReasonName | None = None
    chosen_by: SelectionSourceName | None = None


class AddTracksParams(Schema, frozen=True):
    tracks: list[HostTrack]


class RemoveTracksParams(Schema, frozen=True):
    tracks: list[Uri]


class AddPlaylistsParams(Schema, frozen=True):
    playlists: list[HostPlaylist]


class LogPlaysParams(Schema, frozen=True):
    plays: list[HostPlay]


class TrainParams(Schema, frozen=True):
    model: str | None = None


class RecommendationParams(Schema, frozen=True, kw_only=True):
    count: BoundedInt
    at: Timestamp | None = None
    rules: bool = True
    model: str = DEFAULT_MODEL


class NextUpParams(RecommendationParams, frozen=True, kw_only=True):
    playing: HostPlay | None = None
    queued: tuple[Uri, ...] = ()


class ContinuePlaylistParams(RecommendationParams, frozen=True, kw_only=True):
    tracks: list[Uri]
    owner: Name | None = LOCAL_USER
    playlist: Name | None = None


class RadioParams(Schema, frozen=True, kw_only=True):
    """Each field has the name of one of `MixRequest`."""

    tracks: tuple[Uri, ...] = ()
    artists: tuple[Name, ...] = ()
    albums: tuple[Name, ...] = ()
    playlists: tuple[Name, ...] = ()
    directories: tuple[Name, ...] = ()
    genres: tuple[Name, ...] = ()
    years: tuple[BoundedInt, BoundedInt] | None = None
    min_rating: Stars = 0
    energy: Energy | None = None
    unplayed: bool = False
    forgotten: bool = False
    at: Timestamp | None = None


class MixParams(RadioParams, frozen=True, kw_only=True):
    count: BoundedInt


class GetMixesParams(Schema, frozen=True):
    at: Timestamp | None = None


class FindPathParams(Schema, frozen=True):
    start: Uri
    end: Uri
    count: BoundedInt
    at: Timestamp | None = None


class ReorderTracksParams(Schema, frozen=True):
    tracks: list[Uri]


class SetRatingParams(Schema, frozen=True):
    uri: Uri
    rating: Stars


class GiveFeedbackParams(Schema, frozen=True):
    uri: Uri
    kind: FeedbackKind
    playlist: Name | None = None
    at: Timestamp | None = None


class UndoFeedbackParams(Schema, frozen=True):
    id: Annotated[int, Meta(ge=0, le=2**53)]


class SetDialParams(Schema, frozen=True):
    dial: Annotated[float, Meta(ge=0, le=1)] | None = None
    albums: bool | None = None
