import json
from contextlib import closing
from itertools import accumulate, permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.engine import Engine
from engine.errors import BadInputError
from engine.history.play import EndReason, Play
from engine.library.track import Origin, Tags
from engine.store.types import Topic
from tests.support.audio import write_audio
from tests.support.histories import (
    BRUME,
    HISTORY_BUILDERS,
    SALT,
    START_TIME,
    TIDE,
    make_itunes_export,
    make_lastfm_export,
    make_lastfm_with_header_export,
    make_listenbrainz_export,
    make_spotify_basic_export,
    make_spotify_export,
    make_spotify_row,
)

ON_REPEAT = [(TIDE, START_TIME + 37 + 200 * n) for n in range(6)]


@pytest.mark.parametrize(("first", "second"), [*product(HISTORY_BUILDERS, repeat=2)])
def test_overlapping_exports_count_each_play_once(first, second, engine, import_contents):
    import_contents(first(ON_REPEAT[:4]))
    report = import_contents(second(ON_REPEAT[2:]))
    assert (report.play_count, report.duplicate_count, engine.history.count_plays()) == (2, 2, 6)


@pytest.mark.parametrize("make_export", HISTORY_BUILDERS)
def test_retagged_song_is_deduplicated(
    make_export, engine, track_ids, import_contents, read_history
):
    import_contents(make_export(ON_REPEAT[:4]))
    uri = engine.tracks.get_tracks(track_ids)[track_ids[0]].uri
    engine.tracks.save_tracks({uri: Tags("Ebb", "Ash", duration=200)}, Origin.HOST)
    report = import_contents(make_export(ON_REPEAT))
    assert (report.play_count, report.duplicate_count, report.unmatched_songs) == (2, 4, [])
    assert {entry.track.id for entry in read_history()} == {track_ids[0]}


def test_different_songs_with_the_same_timestamp_are_not_merged(
    track_ids, import_contents, read_history
):
    import_contents(make_lastfm_export([(TIDE, START_TIME)]))
    for _ in range(2):
        import_contents(make_lastfm_export([(TIDE, START_TIME), (BRUME, START_TIME)]))
    assert sorted(entry.track.tags.title for entry in read_history()) == sorted([TIDE[1], BRUME[1]])


def test_files_of_one_import_are_deduplicated(import_contents):
    report = import_contents(
        make_spotify_export(ON_REPEAT[:4]),
        make_spotify_export(ON_REPEAT[3:]),
        make_lastfm_export(ON_REPEAT),
    )
    assert (report.play_count, report.duplicate_count) == (6, 7)


def test_identical_rows_are_matched_one_to_one(import_contents):
    skips = make_spotify_basic_export([(TIDE, START_TIME, 0)] * 100)
    assert (import_contents(skips).play_count, import_contents(skips).play_count) == (100, 0)


def test_repeated_short_track_is_matched_despite_rounded_times(import_contents):
    plays = [(TIDE, START_TIME + 50 + 35 * n) for n in range(40)]
    import_contents(make_spotify_export([(*play, 35) for play in plays]))
    assert import_contents(make_lastfm_export(plays)).play_count == 0


def test_import_does_not_duplicate_or_change_recorded_plays(
    engine, import_contents, track_ids, read_history
):
    engine.history.add_plays([Play(track_ids[0], START_TIME + 3, source="mpris")])
    before = read_history()
    report = import_contents(make_spotify_export([(TIDE, START_TIME), (TIDE, START_TIME + 200)]))
    assert (report.play_count, read_history()[:1]) == (1, before)
    engine.importer.undo_import(report.import_id)
    assert read_history() == before


def test_skip_is_not_merged_with_the_next_scrobble(import_contents):
    import_contents(json.dumps([make_spotify_row(TIDE, START_TIME, 3, reason_end="backbtn")]))
    assert import_contents(make_lastfm_with_header_export([(TIDE, START_TIME + 4)])).play_count == 1


def test_paused_play_is_deduplicated(import_contents):
    import_contents(make_lastfm_with_header_export([(TIDE, START_TIME)]))
    assert import_contents(make_spotify_export([(TIDE, START_TIME + 120)])).play_count == 0


def test_listenbrainz_play_from_spotify_may_have_its_end_time(import_contents):
    import_contents(make_spotify_export([(TIDE, START_TIME)]))
    assert (
        import_contents(
            make_listenbrainz_export([(TIDE, START_TIME + 200)], music_service="spotify.com")
        ).play_count
        == 0
    )


def test_most_detailed_record_is_used_until_its_import_is_undone(
    engine, import_contents, read_history
):
    import_contents(make_lastfm_export([(TIDE, START_TIME)]))
    generation = engine.store.get_revisions()[Topic.GENERATION]
    detailed_report = import_contents(make_spotify_export([(TIDE, START_TIME + 20, 120)]))
    assert [(entry.played, entry.ended, entry.source) for entry in read_history()] == [
        (120, EndReason.FINISHED, "spotify")
    ]
    assert engine.store.get_revisions()[Topic.GENERATION] > generation
    engine.importer.undo_import(detailed_report.import_id)
    assert [(entry.started_at, entry.played, entry.source) for entry in read_history()] == [
        (START_TIME, None, "lastfm")
    ]


@settings(max_examples=settings().max_examples // 3)
@given(
    songs_and_gaps=st.lists(
        st.tuples(st.sampled_from([TIDE, SALT]), st.integers(200, 300)), min_size=1
    ),
    data=st.data(),
)
def test_history_equals_the_union_of_remaining_imports(songs_and_gaps, data, tmp_path_factory):
    songs, gaps = zip(*songs_and_gaps, strict=True)
    plays = list(zip(songs, accumulate(gaps, initial=START_TIME), strict=False))
    directory = tmp_path_factory.mktemp("imports")
    active_imports = {}
    exact_builders = [
        make_export
        for make_export in HISTORY_BUILDERS
        if make_export not in (make_lastfm_export, make_spotify_basic_export)
    ]
    with closing(Engine(directory / "home")) as engine:

        def assert_history_matches():
            starts = [
                entry.started_at for batch in engine.history.iter_batches() for entry in batch
            ]
            assert starts == sorted(
                {start for subset in active_imports.values() for _, start in subset}
            )

        for _ in range(3):
            subset = data.draw(st.lists(st.sampled_from(plays), min_size=1, unique=True))
            (directory / "file").write_text(data.draw(st.sampled_from(exact_builders))(subset))
            active_imports[engine.importer.import_paths([directory / "file"]).import_id] = subset
            assert_history_matches()
        for import_id in data.draw(st.permutations(list(active_imports))):
            engine.importer.undo_import(import_id)
            del active_imports[import_id]
            assert_history_matches()


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_counts_and_playlists_come_from_the_latest_remaining_import(
    order, engine, import_contents, dump_database
):
    songs = [TIDE, SALT, BRUME]
    counts = [dict.fromkeys(songs, 10 + n) for n in range(3)]
    active_imports = {
        n: import_contents(make_itunes_export(counts[n], [("Rain", songs[: n + 1])])).import_id
        for n in range(3)
    }
    for undo_index in order:
        assert [
            stats.play_count for stats in engine.history.statistics.get_song_stats().values()
        ] == [10 + max(active_imports)] * 3
        assert [len(playlist.entries) for playlist in engine.playlists.list_playlists()] == [
            1 + max(active_imports)
        ]
        engine.importer.undo_import(active_imports.pop(undo_index))
    assert engine.importer.list_imports() == engine.playlists.list_playlists() == []
    assert "tide" not in str(dump_database()).lower()


def test_undo_keeps_an_edited_playlist(engine, import_contents, track_ids):
    report = import_contents(make_itunes_export({TIDE: 1}, [("Rain", [TIDE])]))
    engine.playlists.replace_entries(engine.playlists.list_playlists()[0].id, track_ids)
    engine.importer.undo_import(report.import_id)
    assert engine.playlists.list_playlists()[0].entries == track_ids
    with pytest.raises(BadInputError, match="no import number"):
        engine.importer.undo_import(report.import_id)


def test_import_keeps_its_play_count_after_a_more_detailed_import(engine, import_contents):
    import_contents(make_lastfm_export(ON_REPEAT[:4]), make_itunes_export({SALT: 1}, []))
    import_contents(make_spotify_export(ON_REPEAT), make_itunes_export({SALT: 2}, []))
    assert [
        (summary.play_count, summary.counts_row_count) for summary in engine.importer.list_imports()
    ] == [(4, 1), (2, 1)]


def test_playlist_in_two_directories_is_deduplicated_unless_tracks_differ(engine, tmp_path):
    for directory in "ab":
        write_audio(tmp_path / directory / "01.flac", title=directory)
    engine.scanner.scan_directories([tmp_path])
    for directory in "ab":
        (tmp_path / directory / "Rain.m3u").write_text("../a/01.flac\nlost.flac")
        (tmp_path / directory / "Album.m3u").write_text("01.flac")
        engine.importer.import_paths([tmp_path / directory])
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == [
        "Album",
        "Album",
        "Rain",
    ]
    engine.importer.undo_import(1)
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == ["Album", "Rain"]
    engine.importer.undo_import(2)
    assert engine.playlists.list_playlists() == []
