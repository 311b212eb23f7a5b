import struct

import mutagen
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen import id3
from mutagen.apev2 import APEv2

from engine.library.path_tags import parse_path_tags
from engine.library.track import Tags
from engine.scanning.messages import FileMetadata, ReadFailure, ReadRequest
from engine.scanning.metadata_reader import read_metadata
from engine.scanning.tag_mapping import FIELD_BY_TAG_NAME, build_tags, extract_fields
from tests.support.audio import FORMATS, generate_tone, write_audio, write_tags

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400


def read_file(path):
    return read_metadata(ReadRequest(bytes(path), len(bytes(path.parent)) + 1, None))


def write_and_read_tags(path, tags):
    file = mutagen.File(write_audio(path, title="Low Tide"))
    for name, value in tags.items():
        file[name] = value
    file.save()
    return read_file(path).tags


@pytest.mark.parametrize("extension", FORMATS)
def test_all_fields_are_read_in_every_format(tmp_path, extension):
    names = {"title": "Marée", "artist": "Up/Down", "album": "港", "genre": "Folk"}
    numbers = {"year": 1999, "disc": 2, "track": 7, "tracktotal": 12, "comp": True}
    gains = {"rg_track_gain": -6.5, "rg_album_gain": 1.25}
    tags = read_file(write_audio(tmp_path / f"a.{extension}", **names, **numbers, **gains)).tags

    assert tags.duration == pytest.approx(0.5, abs=0.06)
    assert tags == Tags(
        **names,
        year=1999,
        disc=2,
        number=7,
        gain=-6.5,
        album_gain=1.25,
        album_artist="Various Artists",
        duration=tags.duration,
    )


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("seconds", [0.3, 3])
def test_content_hash_depends_on_audio_but_not_tags(tmp_path, extension, seconds):
    path = write_audio(tmp_path / f"a.{extension}", samples=generate_tone(seconds, 300))
    other = write_audio(tmp_path / f"b.{extension}", samples=generate_tone(seconds, 310))
    untagged_hash = read_file(path).content_hash
    write_tags(path, PICTURE, title="A much longer title " * 30)

    assert read_file(path).content_hash == untagged_hash != read_file(other).content_hash


def test_trailing_mp3_tags_are_read_and_do_not_change_the_hash(tmp_path):
    path = write_audio(tmp_path / "a.mp3")
    untagged_hash = read_file(path).content_hash
    id3.delete(path)
    tags = APEv2()
    tags["Title"] = "From APE"
    tags.save(path)
    assert (read_file(path).tags.title, read_file(path).content_hash) == ("From APE", untagged_hash)

    path.write_bytes(path.read_bytes() + b"TAG" + b"From ID3v1".ljust(124, b"\0") + b"\x11")
    assert (read_file(path).tags.title, read_file(path).tags.genre) == ("From ID3v1", "Rock")
    assert read_file(path).content_hash == untagged_hash


def test_id3_versions_2_2_and_2_3_are_read(tmp_path):
    path = write_audio(tmp_path / "a.mp3", artist="Up/Down", title="New", year=1980)
    tags = id3.ID3(path)
    tags.update_to_v23()
    tags.save(v2_version=3)
    assert (read_file(path).tags.artist, read_file(path).tags.year) == ("Up/Down", 1980)

    id3.delete(path)
    frame = b"TT2\0\0\x04\0Old"
    path.write_bytes(b"ID3\x02\0\0\0\0\0" + bytes([len(frame)]) + frame + path.read_bytes())
    assert read_file(path).tags.title == "Old"


def test_wav_info_list_is_read(tmp_path):
    path = write_audio(tmp_path / "a.wav")
    info = b"INFO" + b"INAM\5\0\0\0Caf\xe9\0\0" + b"IART\4\0\0\0Ash\0"
    body = path.read_bytes()[8:] + b"LIST" + struct.pack("<I", len(info)) + info
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)

    assert (read_file(path).tags.title, read_file(path).tags.artist) == ("Café", "Ash")


@pytest.mark.parametrize(
    ("extension", "tags", "field", "expected"),
    [
        ("mp3", {"POPM": id3.POPM(email="a", rating=196)}, "rating", 4),
        ("mp3", {"POPM": id3.POPM(email="a", rating=1)}, "rating", 1),
        ("mp3", {"POPM": id3.POPM(email="a", rating=255)}, "rating", 5),
        ("mp3", {"POPM": id3.POPM(email="a", rating=118)}, "rating", 2.5),
        ("mp3", {"POPM": id3.POPM(email="a", rating=0)}, "rating", None),
        ("mp3", {"TXXX": id3.TXXX(desc="FMPS_Rating", text="0.6")}, "rating", 3),
        ("flac", {"RATING": "80"}, "rating", 4),
        ("flac", {"RATING": "3"}, "rating", 3),
        ("flac", {"RATING": "great"}, "rating", None),
        ("ogg", {"rating:someone@example.org": "0.5"}, "rating", 2.5),
        ("m4a", {"rate": "60"}, "rating", 3),
        ("wma", {"WM/SharedUserRating": 75}, "rating", 4),
        ("flac", {"WORK": "Suite 1"}, "work", "Suite 1"),
        ("m4a", {"©wrk": "Suite 1"}, "work", "Suite 1"),
        ("mp3", {"TIT1": id3.TIT1(text="Suite 1"), "MVNM": id3.MVNM(text="I")}, "work", "Suite 1"),
        ("mp3", {"TIT1": id3.TIT1(text="Gym")}, "work", ""),
        ("opus", {"R128_TRACK_GAIN": "-2560"}, "gain", -5),
        ("flac", {"REPLAYGAIN_TRACK_GAIN": "-3,5 dB"}, "gain", -3.5),
        ("flac", {"ARTIST": ["Ash", "Elm"]}, "artist", "Ash; Elm"),
        ("mp3", {"TPE1": id3.TPE1(text=["Ash", "Elm"])}, "artist", "Ash; Elm"),
        ("wv", {"Artist": ["Ash", "Elm"]}, "artist", "Ash; Elm"),
        ("flac", {"ARTIST": "Ash & Elm", "ARTISTS": ["Ash", "Elm"]}, "artist", "Ash; Elm"),
        ("flac", {"TRACKNUMBER": "B2"}, "number", 202),
        ("flac", {"TRACKNUMBER": "03/12"}, "number", 3),
        ("flac", {"TRACKNUMBER": "none"}, "number", None),
        ("flac", {"DATE": "05.03.2004"}, "year", 2004),
    ],
)
def test_tag_variants_are_mapped_to_fields(tmp_path, extension, tags, field, expected):
    assert getattr(write_and_read_tags(tmp_path / f"a.{extension}", tags), field) == expected


@pytest.mark.parametrize(
    ("actual_extension", "wrong_extension"), [("flac", "mp3"), ("opus", "ogg"), ("m4a", "mp3")]
)
def test_format_is_detected_despite_a_wrong_extension(tmp_path, actual_extension, wrong_extension):
    path = write_audio(tmp_path / f"a.{actual_extension}", title="Low Tide").rename(
        tmp_path / f"a.{wrong_extension}"
    )
    assert read_file(path).tags.title == "Low Tide"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Ash/Harbour/01 Low Tide.mp3", Tags("Low Tide", "Ash", "Harbour", number=1)),
        ("Ash - Low Tide.mp3", Tags("Low Tide", "Ash")),
        ("Mix/07 - Ash - Low Tide.mp3", Tags("Low Tide", "Ash", "Mix", number=7)),
        ("Ash - Harbour - 03 - Low Tide.ogg", Tags("Low Tide", "Ash", "Harbour", number=3)),
        (
            "Ash/1999 - Bay/CD2/B1_Gull.wv",
            Tags("Gull", "Ash", "Bay", year=1999, disc=2, number=201),
        ),
        ("Ash - Bay (2001)/2-05 Gull.m4a", Tags("Gull", "Ash", "Bay", year=2001, disc=2, number=5)),
        ("albums/Bay/Gull.mp3", Tags("Gull", "", "Bay")),
        ("Downloads/Gull.mp3", Tags("Gull")),
        ("99 Kites.mp3", Tags("99 Kites")),
        ("1979.mp3", Tags("1979")),
        ("track10.ogg", Tags("track10", number=10)),
    ],
)
def test_tags_are_parsed_from_the_path(path, expected):
    assert parse_path_tags(path.split("/")) == expected


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_any_path_yields_a_title(parts):
    assert parse_path_tags(parts).title


@given(
    st.dictionaries(st.sampled_from(sorted(FIELD_BY_TAG_NAME)), st.lists(st.text("0159.,-/ A²e\0")))
)
def test_parsed_numbers_are_in_range_for_any_tags(values):
    tags = build_tags(extract_fields(values), None, False)
    assert tags.rating is None or 0 < tags.rating <= 5
    assert tags.number is None or 0 < tags.number < 10_000


@pytest.mark.parametrize("extension", FORMATS)
def test_corrupt_file_yields_metadata_or_a_failure(tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", 0.1, title="Low Tide")
    content = path.read_bytes()

    @given(st.integers(0, len(content)), st.integers(0, 400), st.binary(max_size=8))
    def check_corruption(length, offset, noise):
        path.write_bytes((content[:offset] + noise + content[offset + len(noise) :])[:length])
        result = read_file(path)
        assert isinstance(result, ReadFailure) or (
            isinstance(result, FileMetadata) and result.tags.title
        )

    check_corruption()


@pytest.mark.parametrize(("name", "title"), [("03-dune.ogg", "Dune"), ("03.ogg", "Marsh")])
def test_one_of_several_titles_is_chosen(name, title):
    assert extract_fields({"title": ["Cave", "Dune", "Marsh"]}, name) == {"title": title}
