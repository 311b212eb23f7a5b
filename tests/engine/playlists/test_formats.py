import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import BadInputError
from engine.library.track_reference import TrackReference
from engine.playlists import format_utils, formats
from engine.playlists.formats import parse_playlists, read_playlists

SPOTIFY = {
    "playlists": [
        {
            "name": "Rain",
            "items": [
                {"track": {"trackName": "Low Tide", "artistName": "Ash", "albumName": None}},
                {"track": None, "episode": {"episodeName": "Talk"}},
                {"track": None, "localTrack": {"uri": "spotify:local:Elm+Tree::Caf%C3%A9:90"}},
            ],
        },
        {"name": "Rain", "items": []},
    ]
}
SAMPLES = {
    "a.m3u": '#EXTM3U\n#EXTINF:201 logo="a,b",Ash - Low Tide\nx/1.mp3\n',
    "a.pls": "[playlist]\nTitle1=Ash - Low Tide\nfile1 = x/1.mp3\nLength1=201\nVersion=2\n",
    "a.xspf": """<?xml version="1.0"?><playlist xmlns="http://xspf.org/ns/0/"><trackList><track>
        <location>x/1.mp3</location><creator>Ash</creator><title>Low Tide</title>
        <duration>201000</duration></track></trackList></playlist>""",
    "a.wpl": """<?zpl version="2.0"?><smil><body><seq><media src="x/1.mp3" trackArtist="Ash"
        trackTitle="Low Tide" duration="201000"/></seq></body></smil>""",
    "a.csv": "My songs\n\nPATH;Track Name;artist;Time\n;;;\nx/1.mp3; Low Tide ;Ash;3:21\n",
}
ENTITY_EXPANSION_XML = (
    '<!DOCTYPE playlist [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><playlist>&b;</playlist>'
)


def parse_entries(name, data):
    data = data.encode() if isinstance(data, str) else data
    return parse_playlists(data, Path("/m", name))[0].entries


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_format_parses_in_any_encoding_and_line_ending(name, encoding, line_end):
    data = SAMPLES[name].replace("\n", line_end).encode(encoding)
    assert parse_entries(name, data) == [
        TrackReference("Ash", "Low Tide", "", "x/1.mp3", 201, "file:///m")
    ]


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Café Brume.m4a", "utf-8-sig"),
        ("Café Brume.m4a", "cp1252"),
        ("Ärzte/Über Größe….mp3", "cp1252"),
        ("è/été à Noël.mp3", "cp1252"),
        ("Отлив/Стеклянные выдры.mp3", "cp1251"),
        ("ガラス/引き潮.mp3", "cp932"),
        ("MØ/Final Song.mp3", "cp1252"),
        ("아이유/좋은 날.mp3", "cp949"),
        ("สวัสดีครับ เพลง.mp3", "cp874"),
        ("Wait\x85\u2028.mp3", "utf-8"),
    ],
)
def test_encoding_of_a_bare_path_is_detected(line, encoding):
    assert [entry.location for entry in parse_entries("a.m3u", line.encode(encoding))] == [line]


def test_signature_takes_precedence_over_extension():
    assert (
        parse_entries("a.txt", SAMPLES["a.pls"]) == parse_entries("a.m3u", SAMPLES["a.xspf"]) != []
    )


def test_wpl_provides_its_name_and_paths():
    text = r"""<?wpl version="1.0"?><smil><head><title>Rain</title></head><body><seq>
        <media src="..\Salt &amp; Smoke\01.wma" tid="{0}"/></seq></body></smil>"""
    (playlist,) = parse_playlists(text.encode(), Path("/m/a.xml"))
    assert (playlist.name, playlist.entries[0].location) == ("Rain", r"..\Salt & Smoke\01.wma")


def test_spotify_playlists_are_parsed():
    first, second = parse_playlists(json.dumps(SPOTIFY).encode(), Path("/m/Playlist1.json"))
    assert first.entries == [
        TrackReference("Ash", "Low Tide"),
        TrackReference("Elm Tree", "Café", duration=90),
    ]
    assert first.name == second.name == "Rain"
    assert first.source != second.source


def test_exportify_csv_is_parsed_in_any_language():
    row = 'spotify:track:1,Low Tide,spotify:artist:1,"Ash\\, Jr., Elm",,Bay,,,,,1,1,201000\n'
    english = "Track URI,Track Name,,Artist Name(s),,Album Name,,,,,,,Track Duration (ms)\n"
    finnish = "Kappaleen URI,Kappaleen nimi,,Artistin nimi,,Albumin nimi,,,,,,,Kesto\n"
    expected = [TrackReference("Ash, Jr., Elm", "Low Tide", "Bay", duration=201)]
    assert (
        parse_entries("a.csv", english + row) == parse_entries("a.csv", finnish + row) == expected
    )


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.m3u", b"", "it is empty"),
        ("a.m3u", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "it is not"),
        ("a.m3u", b"<!DOCTYPE html><html>", "not an M3U"),
        ("a.pls", b"Dear diary", "not a PLS"),
        ("a.xspf", SAMPLES["a.xspf"][:120].encode(), "cut short"),
        ("a.wpl", b"<html/>", "not a WPL"),
        ("a.wpl", b"<smil><body><seq><smartPlaylist/></seq></body></smil>", "auto playlist"),
        ("a.xspf", b"<html/>", "not an XSPF"),
        ("a.xspf", ENTITY_EXPANSION_XML.encode(), "entities"),
        ("a.xspf", b"<a>" * 500, "nested"),
        ("a.json", b'{"playlists": [{"na', "cut short"),
        ("a.json", b'{"playlists": [{"x": ' + b"[" * 100_000, "nested"),
        ("a.json", b"[1]", "unexpected shape"),
        ("a.csv", b"price,amount\n1,2\n", "Artist and a Title"),
        ("a.csv", b'artist,title\nAsh,"Low Tide\nElm,Gull\n', "line 2"),
        ("a.m3u", b"\n" * 2_000_001, "limit of 2,000,000 lines"),
        ("a.doc", b"text", "not an M3U, PLS"),
        ("a.m3u", b"a.mp3\n" * 11, "limit of 10 entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_file_and_the_cause(tmp_path, monkeypatch, name, data, cause):
    monkeypatch.setattr(format_utils, "MAX_ENTRY_COUNT", 10)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(BadInputError, match=f"{name}: .*{cause}"):
        read_playlists(tmp_path / name)


def test_oversized_file_is_rejected(tmp_path):
    with (tmp_path / "a.m3u").open("wb") as file:
        file.truncate(formats.MAX_FILE_BYTES + 1)
    with pytest.raises(BadInputError, match="larger than the limit"):
        read_playlists(tmp_path / "a.m3u")


@pytest.mark.parametrize(("name", "text"), [*SAMPLES.items(), ("a.json", json.dumps(SPOTIFY))])
def test_corrupt_data_is_parsed_or_raises_bad_input(engine, name, text):
    noises = st.binary(max_size=6) | st.text('%\\/:"~.#,\n<&é0', max_size=6).map(str.encode)

    @given(st.integers(0, len(text)), st.integers(0, 20), noises)
    def check_corruption(offset, deleted_count, noise):
        data = text.encode()[:offset] + noise + text.encode()[offset + deleted_count :]
        with suppress(BadInputError):
            parsed = parse_entries(name, data)
            assert (
                engine.playlists.get_playlist(engine.playlists.create_playlist("x", parsed)).entries
                == parsed
            )

    check_corruption()


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("template", ["```m3u\n{}\n```", "~~~\r\n{}\r\n~~~ \r\n", "{}\r```\r"])
def test_a_markdown_fence_is_not_an_entry(name, template):
    assert parse_entries(name, template.format(SAMPLES[name])) == parse_entries(name, SAMPLES[name])
