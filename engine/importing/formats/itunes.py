"""Reader for the XML library that iTunes and Apple Music export."""

import plistlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate
from xml.parsers.expat import ExpatError

import msgspec

from engine.errors import BadInputError
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ExportTime, ImportedCounts, Record, SkipReason
from engine.library.track_reference import TrackReference
from engine.parsing.markup import MAX_XML_DEPTH
from engine.playlists.format_utils import parse_duration
from engine.playlists.playlist import Playlist

_CONTAINER_TAG = re.compile(rb"<(/?)(?:array|dict)\s*>")
_IRREGULAR_KEYS = {"track_id": "Track ID", "play_date": "Play Date UTC", "tv_show": "TV Show"}


def _to_plist_key(field_name: str) -> str:
    return _IRREGULAR_KEYS.get(field_name) or field_name.replace("_", " ").title()


class _PlistStruct(msgspec.Struct, rename=_to_plist_key):
    """Reads the field `play_count` from the key "Play Count"."""


class _Track(_PlistStruct):
    name: str = ""
    artist: str = ""
    album: str = ""
    location: str = ""
    total_time: float = 0
    play_count: float = 0
    skip_count: float = 0
    play_date: datetime | None = None
    rating: float = 0
    rating_computed: bool = False  # derived from the album's rating, not set by the user
    podcast: bool = False
    audiobook: bool = False
    movie: bool = False
    tv_show: bool = False


class _PlaylistItem(_PlistStruct):
    track_id: int


class _Playlist(_PlistStruct):
    name: str = ""
    playlist_items: list[_PlaylistItem] = []
    master: bool = False
    folder: bool = False
    distinguished_kind: int | None = None


class _Library(_PlistStruct):
    tracks: dict[str, _Track]
    playlists: list[_Playlist] = []
    date: datetime | None = None


def read_library(file: InputFile) -> Iterator[Record]:
    library = _parse_library(file.read_bytes().lstrip())
    songs = {}
    for key, track in library.tracks.items():
        if track.podcast or track.audiobook or track.movie or track.tv_show:
            yield SkipReason.NOT_MUSIC
            continue
        duration = parse_duration(str(track.total_time), 0.001)
        song = TrackReference(track.artist, track.name, track.album, track.location, duration)
        songs[key] = song
        stars = 0 if track.rating_computed else track.rating / 20
        last_played = track.play_date.replace(tzinfo=UTC).timestamp() if track.play_date else 0
        yield ImportedCounts(song, "itunes", track.play_count, track.skip_count, stars, last_played)
    dates = filter(None, (library.date, *(track.play_date for track in library.tracks.values())))
    yield ExportTime(max(dates, default=datetime(1970, 1, 1)).replace(tzinfo=UTC).timestamp())
    for playlist in library.playlists:
        if not (playlist.master or playlist.folder) and playlist.distinguished_kind is None:
            keys = (str(item.track_id) for item in playlist.playlist_items)
            if entries := [songs[key] for key in keys if key in songs]:
                yield Playlist(playlist.name, [*entries], source=f"itunes:{playlist.name}")


def _parse_library(data: bytes) -> _Library:
    tags = _CONTAINER_TAG.finditer(data.replace(b"\0", b""))  # without NULs, UTF-16 matches too
    depths = accumulate(-1 if tag[1] else 1 for tag in tags)
    if any(depth > MAX_XML_DEPTH for depth in depths):
        raise BadInputError(f"the XML is nested more than {MAX_XML_DEPTH} levels deep")
    try:
        return msgspec.convert(plistlib.loads(data, fmt=plistlib.FMT_XML), _Library)
    except msgspec.ValidationError as error:
        raise BadInputError(f"not an iTunes library ({error})") from error
    except plistlib.InvalidFileException as error:
        raise BadInputError("the XML declares entities, which Segue does not expand") from error
    # plistlib does not wrap the exceptions that an invalid date or a misplaced key causes.
    except (ExpatError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise BadInputError(f"the XML is malformed or truncated ({error})") from error
