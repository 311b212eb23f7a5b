"""Plain data types of the recommender's public interface. Importing them does not load numpy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum

import msgspec

from engine.errors import BadInputError
from engine.history.play import DEFAULT_DURATION_SECONDS
from engine.history.types import PeriodStats
from engine.library.track import Origin, Track

DEFAULT_MODEL = "segue"
LOVE_STARS = 5
MAX_SEED_TRACKS = 5000
MAX_REQUEST_NAMES = 50  # artists, albums, playlists, directories and genres together

TrainingMetrics = dict[str, str | float | bool]


class OriginSet(frozenset[Origin]):
    """Selects the tracks that have any of these origins."""


# What the built-in player can play while a Subsonic server is reachable.
STREAMING_ORIGINS = OriginSet([Origin.FILE, Origin.SUBSONIC])

# The tracks that a player can play: by origin, by track id, or None for all.
Playable = Origin | OriginSet | Collection[int] | None


class Recommendation(msgspec.Struct, frozen=True):
    track: Track
    score: float  # non-increasing within a list, and not comparable between lists
    reason: str

    def to_dict(self) -> dict[str, object]:
        """Return the JSON object that the command line and the plugin protocol output."""
        return {
            "uri": self.track.uri,
            "artist": self.track.tags.artist,
            "title": self.track.tags.title,
            "score": self.score,
            "reason": self.reason,
        }


def describe_shortfall(
    recommendations: Sequence[Recommendation], count: int | None, seconds: float | None
) -> str | None:
    """Return a message if filling to `count` tracks or to `seconds` stopped short."""
    total_seconds = sum(
        item.track.tags.duration or DEFAULT_DURATION_SECONDS for item in recommendations
    )
    if len(recommendations) == count or (
        seconds and seconds - total_seconds < DEFAULT_DURATION_SECONDS
    ):
        return None
    if not seconds:
        return f"Nothing else fits well: found {len(recommendations):,} of {count:,} tracks."
    return (
        f"Nothing else fits well: found {total_seconds / 60:,.0f} of {seconds / 60:,.0f} minutes."
    )


class Energy(StrEnum):
    CALM = "calm"
    ENERGETIC = "energetic"


class MixRequest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a mix or a radio plays. It is stored as JSON, so the field names must not change."""

    # The seeds, which bring related music too.
    tracks: tuple[int, ...] = ()
    artists: tuple[str, ...] = ()
    albums: tuple[str, ...] = ()
    album_tracks: tuple[int, ...] = ()  # selects the album of each track id, since names repeat
    playlists: tuple[str, ...] = ()
    # The scope. A track must satisfy every field, and any value within a field.
    directories: tuple[str, ...] = ()  # absolute paths, or directory names that match anywhere
    genres: tuple[str, ...] = ()
    years: tuple[int, int] | None = None  # inclusive
    min_rating: int = 0
    energy: Energy | None = None
    unplayed: bool = False
    forgotten: bool = False

    @property
    def has_seeds(self) -> bool:
        return any((self.tracks, self.artists, self.albums, self.album_tracks, self.playlists))

    @property
    def has_scope(self) -> bool:
        conditions = (self.directories, self.genres, self.years, self.min_rating, self.energy)
        return any((*conditions, self.unplayed, self.forgotten))

    @property
    def is_empty(self) -> bool:
        return not (self.has_seeds or self.has_scope)

    def format_years(self) -> str:
        return "–".join(map(str, dict.fromkeys(self.years or ())))

    def validate_fields(self) -> None:
        """Raise `BadInputError` if a field is out of range."""
        names = (*self.artists, *self.albums, *self.playlists, *self.directories, *self.genres)
        if not all(name.strip() for name in names):
            raise BadInputError("An artist, album, playlist, directory or genre name is empty")
        if any("\ud800" <= character <= "\udfff" for name in names for character in name):
            raise BadInputError("An artist, album, playlist, directory or genre is not valid UTF-8")
        if len(names) + len(self.album_tracks) > MAX_REQUEST_NAMES:
            raise BadInputError(f"A request may have at most {MAX_REQUEST_NAMES} names")
        if len(self.tracks) > MAX_SEED_TRACKS:
            raise BadInputError(f"A request may have at most {MAX_SEED_TRACKS:,} seed tracks")
        if self.years and not 1 <= self.years[0] <= self.years[1] <= 9999:
            raise BadInputError(
                f"The years {self.format_years()} must be from 1 to 9999, the earlier one first"
            )
        if not 0 <= self.min_rating <= LOVE_STARS:
            raise BadInputError(f"The minimum rating is {self.min_rating}, expected 1 to 5")


EMPTY_REQUEST = MixRequest()


class MixKind(StrEnum):
    DAILY = "daily"
    FORGOTTEN = "forgotten"
    UNPLAYED = "unplayed"
    SAVED = "saved"
    CUSTOM = "custom"


class Mix(msgspec.Struct, frozen=True):
    name: str
    kind: MixKind
    recommendations: list[Recommendation]
    message: str = ""  # why it is empty or short
    request: MixRequest = EMPTY_REQUEST

    @property
    def track_ids(self) -> list[int]:
        return [recommendation.track.id for recommendation in self.recommendations]

    def to_dict(self) -> dict[str, object]:
        """Return the JSON object that the command line outputs."""
        return {"name": self.name, "tracks": [item.track.uri for item in self.recommendations]}


class GenreSummary(msgspec.Struct, frozen=True):
    name: str
    parents: list[str]
    subgenres: list[str]  # the direct ones that have tracks
    track_count: int  # including the subgenres


class RelatedArtist(msgspec.Struct, frozen=True):
    name: str
    track: Track


class FeedbackKind(StrEnum):
    """The values are stored in the database, and are command-line arguments."""

    MORE_LIKE_THIS = "more"
    NOT_NOW = "not-now"
    NOT_FOR_PLAYLIST = "not-for-playlist"
    NEVER_TRACK = "never"
    NEVER_ARTIST = "never-artist"

    @property
    def label(self) -> str:
        return _FEEDBACK_LABELS[self]


_FEEDBACK_LABELS = {
    FeedbackKind.MORE_LIKE_THIS: "More like this",
    FeedbackKind.NOT_NOW: "Not now",
    FeedbackKind.NOT_FOR_PLAYLIST: "Not for this playlist",
    FeedbackKind.NEVER_TRACK: "Never this track",
    FeedbackKind.NEVER_ARTIST: "Never this artist",
}


class FeedbackEntry(msgspec.Struct, frozen=True):
    id: int
    kind: FeedbackKind
    track: Track
    given_at: float
    playlist_id: int | None

    @property
    def subject(self) -> str:
        tags = self.track.tags
        if self.kind is FeedbackKind.NEVER_ARTIST:
            return tags.artist
        return f"{tags.artist} – {tags.title}" if tags.artist else tags.title


@dataclass(frozen=True)
class EvaluationResult:
    """The top-10 hit rates of Next up and of two baselines, over `plays` replayed plays."""

    plays: int = 0
    segue: float = 0.0
    most_played: float = 0.0
    shuffle: float = 0.0


class PeriodUnit(Enum):
    """The length of one period in a `ListeningSummary`."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


class SkipStats(msgspec.Struct, frozen=True):
    """`plays` counts positive and skipped plays, but not neutral ones."""

    plays: int
    skips: int

    @property
    def skip_rate(self) -> float:
        return self.skips / self.plays if self.plays else 0.0


class ListeningSummary(msgspec.Struct, frozen=True):
    periods: list[PeriodStats]
    seconds: float
    recommended: SkipStats  # plays that Segue selected
    others: SkipStats
