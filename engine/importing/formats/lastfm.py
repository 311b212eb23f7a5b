"""Reader for Last.fm's JSON: responses of `user.getRecentTracks`, and lastfmstats exports."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, order_scrobbles
from engine.library.track_reference import TrackReference
from engine.parsing.markup import parse_json
from engine.parsing.timestamps import parse_timestamp

# Loved tracks have the same shape as scrobbles, but no album.
_SCROBBLE_KEYS = re.compile(r'(?=.*?"album"\s*:)(?=.*?"artist"\s*:).*?"uts"\s*:', re.DOTALL)
_CONTAINER_KEY = re.compile(r'"recenttracks"\s*:|"scrobbles"\s*:\s*\[\s*\{[^{}]*"date"\s*:')


class _Name(msgspec.Struct, gc=False):
    text: str | None = msgspec.field(default=None, name="#text")
    name: str | None = None  # instead of "#text" in a response with `extended=1`


class _Date(msgspec.Struct, gc=False):
    uts: str | int


class _Node(msgspec.Struct, gc=False):
    """A response, a page or a scrobble. Each export tool removes a different number of levels."""

    recenttracks: _Node | None = None
    scrobbles: list[_Node] | None = None
    # A page has a list, or an object if it has one scrobble. lastfmstats has the title here.
    track: list[_Node] | _Node | str | None = None
    name: str | None = None
    artist: _Name | str | None = None
    album: _Name | str | None = None
    date: _Date | int | str | None = None  # absent for the song that is playing


type _Document = _Node | list[_Node | list[_Node]]


def is_scrobble_json(file: InputFile) -> bool:
    head = file.head
    return head.startswith(("[", "{")) and bool(
        _CONTAINER_KEY.search(head) or ('"uts"' in head and _SCROBBLE_KEYS.match(head))
    )


def read_history(file: InputFile) -> Iterator[Record]:
    document = parse_json(file.read_markup(), _Document)  # type: ignore[arg-type, var-annotated]
    scrobbles = enumerate(_iter_scrobbles([document]), 1)
    return order_scrobbles([_convert_scrobble(node, number) for number, node in scrobbles])


def _iter_scrobbles(nodes: Iterable[_Node | list[_Node]]) -> Iterator[_Node]:
    for node in nodes:
        if isinstance(node, list):
            yield from _iter_scrobbles(node)
        elif node.artist is not None:
            yield node
        elif children := node.recenttracks or node.scrobbles or node.track:
            yield from _iter_scrobbles([] if isinstance(children, str) else [children])


def _convert_scrobble(node: _Node, row_number: int) -> ImportedPlay:
    title = node.track if isinstance(node.track, str) else node.name or ""
    song = TrackReference(_get_text(node.artist), title, _get_text(node.album))
    date = node.date.uts if isinstance(node.date, _Date) else node.date or ""
    return ImportedPlay(song, "lastfm", parse_timestamp(str(date), row_number, None))


def _get_text(value: _Name | str | None) -> str:
    return (value.text or value.name if isinstance(value, _Name) else value) or ""
