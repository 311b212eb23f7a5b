"""Types and helpers that the playlist file formats share."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sized

import msgspec

from engine.errors import BadInputError
from engine.library.track import Tags
from engine.library.track_reference import TrackReference
from engine.parsing.uris import (
    TimeRange,
    add_time_range,
    display_path,
    format_seconds,
    is_remote,
    path_to_uri,
)

MAX_ENTRY_COUNT = 250_000

# A parser's output for one playlist: its name ("" if it has none) and its entries.
ParsedPlaylist = tuple[str, list[TrackReference]]

_VLC_TIME_OPTION = re.compile(r"\s*:?(start|stop)-time\s*=\s*([0-9]{1,9}(?:[.,][0-9]+)?)\s*")
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class ExportEntry(msgspec.Struct, frozen=True):
    """A formatter's input for one entry."""

    reference: TrackReference
    path: str = ""  # absolute or relative to the playlist; "" if the track is not a file
    time_range: TimeRange | None = None  # the part of the file; `reference.location` omits it
    tags: Tags | None = None  # None if the entry matches no track

    @property
    def location(self) -> str:
        if not is_printable_path(self.path):
            return path_to_uri(self.path)
        return display_path(self.path) or replace_control_characters(self.reference.location)


def validate_entry_count(entries: Sized) -> None:
    """Parsers call this after each entry, to reject an oversized playlist before it is loaded."""
    if len(entries) > MAX_ENTRY_COUNT:
        raise BadInputError(f"it has more than the limit of {MAX_ENTRY_COUNT:,} entries")


def is_printable_path(path: str) -> bool:
    """Return whether `path` is UTF-8 without control characters. Others are written as URIs."""
    return not _CONTROL_CHARACTERS.search(os.fsencode(path).decode(errors="surrogateescape"))


def replace_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def parse_duration(text: str | None, unit_seconds: float = 1.0) -> float | None:
    """Return the seconds in `text`, a count of `unit_seconds` or `[h:]m:s`, or None if invalid."""
    try:
        parts = [float(part) for part in (text or "").replace(",", ".").split(":", 2)]
    except ValueError:
        return None
    duration = sum(part * 60**exponent for exponent, part in enumerate(reversed(parts)))
    duration *= unit_seconds if len(parts) == 1 else 1
    return duration if 0 < duration < math.inf else None


def format_vlc_options(time_range: TimeRange | None) -> Iterator[str]:
    """Yield the options that make VLC play only `time_range`."""
    if time_range:
        yield f"start-time={format_seconds(time_range.start)}"
        if time_range.end is not None:
            yield f"stop-time={format_seconds(time_range.end)}"


def apply_vlc_options(location: str, options: Iterable[str]) -> str:
    """Return `location` with the time range, if any, that VLC's `options` give it."""
    seconds = {
        match[1]: float(match[2].replace(",", "."))
        for match in filter(None, map(_VLC_TIME_OPTION.fullmatch, options))
    }
    if not (seconds and location) or is_remote(location):
        return location
    # A stop time of 0 is VLC's default, the end of the file.
    return add_time_range(location, TimeRange(seconds.get("start", 0), seconds.get("stop") or None))


def parse_labeled_entry(
    location: str, label: str, duration: str, album: str = ""
) -> TrackReference:
    """Build a reference from a `label` of the form "Artist - Title" or "Title"."""
    artist, separator, title = label.strip().partition(" - ")
    if not separator:
        title = artist
        artist = ""
    return TrackReference(artist.strip(), title.strip(), album, location, parse_duration(duration))
