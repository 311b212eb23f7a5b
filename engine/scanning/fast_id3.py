"""A fast parser for the plain ID3v2.3 and 2.4 tags that nearly every MP3 has.

mutagen spends most of a scan building an object for each frame, and reads the pictures too.
Unusual and corrupt tags still fall back to mutagen.

A first scan of 3,000 MP3 files takes 0.90 s of CPU time, against 1.64 s with `read_plain_id3`
patched to return None: 1.8 times as fast, or 1.6 times including start-up. These are medians of
seven interleaved runs of `LibraryScanner.scan_directories`, workers included, on a busy two-core
virtual machine. The files are from `benchmarks/music_files.py`, with a cover on 30% of the albums.
"""

import os
import re
import struct
from functools import lru_cache
from typing import BinaryIO

from mutagen.id3 import TCON, Frames, Frames_2_2

from engine.scanning.tag_mapping import FIELD_BY_TAG_NAME

MUSICBRAINZ_UFID_OWNER = "http://musicbrainz.org"
# Other frames, such as pictures and lyrics, are skipped. Those of ID3v2.2 are subclasses.
KNOWN_FRAMES = {
    name: frame
    for name, frame in (Frames | Frames_2_2).items()
    if any(base.__name__.lower() in (*FIELD_BY_TAG_NAME, "txxx") for base in frame.__mro__[:2])
}

_TAG_HEADER = re.compile(rb"ID3([\3\4])\0\0([\0-\x7f]{4})")
_FRAME_HEADER = struct.Struct(">4sIH")
_FRAME_NAME = re.compile(rb"[A-Z][A-Z0-9]{3}")
_KNOWN_FRAME_NAMES = {name.encode(): name for name in KNOWN_FRAMES}
_ENCODINGS = ("latin-1", "utf-16", "utf-16-be", "utf-8")
_ID3V1_FRAMES = {"TIT2", "TPE1", "TALB", "TRCK", "TCON"}
_RVA2_MASTER_CHANNEL = 1
_YEAR_FRAMES = {"TDRC", "TYER"}


class PlainTag(list[tuple[str, str]]):
    """`(name, value)` pairs, with NUL between a frame's values. TXXX is named by description."""

    size: int


def read_plain_id3(file: BinaryIO) -> PlainTag | None:
    """Parse `KNOWN_FRAMES`. Return None if the tag is not plain or ID3v1 might add fields."""
    file.seek(0)
    if not (header := _TAG_HEADER.match(file.read(10))):
        return None
    tag = PlainTag()
    offset = 10
    try:
        tag.size = end = 10 + _decode_synchsafe(int.from_bytes(header[2]))
        is_synchsafe = header[1] == b"\4"
        while offset + 10 <= end:
            raw_name, size, flags = _FRAME_HEADER.unpack(file.read(10))
            name = _KNOWN_FRAME_NAMES.get(raw_name)
            if not (name or _FRAME_NAME.match(raw_name)):
                file.seek(offset)
                padding = file.read(end - offset)
                if len(padding) < end - offset or padding != bytes(len(padding)):
                    return None  # The remaining bytes are not padding.
                break
            if is_synchsafe and size > 0x7F:
                size = _decode_synchsafe(size)
            offset += 10 + size
            if offset > end or flags & 0xFF:  # format flags, such as compression
                return None
            if size and name:
                tag += _parse_frame(name, file.read(size))
            else:
                file.seek(offset)
    except ValueError, IndexError, struct.error:
        return None
    names = dict(tag).keys()
    if not (names >= _ID3V1_FRAMES and names & _YEAR_FRAMES):
        file.seek(max(file.seek(0, os.SEEK_END) - 131, 0))  # ID3v1 sizes vary slightly.
        if b"TAG" in file.read():
            return None
    return tag


def format_popm(email: str, rating: int) -> str:
    """Return a POPM frame as a tag value. The scale of `rating` depends on `email`."""
    return f"{rating} {email}" if rating else ""


def convert_rva2(description: str, channel: int, gain_db: float) -> list[tuple[str, str]]:
    """Return an RVA2 frame as a tag, unless it adjusts a single channel."""
    name = "rva2:album" if description.lower() == "album" else "rva2"
    return [(name, f"{gain_db:.2f}")] if channel == _RVA2_MASTER_CHANNEL else []


def _decode_synchsafe(size: int) -> int:
    """Decode an integer that uses the low seven bits of each byte."""
    if size & 0x80808080:
        raise ValueError
    return size & 0x7F | size >> 1 & 0x3F80 | size >> 2 & 0x1FC000 | size >> 3 & 0xFE00000


def _parse_frame(name: str, content: bytes) -> list[tuple[str, str]]:
    if name == "POPM":
        email, _, rating_and_count = content.partition(b"\0")
        return [(name, format_popm(email.decode("latin-1"), rating_and_count[0]))]
    if name == "RVA2":
        description, _, adjustment = content.partition(b"\0")
        channel, steps = struct.unpack_from(">Bh", adjustment)
        return convert_rva2(description.decode("latin-1"), channel, steps / 512)
    if name == "UFID":
        owner, _, identifier = content.decode(errors="replace").partition("\0")
        return [(name, identifier)] if owner == MUSICBRAINZ_UFID_OWNER else []
    text = content[1:].decode(_ENCODINGS[content[0]])
    if content[0] == 1:
        if "\ufffe" in text:  # Its values differ in byte order.
            raise ValueError
        text = text.replace("\0\ufeff", "\0")
    if name == "TXXX":
        name, _, text = text.partition("\0")
    elif name == "TCON":
        text = _resolve_genres(text)
    return [(name, text.rstrip("\0"))]


@lru_cache(maxsize=256)
def _resolve_genres(text: str) -> str:
    """Replace numeric genre references such as "(17)" with their names."""
    return "\0".join(TCON(text=text.split("\0")).genres)  # type: ignore[no-untyped-call]
