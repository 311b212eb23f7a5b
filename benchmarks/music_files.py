"""Writes the synthetic library as small tagged audio files in mixed formats, some with cover art.

python -m benchmarks.music_files DIRECTORY COUNT
"""

import io
import random
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import mutagen

from benchmarks.synthetic_data import generate_library, get_relative_path
from engine.library.track import Tags
from tests.support.audio import generate_tone, write_audio, write_tags

# Roughly the proportions of a real collection. All the compared scanners support these formats.
FORMAT_WEIGHTS = {"mp3": 45, "flac": 28, "m4a": 14, "ogg": 8, "opus": 5}
COVER_PROBABILITY = 0.3
COVER_BYTES = 60_000
_RECORDINGS_PER_FORMAT = 16  # These are reused, because encoding every file would take hours.
_JPEG_SIGNATURE = b"\xff\xd8\xff\xe0\0\x10JFIF\0"


def write_music_files(output_directory: Path, track_count: int) -> Path:
    """Write `Artist/Album/NN Title.ext` files, unless an earlier run completed them."""
    completion_marker = output_directory / f".made-{track_count}"
    if completion_marker.exists():
        return output_directory
    rng = random.Random(2)
    with tempfile.TemporaryDirectory() as temporary_directory:
        recordings = {
            extension: _encode_recordings(Path(temporary_directory, f"a.{extension}"))
            for extension in FORMAT_WEIGHTS
        }
        for _, album in groupby(generate_library(track_count), lambda tags: tags.album):
            (extension,) = rng.choices(list(FORMAT_WEIGHTS), list(FORMAT_WEIGHTS.values()))
            template_path = Path(temporary_directory, f"a.{extension}")
            template_path.write_bytes(rng.choice(recordings[extension]))
            _write_album(output_directory, list(album), template_path, generate_cover(rng))
    completion_marker.touch()
    return output_directory


def _write_album(
    output_directory: Path, album: list[Tags], template_path: Path, cover: bytes | None
) -> None:
    """Write the album's tags to `template_path` once, then copy it with each track's own tags."""
    first_track = album[0]
    write_tags(
        template_path,
        cover,
        artist=first_track.artist,
        albumartist=first_track.artist,
        album=first_track.album,
        genre=first_track.genre,
        year=first_track.year,
    )
    audio = mutagen.File(template_path, easy=True)
    template_bytes = template_path.read_bytes()
    (output_directory / get_relative_path(first_track)).parent.mkdir(parents=True, exist_ok=True)
    for tags in album:
        audio.update(title=tags.title, tracknumber=str(tags.number))
        buffer = io.BytesIO(template_bytes)
        audio.save(buffer)
        path = output_directory / get_relative_path(tags, template_path.suffix[1:])
        path.write_bytes(buffer.getvalue())


def _encode_recordings(path: Path) -> list[bytes]:
    tones = (generate_tone(0.5, 220 + 20 * index) for index in range(_RECORDINGS_PER_FORMAT))
    return [write_audio(path, samples=samples).read_bytes() for samples in tones]


def generate_cover(rng: random.Random) -> bytes | None:
    """Return a fake JPEG or None. Scanners never decode a cover, so only its size matters."""
    if rng.random() < COVER_PROBABILITY:
        return _JPEG_SIGNATURE + rng.randbytes(COVER_BYTES)
    return None


if __name__ == "__main__":
    write_music_files(Path(sys.argv[1]), int(sys.argv[2]))
