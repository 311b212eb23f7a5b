"""Synthetic patterns that the shipped weights must find, and the reasons given for them."""

import random

import numpy as np
import pytest

from engine.errors import BadInputError
from engine.history.play import EndReason, SelectionSource
from engine.library.track import Tags
from engine.recommend.features.recency_frequency import RecencyFrequencyFeatures
from engine.recommend.features.seeds import SeedContext
from engine.recommend.models import MODEL_NAMES
from engine.recommend.request import RankingRequest, Task
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays
from tests.support.ranking import get_rank, get_top_track, rank_continuation, rank_tracks

DAY = 86400
WALKS = [name for name in MODEL_NAMES if name.startswith("walk")]


def record_two_tastes(engine, session_count=40):
    """Record a daily session that shuffles part of one of two groups of 30 tracks."""
    ids = add_tracks(engine, make_unrelated_tags(120))
    rng = random.Random(1)
    groups = ids[0:60:2], ids[1:60:2]
    for day in range(session_count):
        record_plays(engine, rng.sample(groups[day % 2], 15), START_TIME + day * DAY)
    return groups, START_TIME + session_count * DAY


@pytest.mark.parametrize("current", [0, 7, 19])
def test_the_habitual_successor_ranks_first(engine, current):
    cycle = random.Random(0).sample(add_tracks(engine, make_unrelated_tags(60)), 20)
    now = record_plays(engine, cycle * 5 + cycle[: current + 1])
    ranking = rank_tracks(engine, now)
    assert get_top_track(ranking) == cycle[(current + 1) % 20]
    title = engine.tracks.get_tracks(cycle)[cycle[current]].tags.title
    assert ranking[get_top_track(ranking)] == f"You often play this after {title}"


@pytest.mark.parametrize("model", ["segue", *WALKS])
@pytest.mark.parametrize("taste", [0, 1])
def test_continuation_matches_the_seed_taste_from_sessions_alone(engine, model, taste):
    groups, now = record_two_tastes(engine)
    ranking = list(rank_continuation(engine, now, groups[taste][:4], model=model))
    assert set(ranking[:10]) <= set(groups[taste][4:])
    assert not set(ranking) & set(groups[taste][:4])


@pytest.mark.parametrize("taste", [0, 1])
def test_next_up_matches_the_taste_of_the_current_session(engine, taste):
    groups, now = record_two_tastes(engine)
    now = record_plays(engine, groups[taste][:4], now)
    in_taste = [track in groups[taste] for track in list(rank_tracks(engine, now))[:10]]
    # Lower ranks may include the other taste, which was played the day before.
    assert all(in_taste[:5])
    assert sum(in_taste) >= 8


def test_a_skip_affects_the_next_ranking(engine):
    ids = add_tracks(
        engine, [Tags(f"Song {n}", f"Artist {n % 4}", duration=200) for n in range(40)]
    )
    now = record_plays(engine, ids[:8])

    def get_first_artist_probability():
        ranking = engine.recommender.rank_songs(RankingRequest(Task.NEXT, now))
        return np.exp(ranking.scores[np.isin(ranking.tracks, ids[20::4])]).sum()

    now = record_plays(engine, [ids[8], ids[12]], now)
    liked = get_first_artist_probability()
    engine.history.erase_period(now - 400, now)
    now = record_plays(
        engine, [ids[8], ids[12]], now - 400, played_seconds=8, ended=EndReason.SKIPPED
    )
    assert get_first_artist_probability() < liked


def test_an_always_skipped_song_ranks_below_an_always_completed_song(engine):
    *rest, completed, skipped = add_tracks(engine, make_unrelated_tags(30))
    rng = random.Random(2)
    now = START_TIME
    for _ in range(12):
        for track in rng.sample([*rng.sample(rest, 10), completed, skipped], 12):
            now = record_plays(engine, [track], now, played_seconds=10 if track == skipped else 200)
        now += DAY
    ranking = rank_tracks(engine, record_plays(engine, rest[:2], now))
    assert get_rank(ranking, completed) < get_rank(ranking, skipped)


def test_excitation_is_lower_for_a_recommended_play_and_zero_for_a_stopped_play(engine):
    chosen, tolerated, stopped = ids = add_tracks(engine, make_unrelated_tags(3))
    record_plays(engine, [chosen], chosen_by=SelectionSource.LISTENER)
    record_plays(engine, [tolerated], chosen_by=SelectionSource.SEGUE)
    record_plays(engine, [stopped], played_seconds=20, ended=EndReason.STOPPED)
    with engine.recommender.lock_dataset() as dataset:
        sums = dataset.interactions.song_excitation.get_values(
            dataset.catalog.song[ids], START_TIME
        )
    assert sums["excitation_3d"] == pytest.approx([1, 0.35, 0], abs=1e-6)
    assert not sums["skip_count"].any()


def test_playlist_cooccurrence_ranks_and_explains_the_missing_track(engine):
    ids = add_tracks(engine, make_unrelated_tags(60))
    for n in range(3):
        engine.playlists.create_playlist(f"Mine {n}", [*ids[:4], ids[10 + n]])
        engine.playlists.create_playlist(f"Other {n}", ids[30 + n : 40 + n])
    ranking = rank_continuation(engine, START_TIME, ids[:3])
    assert get_top_track(ranking) == ids[3]
    assert ranking[ids[3]] == "In Mine 0 with Song 2"


def test_tags_determine_the_ranking_without_history(engine):
    def make_track_tags(title, artist, genre, number=None):
        return Tags(title, artist, f"{artist} album", genre=genre, number=number, duration=200)

    dissimilar, similar, third, second, seed = add_tracks(
        engine,
        [
            make_track_tags("Far", "C", "Metal"),
            make_track_tags("Alike", "B", "Folk"),
            *(make_track_tags(f"Part {n}", "A", "Folk", n) for n in (3, 2, 1)),
        ],
    )
    ranking = rank_tracks(engine, START_TIME, [seed])
    assert list(ranking) == [second, third, similar, dissimilar]
    assert ranking[similar] == "Folk, like A"
    assert ranking[dissimilar] == "You have not played this yet"
    assert list(rank_continuation(engine, START_TIME, [seed]))[2:] == [similar, dissimilar]


def test_ratings_affect_the_ranking_without_history(engine):
    poor, plain, fine = add_tracks(engine, [Tags(f"{n}", f"{n}", rating=n) for n in (1, None, 5)])
    ranking = rank_tracks(engine, START_TIME)
    assert list(ranking) == [fine, plain, poor]
    assert ranking[fine] == "You rated this 5 stars"


def test_the_reason_for_an_old_favourite_names_the_month(engine):
    favourite, *others = add_tracks(engine, make_unrelated_tags(200))
    march = 1_678_880_000
    for day in range(8):
        record_plays(engine, [favourite], march + day * DAY)
    now = record_plays(engine, others[:3], march + 150 * DAY)
    assert rank_tracks(engine, now)[favourite] == "A favourite you have not heard since March"


def test_copies_rank_as_one_song_and_the_seed_album_copy_is_selected(engine):
    _, opener, on_live = add_tracks(
        engine,
        [Tags("Low Tide", "A", "One"), Tags("Opener", "A", "Two"), Tags("Low Tide", "A", "Two")],
    )
    assert list(rank_tracks(engine, START_TIME, [opener])) == [on_live]


@pytest.mark.parametrize("model", MODEL_NAMES)
@pytest.mark.parametrize("task", [Task.NEXT, Task.CONTINUE])
def test_every_untrained_model_ranks_only_available_tracks(engine, model, task):
    assert rank_tracks(engine, START_TIME, task=task, model=model) == {}
    gone, seed, *rest = add_tracks(engine, [*make_unrelated_tags(4), Tags("No artist")])
    engine.tracks.mark_unavailable([gone])
    assert set(rank_tracks(engine, START_TIME, task=task, model=model)) == {seed, *rest}
    now = record_plays(engine, [gone, seed])
    assert set(rank_tracks(engine, now, [seed], task, model=model)) == set(rest)


def test_at_least_count_songs_are_ranked(engine):
    add_tracks(engine, make_unrelated_tags(900))
    assert len(rank_tracks(engine, START_TIME, count=800)) >= 800


def test_an_unknown_model_name_raises_an_error(engine):
    with pytest.raises(BadInputError, match="nonesuch"):
        rank_tracks(engine, START_TIME, model="nonesuch")


def test_a_future_dated_play_is_not_the_last_seed(engine):
    cycle = add_tracks(engine, make_unrelated_tags(20))
    now = record_plays(engine, cycle * 5)
    record_plays(engine, [cycle[10]], now + 36500 * DAY)
    now = record_plays(engine, cycle[:3], now)
    assert get_top_track(rank_tracks(engine, now)) == cycle[3]


@pytest.mark.parametrize("ended", [EndReason.STOPPED, EndReason.ERROR])
def test_an_interrupted_play_does_not_penalize_a_song(engine, ended):
    interrupted, skipped, unplayed = ids = add_tracks(engine, make_unrelated_tags(3))
    record_plays(engine, [interrupted] * 5, played_seconds=5, ended=ended)
    now = record_plays(
        engine, [skipped] * 5, START_TIME + 25, played_seconds=5, ended=EndReason.SKIPPED
    )
    with engine.recommender.lock_dataset() as dataset:
        columns = RecencyFrequencyFeatures(
            SeedContext(dataset, RankingRequest(Task.NEXT, now))
        ).compute_features(dataset.catalog.song[ids])
    rate = dict(zip(ids, columns["recency_frequency.song_completion_rate"], strict=True))
    assert rate[interrupted] == rate[unplayed] > rate[skipped]
    interest = dict(zip(ids, columns["recency_frequency.song_last_interest"], strict=True))
    assert interest[skipped] < 0.5
    if ended is EndReason.STOPPED:  # an early stop is not a play at all
        assert interest[interrupted] == interest[unplayed]
    else:
        assert interest[interrupted] > 0.5


def test_an_always_skipped_successor_ranks_low_and_is_not_explained_as_played(engine):
    opener, always_skipped, *rest = add_tracks(engine, make_unrelated_tags(100))
    rng = random.Random(3)
    for day in range(20):
        now = record_plays(engine, [opener], START_TIME + day * DAY)
        now = record_plays(engine, [always_skipped], now, played_seconds=4, ended=EndReason.SKIPPED)
        record_plays(engine, rng.sample(rest[:40], 5), now)
    ranking = rank_tracks(engine, record_plays(engine, [opener], START_TIME + 20 * DAY))
    assert get_rank(ranking, always_skipped) >= 20
    assert ranking[always_skipped] == "You have not heard this through yet"
