import random
from itertools import groupby

import numpy as np
import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.track import Tags
from engine.recommend.pipeline.relatedness import compute_relatedness
from tests.support.simulation import SessionSimulator, get_genres, make_tags

CHAIN = ["Thrash Metal", "Heavy Metal", "Hard Rock", "Blues Rock", "Blues"]


def get_tracks(mix):
    return [recommendation.track for recommendation in mix.recommendations]


def measure_mean_distance(engine, tracks):
    with engine.recommender.lock_dataset() as dataset:
        songs = np.array([track.song_id for track in tracks])
        return 1 - compute_relatedness(dataset, songs[:-1], songs[1:]).diagonal().mean()


def test_a_path_passes_through_the_genres_between_its_ends(engine):
    simulator = SessionSimulator(engine, make_tags([*CHAIN, "Techno", "Opera"], artists=4, songs=3))
    simulator.play_tracks(simulator.find_tracks("Techno") * 3)
    start, end = (simulator.find_tracks(genre)[0] for genre in (CHAIN[0], CHAIN[-1]))
    mix = engine.mixes.find_path(start.id, end.id, 12, at=simulator.now)
    tracks = get_tracks(mix)
    assert (tracks[0], tracks[-1], mix.message) == (start, end, "")
    assert len({track.tags.artist for track in tracks}) == 12
    assert [genre for genre, _ in groupby(get_genres(tracks))] == CHAIN


def test_a_path_reports_a_jump_and_is_not_padded(engine):
    simulator = SessionSimulator(engine, make_tags(["Opera", "Dub", "Metal"], artists=2, songs=2))
    mix = engine.mixes.find_path(simulator.tracks[0].id, simulator.tracks[-1].id, 12, at=1e9)
    assert get_genres(get_tracks(mix)) == ["Opera"] * 4 + ["Metal"] * 4
    assert "8 of 12" in mix.message
    assert "jumps" in mix.message


def test_the_shortest_path_is_its_two_different_ends(simulator):
    first, second = (track.id for track in simulator.tracks[:2])
    find_path = simulator.engine.mixes.find_path
    assert find_path(first, second, 2, at=1e9).track_ids == [first, second]
    with pytest.raises(BadInputError, match="two different songs"):
        find_path(first, first, 5, at=1e9)
    with pytest.raises(BadInputError, match="2 to 500 tracks"):
        find_path(first, second, 1, at=1e9)


@pytest.mark.parametrize("seed", range(3))
def test_reordering_halves_the_distance_between_neighbours(engine, seed):
    simulator = SessionSimulator(engine, make_tags([*CHAIN, "Techno", "Opera", "Dub"], songs=2))
    tracks = random.Random(seed).sample(simulator.tracks, 30)
    ordered = get_tracks(engine.mixes.reorder_tracks([track.id for track in tracks], at=1e9))
    assert ordered[0] == tracks[0]
    assert set(ordered) == set(tracks)
    assert measure_mean_distance(engine, ordered) <= measure_mean_distance(engine, tracks) / 2


def test_reordering_keeps_duplicates_excluded_tracks_and_works(simulator):
    movement = Tags("", "Ash", "Suites", genre="Jazz", work="Suite", duration=200)
    work = simulator.add_tracks([replace(movement, title=f"Dance {n}") for n in "abc"])
    (interlude,) = simulator.add_tracks([Tags("Blip", "Elm", genre="Jazz", duration=5)])
    simulator.engine.tracks.mark_unavailable([interlude.id])
    others = simulator.tracks[:240:30]
    track_ids = [track.id for track in (*others, *work, interlude, others[1])]
    ordered = simulator.engine.mixes.reorder_tracks(track_ids, at=1e9).track_ids
    assert sorted(ordered) == sorted(track_ids)
    assert ordered[ordered.index(work[0].id) :][:3] == [track.id for track in work]
    assert simulator.engine.mixes.reorder_tracks([], at=1e9).track_ids == []
