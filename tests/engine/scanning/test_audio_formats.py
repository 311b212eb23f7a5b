"""Durations, ratings and gains in unusual formats, and the audio that a scan leaves out."""

import io
import struct

import av
import mutagen
import numpy as np
import pytest
from mutagen import id3
from mutagen.apev2 import APEv2

from engine.scanning.messages import ReadRequest
from engine.scanning.metadata_reader import read_metadata
from tests.support.audio import (
    RARE_FORMATS,
    SAMPLE_RATE,
    encode_samples,
    generate_tone,
    write_audio,
)

DSD_RATE = 2_822_400


def read_file(path):
    return read_metadata(ReadRequest(bytes(path), len(bytes(path.parent)) + 1, None))


def write_id3(path, *frames, version=4):
    tag = id3.ID3()
    for frame in frames:
        tag.add(frame)
    tag.save(path, v2_version=version)


def write_ape(path, **values):
    tag = APEv2()
    tag.update(values)
    tag.save(path)


class Pipe(io.BytesIO):
    """A muxer cannot go back to complete its header."""

    def seekable(self):
        return False


def test_rare_formats_are_scanned(engine, tmp_path):
    for extension in RARE_FORMATS:
        write_audio(tmp_path / f"music/{extension}.{extension}", 2)
    assert engine.scanner.scan_directories([tmp_path / "music"]).problems == []
    durations = {track.tags.title: track.tags.duration for track in engine.tracks.get_all_tracks()}
    assert durations == pytest.approx(dict.fromkeys(RARE_FORMATS, 2), abs=0.06)


@pytest.mark.parametrize(
    ("name", "container", "encoder", "options", "file_type"),
    [
        ("rf64.wav", "wav", "pcm_s16le", {"rf64": "always"}, io.BytesIO),
        ("mp3.wav", "wav", "libmp3lame", {}, io.BytesIO),
        ("adpcm.wav", "wav", "adpcm_ms", {}, io.BytesIO),
        ("piped.wav", "wav", "pcm_s16le", {}, Pipe),
        ("piped.flac", "flac", "flac", {}, Pipe),
        ("piped.mka", "matroska", "libopus", {}, Pipe),
        ("dash.m4a", "ipod", "aac", {"movflags": "empty_moov+frag_keyframe"}, io.BytesIO),
        ("fragments.m4a", "ipod", "aac", {"frag_duration": "500000"}, io.BytesIO),
        ("matroska.mp3", "matroska", "flac", {}, io.BytesIO),
    ],
)
def test_duration_needs_no_plain_header(tmp_path, name, container, encoder, options, file_type):
    file = file_type()
    encode_samples(file, generate_tone(2), container, encoder, options, {"title": "Gull"})
    (tmp_path / name).write_bytes(file.getvalue())
    tags = read_file(tmp_path / name).tags
    assert (tags.title, tags.duration) == ("Gull", pytest.approx(2, abs=0.06))


def test_variable_bit_rate_mp3_needs_no_header_frame(tmp_path):
    def build_frames(bit_rate_index, kbps, count):
        header = bytes([0xFF, 0xFB, bit_rate_index << 4 | 4, 0])
        return header.ljust(144_000 * kbps // SAMPLE_RATE, b"\0") * count

    (tmp_path / "a.mp3").write_bytes(build_frames(1, 32, 25) + build_frames(11, 192, 100))
    assert read_file(tmp_path / "a.mp3").tags.duration == pytest.approx(3)


def build_dsf(data):
    sample_count = len(data) * 8
    fmt = struct.pack("<4sQ6IQ2I", b"fmt ", 52, 1, 0, 1, 1, DSD_RATE, 1, sample_count, 4096, 0)
    body = fmt + struct.pack("<4sQ", b"data", len(data) + 12) + data
    return struct.pack("<4s3Q", b"DSD ", 28, len(body) + 28, 0) + body


def build_dsdiff(data):
    def build_chunk(name, content):
        return struct.pack(">4sQ", name, len(content)) + content

    properties = (
        build_chunk(b"FS  ", DSD_RATE.to_bytes(4))
        + build_chunk(b"CHNL", b"\0\1C   ")
        + build_chunk(b"CMPR", b"DSD \1-")
    )
    chunks = build_chunk(b"PROP", b"SND " + properties) + build_chunk(b"DSD ", data)
    return build_chunk(b"FRM8", b"DSD " + chunks)


@pytest.mark.parametrize(("name", "build_file"), [("a.dsf", build_dsf), ("a.dff", build_dsdiff)])
def test_dsd_is_read_and_a_retag_keeps_its_hash(tmp_path, name, build_file):
    (path := tmp_path / name).write_bytes(build_file(np.random.default_rng(0).bytes(DSD_RATE // 8)))
    untagged_hash = read_file(path).content_hash
    file = mutagen.File(path)
    file["TIT2"] = id3.TIT2(text="Gull")
    file.save()
    result = read_file(path)
    assert (result.tags.title, result.tags.duration) == ("Gull", 1)
    assert result.content_hash == untagged_hash


def test_musepack_has_its_gain_in_the_header(tmp_path):
    header = struct.pack("<4sIIHhHh", b"MP+\7", 125, 1 << 16, 0, -900, 0, -750)
    (path := tmp_path / "a.mpc").write_bytes(header.ljust(2000, b"\0"))
    write_ape(path, Title="Gull")
    tags = read_file(path).tags
    assert (tags.title, tags.gain, tags.album_gain) == ("Gull", -9, -7.5)
    assert tags.duration == pytest.approx(3, abs=0.03)


@pytest.mark.parametrize("extension", ["aac", "tta", "mp3"])
def test_id3_and_ape_tags_are_both_read_and_keep_the_hash(tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}")
    untagged_hash = read_file(path).content_hash
    write_id3(path, id3.TIT2(text="Gull"), id3.POPM(email="", rating=196))
    write_ape(path, Title="Stale", REPLAYGAIN_TRACK_GAIN="-9.00 dB")
    result = read_file(path)
    assert (result.tags.title, result.tags.rating, result.tags.gain) == ("Gull", 4, -9)
    assert result.content_hash == untagged_hash


def test_matroska_tags_are_read_and_keep_the_hash(tmp_path):
    names = {"title": "Gull", "artist": "Ash", "album": "Bay", "track": "3/9", "rating": "4"}
    for name, metadata in (("a.mka", names | {"replaygain_track_gain": "-9 dB"}), ("b.mka", {})):
        encode_samples(tmp_path / name, generate_tone(1), "matroska", "flac", metadata=metadata)
    result = read_file(tmp_path / "a.mka")
    tags = result.tags
    assert (tags.title, tags.artist, tags.album, tags.number) == ("Gull", "Ash", "Bay", 3)
    assert (tags.rating, tags.gain) == (4, -9)
    assert result.content_hash == read_file(tmp_path / "b.mka").content_hash
    assert result.content_hash != read_file(write_audio(tmp_path / "c.mka", 1)).content_hash


@pytest.mark.parametrize(
    ("email", "stars_by_byte"),
    [
        ("users@musicbrainz.org", {51: 1, 102: 2, 153: 3, 204: 4, 255: 5}),
        ("traktor@native-instruments.de", {51: 1, 102: 2}),
        ("quodlibet@lists.sacredchao.net", {25: 0.5, 63: 1.25, 85: 1.67, 127: 2.5, 191: 3.75}),
        ("Windows Media Player 9 Series", {1: 1, 51: 2, 64: 2, 128: 3, 196: 4, 255: 5}),
        ("me@example.org", {1: 1, 51: 1, 64: 2, 102: 2, 128: 3}),
    ],
)
def test_popm_scale_depends_on_the_email(tmp_path, email, stars_by_byte):
    path = write_audio(tmp_path / "a.mp3")
    for rating, expected in stars_by_byte.items():
        write_id3(path, id3.POPM(email="other", rating=0), id3.POPM(email=email, rating=rating))
        assert read_file(path).tags.rating == expected


@pytest.mark.parametrize(("value", "expected"), [(19, 1), (39, 2), (59, 3), (1, 1), (25, 2)])
def test_wma_rating_has_two_scales(tmp_path, value, expected):
    file = mutagen.File(write_audio(tmp_path / "a.wma"))
    file["WM/SharedUserRating"] = value
    file.save()
    assert read_file(tmp_path / "a.wma").tags.rating == expected


@pytest.mark.parametrize("extension", ["mp3", "aiff"])
def test_rva2_gives_the_gain_unless_there_is_a_replaygain_tag(tmp_path, extension):
    file = mutagen.File(path := write_audio(tmp_path / f"a.{extension}", title="Gull"))
    for description, channel, gain in (("track", 1, -9), ("album", 1, -7.5), ("left", 3, 2)):
        file.tags.add(id3.RVA2(desc=description, channel=channel, gain=gain, peak=0.5))
    file.save()
    assert (read_file(path).tags.gain, read_file(path).tags.album_gain) == (-9, -7.5)

    file.tags.add(id3.TXXX(desc="replaygain_track_gain", text="-3 dB"))
    file.save()
    assert read_file(path).tags.gain == -3


def test_audio_that_is_left_out_is_reported(engine, tmp_path):
    (root := tmp_path / "music").mkdir()
    for name in ("bought.m4p", "tune.MID", "damaged.aac", "damaged.mka", "notes.txt"):
        (root / name).write_bytes(np.random.default_rng(0).bytes(20_000))
    with av.open(root / "clip.mp4", "w") as container:
        video = container.add_stream("mpeg4", 1, width=16, height=16)
        container.mux([*video.encode(av.VideoFrame(16, 16)), *video.encode(None)])

    report = engine.scanner.scan_directories([root])
    assert report.summary == "0 tracks: 5 unreadable"
    assert {problem.path.name: problem.reason for problem in report.problems} == {
        "bought.m4p": "its format, .m4p, is not supported",
        "tune.MID": "its format, .mid, is not supported",
        "clip.mp4": "it is a video",
        "damaged.aac": "it is damaged, or is not audio",
        "damaged.mka": "it is damaged, or is not audio",
    }
