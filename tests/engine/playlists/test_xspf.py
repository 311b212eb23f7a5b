import pytest

from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.playlists import xspf
from engine.playlists.format_utils import ExportEntry


def build_xspf(track_content, bases=("", "", "")):
    return (
        f'<playlist version="1" xmlns="http://xspf.org/ns/0/" xml:base="{bases[0]}">'
        f'<title>Rain</title><trackList xml:base="{bases[1]}">'
        f'<track xml:base="{bases[2]}">{track_content}</track></trackList></playlist>'
    )


def parse_locations(text):
    ((_, references),) = xspf.parse_text(text)
    return [reference.location for reference in references]


@pytest.mark.parametrize(
    ("bases", "location"),
    [
        (("file:///music/Ash/", "", ""), "Low%20Tide.mp3"),
        (("file:///music/list.xspf", "Elm/", "../Ash/"), "\n Low%20Tide.mp3 "),
        (("http://example.org/", "file:///other/", ""), "/music/Ash/Low%20Tide.mp3"),
        (("http://example.org/", "", ""), "file:///music/Ash/Low%20Tide.mp3"),
        (("../" * 30, "music/", "Ash/"), "Low%20Tide.mp3"),
    ],
)
def test_location_is_resolved_by_xml_base(bases, location, engine, tmp_path):
    uris = [f"file:///music/{artist}/Low%20Tide.mp3" for artist in ("Ash", "Elm")]
    track_ids = engine.tracks.save_tracks({uri: Tags(uri) for uri in uris}, Origin.FILE)
    path = tmp_path / "a.xspf"
    path.write_text(build_xspf(f"<location>{location}</location>", bases))
    assert engine.playlists.read_playlist_file(path).entries == [track_ids[uris[0]]]


def test_base_of_location_element_and_unknown_scheme_are_applied():
    text = build_xspf('<location xml:base="b/">1.mp3</location>', ("smb://nas/a/", "", ""))
    assert parse_locations(text) == ["smb://nas/a/b/1.mp3"]


def test_local_location_is_preferred():
    content = "<location/><location>http://example.org/1</location><location>1.mp3</location>"
    assert parse_locations(build_xspf(content)) == ["1.mp3"]


def test_extension_content_is_ignored():
    extension = (
        "<extension><playlist><track><location>2.mp3</location></track></playlist></extension>"
    )
    assert parse_locations(build_xspf(f"{extension}<location>1.mp3</location>")) == ["1.mp3"]


@pytest.mark.parametrize(
    ("location", "expected_uri"),
    [
        (r"D:\Music\100% Kite #1.mp3", "file:///D:/Music/100%25%20Kite%20%231.mp3"),
        (r"\\nas\Music\Été.mp3", "file://nas/Music/%C3%89t%C3%A9.mp3"),
        ("/music/Why? [live].mp3", "file:///music/Why%3F%20%5Blive%5D.mp3"),
        ("Live: One/50%25.mp3", "Live%3A%20One/50%2525.mp3"),
        ("file:///a%20b/100% #1?.mp3", "file:///a%20b/100%25%20%231%3F.mp3"),
        ("http://example.org/a b?c=%20#d", "http://example.org/a%20b?c=%20#d"),
        ("spotify:track:1", "spotify:track:1"),
    ],
)
def test_unresolved_location_is_exported_as_a_valid_uri(location, expected_uri):
    text = "".join(xspf.format_playlist("", [ExportEntry(TrackReference(location=location))]))
    assert parse_locations(text) == [expected_uri]
