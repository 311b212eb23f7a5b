"""The PLS playlist format."""

import re
from collections import defaultdict
from collections.abc import Iterator

from engine.errors import BadInputError
from engine.parsing.text import split_lines
from engine.playlists.format_utils import ParsedPlaylist, parse_labeled_entry, validate_entry_count

_FIELD = re.compile(r"\s*(file|title|length)(\d{1,9})\s*=(.*)", re.IGNORECASE)


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    entries: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for field in filter(None, map(_FIELD.match, split_lines(text))):
        key, number, value = field.groups()
        entries[int(number)][key.lower()] = value.strip()
        validate_entry_count(entries)
    if not entries and "[playlist]" not in text.lower():
        raise BadInputError("it is not a PLS playlist")
    references = [
        parse_labeled_entry(entry["file"], entry["title"], entry["length"])
        for _, entry in sorted(entries.items())
        if entry["file"]
    ]
    yield "", references
