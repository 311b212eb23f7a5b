from msgspec.structs import replace

from engine.history.play import Play, SelectionSource
from engine.library.track import Tags
from engine.recommend.settings import DiscoverySettings
from engine.recommend.types import FeedbackKind
from tests.support.simulation import SessionSimulator, get_genres, get_min_repeat_gap, make_tags


def make_symphony_tags(count):
    """Two works to an album, saved last movement first. Each has one very short movement."""
    return [
        Tags(
            f"No. {n}: part {part}",
            f"Composer {n // 2}",
            f"Symphonies {n // 2}",
            genre="Classical",
            work=f"Symphony {n % 2}",
            number=n % 2 * 4 + part,
            duration=30 if part == 3 else 400,
        )
        for n in range(count)
        for part in (4, 3, 2, 1)
    ]


def assert_whole_works(tracks):
    assert [track.tags.title[-1] for track in tracks] == list("1234") * (len(tracks) // 4)
    assert get_min_repeat_gap([track.tags.title[:-1] for track in tracks[::4]]) == len(tracks) // 4


def test_albums_mode_queues_whole_albums_in_order(simulator):
    simulator.engine.settings.update_section(DiscoverySettings, albums=True)
    simulator.add_tracks(
        [Tags(f"Single {n}", f"Jazz {n}", genre="Jazz", duration=200) for n in range(9)]
    )
    simulator.play_tracks(simulator.find_tracks("Jazz 0")[:10])
    tracks = simulator.run_auto_queue(50, batch_size=1)
    assert [track.tags.number for track in tracks] == list(range(1, 11)) * 5
    assert set(get_genres(tracks)) == {"Jazz"}
    assert len({track.tags.album for track in simulator.played_tracks}) == 6


def test_an_album_spans_its_discs_keeps_its_interludes_and_drops_bans(engine):
    engine.settings.update_section(DiscoverySettings, albums=True)
    tags = [replace(t, disc=2 - n // 5, number=n % 5) for n, t in enumerate(make_tags(["Jazz"], 1))]
    simulator = SessionSimulator(engine, [replace(tags[0], duration=10), *tags[1:]])
    engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, simulator.tracks[5].id, simulator.now)
    assert simulator.get_auto_queue(1) == simulator.tracks[6:] + simulator.tracks[:5]


def test_an_album_under_way_is_finished_unless_two_tracks_are_skipped(simulator):
    simulator.engine.settings.update_section(DiscoverySettings, albums=True)
    album = simulator.find_tracks("Folk 2")
    simulator.play_tracks(album[:2])
    playing = Play(album[2].id, simulator.now, 0, chosen_by=SelectionSource.SEGUE)
    assert simulator.get_auto_queue(1, playing=playing) == album[3:]
    simulator.skip_tracks(album[2:4])
    tracks = simulator.get_auto_queue(1)
    assert len(tracks) == 10 and "Folk" not in get_genres(tracks)


def test_movements_stay_together(engine):
    simulator = SessionSimulator(engine, make_symphony_tags(30))
    assert_whole_works(simulator.run_auto_queue(60))


def test_a_work_that_the_listener_began_is_finished(simulator):
    movements = simulator.add_tracks(make_symphony_tags(1))[::-1]
    simulator.play_tracks(movements[:1])
    assert simulator.get_auto_queue(1) == movements[1:]
    simulator.now += 86_400
    assert simulator.get_auto_queue(1) != movements[1:]


def test_a_playlist_of_whole_works_gets_whole_works_and_one_of_excerpts_does_not(engine):
    simulator = SessionSimulator(engine, make_symphony_tags(10))
    assert_whole_works(simulator.continue_playlist(simulator.tracks[:4], 12))
    excerpts = simulator.continue_playlist(simulator.tracks[:1], 8)
    assert len({track.tags.title[:-1] for track in excerpts}) > 2
