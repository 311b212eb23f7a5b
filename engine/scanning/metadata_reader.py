"""Reads the tags, duration and content hash of one audio file, and its cue sheet's tracks."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.audio_extensions import UNSUPPORTED_AUDIO_EXTENSIONS, VIDEO_EXTENSIONS
from engine.library.path_tags import fill_missing_tags, parse_path_tags
from engine.library.track import Tags
from engine.parsing.uris import TimeRange, display_path
from engine.scanning.content_hash import combine_hash, compute_content_hash, compute_legacy_hashes
from engine.scanning.cue import CueTrack, compute_time_ranges, parse_cue_sheet
from engine.scanning.file_walker import get_extension
from engine.scanning.messages import FileMetadata, ReadFailure, ReadRequest
from engine.scanning.mutagen_adapter import (
    list_flac_cue_tracks,
    load_audio,
    read_appended_tags,
    read_tag_values,
)
from engine.scanning.tag_mapping import (
    CUE_TRACK_TAG_PREFIX,
    build_tags,
    collect_tag_values,
    extract_fields,
)

_NOT_AUDIO_REASON = "it is damaged, or is not audio"
_BUFFER_BYTES = 8192  # An explicit size also avoids the isatty() call in open().
# Fields of a divided file that describe none of its tracks.
_WHOLE_FILE_FIELDS = ("title", "number", "work", "grouping", "movement", "recording_mbid")
# foobar2000 stores a track's tags beside an embedded sheet, as in CUE_TRACK02_TITLE.
_CUE_TRACK_TAG = re.compile(rf"{CUE_TRACK_TAG_PREFIX}(\d{{1,3}})_(.+)", re.ASCII)


class _AudioFile(msgspec.Struct, frozen=True, gc=False):
    values: dict[str, list[str]]  # by lower-case tag name
    duration: float
    content_hash: int
    legacy_hashes: tuple[int, ...] = ()
    flac_cue_tracks: Sequence[CueTrack] = ()


def read_metadata(request: ReadRequest) -> FileMetadata | ReadFailure:
    extension = get_extension(request.path)
    if extension in UNSUPPORTED_AUDIO_EXTENSIONS:
        return ReadFailure(f"its format, .{extension.decode()}, is not supported")
    try:
        with open(request.path, "rb", _BUFFER_BYTES) as file:
            if not (size := os.fstat(file.fileno()).st_size):
                return ReadFailure("it is empty")
            audio = _read_audio(file, size, extension, request.include_legacy_hashes)
    except (BadInputError, OSError) as error:
        return ReadFailure.from_error(error)
    except Exception:  # `UndecodableError`, or one of mutagen's many types for corrupt files
        return ReadFailure(_NOT_AUDIO_REASON)
    duration = audio.duration if 0 < audio.duration < math.inf else None
    file_name = display_path(request.path.rpartition(b"/")[2])
    fields = extract_fields(audio.values, file_name)
    parts: tuple[tuple[TimeRange, Tags], ...] = ()
    problem = None
    if request.cue_tracks or audio.flac_cue_tracks or "cue_sheet" in fields:
        try:
            ranges = compute_time_ranges(request.cue_tracks or _list_embedded(audio), duration)
        except BadInputError as error:
            # A file that was cut from an image may still have the image's embedded sheet.
            if request.cue_tracks or "number" not in fields:
                problem = f"its cue sheet is not used: {error}"
        else:
            if len(ranges) > 1:
                parts = _build_parts(ranges, fields, audio.values, duration, request)
            elif ranges:
                fields = extract_fields(ranges[0][0].tags) | fields
    tags = build_tags(fields, duration, whole_album=problem is not None)
    if not tags.title:
        tags = fill_missing_tags(tags, _parse_path(request))
    return FileMetadata(tags, audio.content_hash, audio.legacy_hashes, parts, problem)


def _read_audio(file: BinaryIO, size: int, extension: bytes, include_legacy: bool) -> _AudioFile:
    audio = load_audio(file, extension, size)
    if audio is None:
        # Imported lazily here and below: loading FFmpeg takes longer than a small scan.
        from engine.scanning.ffmpeg_adapter import probe_audio

        duration, tags, checksum = probe_audio(file)
        values = collect_tag_values(tags) | read_appended_tags(file)
        return _AudioFile(values, duration, combine_hash(round(duration), checksum.to_bytes(4)))
    duration = audio.info.length
    # Only FFmpeg shows whether a file is a video.
    if extension in VIDEO_EXTENSIONS or not audio.has_exact_duration:
        from engine.scanning.ffmpeg_adapter import UndecodableError, probe_audio

        with suppress(UndecodableError):  # The tags are still valid.
            duration = probe_audio(file).duration
    return _AudioFile(
        read_tag_values(audio, file),
        duration,
        compute_content_hash(audio, file, size),
        compute_legacy_hashes(audio, file, size) if include_legacy else (),
        list_flac_cue_tracks(audio),
    )


def _list_embedded(audio: _AudioFile) -> Sequence[CueTrack]:
    """Return the tracks of the CUESHEET tag, which has titles, or else of FLAC's block."""
    text = "\n".join(audio.values.get("cuesheet", ())[:1])
    try:
        tracks = parse_cue_sheet(text)
    except BadInputError:
        if audio.flac_cue_tracks:
            return audio.flac_cue_tracks
        raise
    is_for_one_file = len({track.file_name for track in tracks if track.is_audio}) == 1
    return tracks if is_for_one_file else audio.flac_cue_tracks


def _build_parts(
    ranges: Sequence[tuple[CueTrack, TimeRange]],
    file_fields: Mapping[str, str],
    file_values: Mapping[str, list[str]],
    file_duration: float | None,
    request: ReadRequest,
) -> tuple[tuple[TimeRange, Tags], ...]:
    """Return each track's tags: from the sheet, or else from the file's tags or its path."""
    values_by_number: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for name, values in file_values.items():
        if match := _CUE_TRACK_TAG.fullmatch(name):
            values_by_number[int(match[1])][match[2]] = values
    shared = {name: text for name, text in file_fields.items() if name not in _WHOLE_FILE_FIELDS}
    path_tags = replace(_parse_path(request), number=None)
    shared.setdefault("album", file_fields.get("title") or path_tags.album or path_tags.title)
    parts = []
    for track, time_range in ranges:
        own_fields = extract_fields(values_by_number[track.number]) | extract_fields(track.tags)
        fields = {"title": f"Track {track.number:02}", **shared}
        if own_fields.get("artist", fields.get("artist")) != fields.get("artist"):
            fields.pop("artists", None)
            fields.pop("artist_mbids", None)
        end = time_range.end or file_duration
        duration = round(end - time_range.start, 3) if end else None
        tags = build_tags(fields | own_fields, duration, whole_album=False)
        parts.append((time_range, tags if tags.artist else fill_missing_tags(tags, path_tags)))
    return tuple(parts)


def _parse_path(request: ReadRequest) -> Tags:
    return parse_path_tags(display_path(request.path[request.root_length :]).split("/"))
