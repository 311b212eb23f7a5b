"""A synthetic classical collection, which shows whether speed depends on the library's shape.

It has few artists, compound credits, long and repeated titles, works, box sets, non-Latin names,
MusicBrainz ids, deep directories and cue sheets. Do not tune Segue to it.
"""

import random
import tempfile
import uuid
from collections.abc import Iterator
from itertools import count, groupby, islice
from pathlib import Path

from mutagen.flac import FLAC

from benchmarks.music_files import generate_cover
from engine.library.track import Tags
from tests.support.audio import generate_tone, write_audio, write_tags

_COMPOSERS = (
    *("Пётр Веснянский", "Antonín Řezníček", "武藤 清隆", "Νίκος Αυγερινός"),
    *("Éloïse d’Aubrac", "Johann Georg Übelacker", "김서윤", "Łucja Żórawska"),
)
_PERFORMERS = (
    "Симфонический оркестр Заречья, Анна Ладожская",
    "北浜フィルハーモニー管弦楽団 & 森川 葵",
    "Kammerorchester Oberwöhr; Jürgen Maßholder",
    "Orchestre des Trois Vallées, Chœur de Brévenne & Noé Lavigne",
    "Κρατική Ορχήστρα Αλκυόνης",
    "Harbourside Sinfonia",
    "한울 교향악단, 박도윤",
    "Filharmonie Podještědí & Šárka Křížová",
    "Quartetto di Valdombra",
    "Анна Ладожская",
)
_FORMS = ("Symphony", "Концерт для фортепиано с оркестром", "String Quartet", "交響曲", "Sonate")
_KEYS = ("C major", "C♯ minor", "D minor", "E♭ major", "F major", "G minor", "A major", "B♭ minor")
_MOVEMENTS = (
    "I. Adagio molto – Allegro con brio, ma non troppo",
    "II. Andante cantabile con alcuna licenza",
    "III. Scherzo. Molto vivace – Trio. Poco meno mosso",
    "IV. Finale. Allegro maestoso – Più presto – Tempo primo",
)
_GENRES = ("Classical", "Romantic", "Baroque", "Chamber Music", "Classical; Orchestral")
_DISC_COUNTS = (1, 2, 4, 9, 16)
MOVEMENTS_PER_WORK = len(_MOVEMENTS)
_WORKS_PER_DISC = 3
_IMAGE_DISC_INTERVAL = 3  # Every third disc of a set is one file with a cue sheet.
_MAX_FILE_NAME_LENGTH = 70  # In UTF-8, a character may take 3 of a file name's 255 bytes.


def generate_library(track_count: int) -> list[Tags]:
    """Return tracks in album order. A smaller library is a prefix of every larger one."""
    return list(islice(_generate_tracks(random.Random(7)), track_count))


def get_relative_path(tags: Tags, extension: str = "flac") -> str:
    """Return the path of the track's file, or of its cue sheet if it has no file of its own."""
    composer, _, album = tags.album.partition(": ")
    directory = f"Classical/{composer[0]}/{composer}/{tags.artist}/{tags.year} {album}"
    if tags.disc % _IMAGE_DISC_INTERVAL == 0:
        return f"{directory}/CD {tags.disc}/CDImage.cue"
    name = tags.title.replace(":", " -")[:_MAX_FILE_NAME_LENGTH].strip()
    return f"{directory}/CD {tags.disc}/{tags.number:02} {name}.{extension}"


def write_music_files(output_directory: Path, track_count: int) -> Path:
    """Write FLAC files and cue sheets, unless an earlier run completed them."""
    completion_marker = output_directory / f".made-{track_count}"
    if completion_marker.exists():
        return output_directory
    rng = random.Random(8)
    with tempfile.TemporaryDirectory() as temporary_directory:
        template_path = Path(temporary_directory, "a.flac")
        track_bytes = write_audio(template_path).read_bytes()
        image_samples = generate_tone(_WORKS_PER_DISC * MOVEMENTS_PER_WORK)
        image_bytes = write_audio(template_path, samples=image_samples).read_bytes()
    for _, group in groupby(generate_library(track_count), lambda tags: (tags.album, tags.disc)):
        disc = list(group)
        path = output_directory / get_relative_path(disc[0])
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".cue":
            path.with_suffix(".flac").write_bytes(image_bytes)
            path.write_text(_format_cue_sheet(disc), encoding="utf-8")
        else:
            cover = generate_cover(rng)
            for tags in disc:
                _write_track(output_directory / get_relative_path(tags), track_bytes, tags, cover)
    completion_marker.touch()
    return output_directory


def _write_track(path: Path, audio_bytes: bytes, tags: Tags, cover: bytes | None) -> None:
    path.write_bytes(audio_bytes)
    if cover:
        write_tags(path, cover)
    audio = FLAC(path)
    audio.update(
        title=tags.title,
        artist=tags.artist.split("; "),
        albumartist=tags.album_artist.split("; "),
        album=tags.album,
        composer=tags.album.partition(": ")[0],
        work=tags.work,
        genre=tags.genre.split("; "),
        date=str(tags.year),
        discnumber=str(tags.disc),
        tracknumber=str(tags.number),
        musicbrainz_trackid=tags.recording_mbid,
        musicbrainz_albumid=tags.album_mbid,
    )
    audio.save()


def _format_cue_sheet(disc: list[Tags]) -> str:
    """Each track lasts one second."""
    first = disc[0]
    lines = [f'REM GENRE "{first.genre}"', f"REM DATE {first.year}", f"REM DISCNUMBER {first.disc}"]
    lines += [f'PERFORMER "{first.artist}"', f'TITLE "{first.album}"', 'FILE "CDImage.flac" WAVE']
    for index, tags in enumerate(disc):
        lines += [f"  TRACK {tags.number:02} AUDIO", f'    TITLE "{tags.title}"']
        lines.append(f"    INDEX 01 00:{index:02}:00")
    return "\n".join(lines) + "\n"


def _generate_tracks(rng: random.Random) -> Iterator[Tags]:
    def generate_mbid() -> str:
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    for volume in count(1):
        composer = rng.choice(_COMPOSERS)
        performer = rng.choice(_PERFORMERS)
        album = f"{composer}: Sämtliche Orchester- und Kammermusikwerke, Vol. {volume}"
        album_tags = (performer, album, performer, rng.choice(_GENRES))
        year = rng.randint(1955, 2025)
        album_mbid = generate_mbid()
        disc_count = rng.choice(_DISC_COUNTS)
        opus_numbers = iter(rng.sample(range(1, 200), disc_count * _WORKS_PER_DISC))
        for disc in range(1, disc_count + 1):
            works = [
                f"{_FORMS[opus % len(_FORMS)]} no. {opus // len(_FORMS) + 1}"
                f" in {_KEYS[opus % len(_KEYS)]}, op. {opus}"
                for opus in islice(opus_numbers, _WORKS_PER_DISC)
            ]
            movements = ((work, movement) for work in works for movement in _MOVEMENTS)
            for number, (work, movement) in enumerate(movements, 1):
                yield Tags(
                    f"{work}: {movement}",
                    *album_tags,
                    work=work,
                    year=year,
                    disc=disc,
                    number=number,
                    duration=rng.randint(120, 360),
                    recording_mbid=generate_mbid(),
                    album_mbid=album_mbid,
                )
