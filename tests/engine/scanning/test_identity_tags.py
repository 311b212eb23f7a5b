"""Reading the tags that identity uses: MusicBrainz ids, the original year and positions."""

import mutagen
import pytest
from mutagen import id3

from engine.engine import Engine
from tests.support.audio import write_audio
from tests.support.scanned_library import get_track_by_path

VALUES = ("R-1", "A-1", "P-1/P-2", "P-1", "1969-05-01", "2011")
FREEFORM_NAMES = ("Track Id", "Album Id", "Artist Id", "Album Artist Id")
VORBIS_NAMES = (
    *("musicbrainz_" + name.replace(" ", "").lower() for name in FREEFORM_NAMES),
    "originaldate",
    "date",
)
TAG_NAMES = {
    "flac": VORBIS_NAMES,
    "wma": (
        *(f"MusicBrainz/{name}" for name in FREEFORM_NAMES),
        "WM/OriginalReleaseTime",
        "WM/Year",
    ),
    "m4a": (
        *(f"----:com.apple.iTunes:MusicBrainz {name}" for name in FREEFORM_NAMES),
        "----:com.apple.iTunes:originaldate",
        "©day",
    ),
}


def assert_identity_tags(tags):
    assert (tags.recording_mbid, tags.album_mbid, tags.year) == ("r-1", "a-1", 1969)
    assert (tags.artist_mbids, tags.album_artist_mbids) == ("p-1; p-2", "p-1")


@pytest.mark.parametrize("extension", TAG_NAMES)
def test_a_scan_reads_musicbrainz_ids_and_the_original_year(engine, tmp_path, extension):
    path = write_audio(tmp_path / "music" / f"a.{extension}")
    audio = mutagen.File(path)
    for name, value in zip(TAG_NAMES[extension], VALUES, strict=True):
        audio[name] = [value.encode() if name.startswith("----") else value]
    audio.save()

    engine.scanner.scan_directories([path.parent])

    assert_identity_tags(get_track_by_path(engine, path).tags)


@pytest.mark.parametrize("version", [3, 4])
def test_a_scan_reads_them_from_id3(engine, tmp_path, version):
    path = write_audio(tmp_path / "music" / "a.mp3")
    tag = id3.ID3()
    tag.add(id3.UFID(owner="http://example.org", data=b"other"))
    tag.add(id3.UFID(owner="http://musicbrainz.org", data=b"R-1"))
    for name, value in zip(FREEFORM_NAMES[1:], VALUES[1:], strict=False):
        tag.add(id3.TXXX(desc=f"MusicBrainz {name}", text=value))
    tag.add(id3.TDOR(text="1969-05-01"))
    tag.add(id3.TDRC(text="2011"))
    if version == 3:
        tag.update_to_v23()
    tag.save(path, v2_version=version)

    engine.scanner.scan_directories([path.parent])

    assert_identity_tags(get_track_by_path(engine, path).tags)


def test_a_player_supplies_them_too():
    assert all(map(Engine.is_supported_tag, VORBIS_NAMES))
    values = dict(zip(VORBIS_NAMES, VALUES, strict=True))
    assert_identity_tags(Engine.parse_tags(values, "a.flac", 1))


def test_an_invalid_original_year_is_ignored():
    assert Engine.parse_tags({"originaldate": "0000", "date": "2011"}, "a.flac", 1).year == 2011


@pytest.mark.parametrize(
    ("disc", "number", "expected"),
    [
        ("", "2-07", (2, 7)),
        ("2/2", "2.07", (2, 7)),
        ("CD 2", "7", (2, 7)),
        ("", "07-12", (None, 7)),
        ("1", "7-12", (1, 7)),
    ],
)
def test_disc_and_track_numbers_are_parsed_together(disc, number, expected):
    tags = Engine.parse_tags({"title": "Tide", "disc": disc, "track": number}, "a.flac", 1)
    assert (tags.disc, tags.number) == expected
