"""The `Track` and `Tags` data types. Their fields are columns of the `tracks` table."""

from enum import StrEnum

import msgspec

# Joins the values of a tag that has several, such as two artists.
TAG_VALUE_SEPARATOR = "; "
# The album artist of a compilation that names none.
VARIOUS_ARTISTS = "Various Artists"


class Origin(StrEnum):
    FILE = "file"  # scanned on this machine
    MPD = "mpd"  # known only to an MPD server
    HOST = "host"  # declared by a plugin
    PLACEHOLDER = "placeholder"  # holds plays of a song that the library does not have yet
    SUBSONIC = "subsonic"  # known only to a Subsonic server


class Tags(msgspec.Struct, frozen=True, gc=False):
    title: str
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    genre: str = ""
    work: str = ""
    year: int | None = None  # of the original release, if the tags give it
    disc: int | None = None
    number: int | None = None
    duration: float | None = None  # seconds
    rating: float | None = None  # stars, up to 5
    gain: float | None = None  # ReplayGain, in dB
    album_gain: float | None = None
    whole_album: bool = False  # a whole file that has a cue sheet; never recommended
    # MusicBrainz ids, in lower case. Artist ids are in credit order, joined like other values.
    recording_mbid: str = ""
    album_mbid: str = ""
    artist_mbids: str = ""
    album_artist_mbids: str = ""


class Track(msgspec.Struct, frozen=True, gc=False):
    id: int
    uri: str
    origin: Origin
    available: bool
    song_id: int  # shared by copies of one song
    tags: Tags
