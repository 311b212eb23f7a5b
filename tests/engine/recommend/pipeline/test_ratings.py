import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.recommend.types import MixRequest


def get_rated_ids(engine, min_rating):
    return engine.mixes.create_mix(MixRequest(min_rating=min_rating), 50, at=1e9).track_ids


def test_a_rating_covers_every_copy_and_overrides_the_tag(simulator):
    engine = simulator.engine
    track = simulator.tracks[0]
    (copy,) = simulator.add_tracks([replace(track.tags, album="Hits", rating=5)])
    assert engine.ratings.get_all_ratings() == {track.id: 5, copy.id: 5}
    assert len(get_rated_ids(engine, 5)) == 1
    engine.ratings.set_rating([track.id], 2, simulator.now)
    assert engine.ratings.get_ratings([copy.id, simulator.tracks[1].id]) == {copy.id: 2}
    assert (len(get_rated_ids(engine, 2)), len(get_rated_ids(engine, 3))) == (1, 0)
    engine.ratings.set_rating([copy.id], 0, simulator.now)
    assert engine.ratings.get_all_ratings() == {}
    assert get_rated_ids(engine, 1) == []


@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_rating_survives_a_merge(simulator, order):
    engine = simulator.engine
    track_ids = [track.id for track in simulator.tracks[:2]]
    engine.ratings.set_rating(track_ids[:1], 1, simulator.now)
    engine.ratings.set_rating(track_ids[1:], 4, simulator.now)
    assert get_rated_ids(engine, 4) == track_ids[1:]
    source, target = track_ids[::order]
    engine.tracks.merge_tracks({source: target})
    assert engine.ratings.get_all_ratings() == {target: 4}
    assert get_rated_ids(engine, 4) == [target]


def test_ratings_steer_next_up(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    tracks = simulator.get_next_up(10)
    loved = next(track for track in simulator.find_tracks("Jazz")[::-1] if track not in tracks)
    simulator.engine.ratings.set_rating([loved.id], 5, simulator.now)
    simulator.engine.ratings.set_rating([tracks[-1].id], 1, simulator.now)
    assert loved in simulator.get_next_up(10)
    assert tracks[-1] not in simulator.get_next_up(10)


def test_an_invalid_rating_changes_nothing(simulator):
    track_id = simulator.tracks[0].id
    for track_ids, stars in (([track_id], 6), ([track_id, 10**6], 3)):
        with pytest.raises(BadInputError):
            simulator.engine.ratings.set_rating(track_ids, stars, simulator.now)
    assert simulator.engine.ratings.get_all_ratings() == {}
