"""Loads each audio format with mutagen and extracts the tags that Segue uses."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import mutagen
from mutagen import aiff, apev2, asf, flac, id3, monkeysaudio, mp3, mp4, wave, wavpack
from mutagen.dsdiff import DSDIFF
from mutagen.dsf import DSF
from mutagen.musepack import Musepack
from mutagen.oggflac import OggFLAC
from mutagen.oggopus import OggOpus
from mutagen.oggspeex import OggSpeex
from mutagen.oggvorbis import OggVorbis
from mutagen.tak import TAK
from mutagen.trueaudio import TrueAudio

from engine.scanning.chunks import iterate_iff_chunks, iterate_mp4_atoms, iterate_text_chunks
from engine.scanning.cue import CueTrack
from engine.scanning.fast_headers import OGG_TAIL_BYTES, ParsedAudio, read_plain_audio
from engine.scanning.fast_id3 import (
    KNOWN_FRAMES,
    MUSICBRAINZ_UFID_OWNER,
    convert_rva2,
    format_popm,
    read_plain_id3,
)
from engine.scanning.tag_mapping import collect_tag_values

# mutagen has no type annotations.
type MutagenFile = Any


def _load_id3(file: BinaryIO) -> Any:
    if (plain_tag := read_plain_id3(file)) is not None:
        return plain_tag
    file.seek(0)
    return id3.ID3(file, translate=False, known_frames=KNOWN_FRAMES)  # type: ignore[no-untyped-call]


_LOADERS: dict[bytes, Callable[[BinaryIO], MutagenFile]] = {
    b"mp3": partial(mp3.MP3, ID3=_load_id3),
    b"flac": flac.FLAC,
    b"ogg": OggVorbis,
    b"opus": OggOpus,
    b"m4a": mp4.MP4,
    b"wav": wave.WAVE,
    b"aiff": aiff.AIFF,
    b"wma": asf.ASF,
    b"ape": monkeysaudio.MonkeysAudio,
    b"wv": wavpack.WavPack,
    # These may start with an ID3 tag, which detection by content takes for an MP3's.
    b"mpc": Musepack,
    b"tta": TrueAudio,
}
_FILE_TYPES: list[MutagenFile] = [
    *(mp3.MP3, flac.FLAC, OggVorbis, OggOpus, OggFLAC, mp4.MP4, wave.WAVE, aiff.AIFF, asf.ASF),
    *(monkeysaudio.MonkeysAudio, wavpack.WavPack, OggSpeex, Musepack, TrueAudio, TAK, DSF, DSDIFF),
]
# mutagen would mistake these for an MP3, or only estimate their duration.
_FFMPEG_EXTENSIONS = frozenset(b"aac adts ac3 eac3 ec3 dts oma aa3".split())
# PCM, floating point, A-law, mu-law and WAVE_FORMAT_EXTENSIBLE have a constant size per sample.
_UNCOMPRESSED_WAV_FORMATS = (1, 3, 6, 7, 0xFFFE)
_MP3_SAMPLE_BYTES = 8192
_APE_FOOTER_SEARCH_BYTES = 160  # the footer and an ID3v1 tag
_FLAC_LEAD_OUT_NUMBERS = (170, 255)


def load_audio(file: BinaryIO, extension: bytes, size: int) -> ParsedAudio | None:
    """Return None if only FFmpeg can read `file`. `size` is its size in bytes."""
    if plain_audio := read_plain_audio(file, extension):
        return plain_audio
    file.seek(0)
    if (audio := _load_with_mutagen(file, extension)) is None:
        return None
    is_exact = _has_exact_duration(audio, file, size)
    cuesheet = getattr(audio, "cuesheet", None)
    return ParsedAudio(type(audio).__name__, audio.info, audio.tags, is_exact, cuesheet)


def _load_with_mutagen(file: BinaryIO, extension: bytes) -> MutagenFile:
    """Load by `extension` or, if that fails, by content. Return None if mutagen cannot."""
    if extension in _FFMPEG_EXTENSIONS:
        return None
    if loader := _LOADERS.get(extension):
        with suppress(mutagen.MutagenError):
            audio = loader(file)
            # Arbitrary bytes can parse as one or two MP3 frames.
            if not getattr(audio.info, "sketchy", False):
                return audio
        file.seek(0)
    header = file.read(128)
    best_type: MutagenFile = max(
        _FILE_TYPES, key=lambda file_type: file_type.score("", file, header)
    )
    file.seek(0)
    with suppress(mutagen.MutagenError):
        return best_type(file) if best_type.score("", file, header) > 0 else None
    return None


def _has_exact_duration(audio: MutagenFile, file: BinaryIO, size: int) -> bool:
    info = audio.info
    match type(audio).__name__:
        case "MP3":
            has_frame_count = info.bitrate_mode != mp3.BitrateMode.UNKNOWN
            return has_frame_count or _has_constant_bit_rate(info, file, size)
        case "MP4":  # The header of a fragmented file covers at most the first fragment.
            return all(name != b"moof" for name, _, _ in iterate_mp4_atoms(file))
        case "WAVE":  # A file that was written to a pipe has no valid size in its header.
            is_complete = any(
                name == b"data" and start < end <= size
                for name, start, end in iterate_iff_chunks(file)
            )
            return is_complete and info.audio_format in _UNCOMPRESSED_WAV_FORMATS
        case "AIFF":  # A compressed file's header counts packets, not samples.
            file.seek(8)
            return file.read(4) == b"AIFF" and info.length > 0
        case "OggVorbis" | "OggOpus" | "OggFLAC" | "OggSpeex":
            # In a chain of streams, such as a radio recording, mutagen measures the first.
            file.seek(max(size - OGG_TAIL_BYTES, 0))
            _, signature, page = file.read().rpartition(b"OggS\0")
            if signature and page[9:13] != info.serial.to_bytes(4, "little"):
                return False
    return bool(info.length > 0)


def read_tag_values(audio: ParsedAudio, file: BinaryIO) -> dict[str, list[str]]:
    """Return the values of the tags that Segue uses, by lower-case name."""
    values = collect_tag_values(_list_tags(audio.tags))
    info = audio.info
    match audio.format_name:
        case "WAVE" | "AIFF":
            return collect_tag_values(iterate_text_chunks(file)) | values
        case "MP3" | "TrueAudio":
            # mp3gain writes an APE tag, and LAME writes the gain in the first frame.
            values = _read_ape_values(file, include_names=not audio.tags) | values
            gains = (getattr(info, "track_gain", None), getattr(info, "album_gain", None))
        case "Musepack":
            gains = (getattr(info, "title_gain", None), getattr(info, "album_gain", None))
        case _:
            return values
    for name, gain in zip(("header:track_gain", "header:album_gain"), gains, strict=True):
        if gain:
            values[name] = [f"{gain:.2f}"]
    return values


def read_appended_tags(file: BinaryIO) -> dict[str, list[str]]:
    """Return the values of the ID3 and APE tags that taggers add to a raw stream, such as AAC."""
    values: dict[str, list[str]] = {}
    with suppress(mutagen.MutagenError):
        values = collect_tag_values(_list_tags(_load_id3(file)))
    return _read_ape_values(file, include_names=True) | values


def list_flac_cue_tracks(audio: ParsedAudio) -> list[CueTrack]:
    """Return the tracks of a FLAC file's CUESHEET block, which has no titles."""
    if not (sheet := audio.cuesheet):
        return []
    tracks: dict[int, CueTrack] = {}
    for track in sheet.tracks:
        offsets = {index.index_number: index.index_offset for index in track.indexes}
        if offsets and track.track_number not in _FLAC_LEAD_OUT_NUMBERS:
            start_sample = track.start_offset + offsets.get(1, 0)
            start = start_sample * 1000 // audio.info.sample_rate
            tags = {"tracknumber": str(track.track_number)}
            tracks[start] = CueTrack(track.track_number, tags, not track.type, start)
    return [tracks[start] for start in sorted(tracks)]


def _has_constant_bit_rate(info: Any, file: BinaryIO, size: int) -> bool:
    """Whether the frames in the middle of an MP3 have the bit rate of its first frame."""
    file.seek(info.frame_offset)
    header = file.read(3)
    file.seek((info.frame_offset + size) // 2)
    sample = file.read(_MP3_SAMPLE_BYTES)
    # The frames differ only in the padding bit.
    frame_count = sample.count(header) + sample.count(header[:2] + bytes([header[2] ^ 2]))
    samples_per_frame = 384 if info.layer == 1 else 1152
    if info.layer == 3 and info.version != 1:
        samples_per_frame = 576
    frame_bytes = samples_per_frame / 8 * info.bitrate / info.sample_rate
    return bool(frame_count >= len(sample) // frame_bytes - 1)


def _read_ape_values(file: BinaryIO, include_names: bool) -> dict[str, list[str]]:
    """Without `include_names`, return only gains, ratings and the cue sheet."""
    file.seek(max(file.seek(0, os.SEEK_END) - _APE_FOOTER_SEARCH_BYTES, 0))
    tail = file.read()
    if include_names or b"APETAGEX" in tail or b"LYRICS200" in tail:
        with suppress(mutagen.MutagenError):
            tags = apev2.APEv2(file)  # type: ignore[no-untyped-call]
            return {
                name: values
                for name, values in collect_tag_values(_list_tags(tags)).items()
                if include_names or "gain" in name or "rating" in name or name.startswith("cue")
            }
    return {}


def _list_tags(tags: Any) -> list[tuple[str, Any]]:
    """Return a `(name, value)` pair for each value of mutagen's `tags`."""
    if isinstance(tags, list):  # plain ID3, Vorbis comments and ASF
        return tags
    if isinstance(tags, id3.ID3):
        return [(name, value) for name, values in _iterate_id3_frames(tags) for value in values]
    # MP4, where freeform names follow a prefix, and APE
    return [
        (name.rpartition(":")[2], value)
        for name, values in (tags or {}).items()
        for value in (values if isinstance(values, list) else (values,))
    ]


def _iterate_id3_frames(tags: Any) -> Iterator[tuple[str, Any]]:
    for frame in tags.values():
        match name := type(frame).__name__:
            case "TXXX":
                yield frame.desc, frame.text
            case "TCON":
                yield name, frame.genres
            case "POPM":
                yield name, (format_popm(frame.email, frame.rating),)
            case "RVA2":
                for tag_name, gain in convert_rva2(frame.desc, frame.channel, frame.gain):
                    yield tag_name, (gain,)
            case "UFID" if frame.owner == MUSICBRAINZ_UFID_OWNER:
                yield name, (frame.data,)
            case _:
                yield name, getattr(frame, "text", ())
