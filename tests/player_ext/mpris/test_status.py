import pytest
from hypothesis import given
from hypothesis import strategies as st

from player_ext.mpris.status import MprisStatus

VALUES = st.one_of(st.text(), st.integers(), st.floats(), st.booleans(), st.lists(st.text()))
PROPERTY_NAMES = st.sampled_from(["PlaybackStatus", "Position", "Volume", "LoopStatus", "Metadata"])
METADATA_KEYS = st.sampled_from(
    ["mpris:length", "mpris:trackid", "xesam:url", "xesam:artist", "xesam:title"]
)


@given(
    st.dictionaries(PROPERTY_NAMES, VALUES),
    st.dictionaries(METADATA_KEYS, st.tuples(st.just("v"), VALUES)),
)
def test_properties_of_any_type_are_parsed(properties, metadata):
    status = MprisStatus.from_properties("name", {"Metadata": metadata} | properties)
    assert status.song.duration is None or 5 <= status.song.duration <= 86400
    assert status.is_same_play(status)


@pytest.mark.parametrize(
    ("metadata", "expected_is_playing"), [({"xesam:title": ("s", "Salt")}, True), ({}, False)]
)
def test_stopped_player_with_a_changing_position_is_playing_only_if_it_has_a_song(
    metadata, expected_is_playing
):
    properties = {"PlaybackStatus": "Stopped", "Metadata": metadata}
    previous = MprisStatus.from_properties("name", properties | {"Position": 1_000_000})
    status = MprisStatus.from_properties("name", properties | {"Position": 2_000_000})
    assert status.correct_playback_status(previous).is_playing == expected_is_playing
