"""The fast parser must return the same tags as mutagen, or fall back to it."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen import id3

from engine.scanning import mutagen_adapter
from engine.scanning.fast_id3 import PlainTag
from engine.scanning.tag_mapping import build_tags, extract_fields
from tests.support.audio import write_audio

ENCODINGS = st.sampled_from(range(4))
TEXTS = st.lists(st.text("aZé 17/(", max_size=200), min_size=1, max_size=2)
YEARS = st.sampled_from(["1999", "2004-05-06", ""])
TEXT_FRAMES = (id3.TIT2, id3.TPE1, id3.TPE2, id3.TALB, id3.TRCK, id3.TCON, id3.TCMP, id3.TENC)
DESCRIPTIONS = st.sampled_from(["REPLAYGAIN_TRACK_GAIN", "Artists", "FMPS_Rating", ""])
FRAMES = st.one_of(
    *(st.builds(frame, encoding=ENCODINGS, text=TEXTS) for frame in TEXT_FRAMES),
    st.builds(id3.TPE1, encoding=st.sampled_from([1, 2, 3]), text=st.just(["Кино", "の🎵"])),
    st.builds(id3.TDRC, encoding=ENCODINGS, text=YEARS),
    st.builds(id3.TXXX, encoding=ENCODINGS, desc=DESCRIPTIONS, text=TEXTS),
    st.builds(id3.POPM, email=st.sampled_from(["", "a@b"]), rating=st.integers(0, 255)),
    st.builds(id3.TDOR, encoding=ENCODINGS, text=YEARS),
    st.builds(id3.UFID, owner=st.sampled_from(["http://musicbrainz.org", "x"]), data=st.binary()),
    st.builds(id3.APIC, data=st.integers(0, 20_000).map(bytes)),
)
ID3V1_TAG = b"TAG" + b"".join(each.ljust(30, b"\0") for each in (b"T", b"A", b"L")) + b"1987"


@pytest.fixture(scope="module")
def untagged_mp3(tmp_path_factory):
    path = write_audio(tmp_path_factory.mktemp("untagged_mp3") / "a.mp3")
    id3.delete(path)
    return path.read_bytes()


def add_id3_tag(untagged_mp3, frames, version):
    tag = id3.ID3()
    for frame in frames:
        tag.add(frame)
    tag.save(file := io.BytesIO(untagged_mp3), v2_version=version, v23_sep=None)
    return file.getvalue()


def read_tags(content):
    audio = mutagen_adapter.load_audio(file := io.BytesIO(content), b"mp3", len(content))
    tags = build_tags(
        extract_fields(mutagen_adapter.read_tag_values(audio, file)), audio.info.length, False
    )
    return isinstance(audio.tags, PlainTag), (tags, audio.info.frame_offset)


def read_tags_with_mutagen(content):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mutagen_adapter, "read_plain_audio", lambda *_: None)
        patch.setattr(mutagen_adapter, "read_plain_id3", lambda *_: None)
        return read_tags(content)[1]


@given(st.lists(FRAMES, max_size=9), st.sampled_from([3, 4]), st.booleans())
def test_fast_parser_agrees_with_mutagen(untagged_mp3, frames, version, has_id3v1):
    content = add_id3_tag(untagged_mp3, frames, version) + ID3V1_TAG.ljust(128, b"\1") * has_id3v1
    used_fast_parser, actual = read_tags(content)
    assert actual == read_tags_with_mutagen(content)
    assert used_fast_parser or has_id3v1


def test_itunes_frame_sizes_fall_back_to_mutagen(untagged_mp3):
    frames = [id3.TIT2(text="T" * 300), id3.TPE1(text="Ash")]
    content = add_id3_tag(untagged_mp3, frames, 3).replace(b"ID3\3", b"ID3\4", 1)
    used_fast_parser, (tags, _) = read_tags(content)
    assert (used_fast_parser, tags.title, tags.artist) == (False, "T" * 300, "Ash")
