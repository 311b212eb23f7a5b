"""Small, real audio files in every format that Segue scans."""

import struct
import zlib
from pathlib import Path

import av
import numpy as np
from mediafile import Image, MediaFile

SAMPLE_RATE = 48_000
# By extension: the container and the encoder.
_ENCODERS = {
    "mp3": ("mp3", "libmp3lame"),
    "flac": ("flac", "flac"),
    "ogg": ("ogg", "vorbis"),
    "opus": ("ogg", "libopus"),
    "m4a": ("ipod", "aac"),
    "wav": ("wav", "pcm_s16le"),
    "aiff": ("aiff", "pcm_s16be"),
    "wma": ("asf", "wmav2"),
    "wv": ("wv", "wavpack"),
}
# Formats that `write_tags` cannot tag.
_RARE_ENCODERS = {
    "aac": ("adts", "aac"),
    "ac3": ("ac3", "ac3"),
    "au": ("au", "pcm_s16be"),
    "caf": ("caf", "pcm_s16be"),
    "mka": ("matroska", "flac"),
    "mp2": ("mp2", "mp2"),
    "mp4": ("mp4", "aac"),
    "tta": ("tta", "tta"),
    "w64": ("w64", "pcm_s16le"),
    "webm": ("webm", "libopus"),
}
RARE_FORMATS = tuple(_RARE_ENCODERS)
PLAYABLE_FORMATS = tuple(_ENCODERS)
FORMATS = (*PLAYABLE_FORMATS, "ape")


def generate_tone(seconds, frequency=440.0):
    return 0.3 * np.sin(
        2 * np.pi * frequency * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    )


def write_audio(path, seconds=0.5, samples=None, **tags):
    """Write a file in the format of its extension, call `write_tags`, and return its path.

    `samples` is mono, at `SAMPLE_RATE`, from -1 to 1. By default each path gets a distinct tone.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if samples is None:
        name = "/".join(path.parts[-3:]).encode(errors="surrogateescape")
        samples = generate_tone(seconds, 200 + zlib.crc32(name) % 1_000_000 / 500)
    extension = path.suffix[1:].lower()
    with path.open("w+b") as file:
        if extension == "ape":
            file.write(_build_ape_stub(samples))
        else:
            encode_samples(file, samples, *(_ENCODERS | _RARE_ENCODERS)[extension])
    if tags:
        write_tags(path, **tags)
    return path


def write_tags(path, cover=None, **tags):
    """Set tags by mediafile's names: title, artist, album, albumartist, genre, year, track, disc,
    comp, rg_track_gain and so on. `cover` is the bytes of a PNG or JPEG image."""
    file = MediaFile(path)
    file.update(tags)
    if cover:
        file.images = [Image(cover)]
    file.save()


def encode_samples(file, samples, container_name, encoder, options=None, metadata=None):
    """Write `samples` to `file` with FFmpeg's muxer `options` and container `metadata`."""
    stereo = np.stack([samples, samples]).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
    frame.sample_rate = SAMPLE_RATE
    frame.pts = 0
    with av.open(file, "w", format=container_name, container_options=options) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(
            encoder, SAMPLE_RATE, {"strict": "experimental"}, layout="stereo"
        )
        stream.codec_context.bit_rate = 96_000
        container.mux([*stream.encode(frame), *stream.encode(None)])


def _build_ape_stub(samples):
    """FFmpeg has no APE encoder. This stub has a valid header: it can be tagged but not decoded."""
    body = (np.asarray(samples[:8000]) * 32767).astype("<i2").tobytes()
    descriptor = struct.pack("<4sHH7I16x", b"MAC ", 3990, 0, 52, 24, 0, 0, len(body), 0, 0)
    header = struct.pack("<HHIIIHHI", 2000, 0, 73728, len(samples), 1, 16, 2, SAMPLE_RATE)
    return descriptor + header + body
