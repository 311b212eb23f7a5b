import random
import struct
import time

import pytest

from engine.history import queries
from engine.history.play import EndReason, Play, SelectionSource
from engine.history.repository import PlayRepository
from engine.history.types import PeriodStats, PlayLabel, SongStats
from engine.library.track import Tags
from engine.library.track_reference import TrackReference
from engine.store.types import Topic
from tests.support.histories import make_lastfm_with_header_export, make_spotify_export
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays


def test_pages_and_batches_return_the_same_entries(engine, track_ids, read_history, monkeypatch):
    monkeypatch.setattr(queries, "_BATCH_SIZE", 2)
    played_seconds = [200, 1, 1, 1, 50, None, 1]
    engine.history.add_plays([Play(track_ids[0], START_TIME, played) for played in played_seconds])
    assert [entry.interest for entry in read_history()] == [1, 0.005, 0.005, 0.005, 0.25, 1, 0.005]
    assert [entry.label for entry in read_history()[1:4]] == [
        PlayLabel.SKIPPED,
        *[PlayLabel.NEUTRAL] * 2,
    ]
    paged = [entry for offset in range(0, 10, 2) for entry in engine.history.get_page(offset, 2)]
    assert paged == read_history()[::-1]


def test_copies_of_a_song_share_statistics_that_follow_history_changes(engine):
    copies = add_tracks(engine, [Tags("Tide", "Otters", album, duration=200) for album in "AB"])
    assert engine.history.statistics.get_song_stats() == {}
    record_plays(engine, copies)
    assert [*engine.history.statistics.get_song_stats().values()] == [
        SongStats(2, 0, 1.0, START_TIME + 200)
    ]
    record_plays(engine, copies[:1], START_TIME - 900, 50.0, ended=EndReason.SKIPPED)
    record_plays(engine, copies[:1], START_TIME - 500, 10.0, ended=EndReason.STOPPED)
    assert [*engine.history.statistics.get_song_stats().values()] == [
        SongStats(2, 1, 0.75, START_TIME + 200)
    ]
    engine.history.erase_plays([2])
    assert [*engine.history.statistics.get_song_stats().values()] == [
        SongStats(1, 1, 0.625, START_TIME)
    ]


def test_period_statistics(engine, track_ids):
    record_plays(engine, track_ids, chosen_by=SelectionSource.SEGUE)
    record_plays(engine, track_ids[:1], START_TIME + 1000, 20.0, chosen_by=SelectionSource.SEGUE)
    engine.history.add_plays([Play(track_ids[1], START_TIME + 1100)])
    assert engine.history.statistics.get_time_range() == (START_TIME, START_TIME + 1100)
    assert engine.history.statistics.get_period_stats(
        [START_TIME, START_TIME + 1000, START_TIME + 2000]
    ) == [
        PeriodStats(START_TIME, START_TIME + 1000, 400, 2, 0, 2, 0),
        PeriodStats(START_TIME + 1000, START_TIME + 2000, 220, 1, 1, 0, 1),
    ]


def test_private_listening_excludes_a_play_that_ends_after_it(engine, track_ids):
    PlayRepository(engine.store).set_private(True)
    private_play = Play(track_ids[0], time.time())
    assert engine.history.add_plays([private_play]) == 0
    engine.history.set_private(False)
    assert engine.history.add_plays([private_play, Play(track_ids[1], time.time())]) == 1
    assert [entry.track.id for entry in engine.history.get_page(0, 9)] == track_ids[1:]


def test_past_private_intervals_still_exclude_their_plays(engine, track_ids):
    plays = []
    for is_private in (True, False, True, False):
        engine.history.set_private(is_private)
        plays.append(Play(track_ids[0], time.time()))
    assert [engine.history.add_plays([play]) for play in plays] == [0, 1, 0, 1]


def test_erasing_truncates_the_log_files(engine, track_ids):
    record_plays(engine, track_ids)
    files = [engine.paths.log_path, engine.paths.log_path.with_suffix(".log.1")]
    for file in files:
        file.write_text("Could not play Blush")
    engine.history.erase_plays([1])
    assert [file.read_text() for file in files] == ["", ""]


def test_play_of_a_merged_track_is_stored_under_the_surviving_track(
    engine, track_ids, read_history
):
    engine.tracks.merge_tracks({track_ids[0]: track_ids[1]})
    record_plays(engine, track_ids[:1])
    assert read_history()[0].track.id == track_ids[1]


def test_erasing_a_period_increments_revisions_and_deletes_models(engine, read_history):
    record_plays(engine, add_tracks(engine, make_unrelated_tags(5)))
    engine.paths.learned_directory.mkdir(parents=True)
    before = engine.store.get_revisions()
    assert engine.history.erase_plays([99]) == 0
    assert engine.store.get_revisions() == before and engine.paths.learned_directory.exists()
    assert engine.history.erase_period(START_TIME + 200, START_TIME + 600) == 2
    assert [entry.id for entry in read_history()] == [1, 4, 5]
    after = engine.store.get_revisions()
    assert all(after[topic] > before[topic] for topic in (Topic.GENERATION, Topic.FORGOTTEN))
    assert not engine.paths.learned_directory.exists()


def test_erasing_keeps_the_placeholder_of_the_current_track(engine, track_ids):
    record_plays(engine, track_ids)
    placeholder_ids = engine.tracks.create_placeholders([TrackReference("Elm", "Rain")]).values()
    engine.history.erase_plays([1])
    record_plays(engine, [*placeholder_ids])
    assert engine.history.count_plays() == 2


@pytest.mark.parametrize("by_period", [False, True])
def test_erasing_leaves_no_data_in_any_file(by_period, engine, import_contents, read_history):
    plays = [((f"Artist {n}", f"Song {n}", ""), START_TIME + 300 * n) for n in range(600)]
    for n in range(300, 330):
        plays[n] = ((f"Blush {n}", f"Blush {n}", f"Blush {n}"), plays[n][1])
    random.Random(1).shuffle(plays)
    import_contents(make_lastfm_with_header_export(plays), make_spotify_export(plays))
    engine.store.create_automatic_backup()

    def find_traces():
        files = [path for path in engine.paths.data_directory.rglob("*") if path.is_file()]
        started_at = START_TIME + 300 * 310
        # SQLite may store a whole-number REAL as an integer or as a double.
        patterns = {b"lush": "name", int(started_at).to_bytes(4): "time"}
        patterns[struct.pack(">d", started_at)] = "time"
        return {
            patterns[pattern]
            for path in files
            for pattern in patterns
            if pattern in path.read_bytes()
        }

    assert len(find_traces()) == 2
    if by_period:
        engine.history.erase_period(START_TIME + 300 * 300, START_TIME + 300 * 330)
    else:
        engine.history.erase_plays(
            entry.id for entry in read_history() if "Blush" in entry.track.tags.title
        )
    assert (find_traces(), engine.history.count_plays()) == (set(), 570)


def test_private_interval_ending_in_the_future_excludes_no_plays(engine, track_ids, monkeypatch):
    def make_play(track):
        return Play(
            track, time.time(), 200, EndReason.FINISHED, SelectionSource.LISTENER, "builtin"
        )

    history = engine.history
    next_year = time.time() + 365 * 86400
    history.set_private(True)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: next_year)
        history.set_private(False)
        history.add_plays([make_play(track_ids[0])])

    assert history.add_plays([make_play(track_ids[1])]) == 1
    assert [entry.track.id for entry in history.get_latest(1)] == [track_ids[1]]
