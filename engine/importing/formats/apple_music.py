"""Reader for `Apple Music Play Activity.csv`, from Apple's Data and Privacy export.

A row is an event, and each pause or seek ends one, so a play may consist of several rows.
Only the columns in `_COLUMNS` are used, so addresses and device identifiers are never stored.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from engine.history.play import EndReason
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, SkipReason
from engine.library.track_reference import TrackReference
from engine.parsing.tables import find_header, parse_number, parse_records
from engine.parsing.timestamps import DATE_ORDER_SAMPLE_ROWS, detect_day_first, parse_timestamp

_COLUMNS = {
    "title": ("song name", "content name"),
    "artist": ("artist name",),
    "album": ("album name",),
    "container_type": ("container type",),
    "container_artist": ("container artist name",),
    "event": ("event type",),
    "start": ("event start timestamp",),
    "end": ("event end timestamp",),
    "played": ("play duration milliseconds",),
    "duration": ("media duration in milliseconds",),
    "reason": ("end reason type",),
}
_REQUIRED_COLUMNS = ("title", "start", "played")
# After these, the same play may continue in a later row. The names are those of MusicKit.
_PAUSE_REASONS = (
    *("PLAYBACK_MANUALLY_PAUSED", "PLAYBACK_SUSPENDED", "PLAYBACK_PAUSED_DUE_TO_INACTIVITY"),
    *("PAUSED_ON_TIMEOUT", "SCRUB_BEGIN", "SCRUB_END"),
)
_END_REASONS = {
    "NATURAL_END_OF_TRACK": EndReason.FINISHED,
    "FAILED_TO_LOAD": EndReason.ERROR,
    "TRACK_SKIPPED_FORWARDS": EndReason.SKIPPED,
    "TRACK_SKIPPED_BACKWARDS": EndReason.SKIPPED,
    "TRACK_BANNED": EndReason.SKIPPED,
    "MANUALLY_SELECTED_PLAYBACK_OF_A_DIFF_ITEM": EndReason.SKIPPED,
    "PLAYBACK_STOPPED_DUE_TO_SESSION_TIMEOUT": EndReason.STOPPED,
    "EXITED_APPLICATION": EndReason.STOPPED,
    **dict.fromkeys(_PAUSE_REASONS, EndReason.STOPPED),
}
_MAX_PAUSE_SECONDS = 3600


class _Segment(NamedTuple):
    play: ImportedPlay
    is_pause: bool


def is_play_activity(file: InputFile) -> bool:
    return find_header(file.decoded_head, _COLUMNS, _REQUIRED_COLUMNS) is not None


def read_history(file: InputFile) -> Iterator[Record]:
    text = file.read_text()
    sample = islice(parse_records(text, _COLUMNS, _REQUIRED_COLUMNS) or (), DATE_ORDER_SAMPLE_ROWS)
    day_first = detect_day_first(row["start"] for _, row in sample)
    segments: dict[_Segment, None] = {}
    for line_number, row in parse_records(text, _COLUMNS, _REQUIRED_COLUMNS) or ():
        # The duration of a SCRUB_END event is the distance of the seek.
        if row["event"].upper() not in ("PLAY_END", "") or row["reason"].upper() == "SCRUB_END":
            yield SkipReason.NOT_A_PLAY
        elif not row["title"]:
            yield SkipReason.MISSING_TITLE
        elif (segment := _convert_row(row, line_number, day_first)) in segments:
            yield SkipReason.DUPLICATE_ROW
        else:
            segments[segment] = None
    yield from _join_segments(sorted(segments, key=lambda segment: segment.play.started_at))


def _convert_row(row: dict[str, str], line_number: int, day_first: bool | None) -> _Segment:
    played = max(parse_number(row["played"], line_number), 0) / 1000 if row["played"] else None
    duration = max(parse_number(row["duration"] or "0", line_number), 0) / 1000
    started_at = parse_timestamp(row["start"] or row["end"], line_number, day_first)
    if not row["start"]:
        started_at -= played or 0
    # Recent exports have no artist column. The artist of a playlist is its curator.
    album_artist = row["container_artist"] if row["container_type"].upper() == "ALBUM" else ""
    artist = row["artist"] or album_artist
    song = TrackReference(artist, row["title"], row["album"], duration=duration or None)
    reason = row["reason"].upper()
    ended = _END_REASONS.get(reason, EndReason.UNKNOWN)
    play = ImportedPlay(song, "apple-music", started_at, played, ended)
    return _Segment(play, reason in _PAUSE_REASONS)


def _join_segments(segments: list[_Segment]) -> list[ImportedPlay]:
    """Join each segment to the previous one, if that is a recent pause of the same song."""
    plays: list[ImportedPlay] = []
    resume_deadline = float("-inf")
    for play, is_pause in segments:
        if play.started_at <= resume_deadline and play.song == plays[-1].song:
            played = (plays[-1].played or 0) + (play.played or 0)
            plays[-1] = replace(plays[-1], played=played, ended=play.ended)
        else:
            plays.append(play)
        ended_at = play.started_at + (play.played or 0)
        resume_deadline = ended_at + _MAX_PAUSE_SECONDS if is_pause else float("-inf")
    return plays
