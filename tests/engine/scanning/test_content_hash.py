"""History follows a file whose container is rewritten."""

import os
import zlib

import av
import numpy as np
import pytest
from mutagen.mp3 import MP3

from engine.audio.repository import AudioRepository
from engine.scanning.file_walker import compute_signature
from tests.support.audio import PLAYABLE_FORMATS, SAMPLE_RATE, write_audio, write_tags
from tests.support.scanned_library import get_played_uris, get_track_by_path, record_play


def write_noise(path, seconds=2):
    samples = np.random.default_rng(0).uniform(-0.3, 0.3, seconds * SAMPLE_RATE)
    return write_audio(path, samples=samples, title="Track 1")


def remux_file(source, target, **options):
    """Copy the packets of `source` to `target`, which may be the same path, and retitle it."""
    temporary = source.with_stem("temporary")
    with av.open(source) as reader, av.open(temporary, "w", options=options) as writer:
        stream = writer.add_stream_from_template(reader.streams.audio[0], opaque=True)
        for packet in reader.demux(audio=0):
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
    source.unlink()
    write_tags(temporary.rename(target), title="Tide")


def set_xing_frame(path, bit_rate_index, frame_size):
    """Replace the header frame of a 48 kHz stereo MP3. A `frame_size` of 0 removes it."""
    data = path.read_bytes()
    info = MP3(path).info
    start = info.frame_offset
    old_size = 3 * (0, 32, 40, 48, 56, 64, 80, 96, 112, 128)[data[start + 2] >> 4]
    frame = bytearray(data[start : start + old_size].ljust(frame_size, b"\0"))
    frame[2] = bit_rate_index << 4 | frame[2] & 15
    path.write_bytes(data[:start] + frame[:frame_size] + data[start + old_size :])


def compute_first_release_hash(path):
    data = path.read_bytes()
    if path.suffix == ".mp3":
        frames = data[MP3(path).info.frame_offset :]
        return len(frames) << 32 | zlib.crc32(frames[len(frames) // 2 :][:4096])
    pages = data[-16_384:].split(b"OggS")[1:]
    return 6000 << 32 | zlib.crc32(b"".join(page[22:] for page in pages))


def scan_and_play(engine, path):
    engine.scanner.scan_directories([path.parent])
    track_id = get_track_by_path(engine, path).id
    record_play(engine, track_id)
    return track_id


def store_first_release_state(engine, path):
    """Store the content hash, signature and features that the first release had for `path`."""
    with engine.store.write_transaction() as db:
        db.execute("UPDATE tracks SET fingerprint = ?", (compute_first_release_hash(path),))
        db.execute("UPDATE files SET stamp = ?", (compute_signature(os.stat(path)),))
    (job,) = AudioRepository(engine.store).list_pending_jobs()
    with engine.store.write_transaction() as db:
        query = "INSERT INTO sounds (track_id, audio, features) VALUES (?, ?, x'00')"
        db.execute(query, (job.track_id, job.audio_key))


@pytest.mark.parametrize("extension", PLAYABLE_FORMATS)
@pytest.mark.parametrize("stem", ["a", "b"])
def test_history_follows_remux(engine, tmp_path, extension, stem):
    source = write_noise(tmp_path / f"a.{extension}")
    scan_and_play(engine, source)
    target = source.with_stem(stem)
    options = {"page_duration": "100000"} if extension in ("ogg", "opus") else {}
    remux_file(source, target, **options)
    engine.scanner.scan_directories()
    assert get_played_uris(engine) == [target.as_uri()]


@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize("stem", ["a", "b"])
@pytest.mark.parametrize(("bit_rate_index", "frame_size"), [(0, 0), (9, 384), (14, 960)])
def test_history_follows_mp3_with_new_header_frame(
    engine, tmp_path, bit_rate_index, frame_size, stem, is_legacy
):
    source = write_noise(tmp_path / "a.mp3", 6)
    scan_and_play(engine, source)
    if is_legacy:
        store_first_release_state(engine, source)
    set_xing_frame(source, bit_rate_index, frame_size)
    target = source.rename(source.with_stem(stem))
    write_tags(target, title="Tide")
    engine.scanner.scan_directories()
    assert get_played_uris(engine) == [target.as_uri()]
    assert len(AudioRepository(engine.store).list_pending_jobs()) == (0 if is_legacy else 1)


def test_legacy_ogg_hash_is_upgraded_before_remux(engine, tmp_path):
    path = write_noise(tmp_path / "a.opus", 6)
    remux_file(path, path, page_duration="200000")
    write_tags(path, title="Track 1")
    scan_and_play(engine, path)
    store_first_release_state(engine, path)
    engine.scanner.scan_directories()
    assert AudioRepository(engine.store).list_pending_jobs() == []
    remux_file(path, path, page_duration="100000")
    engine.scanner.scan_directories()
    assert get_played_uris(engine) == [path.as_uri()]


def test_silent_ogg_files_of_different_duration_are_different_tracks(engine, tmp_path):
    first = write_audio(tmp_path / "a.opus", samples=np.zeros(40 * SAMPLE_RATE), title="Tide")
    track_id = scan_and_play(engine, first)
    first.unlink()
    second = write_audio(tmp_path / "b.opus", samples=np.zeros(45 * SAMPLE_RATE), title="Salt")
    engine.scanner.scan_directories()
    assert get_track_by_path(engine, second).id != track_id
