"""Data types of the library that any layer may import."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import msgspec

from engine.library.track import Tags


class SortKey(StrEnum):
    TITLE = "title"
    ARTIST = "artist"
    ALBUM = "album"
    DURATION = "duration"
    GENRE = "genre"
    YEAR = "year"
    ADDED = "added"  # the most recently added album first
    PATH = "path"


class Grouping(StrEnum):
    ALBUM = "album"
    ARTIST = "artist"
    GENRE = "genre"
    DECADE = "decade"
    DIRECTORY = "directory"
    RECENT = "recent"  # the most recently added tracks


class LibraryGroup(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A set of tracks to browse, such as an album."""

    grouping: Grouping
    id: int  # of the album or artist, or the first year of the decade; otherwise 0
    name: str
    artist: str = ""  # the album's artist; empty if it has several
    year: int | None = None
    track_count: int = 0
    first_track_id: int = 0
    uri: str = ""  # of the directory, without a trailing slash


class SearchQuery(msgspec.Struct, frozen=True):
    text: str = ""  # every word must occur in the title, artist, album or genre, or match the year
    sort: SortKey = SortKey.ARTIST
    descending: bool = False
    within: LibraryGroup | None = None  # not a genre, whose tracks only the recommender knows
    track_ids: Sequence[int] | None = None  # restricts the result to these tracks
    matches_years: bool = True  # whether "1994", "1990s" and "1990-1995" match a track of 1994


class RemoteCounts(NamedTuple):
    """What a Subsonic server reports about one user's listening to a song."""

    play_count: int
    played_at: float | None
    rating: float | None  # stars, up to 5


class RemoteSong(NamedTuple):
    """A song of a Subsonic server."""

    remote_id: str
    path: str
    digest: bytes  # changes whenever `path` or `tags` does
    tags: Tags
    counts: RemoteCounts


class PublishedPlaylist(NamedTuple):
    """A playlist that Segue created on a Subsonic server."""

    remote_id: str
    name: str
    digest: bytes  # of the song ids that Segue last wrote
