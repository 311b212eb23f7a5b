"""The cue sheet parser, and the time ranges of a sheet's tracks."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import msgspec

from engine.errors import BadInputError
from engine.parsing.text import split_lines
from engine.parsing.uris import TimeRange

MAX_TRACK_COUNT = 999
# A first pregap is usually under 3 s. One that is longer than this contains a hidden track.
MAX_PREGAP_SECONDS = 10.0
HIDDEN_TRACK_TITLE = "Hidden track"
_FRAMES_PER_SECOND = 75
_COMMAND = re.compile(r"(REM\s+\S+|\S+)\s*(.*)", re.IGNORECASE)
_FILE_TYPE = re.compile(r"\s\w{2,8}$")  # Writers use any format's name, not only WAVE or MP3.
_QUOTED = re.compile(r'"(.*)"[^"]*|[“„](.*)[”“]|"([^"]*)')
_TRACK = re.compile(r"(\d{1,4})(?!\d)\s*(\S*)", re.ASCII)
_INDEX = re.compile(r"(\d{1,2})\s+(\d{1,5}):(\d{1,2})(?::(\d{1,2}))?(?:\s|$)", re.ASCII)
# What rippers write for a disc that they could not identify.
_UNKNOWN_NAME = re.compile(r"unknown (?:artist|title|album)|", re.IGNORECASE)
# The tag name for each command, before the first TRACK and after it.
_SHARED_TAG_NAMES = {
    "GENRE": "genre",
    "DATE": "date",
    "YEAR": "date",
    "DISCNUMBER": "discnumber",
    "DISC": "discnumber",
    "REPLAYGAIN_ALBUM_GAIN": "replaygain_album_gain",
}
_ALBUM_TAG_NAMES = _SHARED_TAG_NAMES | {"TITLE": "album", "PERFORMER": "albumartist"}
_TRACK_TAG_NAMES = _SHARED_TAG_NAMES | {
    "TITLE": "title",
    "PERFORMER": "artist",
    "REPLAYGAIN_TRACK_GAIN": "replaygain_track_gain",
}


class CueTrack(msgspec.Struct):
    number: int
    tags: dict[str, str]  # by Vorbis comment name, including those of the album
    is_audio: bool = True
    start_milliseconds: int | None = None
    file_name: str = ""  # as written in the sheet


def parse_cue_sheet(text: str) -> list[CueTrack]:
    """Return the tracks in order. Raise `BadInputError` with the line number of an error.

    A track starts at its INDEX 01, so a pregap belongs to the track before it, as on a CD.
    """
    album_tags: dict[str, str] = {}
    tracks: list[CueTrack] = []
    file_name = ""
    for line_number, line in enumerate(split_lines(text), 1):
        if not (command := _COMMAND.match(line.strip("\ufeff\x1a").strip())):
            continue
        keyword = command[1].upper().split()[-1]
        is_comment = command[1].upper() != keyword
        argument = command[2]
        if keyword == "FILE" and not is_comment:
            file_name = _strip_quotes(_FILE_TYPE.sub("", argument).strip())
        elif keyword == "TRACK" and not is_comment:
            if not (match := _TRACK.match(argument)):
                raise BadInputError(f"line {line_number}: TRACK {argument[:40]!r} has no number")
            if len(tracks) == MAX_TRACK_COUNT:
                raise BadInputError(f"it has more than the limit of {MAX_TRACK_COUNT} tracks")
            is_audio = not match[2].upper().startswith(("MODE", "CDI"))
            tracks.append(CueTrack(int(match[1]), {}, is_audio))
        elif keyword == "INDEX" and not is_comment:
            if not (tracks and (match := _INDEX.match(argument))):
                raise BadInputError(
                    f"line {line_number}: INDEX {argument[:40]!r} must follow a TRACK and have "
                    "the form 01 MM:SS:FF"
                )
            index, minutes, seconds, frames = (int(each or 0) for each in match.groups())
            if index == 1 or tracks[-1].start_milliseconds is None:
                # Rounded down, as MPD does, so that both give a track the same range.
                milliseconds = frames * 1000 // _FRAMES_PER_SECOND
                tracks[-1].start_milliseconds = (minutes * 60 + seconds) * 1000 + milliseconds
                tracks[-1].file_name = file_name
        elif name := (_TRACK_TAG_NAMES if tracks else _ALBUM_TAG_NAMES).get(keyword):
            tags = tracks[-1].tags if tracks else album_tags
            value = _strip_quotes(argument)
            if not _UNKNOWN_NAME.fullmatch(value) and not (is_comment and name in tags):
                tags[name] = value
    _validate_tracks(tracks)
    _add_album_tags(tracks, album_tags)
    return tracks


def compute_time_ranges(
    tracks: Sequence[CueTrack], duration: float | None
) -> list[tuple[CueTrack, TimeRange]]:
    """Return the audio tracks among `tracks`, which are those of one file, with their ranges."""
    starts = [(track.start_milliseconds or 0) / 1000 for track in tracks]
    ranges = []
    for track, start, end in zip(tracks, starts, [*starts[1:], None], strict=False):
        if not track.is_audio:
            continue
        if duration and start >= duration:
            raise BadInputError(
                f"track {track.number} starts at {start:.1f} s, "
                f"but the audio ends at {duration:.1f} s"
            )
        # A data track's start is not validated, and may precede this track's.
        is_last = end is None or end <= start or (duration and end >= duration)
        ranges.append((track, TimeRange(start, None if is_last else end)))
    # A file with one track is not divided, so that track already includes its pregap.
    if (
        len(ranges) > 1
        and tracks[0].number == 1
        and tracks[0].is_audio
        and starts[0] > MAX_PREGAP_SECONDS
    ):
        ranges.insert(0, (_create_hidden_track(tracks), TimeRange(0.0, starts[0])))
    return ranges


def _create_hidden_track(tracks: Sequence[CueTrack]) -> CueTrack:
    """Return a track 0 with the tags that all audio `tracks` share."""
    first, *others = (track.tags for track in tracks if track.is_audio)
    tags = {
        name: text for name, text in first.items() if all(each.get(name) == text for each in others)
    }
    if "albumartist" in tags:
        tags.setdefault("artist", tags["albumartist"])
    return CueTrack(0, tags | {"title": HIDDEN_TRACK_TITLE}, True, 0, tracks[0].file_name)


def _strip_quotes(argument: str) -> str:
    match = _QUOTED.fullmatch(argument)
    return ("".join(match.groups("")) if match else argument).strip()


def _validate_tracks(tracks: Sequence[CueTrack]) -> None:
    if not tracks:
        raise BadInputError("it is not a cue sheet: it has no TRACK line")
    previous_starts: dict[str, int] = {}
    for track in tracks:
        if track.start_milliseconds is None:
            raise BadInputError(f"track {track.number} has no INDEX 01 line")
        if track.is_audio and track.start_milliseconds <= previous_starts.get(track.file_name, -1):
            raise BadInputError(f"track {track.number} does not start after the previous track")
        previous_starts[track.file_name] = track.start_milliseconds


def _add_album_tags(tracks: Sequence[CueTrack], album_tags: Mapping[str, str]) -> None:
    """Complete each track's tags. In a sheet of several discs, the track numbers restart."""
    discs = [1]
    for previous, track in pairwise(tracks):
        discs.append(discs[-1] + (track.number <= 1 and track.file_name != previous.file_name))
    for track, disc in zip(tracks, discs, strict=True):
        defaults = {**album_tags, "tracknumber": str(track.number)}
        if "albumartist" in album_tags:
            defaults["artist"] = album_tags["albumartist"]
        if discs[-1] > 1:
            defaults["discnumber"] = str(disc)
        track.tags = defaults | track.tags
