"""The parts of Subsonic's JSON responses that Segue reads. Servers omit empty lists and fields."""

from datetime import UTC, datetime

import msgspec

from engine.library.types import RemoteCounts

# Servers that generate JSON from XML write a numeric id or title as a number.
type Text = str | int | float | None

_MAX_PLAY_COUNT = 10**9


def to_text(value: Text) -> str:
    return "" if value is None else str(value).replace("\0", "")


class _Model(msgspec.Struct, frozen=True, rename="camel"):
    pass


class NamedItem(_Model, frozen=True):
    name: Text = None


class ReplayGain(_Model, frozen=True):
    track_gain: float | None = None
    album_gain: float | None = None


class ServerItem(_Model, frozen=True):
    id: str | int

    @property
    def remote_id(self) -> str:
        return to_text(self.id)


class Song(ServerItem, frozen=True):
    title: Text = None
    artist: Text = None
    album: Text = None
    genre: Text = None
    year: Text = None
    track: Text = None
    disc_number: Text = None
    duration: float | None = None
    path: Text = None
    type: Text = None
    is_video: bool | None = None
    user_rating: float | None = None
    starred: Text = None
    play_count: int | None = None
    # OpenSubsonic
    played: Text = None
    display_album_artist: Text = None
    music_brainz_id: Text = None
    artists: list[NamedItem] | None = None
    genres: list[NamedItem] | None = None
    replay_gain: ReplayGain | None = None

    @property
    def is_music(self) -> bool:
        return not self.is_video and self.type not in ("podcast", "video")

    @property
    def duration_seconds(self) -> float | None:
        return self.duration if self.duration and 0 < self.duration < 1e7 else None

    @property
    def counts(self) -> RemoteCounts:
        """A starred song without a rating has 5 stars."""
        rating = self.user_rating if self.user_rating and 0 < self.user_rating <= 5 else None
        return RemoteCounts(
            min(max(self.play_count or 0, 0), _MAX_PLAY_COUNT),
            _parse_timestamp(to_text(self.played)),
            rating or (5.0 if self.starred else None),
        )


class NowPlayingEntry(Song, frozen=True):
    username: Text = None
    player_name: Text = None
    # The `playbackReport` extension
    state: Text = None
    position_ms: float | None = None
    playback_rate: float | None = None


class RemotePlaylist(ServerItem, frozen=True):
    name: Text = None
    owner: Text = None
    changed: Text = None
    song_count: int | None = None
    duration: float | None = None
    entry: list[Song] | None = None  # only from `getPlaylist`


class SearchResult(_Model, frozen=True):
    song: list[Song] | None = None


class NowPlaying(_Model, frozen=True):
    entry: list[NowPlayingEntry] | None = None


class Playlists(_Model, frozen=True):
    playlist: list[RemotePlaylist] | None = None


class ApiError(_Model, frozen=True):
    code: int = 0
    message: Text = None


class Response(_Model, frozen=True):
    status: str
    error: ApiError | None = None
    type: Text = None
    open_subsonic: bool | None = None
    open_subsonic_extensions: list[NamedItem] | None = None
    search_result3: SearchResult | None = None
    song: Song | None = None
    now_playing: NowPlaying | None = None
    playlists: Playlists | None = None
    playlist: RemotePlaylist | None = None


class Envelope(msgspec.Struct, frozen=True):
    response: Response = msgspec.field(name="subsonic-response")


def _parse_timestamp(text: str) -> float | None:
    """Return the Unix time of an ISO 8601 `text`. A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    timestamp = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return timestamp if timestamp > 0 else None  # Go writes a missing time as the year 1.
