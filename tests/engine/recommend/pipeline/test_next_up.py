import random
from collections import Counter

from engine.history.play import EndReason, Play
from engine.library.track import Tags
from engine.recommend.pipeline.seeds import RESEED_REASON
from tests.support.simulation import SessionSimulator, get_genres, make_tags


def test_next_up_offers_the_albums_next_track_and_stays_varied(simulator):
    album = simulator.find_tracks("Jazz 0")
    simulator.play_tracks(album[:2])
    tracks = simulator.get_next_up(
        10, playing=Play(album[2].id, simulator.now), queued=[album[9].id]
    )
    assert tracks[0] == album[3]
    assert set(tracks).isdisjoint([*album[:3], album[9]])
    assert set(get_genres(tracks)) == {"Jazz"}
    assert max(Counter(track.tags.artist for track in tracks).values()) <= 3


def test_next_up_offers_a_habit_that_crosses_genres_first(simulator):
    rng, (jazz, metal) = (
        random.Random(0),
        (simulator.find_tracks("Jazz 0")[4], simulator.find_tracks("Metal 3")[6]),
    )
    others = [track for track in simulator.tracks if track not in (jazz, metal)]
    for _ in range(8):
        simulator.play_tracks([*rng.sample(others, 10), jazz, metal])
        simulator.now += 86_400
    simulator.play_tracks([jazz])
    assert metal in simulator.get_next_up(10)[:2]


def test_next_up_reseeds_after_two_skips(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    simulator.skip_tracks(simulator.get_auto_queue(2))
    assert "Jazz" not in get_genres(simulator.get_next_up(5))
    reasons = [
        item.reason for item in simulator.engine.recommendations.get_next_up(5, at=simulator.now)
    ]
    assert [reason == RESEED_REASON for reason in reasons] == [True, False, False, False, False]


def test_private_plays_older_than_the_log_count_for_cooldowns_but_are_not_seeds(simulator):
    simulator.engine.history.set_private(True)
    unlogged = simulator.play_tracks(
        simulator.find_tracks("Metal")[::10] + simulator.find_tracks("Jazz")[::2]
    )
    simulator.engine.history.set_private(False)
    simulator.play_tracks(simulator.find_tracks("Folk")[:1])
    assert set(get_genres(simulator.get_auto_queue(5, unlogged=unlogged))) == {"Folk"}
    simulator.play_tracks(simulator.find_tracks("Jazz")[1:2])
    assert set(simulator.get_auto_queue(10, unlogged=unlogged)).isdisjoint(simulator.played_tracks)


def test_next_up_is_full_and_varied_with_no_history(simulator):
    assert len({track.tags.artist for track in simulator.get_next_up(10)}) == 10


def test_an_album_with_no_artist_does_not_fill_the_first_panel(engine):
    simulator = SessionSimulator(engine, make_tags(artists=2))
    simulator.add_tracks([Tags(f"Cue {n}", album="Game") for n in range(40)])
    assert [track.tags.album for track in simulator.get_next_up(7)].count("Game") <= 2


def test_with_no_tags_the_directory_determines_similarity(engine):
    simulator = SessionSimulator(engine)
    for name in "abc":
        siblings = simulator.add_tracks([Tags(f"{name}{n}") for n in range(20)], f"/music/{name}")
    for tracks in (
        simulator.get_next_up(5, playing=Play(siblings[0].id, simulator.now)),
        simulator.continue_playlist(siblings[:1], 5),
    ):
        assert set(tracks) <= set(siblings)


def test_refresh_gives_other_picks_that_fit(simulator):
    seeds = simulator.find_tracks("Folk")[::30]
    simulator.play_tracks(seeds)
    for get_tracks in (
        simulator.get_next_up,
        lambda *args, **options: simulator.continue_playlist(seeds, *args, **options),
    ):
        pages = [track for refresh in range(4) for track in get_tracks(8, refresh=refresh)]
        assert len(set(pages)) == 32 and set(get_genres(pages)) == {"Folk"}


def test_a_song_from_the_last_hour_is_offered_only_to_a_user_who_repeats(simulator):
    loop = simulator.find_tracks("Jazz")[:30:10]
    simulator.play_tracks(loop)
    assert set(simulator.get_next_up(10)).isdisjoint(loop)

    simulator.play_tracks(loop * 4)
    assert simulator.get_next_up(10)[0] == loop[0]


def test_a_track_stopped_after_a_few_seconds_has_no_effect(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz 1")[:1])
    playing = Play(simulator.find_tracks("Jazz 2")[0].id, simulator.now + 4)
    get_next_up = simulator.engine.recommendations.get_next_up
    expected = get_next_up(10, at=playing.started_at, playing=playing)

    simulator.play_tracks(simulator.find_tracks("Jazz 3")[:1], played=4, ended=EndReason.STOPPED)

    assert get_next_up(10, at=playing.started_at, playing=playing) == expected


def test_reasons_vary_and_explain_the_fit_of_unplayed_songs(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:33:11])

    recommendations = simulator.engine.recommendations.get_next_up(10, at=simulator.now)

    reasons = [item.reason for item in recommendations]
    assert len(set(reasons)) >= 8
    assert all("Jazz" in reason or "Tune" in reason for reason in reasons)
