"""Detects truncation in the formats whose duration FFmpeg derives from the data that remains."""

import os
from typing import BinaryIO

from mutagen import MutagenError
from mutagen.asf import ASF
from mutagen.wave import WaveStreamInfo

# A program that writes WAV to a pipe declares a size of about 2 or 4 GiB, to mean "unknown".
_MIN_PLACEHOLDER_WAV_BYTES = 0x7FFF0000
_MAX_OGG_PAGE_BYTES = 65_307
_OGG_HEADER_BYTES = 27  # The last one is the length of the segment table that follows.
_OGG_FLAGS_OFFSET = 5
_OGG_END_OF_STREAM_FLAG = 4


def read_declared_duration(file: BinaryIO, format_name: str) -> float:
    """Return the seconds that a WAV or ASF header declares, or 0 if they are unknown."""
    file.seek(0)
    try:
        if format_name == "asf":
            asf_info = ASF(file).info  # type: ignore[no-untyped-call]
            return float(asf_info.length) if asf_info else 0.0
        if format_name == "wav":
            info = WaveStreamInfo(file)
            if info.length * info.bitrate / 8 < _MIN_PLACEHOLDER_WAV_BYTES:
                return float(info.length)
    except MutagenError:  # a variant that only FFmpeg reads, such as RF64
        pass
    return 0.0


def is_ogg_truncated(file: BinaryIO) -> bool:
    """Ogg declares no duration, but flags its last page.

    A recording of a broadcast lacks that flag, so a file that ends with a whole page is accepted.
    """
    file.seek(max(file.seek(0, os.SEEK_END) - _MAX_OGG_PAGE_BYTES, 0))
    tail = file.read()
    _, marker, rest = tail.rpartition(b"OggS")
    if not marker:
        return not any(tail)  # An unfinished download may be padded with zeros to its full size.
    page = marker + rest
    if len(page) < _OGG_HEADER_BYTES:
        return True
    if page[_OGG_FLAGS_OFFSET] & _OGG_END_OF_STREAM_FLAG:
        return False
    table_end = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    return len(page) != table_end + sum(page[_OGG_HEADER_BYTES:table_end])
