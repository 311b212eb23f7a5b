import random
from collections import Counter

import pytest
from msgspec.structs import replace

from engine.library.track import Tags
from tests.support.simulation import SessionSimulator, get_genres, make_tags


def test_one_track_is_enough_to_continue(simulator):
    tracks = simulator.continue_playlist(simulator.find_tracks("Metal")[:1], 10)
    assert get_genres(tracks) == ["Metal"] * 10
    assert len({track.tags.artist for track in tracks}) >= 5


def test_nothing_in_the_playlist_is_offered_in_any_copy(simulator):
    listed = simulator.find_tracks("Jazz")[:70]
    simulator.add_tracks([replace(track.tags, album="Hits") for track in listed])
    tracks = simulator.continue_playlist(listed, 1000, rejected=[simulator.tracks[-71].id])
    assert len({track.song_id for track in tracks}) == len(tracks) == 240 - 70 - 1
    assert {track.song_id for track in tracks}.isdisjoint(track.song_id for track in listed)


def test_a_movement_that_is_also_a_loose_track_is_offered_once(engine):
    work = [Tags(title, "Quartet", "Suites", work="Suite") for title in ("Spring Rain", "Low Tide")]
    simulator = SessionSimulator(engine, [Tags("Other"), Tags("Spring Rain", "Quartet"), *work])
    tracks = simulator.continue_playlist(simulator.tracks[:1], 5)
    assert sorted(track.tags.title for track in tracks) == ["Low Tide", "Spring Rain"]


def test_each_cluster_gets_its_share(engine):
    simulator = SessionSimulator(engine, make_tags(["Jazz", "Metal", "Folk", "Pop"], artists=12))
    simulator.play_tracks(
        simulator.find_tracks("Pop")[::3] * 2 + simulator.find_tracks("Jazz")[::3] * 2
    )
    listed = (
        simulator.find_tracks("Jazz")[1::10]
        + simulator.find_tracks("Metal")[::20]
        + simulator.find_tracks("Folk")[::60]
    )
    tracks = simulator.continue_playlist(listed, 20)
    assert Counter(get_genres(tracks)) == {"Jazz": 12, "Metal": 6, "Folk": 2}
    assert set(get_genres(tracks[:5])) == {"Jazz", "Metal", "Folk"}


def test_clusters_are_found_from_playlists_when_tags_say_nothing(engine):
    simulator = SessionSimulator(engine, [replace(tags, genre="") for tags in make_tags()])
    rng = random.Random(0)
    clusters = [simulator.tracks[start : start + 80] for start in (0, 80, 160)]
    for cluster in clusters * 8:
        engine.playlists.create_playlist("Scene", [track.id for track in rng.sample(cluster, 10)])
    tracks = simulator.continue_playlist(clusters[0][::14] + clusters[1][::28], 9)
    assert Counter(track.tags.artist.split()[0] for track in tracks) == {"Jazz": 6, "Metal": 3}


@pytest.mark.parametrize("seeds", [1, 4, 8])
def test_what_playlists_put_together_outranks_the_seeds_albums(engine, seeds):
    simulator = SessionSimulator(
        engine, [replace(tags, genre="") for tags in make_tags(["Any"], artists=80)]
    )
    rng = random.Random(2)
    mixed = rng.sample(simulator.tracks, 200)
    themes = [mixed[start : start + 20] for start in range(0, 200, 20)]
    with engine.store.write_transaction():
        for theme in themes * 5:
            engine.playlists.create_playlist("Theme", [track.id for track in rng.sample(theme, 10)])
    hits = [
        len(set(simulator.continue_playlist(theme[:seeds], 10)) & set(theme)) for theme in themes
    ]
    assert sum(hits) >= 80


def test_a_playlist_of_one_artist_may_stay_so(simulator):
    album = simulator.find_tracks("Folk 1")
    assert set(simulator.continue_playlist(album[:6], 4)) == set(album[6:])


@pytest.mark.parametrize("minutes", [4, 20, 45, 180])
def test_filling_to_a_length(engine, minutes):
    rng = random.Random(minutes)
    simulator = SessionSimulator(
        engine, [replace(t, duration=rng.uniform(120, 420)) for t in make_tags()]
    )
    tracks = simulator.continue_playlist(
        simulator.find_tracks("Jazz")[:3], None, seconds=60 * minutes
    )
    assert sum(track.tags.duration for track in tracks) == pytest.approx(60 * minutes, abs=45)
    assert len(simulator.continue_playlist(simulator.tracks[:3], 2, seconds=3600)) == 2


def test_fill_stops_short_rather_than_add_unrelated_music(engine):
    tags = make_tags(["Piano"], artists=2) + make_tags(["Thrash Metal", "Rap", "Dance-Pop"])
    simulator = SessionSimulator(engine, [replace(each, year=1990) for each in tags])
    simulator.play_tracks(simulator.find_tracks("Rap")[::8] * 6)
    seeds = simulator.find_tracks("Piano")[::5]

    by_duration = simulator.continue_playlist(seeds, None, seconds=150 * 60)
    by_count = simulator.continue_playlist(seeds, 40, related_only=True)

    assert get_genres(by_duration) == get_genres(by_count) == ["Piano"] * 16
    assert get_genres(simulator.continue_playlist(seeds, 40))[:17].count("Piano") == 16
    assert len(simulator.continue_playlist(seeds, 40)) == 40


def test_tracks_from_ten_albums_are_continued_mostly_from_other_albums(engine):
    simulator = SessionSimulator(engine, make_tags(["Jazz", "Metal"], artists=20))
    seeds = simulator.find_tracks("Jazz")[:100:10]
    seed_albums = {track.tags.album for track in seeds}

    tracks = simulator.continue_playlist(seeds, 10)

    assert get_genres(tracks) == ["Jazz"] * 10
    assert sum(track.tags.album in seed_albums for track in tracks) <= 3


def test_a_playlists_own_artists_do_not_fill_the_result(engine):
    tags = make_tags(["Jazz"], artists=20)
    other_albums = [replace(each, title=f"Other {each.title}", album="Second") for each in tags]
    simulator = SessionSimulator(engine, tags + other_albums)
    seeds = simulator.tracks[:100:10]

    tracks = simulator.continue_playlist(seeds, 10)

    seed_artists = {track.tags.artist for track in seeds}
    assert sum(track.tags.artist in seed_artists for track in tracks) <= 3


def test_each_track_of_a_short_saved_playlist_gets_a_share(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[::2] * 3)
    seeds = [simulator.find_tracks(genre)[0] for genre in ("Jazz", "Metal", "Folk")]
    playlist_id = simulator.engine.playlists.create_playlist("Mix", [track.id for track in seeds])

    tracks = simulator.continue_playlist(seeds, 9, playlist_id=playlist_id)

    assert Counter(get_genres(tracks)) == {"Jazz": 3, "Metal": 3, "Folk": 3}
