"""The playlist JSON format of Spotify's account data export."""

from collections.abc import Iterator
from urllib.parse import unquote_plus

import msgspec

from engine.library.track_reference import TrackReference
from engine.parsing.markup import parse_json
from engine.playlists.format_utils import ParsedPlaylist, parse_duration


class _Track(msgspec.Struct, rename="camel"):
    track_name: str | None = None
    artist_name: str | None = None
    album_name: str | None = None
    uri: str | None = None


class _Item(msgspec.Struct, rename="camel"):
    track: _Track | None = None
    local_track: _Track | None = None


class _Playlist(msgspec.Struct):
    name: str | None = None
    items: list[_Item] | None = None


class _PlaylistFile(msgspec.Struct):
    playlists: list[_Playlist]


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    for playlist in parse_json(text, _PlaylistFile).playlists:
        references = map(_convert_item, playlist.items or ())
        yield playlist.name or "", [reference for reference in references if reference.title]


def _convert_item(item: _Item) -> TrackReference:
    """Return a reference to `item`, with an empty title for a podcast or an audiobook."""
    if track := item.track:
        return TrackReference(
            track.artist_name or "", track.track_name or "", track.album_name or ""
        )
    match ((item.local_track and item.local_track.uri) or "").split(":"):
        case ["spotify", "local", artist, album, title, duration]:
            artist, album, title = map(unquote_plus, (artist, album, title))
            return TrackReference(artist, title, album, duration=parse_duration(duration))
    return TrackReference()
