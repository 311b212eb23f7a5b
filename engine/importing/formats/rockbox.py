"""Readers for Rockbox's `playback.log`, and the `.scrobbler.log` that other players write too.

Rockbox has no time zone setting: it writes local time, encoded as if it were UTC.
"""

import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from engine.errors import BadInputError
from engine.history.interest import POSITIVE_THRESHOLD
from engine.history.play import DEFAULT_DURATION_SECONDS, EndReason
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, SkipReason, skip_duplicate_rows
from engine.library.path_tags import parse_path_tags
from engine.library.track_reference import TrackReference
from engine.parsing.text import split_lines
from engine.playlists.format_utils import parse_duration

_END_REASONS = {"L": EndReason.UNKNOWN, "S": EndReason.SKIPPED}
# End time, position in ms, duration in ms, and the path, which may start with a volume name.
_PLAYBACK_ENTRY = re.compile(r"(\d{1,10}):(\d{1,10}):(\d{1,10}):(?:/<\w+>)?(/.+)")
_BOOT_COMMENT = "# Started Ver."
_COLUMN_COMMENT = "#ARTIST"
_DURATION_TOLERANCE_SECONDS = 2


class _ScrobblerEntry(NamedTuple):
    song: TrackReference
    timestamp: float
    ended: EndReason
    is_local_time: bool


def is_playback_log(file: InputFile) -> bool:
    first_line = split_lines(file.head[:2000].lstrip())[0]
    return first_line.startswith(_BOOT_COMMENT) or bool(_PLAYBACK_ENTRY.match(first_line))


def read_playback_log(file: InputFile) -> Iterator[Record]:
    plays: list[ImportedPlay] = []
    position = resume_position = 0.0
    for line_number, line in enumerate(map(str.strip, split_lines(file.read_text())), 1):
        if entry := _PLAYBACK_ENTRY.fullmatch(line):
            timestamp = float(entry[1])
            position = played = int(entry[2]) / 1000
            duration = int(entry[3]) / 1000
            song = _build_path_reference(entry[4], duration or None)
            if 0 < resume_position <= position and song == plays[-1].song:
                played -= resume_position
            resume_position = 0
            is_finished = 0 < duration <= position + _DURATION_TOLERANCE_SECONDS
            ended = EndReason.FINISHED if is_finished else EndReason.UNKNOWN
            started_at = _local_to_unix(timestamp) - played
            plays.append(
                ImportedPlay(
                    song, "rockbox-playback", started_at, played, ended, reported_at=timestamp
                )
            )
        elif line.startswith(_BOOT_COMMENT):
            # The device was switched off during the previous track, and may resume it.
            if plays and plays[-1].ended == EndReason.UNKNOWN:
                plays[-1] = replace(plays[-1], ended=EndReason.STOPPED)
                resume_position = position
        elif line and not line.startswith("#"):
            raise BadInputError(f"line {line_number}: expected time:elapsed:length:path")
    return skip_duplicate_rows(plays)


def read_scrobbler_log(file: InputFile) -> Iterator[Record]:
    all_entries = list(_parse_scrobbler_entries(file.read_text()))
    entries = list(dict.fromkeys(all_entries))
    yield from [SkipReason.DUPLICATE_ROW] * (len(all_entries) - len(entries))
    has_end_times = _COLUMN_COMMENT in file.head and _has_end_times(entries)
    gaps = [later.timestamp - earlier.timestamp for earlier, later in pairwise(entries)]
    # The time between an entry and its neighbor is an upper bound of its played time.
    gaps.insert(0 if has_end_times else len(gaps), -1)
    for (song, timestamp, ended, is_local_time), gap_seconds in zip(entries, gaps, strict=False):
        elapsed_seconds = song.duration or 0
        played = None
        if ended == EndReason.SKIPPED:
            # The flag says only that less than half was played.
            max_seconds = POSITIVE_THRESHOLD * (song.duration or DEFAULT_DURATION_SECONDS)
            played = gap_seconds if 0 <= gap_seconds < max_seconds else max_seconds / 2
            elapsed_seconds = played
        elif 0 < gap_seconds < elapsed_seconds:
            elapsed_seconds = gap_seconds
        started_at = _local_to_unix(timestamp) if is_local_time else timestamp
        if has_end_times:
            started_at -= elapsed_seconds
        else:
            timestamp += song.duration or 0
        yield ImportedPlay(song, "rockbox", started_at, played, ended, reported_at=timestamp)


def _parse_scrobbler_entries(text: str) -> Iterator[_ScrobblerEntry]:
    is_local_time = True
    for line_number, line in enumerate(split_lines(text), 1):
        match ["" if cell == "<UNTAGGED>" else cell.strip() for cell in line.split("\t")]:
            case [artist, album, title, _, length, flag, timestamp, *_] if (
                flag.upper() in _END_REASONS and timestamp.isdecimal() and len(timestamp) <= 10
            ):
                duration = parse_duration(length)
                if not artist and title.startswith("/"):  # An untagged file's title is its path.
                    song = _build_path_reference(title, duration)
                else:
                    song = TrackReference(artist, title, album, duration=duration)
                ended = _END_REASONS[flag.upper()]
                yield _ScrobblerEntry(song, float(timestamp), ended, is_local_time)
            case [comment, *_] if comment.upper().startswith("#TZ/"):
                is_local_time = comment.upper() != "#TZ/UTC"
            case cells if any(cells) and not cells[0].startswith("#"):
                raise BadInputError(f"line {line_number}: incomplete scrobbler log entry")


def _has_end_times(entries: Sequence[_ScrobblerEntry]) -> bool:
    """Return whether the gaps between `entries` fit end times at least as well as start times.

    Rockbox 4.0 writes end times. Builds shortly before it write the same header, but start times.
    """

    def fits_gap(entry: _ScrobblerEntry, gap_seconds: float) -> bool:
        difference = abs((entry.song.duration or 0) - gap_seconds)
        return entry.ended != EndReason.SKIPPED and difference <= _DURATION_TOLERANCE_SECONDS

    votes = 0
    for earlier, later in pairwise(entries):
        gap_seconds = later.timestamp - earlier.timestamp
        votes += fits_gap(later, gap_seconds) - fits_gap(earlier, gap_seconds)
    return votes >= 0


@lru_cache(maxsize=20_000)
def _build_path_reference(path: str, duration: float | None) -> TrackReference:
    """The tags in `path` name the song if the library lacks the file."""
    tags = parse_path_tags(path.split("/"))
    return TrackReference(tags.artist, tags.title, tags.album, path, duration)


def _local_to_unix(timestamp: float) -> float:
    return time.mktime((*time.gmtime(timestamp)[:8], -1))
