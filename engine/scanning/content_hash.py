"""A checksum of a file's audio data, independent of its tags and its path."""

import hashlib
import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any, BinaryIO

from engine.parsing.uris import TimeRange, add_time_range
from engine.scanning.chunks import (
    Chunk,
    get_id3v2_size,
    iterate_iff_chunks,
    iterate_mp4_atoms,
    read_at,
)

_SAMPLE_BYTES = 4096
_OGG_TAIL_BYTES = (16_384, 131_072)  # The second is twice the maximum page size.
_OGG_HEADER_BYTES = 22  # after the signature, up to and including the checksum
_NO_AUDIO_GRANULES = (bytes(8), b"\xff" * 8)  # on pages where no audio packet ends
_MIN_DISTINCT_BYTES = 32  # Encoded silence repeats a few byte values.
_LARGE_MDAT_HEADER = b"\0\0\0\1mdat"  # A 64-bit size follows.
_DSF_DATA_OFFSET = 80
_AUDIO_CHUNK_NAMES = (b"mdat", b"data", b"SSND", b"DSD ", b"DST ")
_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def compute_content_hash(audio: Any, file: BinaryIO, size: int) -> int:
    """Hash the audio's length and a sample from its middle, since the ends are often silent."""
    info = audio.info
    match audio.format_name:
        case "FLAC" if info.md5_signature:
            return int(info.md5_signature >> 65)
        case "FLAC":
            return combine_hash(
                info.total_samples,
                read_at(
                    file, _find_trailing_tags_offset(file, size) - _SAMPLE_BYTES, _SAMPLE_BYTES
                ),
            )
        case "OggVorbis" | "OggOpus" | "OggFLAC" | "OggSpeex":
            return _hash_ogg_payload(_read_last_ogg_payload(file, size), info.length)
        case "MP4":
            start, end = _find_audio_chunk(iterate_mp4_atoms(file), size)
            if read_at(file, start - 8, 8) == _LARGE_MDAT_HEADER:
                start += 8
        case "WAVE" | "AIFF" | "DSDIFF":
            start, end = _find_audio_chunk(iterate_iff_chunks(file), size)
        case "DSF":
            start = _DSF_DATA_OFFSET
            end = start + int.from_bytes(read_at(file, start + 4, 8), "little")
        case "TrueAudio" | "Musepack" | "TAK":
            start = get_id3v2_size(file)
            end = _find_trailing_tags_offset(file, size)
        case "ASF":
            start = int.from_bytes(read_at(file, 16, 8), "little")
            end = size
        case "MP3":
            start = info.frame_offset + _get_vbr_header_size(info, file)
            end = _find_trailing_tags_offset(file, size)
        case _:
            start = 0
            end = _find_trailing_tags_offset(file, size)
    return _hash_range(file, start, min(end, size))


def compute_range_hash(file_hash: int, time_range: TimeRange) -> int:
    """Return the content hash of `time_range` in the file whose content hash is `file_hash`."""
    digest = hashlib.blake2b(add_time_range(str(file_hash), time_range).encode(), digest_size=8)
    return int.from_bytes(digest.digest()) >> 1


def compute_legacy_hashes(audio: Any, file: BinaryIO, size: int) -> tuple[int, ...]:
    """Return the hashes that the first release may have stored for this audio.

    They included container data that a remux rewrites: an MP3's VBR header frame, Ogg segment
    tables and the 64-bit size of an MP4 `mdat` atom.
    """
    info = audio.info
    match audio.format_name:
        case "OggVorbis" | "OggOpus" | "OggFLAC":
            return (combine_hash(round(info.length * 1000), _read_last_ogg_pages(file, size)),)
        case "MP4":
            start, end = _find_audio_chunk(iterate_mp4_atoms(file), size)
            starts = {start, start - 8}
        case "MP3":
            start = info.frame_offset + _get_vbr_header_size(info, file)
            end = _find_trailing_tags_offset(file, size)
            # The header frame that the file had before a remux may have had any bit rate.
            frame_sizes = _get_frame_sizes(info.version, info.sample_rate)
            starts = {info.frame_offset, *(start - each for each in frame_sizes)}
        case _:
            return ()
    return tuple(_hash_range(file, start, min(end, size)) for start in starts)


def _find_audio_chunk(chunks: Iterable[Chunk], size: int) -> tuple[int, int]:
    ranges = ((start, end) for name, start, end in chunks if name in _AUDIO_CHUNK_NAMES)
    return next(ranges, (0, size))


def _hash_range(file: BinaryIO, start: int, end: int) -> int:
    length = max(end - start, 0)
    return combine_hash(length, read_at(file, start + length // 2, min(_SAMPLE_BYTES, length // 2)))


@cache
def _get_frame_sizes(version: float, sample_rate: int) -> list[int]:
    """Return the unpadded size in bytes of a Layer III frame for bit rate indexes 1 to 14."""
    if version == 1:
        return [144_000 * bit_rate // sample_rate for bit_rate in _MPEG1_KBPS]
    return [72_000 * bit_rate // sample_rate for bit_rate in _MPEG2_KBPS]


def _get_vbr_header_size(info: Any, file: BinaryIO) -> int:
    """Return the size of the first frame if it is a Xing, Info or VBRI header, or else 0."""
    frame = read_at(file, info.frame_offset, 40)
    is_mono = info.channels == 1
    offset = (21 if is_mono else 36) if info.version == 1 else (13 if is_mono else 21)
    has_header = frame[offset : offset + 4] in (b"Xing", b"Info") or frame[36:] == b"VBRI"
    if info.layer != 3 or not has_header:
        return 0
    bit_rate_index = frame[2] >> 4
    padding = frame[2] >> 1 & 1
    return _get_frame_sizes(info.version, info.sample_rate)[bit_rate_index - 1] + padding


def _hash_ogg_payload(payload: bytes, duration: float) -> int:
    """A remux can shift `duration` by a few milliseconds, so it only tells silent endings apart."""
    # A short prefix decides most payloads, in a fraction of the time.
    is_silent = all(len(set(part)) < _MIN_DISTINCT_BYTES for part in (payload[:128], payload))
    return combine_hash(round(duration * 1000) if is_silent else zlib.adler32(payload), payload)


def _read_last_ogg_payload(file: BinaryIO, size: int) -> bytes:
    """Return the last `_SAMPLE_BYTES` of the audio packets, independent of page boundaries."""
    for length in _OGG_TAIL_BYTES:
        payloads: list[bytes] = []
        for page in read_at(file, size - length, length).split(b"OggS")[1:]:
            if page[2:10] == bytes(8):  # Granule position 0 ends a header packet.
                payloads.clear()
            elif len(page) > _OGG_HEADER_BYTES:
                start = _OGG_HEADER_BYTES + 1 + page[_OGG_HEADER_BYTES]
                payloads.append(page[start : start + sum(page[_OGG_HEADER_BYTES + 1 : start])])
        payload = b"".join(payloads)
        if len(payload) >= _SAMPLE_BYTES:
            break
    return payload[-_SAMPLE_BYTES:]


def combine_hash(length: int, sample: bytes) -> int:
    return length % 2**31 << 32 | zlib.crc32(sample)


def _find_trailing_tags_offset(file: BinaryIO, end: int) -> int:
    """Return the start of the trailing ID3v1 and APE tags, or `end` if there are none."""
    tail = read_at(file, end - 160, 160)
    if tail[-128:-125] == b"TAG" and tail[-32:-24] != b"APETAGEX":
        tail = tail[:-128]
        end -= 128
    if (footer := tail[-32:]).startswith(b"APETAGEX") and len(footer) == 32:
        has_header = footer[23] >> 7
        end -= int.from_bytes(footer[12:16], "little") + 32 * has_header
    return end


def _read_last_ogg_pages(file: BinaryIO, size: int) -> bytes:
    """Omits the page headers, because a longer tag changes the page sequence numbers."""
    for length in _OGG_TAIL_BYTES:
        pages = read_at(file, size - length, length).split(b"OggS")[1:]
        if audio_pages := [
            page[_OGG_HEADER_BYTES:] for page in pages if page[2:10] not in _NO_AUDIO_GRANULES
        ]:
            break
    return b"".join(audio_pages)
