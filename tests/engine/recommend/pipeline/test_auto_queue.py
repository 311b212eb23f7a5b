from collections import Counter
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.history.play import EndReason, Play, SelectionSource
from engine.library.track import Origin, Tags
from engine.recommend.models import MODEL_NAMES
from engine.recommend.pipeline import context, pipeline
from engine.recommend.pipeline.seeds import RESEED_REASON
from engine.recommend.request import RankingRequest, Task
from engine.recommend.settings import CooldownSettings, DiscoverySettings
from tests.support.library import add_tracks
from tests.support.simulation import (
    JULY,
    SessionSimulator,
    get_genres,
    get_min_repeat_gap,
    make_tags,
)


def test_a_long_session_neither_loops_nor_drifts(engine):
    simulator = SessionSimulator(engine, make_tags(artists=30))
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    tracks = simulator.run_auto_queue(200, batch_size=5)
    assert set(get_genres(tracks)) == {"Jazz"}
    assert get_min_repeat_gap([track.song_id for track in tracks]) >= 200
    assert get_min_repeat_gap([track.song_id for track in simulator.played_tracks]) >= 100
    assert get_min_repeat_gap([track.tags.artist for track in simulator.played_tracks]) >= 3
    assert len({track.tags.artist for track in tracks}) >= 25


def test_only_recommended_songs_rest_for_days(engine):
    simulator = SessionSimulator(engine, make_tags(artists=40))
    engine.settings.update_section(CooldownSettings, song_tracks=1)
    engine.settings.update_section(DiscoverySettings, dial=0)
    jazz = simulator.find_tracks("Jazz")
    recommended = jazz[::10]
    chosen = jazz[1::10]
    simulator.play_tracks(recommended, SelectionSource.SEGUE)
    simulator.play_tracks(chosen)
    simulator.now += 86_400
    assert set(simulator.get_auto_queue(100)).isdisjoint(recommended)
    assert set(simulator.get_auto_queue(20)) & set(chosen)
    simulator.now += 3 * 86_400
    assert set(simulator.get_auto_queue(100)) & set(recommended)


def test_the_nearest_music_follows_when_nothing_related_is_left(engine):
    tags = make_tags(["Hard Bop"], 5, 2) + make_tags(["Dance-Pop", "Dixieland", "Grindcore"], 12)
    simulator = SessionSimulator(engine, tags)
    simulator.play_tracks(simulator.tracks[:1])

    genres = get_genres(simulator.run_auto_queue(21))

    assert Counter(genres) == {"Hard Bop": 9, "Dixieland": 12}


def test_copies_on_two_albums_are_one_song(engine):
    simulator = SessionSimulator(engine, make_tags(artists=4))
    simulator.add_tracks([replace(track.tags, album="Hits") for track in simulator.tracks])
    assert (
        get_min_repeat_gap(
            [track.song_id for track in simulator.run_auto_queue(110, batch_size=10)]
        )
        >= 100
    )


@pytest.mark.parametrize(
    ("artists", "songs", "artist_gap", "song_gap"),
    [(1, 1, 0, 0), (1, 2, 0, 1), (2, 5, 0, 7), (8, 3, 3, 18), (2, 60, 1, 30)],
)
def test_cooldowns_are_relaxed_step_by_step(engine, artists, songs, artist_gap, song_gap):
    simulator = SessionSimulator(engine, make_tags(["Jazz"], artists, songs))
    tracks = simulator.run_auto_queue(30)
    assert get_min_repeat_gap([track.tags.artist for track in tracks]) >= artist_gap
    assert get_min_repeat_gap([track.song_id for track in tracks]) >= song_gap


def test_gaps_can_be_changed(simulator):
    simulator.engine.settings.update_section(CooldownSettings, artist_tracks=12)
    assert get_min_repeat_gap([track.tags.artist for track in simulator.get_auto_queue(40)]) >= 12


def test_a_new_choice_changes_the_seed_track_at_once(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[::2])
    assert set(get_genres(simulator.run_auto_queue(6))) == {"Jazz"}
    metal, folk = simulator.find_tracks("Metal")[0], simulator.find_tracks("Folk")[0]
    playing = Play(metal.id, simulator.now, 0, chosen_by=SelectionSource.LISTENER)
    assert set(get_genres(simulator.get_auto_queue(5, playing=playing))) == {"Metal"}
    assert set(get_genres(simulator.get_auto_queue(5, playing=playing, queued=[folk.id]))) == {
        "Metal"
    }
    chosen = {"queued": [folk.id], "chosen": [folk.id]}
    assert set(get_genres(simulator.get_auto_queue(5, playing=playing, **chosen))) == {"Folk"}


@pytest.mark.parametrize("played", [0.5, 20])
def test_two_skips_reseed_with_another_taste(simulator, played):
    simulator.play_tracks(simulator.find_tracks("Folk")[::8] + simulator.find_tracks("Jazz")[::4])
    simulator.skip_tracks(simulator.get_auto_queue(1), played)
    assert set(get_genres(simulator.get_auto_queue(3))) == {"Jazz"}
    simulator.skip_tracks(simulator.get_auto_queue(1), played)
    tracks = simulator.engine.recommendations.get_auto_queue(3, at=simulator.now)
    assert {item.track.tags.genre for item in tracks} == {"Folk"}
    assert tracks[0].reason == RESEED_REASON
    assert set(get_genres(simulator.run_auto_queue(9))) == {"Folk"}


def test_two_skips_reseed_on_the_first_day_though_a_third_pick_has_started(simulator):
    chosen, picked, started = simulator.find_tracks("Jazz")[::30]
    simulator.play_tracks([chosen], played=10, ended=EndReason.SKIPPED)
    simulator.skip_tracks([picked])
    playing = Play(started.id, simulator.now, chosen_by=SelectionSource.SEGUE)
    assert "Jazz" not in get_genres(simulator.get_auto_queue(3, playing=playing))


def test_further_skips_try_further_directions(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    for _ in range(4):
        simulator.skip_tracks(simulator.get_auto_queue(1))
    assert len(set(get_genres(simulator.played_tracks))) == 3


def test_a_reseed_is_cancelled_when_the_track_playing_is_kept(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    *skipped, third = simulator.get_auto_queue(3)
    simulator.skip_tracks(skipped)
    playing = Play(third.id, simulator.now, 1, chosen_by=SelectionSource.SEGUE)
    assert "Jazz" not in get_genres(simulator.get_auto_queue(3, playing=playing))
    assert set(get_genres(simulator.get_auto_queue(3, playing=replace(playing, played=120)))) == {
        "Jazz"
    }


@pytest.mark.parametrize("ended", [EndReason.STOPPED, EndReason.ERROR])
def test_stops_and_errors_are_not_skips(simulator, ended):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:1])
    simulator.play_tracks(simulator.get_auto_queue(3), SelectionSource.SEGUE, 5, ended)
    assert set(get_genres(simulator.get_auto_queue(3))) == {"Jazz"}


def test_private_listening_still_has_gaps_and_a_seed_track(simulator):
    simulator.engine.history.set_private(True)
    unlogged = simulator.play_tracks(simulator.find_tracks("Folk")[:1])
    for _ in range(10):
        unlogged += simulator.play_tracks(
            simulator.get_auto_queue(3, unlogged=unlogged), SelectionSource.SEGUE
        )
    assert simulator.engine.history.count_plays() == 0
    assert set(get_genres(simulator.played_tracks)) == {"Folk"}
    assert len(set(simulator.played_tracks)) == 31


def test_the_dial_sets_the_share_of_discoveries_that_fit(engine):
    simulator = SessionSimulator(engine, make_tags(artists=12))
    familiar = simulator.find_tracks("Jazz")[::2]
    simulator.play_tracks(familiar * 3)
    simulator.now += 30 * 86_400
    engine.settings.update_section(CooldownSettings, song_tracks=1)
    new = []
    for dial in (0, 0.5, 1):
        engine.settings.update_section(DiscoverySettings, dial=dial)
        tracks = simulator.get_auto_queue(20)
        assert set(get_genres(tracks)) == {"Jazz"}
        new.append(len(set(tracks) - set(familiar)))
    assert new[0] <= 2 and 5 <= new[1] <= 14 and new[2] >= 18


def test_the_familiar_dial_allows_unplayed_songs_only_by_a_recent_artist(engine):
    simulator = SessionSimulator(engine, make_tags(artists=12))
    jazz = simulator.find_tracks("Jazz")
    explored = [track for track in jazz if track.tags.artist == "Jazz 1"]
    played = [track for track in jazz if track not in explored][::2]
    simulator.play_tracks(played)
    simulator.now += 30 * 86_400
    simulator.play_tracks(explored[:4])
    engine.settings.update_section(CooldownSettings, song_tracks=4)
    engine.settings.update_section(DiscoverySettings, dial=0)
    unplayed = set(simulator.get_auto_queue(20)) - set(played)
    assert unplayed & set(explored[4:])
    recent_artists = {track.tags.artist for track in simulator.played_tracks[-20:]}
    assert {track.tags.artist for track in unplayed} <= recent_artists


def test_most_discoveries_are_by_the_played_artists_of_a_genre(engine):
    simulator = SessionSimulator(engine, make_tags(["Jazz"], artists=40))
    played_artists = {f"Jazz {n}" for n in range(1, 13)}
    tracks = [track for track in simulator.tracks if track.tags.artist in played_artists]
    simulator.play_tracks(tracks[::3] + tracks[1::3])
    engine.settings.update_section(DiscoverySettings, dial=1)
    is_new = [track.tags.artist not in played_artists for track in simulator.get_auto_queue(20)]
    assert 2 <= sum(is_new) <= 6


def test_stars_count_from_the_first_day(engine):
    stars = {0: 5, 1: 1}
    tags = [replace(each, rating=stars.get(n % 10)) for n, each in enumerate(make_tags(artists=20))]
    simulator = SessionSimulator(engine, tags)
    for tracks in (simulator.get_auto_queue(20), simulator.get_next_up(20)):
        ratings = [track.tags.rating for track in tracks]
        assert ratings.count(5) >= 8 and 1 not in ratings


def test_only_what_the_player_can_play_is_picked(simulator):
    (remote,) = add_tracks(simulator.engine, [simulator.tracks[0].tags])
    assert [track.id for track in simulator.get_auto_queue(5, playable=Origin.HOST)] == [remote]
    some = frozenset(track.id for track in simulator.tracks[:4])
    simulator.engine.tracks.mark_unavailable([simulator.tracks[0].id])
    tracks = simulator.get_auto_queue(9, playable=some, rejected=[simulator.tracks[1].id])
    assert set(tracks) == set(simulator.tracks[2:4])


def test_tracks_with_nothing_but_a_title_are_not_one_artist(engine):
    add_tracks(engine, [Tags(f"Song {n}") for n in range(30)])
    assert len({item.track.id for item in engine.recommendations.get_auto_queue(30, at=JULY)}) == 30


def test_an_empty_library_and_unknown_ids_give_no_error(engine):
    assert (
        engine.recommendations.get_auto_queue(3, at=JULY, playing=Play(7, JULY), queued=[9]) == []
    )
    assert engine.recommendations.get_next_up(3, at=JULY, playing=Play(7, JULY)) == []
    assert engine.recommendations.continue_playlist([7], 3, at=JULY) == []
    assert engine.recommendations.continue_playlist([7], 3, at=JULY, rules=False) == []


def test_the_same_request_gets_the_same_result(simulator):
    simulator.play_tracks(simulator.tracks[:5])
    first = simulator.get_auto_queue(10)
    del simulator.engine.recommendations, simulator.engine.recommender
    assert simulator.get_auto_queue(10) == first != simulator.get_auto_queue(10, refresh=1)


def test_with_rules_off_the_order_is_the_rankers(simulator):
    simulator.play_tracks(simulator.tracks[:20] * 2)
    ranking = simulator.engine.recommender.rank_songs(
        RankingRequest(Task.NEXT, simulator.now, count=30)
    )
    assert [track.id for track in simulator.get_auto_queue(30, rules=False)] == ranking.tracks[
        :30
    ].tolist()


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_every_model_goes_through_the_rules(simulator, model):
    simulator.play_tracks(simulator.tracks[:20] * 2)
    tracks = simulator.get_auto_queue(20, model=model)
    assert len(tracks) == 20 and set(tracks).isdisjoint(simulator.played_tracks)
    assert get_min_repeat_gap([track.tags.artist for track in tracks]) >= 3


def test_a_huge_count_is_refused_only_if_it_could_be_met(simulator, monkeypatch):
    assert len(simulator.get_next_up(10**9)) == len(simulator.tracks)
    monkeypatch.setattr(pipeline, "MAX_RECOMMENDATIONS", 100)
    with pytest.raises(BadInputError, match="at most 100"):
        simulator.get_auto_queue(101)


@pytest.mark.parametrize("artist_count", [1, 2])
def test_a_large_library_by_too_few_artists_is_not_ranked_again_for_each_track(
    engine, monkeypatch, artist_count
):
    simulator = SessionSimulator(engine, make_tags(["Jazz"], artist_count, 400))
    rank_songs = Mock(wraps=context.rank_songs)
    monkeypatch.setattr(context, "rank_songs", rank_songs)

    tracks = simulator.get_auto_queue(100)

    assert len(set(tracks)) == 100
    assert get_min_repeat_gap([track.tags.artist for track in tracks]) == artist_count - 1
    assert rank_songs.call_count < 15
