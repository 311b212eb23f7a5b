"""Fast parsers for the headers of plain MP3, FLAC, Ogg and MP4 files, which nearly all files are.

mutagen takes three times as long, because it decodes every field and reads the pictures. Each
parser returns what mutagen would, and leaves unusual and corrupt files to it.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import msgspec
from mutagen.id3 import TCON

from engine.scanning.chunks import get_id3v2_size, iterate_mp4_atoms, read_at
from engine.scanning.fast_id3 import read_plain_id3
from engine.scanning.tag_mapping import FIELD_BY_TAG_NAME

type TagPairs = list[tuple[str, object]]

OGG_TAIL_BYTES = 16_384

_MPEG1_LAYER3_SYNC = (b"\xff\xfa", b"\xff\xfb")
_MPEG1_SAMPLE_RATES = (44_100, 48_000, 32_000)
_MPEG1_FRAME_SAMPLES = 1152
_MPEG_MONO_MODE = 3
_MPEG_HEADER_BYTES = 192  # up to the end of a LAME header
# A header with every field: the frame count, the byte count, the seek table and the quality.
_XING_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0\x0f(.{4}).{108}", re.DOTALL)
# Revision 0, with the track gain, no album gain, and the encoder's delay and padding.
_LAME_HEADER = re.compile(rb"LAME3\.(?:9[1-9].|100)[\0-\x0f].{5}(..)\0\0..(...).{12}", re.DOTALL)
_LAME_TRACK_GAIN_TYPE = 1
_FLAC_START = b"fLaC\0\0\0\x22"  # the signature, and the header of the STREAMINFO block
_FLAC_STREAMINFO = struct.Struct(">18xQ16s")
_FLAC_COMMENT_BLOCK = 4
_FLAC_SKIPPED_BLOCKS = (1, 2, 3, 6)  # padding, application, seek table and picture
_FLAC_FRAME_SYNC = (b"\xff\xf8", b"\xff\xf9")
_MAX_FLAC_BLOCK_COUNT = 64
_OGG_PAGE_HEADER = struct.Struct("<5sBqI8xB")
_OGG_SIGNATURE = b"OggS\0"
_OGG_FIRST_PAGE_FLAG = 2
_OGG_LAST_PAGE_FLAG = 4
_OPUS_SAMPLE_RATE = 48_000
_MP4_UTF8_TYPE = b"\0\0\0\1"
_unpack_little_endian = struct.Struct("<I").unpack_from


class StreamInfo(msgspec.Struct, gc=False):
    """The attributes of mutagen's `info` objects that a scan uses."""

    length: float  # seconds
    sample_rate: int = 0
    # MP3
    frame_offset: int = 0
    channels: int = 0
    track_gain: float | None = None
    version: int = 1
    layer: int = 3
    # FLAC
    total_samples: int = 0
    md5_signature: int = 0


class ParsedAudio(msgspec.Struct, gc=False):
    format_name: str  # the name of mutagen's class for the format
    info: Any  # a `StreamInfo` or mutagen's equivalent
    tags: Any  # `(name, value)` pairs or mutagen's equivalent
    has_exact_duration: bool = True  # whether `info.length` is reliable
    cuesheet: Any = None  # FLAC's CUESHEET block


def read_plain_audio(file: BinaryIO, extension: bytes) -> ParsedAudio | None:
    """Return None unless `file` is a plain file of the format of `extension`, with a duration."""
    if parse := _PARSERS.get(extension):
        try:
            audio = parse(file)
        except ValueError, LookupError, ZeroDivisionError, struct.error:
            return None
        if audio and audio.info.length > 0:
            return audio
    return None


def _parse_mp3(file: BinaryIO) -> ParsedAudio | None:
    frame_offset = get_id3v2_size(file)
    frame = read_at(file, frame_offset, _MPEG_HEADER_BYTES)
    if frame[:2] not in _MPEG1_LAYER3_SYNC or frame[2] >> 4 in (0, 15):  # the bit rate index
        return None
    channels = 1 if frame[3] >> 6 == _MPEG_MONO_MODE else 2
    if not (xing := _XING_HEADER.match(frame, 21 if channels == 1 else 36)):
        return None
    sample_count = _MPEG1_FRAME_SAMPLES * int.from_bytes(xing[1])
    track_gain = None
    if lame := _LAME_HEADER.match(frame, xing.end()):
        sample_count -= sum(divmod(int.from_bytes(lame[2]), 1 << 12))
        gain_bits = int.from_bytes(lame[1])
        if gain_bits >> 13 == _LAME_TRACK_GAIN_TYPE:
            track_gain = (gain_bits & 0x1FF) / (-10 if gain_bits & 0x200 else 10)
    elif frame.startswith((b"LAME", b"L3.99"), xing.end()):
        return None
    sample_rate = _MPEG1_SAMPLE_RATES[frame[2] >> 2 & 3]
    info = StreamInfo(sample_count / sample_rate, sample_rate, frame_offset, channels, track_gain)
    tags = read_plain_id3(file)
    return None if tags is None else ParsedAudio("MP3", info, tags)


def _parse_flac(file: BinaryIO) -> ParsedAudio | None:
    header = read_at(file, 0, _FLAC_STREAMINFO.size)
    if not header.startswith(_FLAC_START):
        return None
    bits, md5 = _FLAC_STREAMINFO.unpack(header)
    sample_rate = bits >> 44
    sample_count = bits & (1 << 36) - 1
    info = StreamInfo(
        sample_count / sample_rate,
        sample_rate,
        total_samples=sample_count,
        md5_signature=int.from_bytes(md5),
    )
    tags = None
    for _ in range(_MAX_FLAC_BLOCK_COUNT):
        header = file.read(4)
        block_type = header[0] & 0x7F
        size = int.from_bytes(header[1:])
        if block_type == _FLAC_COMMENT_BLOCK and tags is None:
            tags, end = _parse_vorbis_comments(file.read(size), 0)
            if end != size:
                return None
        elif block_type in _FLAC_SKIPPED_BLOCKS:
            file.seek(size, os.SEEK_CUR)
        else:
            return None
        if header[0] & 0x80:  # the last block
            # Some taggers write wrong block sizes.
            return ParsedAudio("FLAC", info, tags) if file.read(2) in _FLAC_FRAME_SYNC else None
    return None


def _parse_ogg(file: BinaryIO) -> ParsedAudio | None:
    file.seek(0)
    flags, _, serial, segment_sizes = _read_ogg_page_header(file)
    header = file.read(sum(segment_sizes))
    if header.startswith(b"OpusHead\1"):
        format_name = "OggOpus"
        comment_prefix = b"OpusTags"
        sample_rate = _OPUS_SAMPLE_RATE
        (skipped_samples,) = struct.unpack_from("<10xH7x", header)
    elif header.startswith(b"\1vorbis"):
        format_name = "OggVorbis"
        comment_prefix = b"\3vorbis"
        (sample_rate,) = struct.unpack_from("<12xI12x", header)
        skipped_samples = 0
    else:
        return None
    packet = b"".join(_iterate_ogg_packet_parts(file, serial))
    if flags != _OGG_FIRST_PAGE_FLAG or not packet.startswith(comment_prefix):
        return None
    tags, _ = _parse_vorbis_comments(packet, len(comment_prefix))

    size = file.seek(0, os.SEEK_END)
    tail = read_at(file, size - OGG_TAIL_BYTES, OGG_TAIL_BYTES)
    file.seek(size - len(tail) + tail.rindex(_OGG_SIGNATURE))
    flags, granule, last_serial, segment_sizes = _read_ogg_page_header(file)
    is_complete = flags & _OGG_LAST_PAGE_FLAG and file.tell() + sum(segment_sizes) == size
    if not is_complete or last_serial != serial:
        return None
    info = StreamInfo((granule - skipped_samples) / sample_rate, sample_rate)
    return ParsedAudio(format_name, info, tags)


def _read_ogg_page_header(file: BinaryIO) -> tuple[int, int, int, bytes]:
    """Return the flags, granule position, stream serial number and segment sizes."""
    header = file.read(_OGG_PAGE_HEADER.size)
    signature, flags, granule, serial, segment_count = _OGG_PAGE_HEADER.unpack(header)
    if signature != _OGG_SIGNATURE:
        raise ValueError
    return flags, granule, serial, file.read(segment_count)


def _iterate_ogg_packet_parts(file: BinaryIO, serial: int) -> Iterator[bytes]:
    """Yield each page's part of the next packet, which ends with a segment below 255 bytes."""
    while True:
        _, _, page_serial, segment_sizes = _read_ogg_page_header(file)
        if page_serial != serial:
            raise ValueError
        remaining_sizes = segment_sizes.lstrip(b"\xff")
        full_count = len(segment_sizes) - len(remaining_sizes)
        yield file.read(255 * full_count + sum(remaining_sizes[:1]))
        if remaining_sizes:
            return


def _parse_vorbis_comments(content: bytes, offset: int) -> tuple[TagPairs, int]:
    """Return the comments that start at `offset`, and the offset of their end."""
    offset += 8 + _unpack_little_endian(content, offset)[0]  # the vendor, and the comment count
    tags: TagPairs = []
    for _ in range(_unpack_little_endian(content, offset - 4)[0]):
        start = offset + 4
        offset = start + _unpack_little_endian(content, offset)[0]
        name, separator, value = content[start:offset].decode(errors="replace").partition("=")
        if not (separator and name.isascii()) or offset > len(content):
            raise ValueError
        tags.append((name, value))
    return tags, offset


def _parse_mp4(file: BinaryIO) -> ParsedAudio | None:
    def list_children(start: int, end: int) -> dict[bytes, tuple[int, int]]:
        atoms = list(iterate_mp4_atoms(file, start, end))
        children = {name: (child_start, child_end) for name, child_start, child_end in atoms}
        names = [name for name, _, _ in atoms if name != b"free"]
        if len(set(names)) < len(names) or atoms[-1][2] != end:  # several tracks, or truncated
            raise ValueError
        return children

    top_level = list_children(0, file.seek(0, os.SEEK_END))
    if b"moof" in top_level:  # The header of a fragmented file has only a part of the duration.
        return None
    movie = list_children(*top_level[b"moov"])
    media = list_children(*list_children(*movie[b"trak"])[b"mdia"])
    if read_at(file, media[b"hdlr"][0] + 8, 4) != b"soun":
        return None
    version, time_scale, duration = struct.unpack(">B11xII", read_at(file, media[b"mdhd"][0], 20))
    if version:
        return None
    start, end = list_children(*movie[b"udta"])[b"meta"]
    tags: TagPairs = []
    items = iterate_mp4_atoms(file, *list_children(start + 4, end)[b"ilst"])
    for raw_name, item_start, item_end in items:
        if not item_start <= item_end <= end:
            return None
        name = raw_name.decode("latin-1")
        if name in ("----", "gnre") or name.lower() in FIELD_BY_TAG_NAME:
            tags.append(_parse_mp4_item(name, read_at(file, item_start, item_end - item_start)))
    return ParsedAudio("MP4", StreamInfo(duration / time_scale), tags)


def _parse_mp4_item(name: str, content: bytes) -> tuple[str, object]:
    """Return the name and value of an item of the `ilst` atom that has one value."""
    if is_freeform := name == "----":
        content = content[int.from_bytes(content[:4]) :]  # Skips the namespace.
        name_size = int.from_bytes(content[:4])
        name = content[12:name_size].decode("latin-1").rpartition(":")[2]
        content = content[name_size:]
    if content[4:8] != b"data" or not 16 <= len(content) == int.from_bytes(content[:4]):
        raise ValueError
    value = content[16:]
    if is_freeform:
        return name, value
    if name in ("trkn", "disk"):
        return name, struct.unpack_from(">2x2H", value)
    if name == "cpil":
        return name, struct.unpack("?", value)[0]
    if name == "gnre":
        return "©gen", TCON.GENRES[struct.unpack(">h", value)[0] - 1]
    if content[8:12] != _MP4_UTF8_TYPE:
        raise ValueError
    return name, value.decode()


_PARSERS: dict[bytes, Callable[[BinaryIO], ParsedAudio | None]] = {
    b"mp3": _parse_mp3,
    b"flac": _parse_flac,
    b"ogg": _parse_ogg,
    b"opus": _parse_ogg,
    b"m4a": _parse_mp4,
}
