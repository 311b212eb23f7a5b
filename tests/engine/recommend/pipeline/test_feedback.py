import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.track import Tags
from engine.recommend.settings import DiscoverySettings
from engine.recommend.types import FeedbackKind
from tests.support.simulation import SessionSimulator, get_genres, make_tags


@pytest.fixture
def small_simulator(engine):
    return SessionSimulator(engine, make_tags(["Jazz"], 3, 2))


def add_feedback(simulator, kind, track, playlist_id=None):
    return simulator.engine.feedback.add_entry(kind, track.id, simulator.now, playlist_id)


def test_a_ban_covers_every_copy_until_it_is_undone(small_simulator):
    track = small_simulator.tracks[0]
    (copy,) = small_simulator.add_tracks([replace(track.tags, album="Hits")])
    entry = add_feedback(small_simulator, FeedbackKind.NEVER_TRACK, copy)
    assert small_simulator.get_recommendable_ids() == {
        each.id for each in small_simulator.tracks[1:-1]
    }
    assert {track, copy}.isdisjoint(small_simulator.get_auto_queue(9, rules=False))
    assert small_simulator.engine.feedback.remove_entry(
        entry
    ) and not small_simulator.engine.feedback.remove_entry(entry)
    assert track.id in small_simulator.get_recommendable_ids()


def test_an_artist_is_banned_as_a_guest_too_and_bans_never_relax(small_simulator):
    small_simulator.add_tracks([Tags("Duet", "Other feat. Jazz 0"), Tags("Trio", "Other; Jazz 1")])
    for name in ("Jazz 0", "Jazz 1", "Jazz 2"):
        add_feedback(
            small_simulator, FeedbackKind.NEVER_ARTIST, small_simulator.find_tracks(name)[0]
        )
    assert small_simulator.get_recommendable_ids() == set()


def test_not_now_lasts_a_day(small_simulator):
    add_feedback(small_simulator, FeedbackKind.NOT_NOW, small_simulator.tracks[0])
    assert small_simulator.tracks[0].id not in small_simulator.get_recommendable_ids()
    assert small_simulator.tracks[0] not in small_simulator.run_auto_queue(15)
    small_simulator.now += 86_400
    assert small_simulator.tracks[0].id in small_simulator.get_recommendable_ids()


def test_not_now_is_relaxed_before_auto_queue_is_empty(small_simulator):
    for track in small_simulator.tracks:
        add_feedback(small_simulator, FeedbackKind.NOT_NOW, track)
    assert small_simulator.get_auto_queue(1) and not small_simulator.get_next_up(5)


def test_not_for_this_playlist_touches_no_other(small_simulator):
    seed, rejected = small_simulator.tracks[:2]
    playlist_id, other = (
        small_simulator.engine.playlists.create_playlist(name, [seed.id]) for name in "AB"
    )
    add_feedback(small_simulator, FeedbackKind.NOT_FOR_PLAYLIST, rejected, playlist_id)
    small_simulator.engine.playlists.restore_playlist(
        small_simulator.engine.playlists.delete_playlist(playlist_id)
    )
    assert rejected not in small_simulator.continue_playlist([seed], 9, playlist_id=playlist_id)
    assert rejected in small_simulator.continue_playlist([seed], 9, playlist_id=other)
    assert rejected in small_simulator.get_auto_queue(9)


def test_more_like_this_steers_until_the_next_choice(simulator):
    simulator.play_tracks(simulator.find_tracks("Jazz")[:5])
    entry = add_feedback(simulator, FeedbackKind.MORE_LIKE_THIS, simulator.find_tracks("Folk")[3])
    tracks = simulator.engine.recommendations.get_auto_queue(5, at=simulator.now)
    assert {item.track.tags.genre for item in tracks} == {"Folk"}
    assert tracks[0].reason == "You asked for more like Tune 3"
    assert get_genres(simulator.get_next_up(6)).count("Folk") >= 4
    simulator.engine.feedback.remove_entry(entry)
    assert set(get_genres(simulator.get_auto_queue(5))) == {"Jazz"}
    add_feedback(simulator, FeedbackKind.MORE_LIKE_THIS, simulator.find_tracks("Folk")[3])
    simulator.now += 60
    simulator.play_tracks(simulator.find_tracks("Metal")[:1])
    assert set(get_genres(simulator.get_auto_queue(5))) == {"Metal"}


def test_entries_are_listed_once_and_follow_a_merge(small_simulator):
    old, new = small_simulator.tracks[:2]
    feedback = small_simulator.engine.feedback
    add_feedback(small_simulator, FeedbackKind.NEVER_TRACK, old)
    small_simulator.engine.tracks.merge_tracks({old.id: new.id})
    add_feedback(small_simulator, FeedbackKind.NEVER_TRACK, old)
    add_feedback(small_simulator, FeedbackKind.NEVER_ARTIST, small_simulator.tracks[2])
    assert [(entry.kind.label, entry.subject) for entry in feedback.list_entries()] == [
        ("Never this artist", "Jazz 1"),
        ("Never this track", "Jazz 0 – Tune 1"),
    ]


def test_feedback_that_could_have_no_effect_is_refused(small_simulator):
    (without_artist,) = small_simulator.add_tracks([Tags("Untitled")])
    for kind, track_id in (
        (FeedbackKind.NEVER_ARTIST, without_artist.id),
        (FeedbackKind.NOT_FOR_PLAYLIST, without_artist.id),
        (FeedbackKind.NOT_NOW, 999),
    ):
        with pytest.raises(BadInputError):
            small_simulator.engine.feedback.add_entry(kind, track_id, small_simulator.now)
    assert small_simulator.engine.feedback.list_entries() == []


def test_preferences_change_with_feedback_and_rules_alone(small_simulator):
    seen = [small_simulator.engine.recommendations.get_preferences_key()]
    small_simulator.engine.history.set_private(True)
    assert small_simulator.engine.recommendations.get_preferences_key() == seen[0]
    add_feedback(small_simulator, FeedbackKind.NOT_NOW, small_simulator.tracks[0])
    seen.append(small_simulator.engine.recommendations.get_preferences_key())
    small_simulator.engine.settings.update_section(DiscoverySettings, dial=1)
    assert len({*seen, small_simulator.engine.recommendations.get_preferences_key()}) == 3
