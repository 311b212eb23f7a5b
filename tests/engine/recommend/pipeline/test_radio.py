import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.recommend.types import MixRequest
from tests.support.simulation import SessionSimulator, get_genres, make_tags


def set_radio(simulator, **fields):
    return simulator.engine.mixes.set_radio(MixRequest(**fields), at=simulator.now)


def test_a_seed_radio_plays_related_music_until_it_is_left(simulator):
    simulator.play_tracks(simulator.find_tracks("Metal")[::4])
    key = simulator.engine.recommendations.get_preferences_key()
    assert set_radio(simulator, artists=("Jazz 1",)) == 80
    assert simulator.engine.recommendations.get_preferences_key() != key
    tracks = simulator.run_auto_queue(21)
    assert set(get_genres(tracks)) == {"Jazz"}
    assert "Jazz 1" in {track.tags.artist for track in tracks}
    assert len({track.tags.artist for track in tracks}) >= 5
    simulator.play_tracks(simulator.find_tracks("Metal")[1:2])
    assert set(get_genres(simulator.get_auto_queue(5))) == {"Jazz"}
    assert set(get_genres(simulator.get_next_up(3))) == {"Jazz"}
    set_radio(simulator)
    assert set(get_genres(simulator.get_next_up(3))) == {"Metal"}
    assert set(get_genres(simulator.get_auto_queue(5))) == {"Metal"}


def test_a_scope_holds_through_skips_and_when_it_is_exhausted(simulator):
    set_radio(simulator, directories=("/music/Folk 2",))
    simulator.skip_tracks(simulator.get_auto_queue(3))
    assert {track.tags.artist for track in simulator.run_auto_queue(24)} == {"Folk 2"}


def test_a_decade_radio_does_not_stay_in_one_genre(engine):
    tags = [replace(tags, year=1985 + tags.number) for tags in make_tags()]
    simulator = SessionSimulator(engine, tags)
    simulator.play_tracks(simulator.tracks[:1])
    set_radio(simulator, years=(1990, 1999))
    tracks = simulator.run_auto_queue(36, batch_size=1)
    assert min(track.tags.year for track in tracks) >= 1990
    assert set(get_genres(tracks)) == {"Jazz", "Metal", "Folk"}


def test_every_seed_of_a_radio_takes_turns(simulator):
    set_radio(simulator, artists=("Jazz 1", "Metal 1"))
    assert set(get_genres(simulator.get_auto_queue(12))) == {"Jazz", "Metal"}


def test_a_radio_without_tracks_is_rejected_and_changes_nothing(simulator):
    set_radio(simulator, genres=("Folk",))
    with pytest.raises(BadInputError, match="No track has the genre Polka"):
        set_radio(simulator, genres=("Polka",))
    assert simulator.engine.mixes.get_radio() == MixRequest(genres=("Folk",))
