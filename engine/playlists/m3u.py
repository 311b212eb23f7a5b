"""The M3U and M3U8 playlist formats."""

import re
from collections.abc import Iterator, Sequence

from engine.errors import BadInputError
from engine.parsing.text import split_lines
from engine.parsing.uris import is_remote
from engine.playlists.format_utils import (
    ExportEntry,
    ParsedPlaylist,
    apply_vlc_options,
    format_vlc_options,
    parse_labeled_entry,
    replace_control_characters,
    validate_entry_count,
)

_EXTINF_VALUE = re.compile(r'\s*([^\s,]*)(?:"[^"]*"|[^",])*+,?(.*)')
# The start of XML, HTML, JSON, PDF or binary data.
_OTHER_FORMAT = re.compile(r'\s*(?:<[?!h]|\{\s*"|\[\s*\{|%PDF)|[^\x01-\x08]*+[\x01-\x08]')
_FILE_EXTENSION = re.compile(r"\.\w{2,5}$")


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    if _OTHER_FORMAT.match(text, 0, 2000):
        raise BadInputError("it is not an M3U playlist")
    name = label = duration = album = ""
    references = []
    vlc_options: list[str] = []
    for line in map(str.strip, split_lines(text)):
        directive, _, value = line.partition(":")
        match directive.upper():
            case "#PLAYLIST":
                name = value
            case "#EXTINF" if extinf := _EXTINF_VALUE.match(value):
                duration, label = extinf.groups()
            case "#EXTVLCOPT":
                vlc_options.append(value)
            case "#EXTALB":
                album = value.strip()
            case _ if line and not line.startswith("#"):
                if len(line) > 2 and line[0] == line[-1] == '"':
                    line = line[1:-1]
                location = apply_vlc_options(line, vlc_options) if vlc_options else line
                reference = parse_labeled_entry(location, label, duration, album)
                # Handwritten playlists may have "Artist - Title" instead of a location.
                if not reference.title and _is_track_label(line):
                    reference = parse_labeled_entry("", line, "")
                references.append(reference)
                label = duration = album = ""
                vlc_options.clear()
                validate_entry_count(references)
    yield name, references


def format_playlist(name: str, entries: Sequence[ExportEntry]) -> Iterator[str]:
    yield "#EXTM3U\n"
    if name:
        yield f"#PLAYLIST:{replace_control_characters(name)}\n"
    for entry in entries:
        reference = entry.reference
        label = replace_control_characters(reference.display_name)
        if reference.title:
            yield f"#EXTINF:{round(reference.duration or -1)},{label}\n"
        yield from (f"#EXTVLCOPT:{option}\n" for option in format_vlc_options(entry.time_range))
        line = entry.location or label
        yield f"./{line}\n" if line.startswith("#") else f"{line}\n"  # "#" starts a comment.


def _is_track_label(line: str) -> bool:
    return " - " in line and not _FILE_EXTENSION.search(line) and not is_remote(line)
