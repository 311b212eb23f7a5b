"""Encodes a cue sheet's track as a FLAC file of its own."""

import io
import os

import av
from av.container import InputContainer

from engine.errors import BadInputError
from engine.library.track import Tags
from engine.parsing.media import decode_frames, open_media
from engine.parsing.uris import TimeRange, display_path

_SEEK_MARGIN_SECONDS = 1  # A lossy decoder's output is invalid for a short time after a seek.
_MAX_SAMPLE_RATE = 384_000  # DSD decodes to higher rates, which players do not accept as FLAC.


def encode_range(path: str, time_range: TimeRange, tags: Tags) -> bytes:
    """Return `time_range` of the file at `path` as FLAC. Equal arguments give equal bytes."""
    try:
        with open_media(path) as source:
            return _encode_flac(source, time_range, tags)
    except (av.FFmpegError, ValueError, IndexError) as error:
        raise BadInputError(f"{display_path(os.fsencode(path))} cannot be decoded") from error


def _encode_flac(source: InputContainer, time_range: TimeRange, tags: Tags) -> bytes:
    decoder = source.streams.audio[0].cctx
    if decoder.format is None:
        raise ValueError("the sample format is unknown")
    sample_rate = decoder.rate
    origin = (source.start_time or 0) / av.time_base
    start = round((origin + time_range.start) * sample_rate)
    end = round((origin + time_range.end) * sample_rate) if time_range.end else 2**62
    if time_range.start > _SEEK_MARGIN_SECONDS:
        source.seek(round((origin + time_range.start - _SEEK_MARGIN_SECONDS) * av.time_base))
    buffer = io.BytesIO()
    with av.open(buffer, "w", "flac", options={"fflags": "bitexact"}) as output:
        output.metadata.update(_build_comments(tags))
        stream = output.add_stream(
            "flac",
            min(sample_rate, _MAX_SAMPLE_RATE),
            layout=f"{decoder.channels}c",
            # 24 bits for a deeper integer source. Lossy codecs decode to floating point.
            format="s32" if decoder.format.name.startswith("s32") else "s16",
        )
        position = None
        sample_count = 0
        for frame in decode_frames(source):
            if position is None:
                position = round((frame.time or 0) * sample_rate)
            first = max(start - position, 0)
            last = min(end - position, frame.samples)
            if first < last:
                output.mux(stream.encode(_slice_frame(frame, first, last)))
                sample_count += last - first
            position += frame.samples
            if position >= end:
                break
        if not sample_count:
            raise ValueError("the range contains no samples")
        output.mux(stream.encode(None))
    return buffer.getvalue()


def _slice_frame(frame: av.AudioFrame, first: int, last: int) -> av.AudioFrame:
    frame.pts = None
    fifo = av.AudioFifo()
    fifo.write(frame)
    if first:
        fifo.read(first)
    sliced_frame = fifo.read(last - first)
    assert sliced_frame
    sliced_frame.pts = None
    return sliced_frame


def _build_comments(tags: Tags) -> dict[str, str]:
    comments = {
        "TITLE": tags.title,
        "ARTIST": tags.artist,
        "ALBUM": tags.album,
        "ALBUMARTIST": tags.album_artist,
        "GENRE": tags.genre,
        "DATE": tags.year,
        "DISCNUMBER": tags.disc,
        "TRACKNUMBER": tags.number,
        "REPLAYGAIN_TRACK_GAIN": tags.gain and f"{tags.gain:.2f} dB",
        "REPLAYGAIN_ALBUM_GAIN": tags.album_gain and f"{tags.album_gain:.2f} dB",
    }
    return {name: str(value) for name, value in comments.items() if value}
