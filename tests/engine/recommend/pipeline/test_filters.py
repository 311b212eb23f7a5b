import pytest
from msgspec.structs import replace

from engine.audio.repository import AudioRepository
from engine.audio.result import UNDECODABLE_PREFIX, AnalysisResult
from engine.library.track import Origin, Tags
from engine.recommend.settings import DiscoverySettings, ExclusionSettings
from tests.support.simulation import DECEMBER, SessionSimulator, make_tags

DEFAULT_TAGS = Tags("Odd One", "Somebody", "Something", duration=200)


@pytest.fixture
def simulator(engine):
    return SessionSimulator(engine, make_tags(["Jazz"], 4, 3))


def is_recommendable(simulator, directory="/music", suffix="flac", **tags):
    (track,) = simulator.add_tracks([replace(DEFAULT_TAGS, **tags)], directory, suffix)
    return track.id in simulator.get_recommendable_ids()


@pytest.mark.parametrize(
    "case",
    [
        {"genre": "Audiobook"},
        {"genre": "Hörbuch"},
        {"genre": "Comedy; PODCAST"},
        {"directory": "/music/Audio Books"},
        {"suffix": "m4b"},
        {"duration": 20},
        {"duration": 4000},
        {"whole_album": True},
        {"genre": "Christmas"},
        {"genre": "Pop/Holiday"},
        {"album": "A Very Special Christmas"},
        {"directory": "/music/Xmas"},
        {"title": "Last Christmas (2011 Remaster)"},
    ],
    ids=str,
)
def test_never_picked_by_default(simulator, case):
    assert not is_recommendable(simulator, **case)


@pytest.mark.parametrize(
    "case",
    [
        {"genre": "Speechcore"},
        {"directory": "/music/Podcast Themes"},
        {"directory": "/home/noel/Holiday"},
        {"album": "Christmas Island"},
        {"title": "Last Christmas in Hollis"},
        {"artist": "Billie Holiday"},
        {"duration": None},
    ],
    ids=str,
)
def test_only_whole_values_match(simulator, case):
    assert is_recommendable(simulator, **case)


@pytest.mark.parametrize("albums", [False, True])
def test_christmas_is_excluded_out_of_season_in_every_mode_and_fallback(engine, albums):
    engine.settings.update_section(DiscoverySettings, albums=albums)
    simulator = SessionSimulator(engine, make_tags(["Christmas"], 2, 4))
    simulator.add_tracks([replace(simulator.tracks[0].tags, genre="Pop", album="Hits")])
    simulator.play_tracks(simulator.tracks[:2])
    assert simulator.get_recommendable_ids() == set()
    assert simulator.continue_playlist(simulator.tracks[:2], 5) == []
    simulator.now = DECEMBER
    assert len(simulator.get_auto_queue(8)) == 8


def test_the_listeners_own_exclusions(simulator):
    folders, genres = ("/music/Kids", "old/DEMOS"), ("hip hop",)
    simulator.engine.settings.update_section(
        ExclusionSettings, folders=folders, genres=genres, shortest=100
    )
    assert not is_recommendable(simulator, title="a", directory="/music/Kids/Small")
    assert is_recommendable(simulator, title="b", directory="/music/Kids in America")
    assert is_recommendable(simulator, title="c", directory="/other/music/Kids")
    assert not is_recommendable(simulator, title="d", directory="/music/Old/Demos")
    assert not is_recommendable(simulator, title="e", genre="Soul; Hip-Hop")
    assert is_recommendable(simulator, title="f", genre="Abstract Hip-Hop")
    assert not is_recommendable(simulator, title="g", duration=90)


def test_a_song_is_played_from_the_copy_that_is_not_excluded(simulator):
    simulator.engine.settings.update_section(ExclusionSettings, folders=("/music",))
    (copy,) = simulator.add_tracks([simulator.tracks[0].tags], "/lossless")
    assert simulator.get_recommendable_ids() == {copy.id}


def test_the_defaults_can_be_switched_off(simulator):
    simulator.engine.settings.update_section(
        ExclusionSettings, spoken=False, christmas=False, longest=0
    )
    assert is_recommendable(simulator, genre="Podcast; Christmas", duration=4000)


def test_a_library_of_short_tracks_has_no_interludes(engine):
    simulator = SessionSimulator(
        engine, [replace(tags, duration=20) for tags in make_tags(["Grind"], 4, 3)]
    )
    assert len(simulator.get_recommendable_ids()) == 12
    engine.settings.update_section(ExclusionSettings, shortest=30)
    assert simulator.get_recommendable_ids() == set()


def test_an_audiobook_does_not_become_the_seed_track(engine):
    simulator = SessionSimulator(engine, make_tags())
    simulator.play_tracks(
        [
            simulator.find_tracks("Folk")[0],
            *simulator.add_tracks([replace(DEFAULT_TAGS, genre="Audiobook")]),
        ]
    )
    assert {track.tags.genre for track in simulator.get_auto_queue(8)} == {"Folk"}


@pytest.mark.parametrize("playable", [Origin.FILE, None])
def test_a_file_that_cannot_be_decoded_is_not_picked(simulator, playable):
    store, count = simulator.engine.store, len(simulator.tracks)
    broken, silent, *_ = AudioRepository(store).list_pending_jobs()
    failures = [(broken, f"{UNDECODABLE_PREFIX} (why)"), (silent, "it is silent")]
    AudioRepository(store).save_results(
        [(job, AnalysisResult(failure=failure)) for job, failure in failures]
    )
    excluded = set(simulator.tracks) - set(simulator.get_next_up(count, playable=playable))
    assert [track.id for track in excluded] == [broken.track_id]
