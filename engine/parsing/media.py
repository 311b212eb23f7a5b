"""Opens and decodes untrusted audio files with FFmpeg."""

from collections.abc import Iterator
from typing import BinaryIO

import av
from av.container import InputContainer

_DEMUXERS = (
    "aac ac3 aiff amr ape asf au caf dsf dts dtshd eac3 flac iff matroska mlp mov mp3 mpc mpc8 ogg"
    " oma shn tak truehd tta w64 wav wv"
)
_OPEN_OPTIONS = {
    # FFmpeg detects formats by content, and would follow a stream playlist named like a song.
    "protocol_whitelist": "file",
    "format_whitelist": _DEMUXERS.replace(" ", ","),
}


def open_media(source: str | BinaryIO, *, fast_seek: bool = False) -> InputContainer:
    """Open a path or a file. Without `fast_seek`, a seek in an MP3 reads all that precedes it."""
    options = _OPEN_OPTIONS | ({"fflags": "fastseek"} if fast_seek else {})
    return av.open(source, "r", options=options)


def decode_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Decode the first audio stream. Like a player, skip corrupt packets."""
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            continue
