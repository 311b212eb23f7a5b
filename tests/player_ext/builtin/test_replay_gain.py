import pytest

from engine.library.track import Origin, Tags, Track
from player_ext.builtin.replay_gain import compute_amplitude, compute_gain


def make_track(**tags):
    return Track(1, "test:1", Origin.FILE, True, 1, Tags("Song", **tags))


@pytest.mark.parametrize(
    ("volume", "tags", "adjacent_album", "expected"),
    [
        (1.0, {}, "", 1.0),
        (0.5, {}, "", 0.125),
        (1.0, {"gain": -20.0, "album_gain": -40.0, "album": "A"}, "B", 0.1),
        (1.0, {"gain": -20.0, "album_gain": -40.0, "album": "A"}, "A", 0.01),
        (1.0, {"gain": -20.0, "album": "A"}, "A", 0.1),
        (0.5, {"gain": 20.0}, "", 1.25),
    ],
)
def test_amplitude_combines_volume_and_replay_gain(volume, tags, adjacent_album, expected):
    gain = compute_gain(make_track(**tags), [make_track(album=adjacent_album)])
    assert compute_amplitude(volume) * gain == pytest.approx(expected)
