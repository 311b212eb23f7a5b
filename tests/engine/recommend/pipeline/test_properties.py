"""Filters and cooldowns hold for any library, settings and user actions."""

import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.engine import Engine
from engine.history.play import SelectionSource
from engine.library.track import Tags
from engine.recommend.settings import CooldownSettings, DiscoverySettings
from engine.recommend.types import FeedbackKind
from tests.support.simulation import SessionSimulator


def build_library_strategy(works):
    tags = st.builds(
        Tags,
        title=st.integers(0, 15).map("Tune {}".format),
        artist=st.sampled_from(["", *"ABCDEF"]),
        album=st.sampled_from(["", "One", "Two"]),
        genre=st.sampled_from(["", "Jazz", "Free Jazz", "Folk", "Podcast"]),
        work=st.sampled_from(["", "", "Suite"] if works else [""]),
        number=st.none() | st.integers(1, 5),
        duration=st.none() | st.floats(60, 600),
        rating=st.none() | st.floats(1, 5),
    )
    return st.integers(1, 30).flatmap(lambda size: st.lists(tags, min_size=size, max_size=size))


ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(
            ["keep", "skip", "choose", *(k for k in FeedbackKind if k != "not-for-playlist")]
        ),
        st.integers(0, 99),
    ),
    min_size=3,
    max_size=10,
)
FEWER_EXAMPLES = settings(max_examples=settings.default.max_examples // 3)


def create_simulators(tags):
    with tempfile.TemporaryDirectory() as directory, closing(Engine(Path(directory))) as engine:
        yield SessionSimulator(engine, tags)


@FEWER_EXAMPLES
@given(
    build_library_strategy(works=True),
    ACTIONS,
    st.builds(DiscoverySettings, st.floats(0, 1), st.booleans()),
)
def test_no_task_returns_a_filtered_track_and_auto_queue_is_never_empty(tags, actions, discovery):
    for simulator in create_simulators(tags):
        simulator.engine.settings.update_section(
            DiscoverySettings, dial=discovery.dial, albums=discovery.albums
        )
        allowed = {track for track in simulator.tracks if track.tags.genre != "Podcast"}
        for action, number in actions:
            track, tracks = (
                simulator.tracks[number % len(tags)],
                simulator.get_auto_queue(1 + number % 4),
            )
            listed = simulator.continue_playlist([track], 5, refresh=number % 2)
            assert bool(tracks) == bool(allowed)
            assert track.song_id not in [each.song_id for each in listed]
            for result in (tracks, listed, simulator.get_next_up(5)):
                assert set(result) <= allowed
                assert len({each.song_id for each in result}) == len(result)
            if action == "keep":
                simulator.play_tracks(tracks, SelectionSource.SEGUE)
            elif action == "skip":
                simulator.skip_tracks(tracks)
            elif action == "choose":
                simulator.play_tracks([track])
            elif track.tags.artist:
                simulator.engine.feedback.add_entry(action, track.id, simulator.now)
                if action == FeedbackKind.NEVER_TRACK:
                    allowed = {each for each in allowed if each.song_id != track.song_id}
                elif action == FeedbackKind.NEVER_ARTIST:
                    allowed = {each for each in allowed if each.tags.artist != track.tags.artist}


@FEWER_EXAMPLES
@given(
    build_library_strategy(works=False), st.integers(0, 4), st.integers(0, 12), st.integers(1, 5)
)
def test_a_gap_is_relaxed_only_when_no_song_could_keep_it(tags, artist_gap, song_gap, batch_size):
    for simulator in create_simulators(tags):
        simulator.engine.settings.update_section(
            CooldownSettings, artist_tracks=artist_gap, song_tracks=song_gap
        )
        music = [track for track in simulator.tracks if track.tags.genre != "Podcast"]
        for _ in range(8):
            result = simulator.get_auto_queue(batch_size)
            for index, item in enumerate(result):
                latest = (simulator.played_tracks + result[:index])[::-1]
                artists = {track.tags.artist for track in latest[:artist_gap]} - {""}
                songs = {track.song_id for track in latest[:song_gap] + result[:index]}
                keep = [t for t in music if t.tags.artist not in artists and t.song_id not in songs]
                assert item in keep or not keep
            simulator.play_tracks(result, SelectionSource.SEGUE)
