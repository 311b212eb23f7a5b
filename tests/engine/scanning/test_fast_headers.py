"""The fast parsers must return the same metadata as mutagen, or fall back to it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen import mp4

from engine.scanning import mutagen_adapter
from engine.scanning.fast_headers import read_plain_audio
from engine.scanning.messages import FileMetadata, ReadRequest
from engine.scanning.metadata_reader import read_metadata
from tests.support.audio import write_audio, write_tags

EXTENSIONS = ("mp3", "flac", "ogg", "opus", "m4a")
JPEG_SIGNATURE = b"\xff\xd8\xff\xe0\0\x10JFIF\0"
TEXTS = st.text("aZé =/の🎵17", min_size=1, max_size=300)
TAGS = st.fixed_dictionaries(
    {"title": TEXTS},
    optional={
        **dict.fromkeys(("artist", "album", "albumartist", "genre", "lyrics"), TEXTS),
        **dict.fromkeys(("mb_trackid", "mb_albumid"), st.uuids().map(str)),
        **dict.fromkeys(("track", "disc", "tracktotal"), st.integers(1, 99)),
        **dict.fromkeys(("year", "original_year"), st.integers(1900, 2030)),
        "comp": st.booleans(),
        "rg_track_gain": st.floats(-20, 20),
    },
)
COVERS = st.none() | st.integers(0, 100_000).map(lambda size: JPEG_SIGNATURE + bytes(size))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """The path and the original content of a file of each format, by extension."""
    directory = tmp_path_factory.mktemp("recordings")
    paths = {
        extension: write_audio(directory / f"a.{extension}", title="Tide", artist="Elm", track=3)
        for extension in EXTENSIONS
    }
    return {extension: (path, path.read_bytes()) for extension, path in paths.items()}


def is_plain(path):
    with path.open("rb") as file:
        return read_plain_audio(file, path.suffix[1:].encode()) is not None


def read_with_both_parsers(path):
    request = ReadRequest(bytes(path), 0, None, include_legacy_hashes=True)
    actual = read_metadata(request)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mutagen_adapter, "read_plain_audio", lambda *_: None)
        return actual, read_metadata(request)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.filterwarnings("ignore:Generating overly large repr")  # of a cover
@given(tags=TAGS, cover=COVERS)
def test_fast_parser_agrees_with_mutagen(recordings, extension, tags, cover):
    path, content = recordings[extension]
    path.write_bytes(content)
    write_tags(path, cover, **tags)
    actual, expected = read_with_both_parsers(path)
    assert is_plain(path)
    assert actual == expected


@pytest.mark.parametrize("extension", EXTENSIONS)
@given(data=st.data())
def test_corrupt_file_has_the_same_audio_for_both_parsers(recordings, extension, data):
    path, content = recordings[extension]
    corrupt = bytearray(content)
    corrupt[data.draw(st.integers(-1500, 1500))] = data.draw(st.integers(0, 255))
    path.write_bytes(corrupt[: data.draw(st.none() | st.integers(1, len(content)))])
    if is_plain(path):  # Must not raise.
        actual, expected = read_with_both_parsers(path)
        assert isinstance(actual, FileMetadata)
        # mutagen also rejects a file for a corrupt field that a scan does not use.
        if isinstance(expected, FileMetadata) and expected.legacy_hashes:
            assert actual.content_hash == expected.content_hash
            assert actual.tags.duration == expected.tags.duration


@pytest.mark.parametrize(
    ("version", "gains", "expected_gain", "expected_is_plain"),
    [
        (b"LAME3.100", b"\x2e\x41\0\0", -6.5, True),
        (b"LAME3.99r", b"\x2c\x14\0\0", 2.0, True),
        (b"LAME3.98 ", bytes(4), None, True),
        (b"LAME3.100", b"\x2e\x41\x4c\x14", -6.5, False),  # with an album gain
        (b"LAME3.88b", b"\x2e\x41\0\0", None, False),  # too old to have a header
    ],
)
def test_lame_header_agrees_with_mutagen(
    recordings, version, gains, expected_gain, expected_is_plain
):
    path, content = recordings["mp3"]
    offset = content.index(b"Info") + 120
    header = version + b"\3" + bytes(5) + gains + bytes(2) + b"\x24\x03\xc0"
    path.write_bytes(content[:offset] + header + content[offset + len(header) :])
    actual, expected = read_with_both_parsers(path)
    assert actual == expected
    assert actual.tags.gain == expected_gain
    assert is_plain(path) == expected_is_plain


def test_numeric_mp4_genre_is_resolved(recordings):
    path, content = recordings["m4a"]
    path.write_bytes(content)
    write_tags(path, genre="\0\x09")
    path.write_bytes(path.read_bytes().replace(b"\xa9gen", b"gnre"))
    actual, expected = read_with_both_parsers(path)
    assert is_plain(path)
    assert actual.tags.genre == expected.tags.genre == "Jazz"


def test_mp4_item_with_several_values_falls_back_to_mutagen(recordings):
    path, content = recordings["m4a"]
    path.write_bytes(content)
    audio = mp4.MP4(path)
    audio["©ART"] = ["Elm", "Oak"]
    audio.save()
    assert read_with_both_parsers(path)[0].tags.artist == "Elm; Oak"
