"""Reads with FFmpeg the formats and durations that mutagen cannot."""

import zlib
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from engine.errors import BadInputError
from engine.parsing.media import decode_frames, open_media

# FFmpeg may estimate the duration of these, or measure only the first of several streams.
_INEXACT_DEMUXERS = frozenset(
    ["aac", "ac3", "aiff", "amr", "dts", "eac3", "mlp", "mp3", "ogg", "truehd", "wav"]
)
_HASHED_BYTES = 2**20  # more than the silence at the start of a track
# FFmpeg prefixes a Matroska tag with its target type.
_MATROSKA_TAG_NAMES = {
    "album/title": "album",
    "album/artist": "albumartist",
    "album/part_number": "discnumber",
    "album/replaygain_gain": "replaygain_album_gain",
    "part_number": "tracknumber",
    "date_released": "date",
    "replaygain_gain": "replaygain_track_gain",
}


class ProbeResult(NamedTuple):
    duration: float
    tags: list[tuple[str, str]]
    checksum: int  # of the first audio packets


class UndecodableError(Exception):
    """FFmpeg cannot decode any audio from the file."""


def probe_audio(file: BinaryIO) -> ProbeResult:
    """Raise `BadInputError` if `file` is a video, and `UndecodableError` if it has no audio."""
    try:
        file.seek(0)
        with open_media(file) as container:
            for video in container.streams.video:
                if not video.disposition & Disposition.attached_pic:
                    raise BadInputError("it is a video")
            if not container.streams.audio or next(decode_frames(container), None) is None:
                raise UndecodableError
        file.seek(0)
        with open_media(file) as container:
            metadata = container.streams.audio[0].metadata | container.metadata
            tags = {_convert_tag_name(name): value for name, value in metadata.items()}
            duration, checksum = _read_packets(container)
    except (av.FFmpegError, ValueError) as error:
        raise UndecodableError from error
    return ProbeResult(duration, list(tags.items()), checksum)


def _read_packets(container: InputContainer) -> tuple[float, int]:
    """Return the duration and the checksum. Reads to the end only if no header has a duration."""
    stream = container.streams.audio[0]
    is_pcm = stream.cctx.name.startswith("pcm_")
    is_estimate = container.format.name in _INEXACT_DEMUXERS and not is_pcm
    header_duration = 0 if is_estimate else (container.duration or 0) / av.time_base
    checksum = 0
    byte_count = 0
    tick_count = 0
    for packet in container.demux(stream):
        tick_count += packet.duration or 0
        if byte_count < _HASHED_BYTES:
            checksum = zlib.crc32(bytes(packet)[: _HASHED_BYTES - byte_count], checksum)
            byte_count += packet.size
        elif header_duration:
            break
    return header_duration or float(tick_count * (stream.time_base or 0)), checksum


def _convert_tag_name(name: str) -> str:
    name = name.lower().removeprefix("track/")
    if name not in _MATROSKA_TAG_NAMES:
        name = name.removeprefix("album/")
    return _MATROSKA_TAG_NAMES.get(name, name)
