"""The result of importing does not depend on file order, repetition, the time zone or retags."""

import json
import os
import plistlib
import random
from collections import Counter
from contextlib import closing
from datetime import datetime
from itertools import accumulate, permutations

import pytest

from engine.engine import Engine
from engine.library.track import Origin, Tags
from tests.support import histories
from tests.support.histories import BRUME, HISTORY_BUILDERS, SALT, START_TIME, TIDE
from tests.support.library import add_tracks

KITE = ("Ash Bay", "Kite", "Dune")
LIBRARY_SONGS = (TIDE, SALT, KITE)
TIME_ZONES = ("UTC0", "EET-2", "NPT-5:45", "PST8PDT,M3.2.0,M11.1.0", "LINT-14")


def make_tags(song):
    artist, title, album = song
    return Tags(title, artist, album, duration=200)


def retag_tracks(engine, songs_by_track_id):
    tracks = engine.tracks.get_tracks(list(songs_by_track_id))
    tags = {tracks[track_id].uri: make_tags(song) for track_id, song in songs_by_track_id.items()}
    engine.tracks.save_tracks(tags, Origin.HOST)


def make_library_export(play_count, songs):
    counts = dict.fromkeys((*LIBRARY_SONGS, BRUME), play_count)
    library = plistlib.loads(histories.make_itunes_export(counts, [("Rain", songs)]))
    return plistlib.dumps(library | {"Date": datetime(2025, 1, play_count)})


def write_random_exports(generator, directory):
    """Return the paths of overlapping exports, and the number of distinct plays in them."""
    gaps = [generator.randrange(200, 900) for _ in range(40)]
    plays = [
        (generator.choice((*LIBRARY_SONGS, BRUME)), start)
        for start in accumulate(gaps, initial=START_TIME)
    ]
    builders = [each for each in HISTORY_BUILDERS if each != histories.make_playback_log_export]
    exported_plays = set()
    contents = []
    for make_export in generator.choices(builders, k=4):
        subset = plays[generator.randrange(20) : generator.randrange(21, 42)]
        exported_plays.update(subset)
        contents.append(make_export(subset).encode())
    # A device's local times are comparable only with its own, so these plays are a month later.
    device_plays = [(song, start + 30 * 86400) for song, start in plays]
    contents += [
        histories.make_rockbox_export(device_plays[:count], "UNKNOWN").encode() for count in (9, 30)
    ]
    contents += [make_library_export(day, generator.sample(LIBRARY_SONGS, 2)) for day in (1, 2, 3)]
    generator.shuffle(contents)
    paths = [directory / f"export-{index}" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths, len(exported_plays) + 30


def get_snapshot(engine, track_ids):
    """Return the plays, counts and playlists, without ids and times that depend on the zone."""
    entries = [entry for batch in engine.history.iter_batches() for entry in batch]
    plays = Counter(
        (
            entry.track.id if entry.track.id in track_ids else entry.track.tags.title,
            entry.started_at % 900 if entry.source == "rockbox" else entry.started_at,
            entry.played,
            entry.source,
        )
        for entry in entries
    )
    with engine.store.read_transaction() as db:
        counts = db.execute("SELECT track_id IN (?, ?, ?), plays FROM totals", track_ids).fetchall()
    playlists = [(each.name, each.entries) for each in engine.playlists.list_playlists()]
    return plays, sorted(counts), playlists


@pytest.mark.parametrize("seed", range(100 if os.environ.get("SEGUE_LONG_TESTS") else 8))
def test_result_is_independent_of_order_time_zone_and_retags(seed, tmp_path, set_time_zone):
    generator = random.Random(seed)
    paths, play_count = write_random_exports(generator, tmp_path)
    with closing(Engine(tmp_path / "reference")) as engine:
        track_ids = add_tracks(engine, list(map(make_tags, LIBRARY_SONGS)))
        engine.importer.import_paths(paths)
        expected = get_snapshot(engine, track_ids)
    assert expected[0].total() == play_count

    with closing(Engine(tmp_path / "shuffled")) as engine:

        def import_in_random_groups():
            remaining = generator.sample(paths, len(paths))
            while remaining:
                set_time_zone(generator.choice(TIME_ZONES))
                count = generator.randint(1, 3)
                engine.importer.import_paths(remaining[:count])
                del remaining[:count]

        assert add_tracks(engine, list(map(make_tags, LIBRARY_SONGS))) == track_ids
        import_in_random_groups()
        assert get_snapshot(engine, track_ids) == expected
        new_songs = generator.sample([*LIBRARY_SONGS, ("Elm", "Ebb", "Pier")], 3)
        retag_tracks(engine, dict(zip(track_ids, new_songs, strict=True)))
        import_in_random_groups()
        assert get_snapshot(engine, track_ids) == expected


def test_other_service_is_deduplicated_after_titles_are_swapped(engine, import_contents, track_ids):
    import_contents(histories.make_lastfm_export([(TIDE, START_TIME)]))
    retag_tracks(engine, dict(zip(track_ids, (SALT, TIDE), strict=True)))
    assert import_contents(histories.make_spotify_export([(TIDE, START_TIME + 9)])).play_count == 0


def test_different_songs_at_one_time_in_separate_files_are_both_kept(import_contents, track_ids):
    for song in (TIDE, SALT, BRUME):
        assert import_contents(histories.make_lastfm_export([(song, START_TIME)])).play_count == 1


def test_local_times_an_hour_apart_are_different_plays(import_contents, set_time_zone):
    for hour, zone in enumerate(("UTC0", "EET-2", "UTC0")):
        set_time_zone(zone)
        export = histories.make_rockbox_export([(TIDE, START_TIME + 3600 * hour)], "UNKNOWN")
        assert import_contents(export).play_count == 1


@pytest.mark.parametrize("step", [1, -1])
def test_both_rockbox_logs_provide_one_play(step, import_contents, set_time_zone, read_history):
    set_time_zone("UTC0")
    scrobbler_log = histories.make_rockbox_export([(TIDE, START_TIME + 200)], "UNKNOWN")
    exports = [
        scrobbler_log.replace("#CLIENT", "#ARTIST\t#ALBUM\n#CLIENT"),
        histories.make_playback_log_export([(TIDE, START_TIME)]),
    ]
    for export, zone in zip(exports[::step], ("EET-2", "EST5"), strict=True):
        set_time_zone(zone)
        import_contents(export)
    assert [entry.played for entry in read_history()] == [200]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("command_count", [1, 2])
def test_offline_play_in_both_spotify_exports_is_one_play(
    step, command_count, import_contents, read_history
):
    sync_time = START_TIME + 3 * 86400 + 10
    row = histories.make_spotify_row(TIDE, sync_time, offline=True, offline_timestamp=START_TIME)
    exports = [json.dumps([row]), histories.make_spotify_basic_export([(TIDE, sync_time)])][::step]
    for contents in [exports] if command_count == 1 else zip(exports, strict=True):
        import_contents(*contents)
    assert [entry.started_at for entry in read_history()] == [START_TIME]


def make_spotify_playlists(date, title):
    item = {"track": {"trackName": title, "artistName": "Ash"}}
    return json.dumps({"playlists": [{"name": "Rain", "lastModifiedDate": date, "items": [item]}]})


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_newest_remaining_playlist_version_is_used(order, engine, import_contents):
    import_ids = {
        index: import_contents(make_spotify_playlists(f"202{index}-01-01", f"v{index}")).import_id
        for index in order
    }
    for undo_index, expected_title in ((2, "v2"), (0, "v1"), (1, "v1")):
        (playlist,) = engine.playlists.list_playlists()
        assert playlist.entries[0].title == expected_title
        engine.importer.undo_import(import_ids[undo_index])
    assert engine.playlists.list_playlists() == []


@pytest.mark.parametrize("step", [1, -1])
def test_undated_playlist_versions_are_ordered_by_file_time(step, engine, tmp_path):
    paths = [tmp_path / "old.xml", tmp_path / "new.xml"]
    for index, path in enumerate(paths):
        path.write_text(
            '<rhythmdb-playlists><playlist name="Rain" type="static">'
            f"<location>file:///{path.stem}.ogg</location></playlist></rhythmdb-playlists>"
        )
        os.utime(path, (START_TIME, START_TIME + index))
    for path in paths[::step]:
        engine.importer.import_paths([path])
    (playlist,) = engine.playlists.list_playlists()
    assert playlist.entries[0].location == "file:///new.ogg"


def test_namesakes_in_the_files_of_one_spotify_export_are_both_kept(engine, tmp_path):
    paths = [tmp_path / "Playlist1.json", tmp_path / "Playlist2.json"]
    for index, path in enumerate(paths):
        path.write_text(make_spotify_playlists(f"202{index}-01-01", f"v{index}"))
    for step in (1, -1):
        engine.importer.import_paths(paths[::step])
        playlists = engine.playlists.list_playlists()
        assert [playlist.entries[0].title for playlist in playlists] == ["v0", "v1"]
