"""Parses the top-level chunks of WAV, AIFF, DSDIFF and MP4 files, which mutagen does not expose."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from engine.parsing.uris import display_path

_MAX_CHUNK_COUNT = 1000
_MAX_TEXT_BYTES = 4096
_IFF_HEADER_FORMATS = {b"FORM": ">4sI", b"FRM8": ">4sQ"}
_MP4_ATOM_HEADER = struct.Struct(">I4sQ")

type Chunk = tuple[bytes, int, int]  # the name, and the start and end offsets of the content


def read_at(file: BinaryIO, start: int, length: int) -> bytes:
    file.seek(max(start, 0))
    return file.read(length)


def get_id3v2_size(file: BinaryIO) -> int:
    """Return the size in bytes of the ID3v2 tag at the start of `file`, or 0 if it has none."""
    header = read_at(file, 0, 10)
    if len(header) < 10 or not header.startswith(b"ID3"):
        return 0
    return 10 + (header[6] << 21) + (header[7] << 14) + (header[8] << 7) + header[9]


def iterate_iff_chunks(file: BinaryIO, start: int = 0, end: int = 2**62) -> Iterator[Chunk]:
    """Yield the chunks from offset `start`, by default from the first."""
    file.seek(0)
    header_format = _IFF_HEADER_FORMATS.get(file.read(4), "<4sI")
    header_size = struct.calcsize(header_format)
    start = start or header_size + 4
    for _ in range(_MAX_CHUNK_COUNT):
        file.seek(start)
        if start >= end or len(header := file.read(header_size)) < header_size:
            return
        name, size = struct.unpack(header_format, header)
        yield name, start + header_size, start + header_size + size
        start += header_size + size + size % 2


def iterate_mp4_atoms(file: BinaryIO, start: int = 0, end: int = 2**62) -> Iterator[Chunk]:
    """Yield the atoms between two offsets, by default the top-level atoms."""
    for _ in range(_MAX_CHUNK_COUNT):
        if start >= end:
            return
        file.seek(start)
        if len(header := file.read(16)) < 16:
            return
        size, name, long_size = _MP4_ATOM_HEADER.unpack(header)
        atom_end = start + (long_size if size == 1 else size or 2**62)
        yield name, start + 8, atom_end
        start = atom_end


def iterate_text_chunks(file: BinaryIO) -> Iterator[tuple[str, str]]:
    """Yield the native tags: the INFO list of WAV, and the name and author of AIFF."""
    for name, start, end in iterate_iff_chunks(file):
        if name == b"LIST" and file.read(4) == b"INFO":
            texts = list(iterate_iff_chunks(file, start + 4, end))
        else:
            texts = [(name, start, end)] if name in (b"NAME", b"AUTH") else []
        for tag, text_start, text_end in texts:
            file.seek(text_start)
            yield (
                display_path(tag),
                display_path(file.read(min(text_end - text_start, _MAX_TEXT_BYTES))),
            )
