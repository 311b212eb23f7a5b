import pytest

from engine.library.track import Origin, Tags, Track
from player_ext.builtin.crossfade import allows_crossfade


def make_track(uri, **tags):
    return Track(1, uri, Origin.FILE, True, 1, Tags("Song", **tags))


@pytest.mark.parametrize(
    ("outgoing_tags", "incoming_tags", "expected"),
    [
        ({}, {}, True),
        ({"album": "Salt", "artist": "Ash"}, {"album": "Tide", "artist": "Ash"}, True),
        ({"album": "Salt", "artist": "Ash"}, {"album": "SALT", "artist": "Elm"}, False),
        ({"album": "Disc 1", "work": "Mass"}, {"album": "Disc 2", "work": "Mass"}, False),
    ],
)
def test_a_crossfade_never_divides_an_album_or_a_work(outgoing_tags, incoming_tags, expected):
    outgoing = make_track("file:///1.flac", **outgoing_tags)
    incoming = make_track("file:///2.flac", **incoming_tags)
    assert allows_crossfade(outgoing, incoming) is expected


def test_ranges_of_one_file_are_not_crossfaded():
    assert not allows_crossfade(make_track("file:///a#t=0,9"), make_track("file:///a#t=9"))
