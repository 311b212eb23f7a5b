"""Format detection and parsing of playlist files."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from engine.errors import BadInputError
from engine.parsing.files import MEGABYTE, prefix_errors, read_bytes
from engine.parsing.text import decode_text
from engine.parsing.uris import display_path, path_to_uri
from engine.playlists import csv_format, m3u, pls, spotify, wpl, xspf
from engine.playlists.format_utils import validate_entry_count
from engine.playlists.playlist import Playlist

MAX_FILE_BYTES = 64 * MEGABYTE
MAX_LINE_COUNT = 2_000_000
_PARSERS = {
    ".m3u": m3u.parse_text,
    ".m3u8": m3u.parse_text,
    ".pls": pls.parse_text,
    ".xspf": xspf.parse_text,
    ".wpl": wpl.parse_text,
    ".zpl": wpl.parse_text,
    ".json": spotify.parse_text,
    ".csv": csv_format.parse_text,
    ".tsv": csv_format.parse_text,
    ".txt": csv_format.parse_text,
}
# A signature at the start of the file takes precedence over its extension.
_SIGNATURES = {
    ".m3u": re.compile(r"\s*#EXTM3U", re.IGNORECASE),
    ".pls": re.compile(r"\s*\[playlist\]", re.IGNORECASE),
    ".xspf": re.compile(r"\s*(?:<[?!][^>]*>[\s\]>]*)*<(?:\w+:)?playlist\b"),
    ".wpl": re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<\?[wz]pl\b"),
    ".json": re.compile(r'\s*\{\s*"playlists"\s*:'),
}
# A playlist that was copied from a chat or a web page may still be in a code block.
_MARKDOWN_FENCE = re.compile(r"(?<![^\r\n]) {0,3}(?:`{3,}+|~{3,}+) ?\w*+[ \t]*+(?:\r\n?|\n|\Z)")


def detect_format(text: str) -> str | None:
    """Return the extension of the format whose signature `text` starts with, or None."""
    matches = (suffix for suffix, pattern in _SIGNATURES.items() if pattern.match(text, 0, 2000))
    return next(matches, None)


def read_playlists(path: Path) -> list[Playlist]:
    """Return the playlists in `path` with unresolved entries, without storing them."""
    with prefix_errors(path):
        return parse_playlists(read_bytes(path, MAX_FILE_BYTES), path)


def parse_playlists(data: bytes, path: Path) -> list[Playlist]:
    """Like `read_playlists`, for `data` that is already in memory, such as a ZIP member."""
    path = Path(os.path.abspath(path))
    if max(map(data.count, (b"\n", b"\r", b"{"))) > MAX_LINE_COUNT:
        raise BadInputError(f"it has more than the limit of {MAX_LINE_COUNT:,} lines or objects")
    text = _MARKDOWN_FENCE.sub("", decode_text(data))
    parser = _PARSERS.get(detect_format(text) or path.suffix.lower())
    if parser is None:
        raise BadInputError("it is not an M3U, PLS, XSPF, WPL, CSV or Spotify playlist")
    base = path_to_uri(path.parent)
    playlists = []
    sources: set[str] = set()
    for name, references in parser(text):
        validate_entry_count(references)
        # A Spotify file contains several playlists, whose names may not be unique.
        source = (
            f"{path_to_uri(path)}#{name}" if parser is spotify.parse_text else path_to_uri(path)
        )
        if source in sources:
            source += f"#{len(sources)}"
        sources.add(source)
        entries = [replace(each, base=base) if each.location else each for each in references]
        playlists.append(
            Playlist(name.strip() or display_path(path.stem), [*entries], source=source)
        )
    if not playlists:
        raise BadInputError("it holds no playlists")
    return playlists
