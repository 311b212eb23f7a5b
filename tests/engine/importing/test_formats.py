import json
import sqlite3
from contextlib import closing

import pytest

from engine.history.play import EndReason, Play, SelectionSource
from engine.history.types import PlayLabel
from engine.library.track import Origin, Tags
from tests.support import histories
from tests.support.histories import (
    BRUME,
    HISTORY_BUILDERS,
    SALT,
    START_TIME,
    TIDE,
    make_spotify_row,
    make_zip,
)
from tests.support.library import add_tracks

PLAYS = [(TIDE, START_TIME), (BRUME, START_TIME + 240), (SALT, START_TIME + 480)]
COUNTS = {TIDE: 12, SALT: 3, BRUME: 7}
PLAYLISTS = [("Rain", [SALT, BRUME, TIDE])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("make_export", HISTORY_BUILDERS)
def test_every_history_format_yields_the_same_plays(
    make_export, encoding, import_contents, track_ids, read_history, dump_database
):
    report = import_contents(make_export(PLAYS).encode(encoding))
    assert (report.play_count, report.matched_play_count, report.unmatched_songs) == (
        3,
        2,
        ["Café Brume - Été"],
    )
    assert [entry.id for entry in read_history()] == [1, 2, 3]
    assert [entry.track.id for entry in read_history()][::2] == track_ids
    tolerance_seconds = 59 if make_export is histories.make_spotify_basic_export else 0
    assert [entry.started_at for entry in read_history()] == pytest.approx(
        [t for _, t in PLAYS], abs=tolerance_seconds
    )
    assert {entry.label for entry in read_history()} == {PlayLabel.POSITIVE}
    assert "secret" not in str(dump_database())


def get_play_fields(entries):
    return [
        (entry.track.tags.title, entry.started_at - START_TIME, entry.played, entry.ended.name)
        for entry in entries
    ]


@pytest.mark.parametrize(
    "wrap_tracks",
    [
        lambda tracks: {"recenttracks": {"track": tracks, "@attr": {}}},
        lambda tracks: [{"recenttracks": {"track": track}} for track in tracks],
        lambda tracks: [tracks[:1], tracks[1:]],
        lambda tracks: tracks,
    ],
)
def test_lastfm_json_is_read_at_any_nesting(wrap_tracks, import_contents, track_ids):
    tracks = [histories.make_lastfm_track(*play) for play in PLAYS]
    tracks[0]["artist"] = {"name": TIDE[0], "url": ""}
    del tracks[1]["date"]
    report = import_contents(json.dumps(wrap_tracks(tracks)))
    assert (report.matched_play_count, report.skipped_rows) == (2, {"without a true date": 1})


def test_lastfmstats_json_is_read(import_contents, read_history):
    scrobble = {"track": "Kite", "artist": "Ash", "album": "", "date": START_TIME * 1000}
    import_contents(json.dumps({"username": "secret-name", "scrobbles": [scrobble]}))
    assert get_play_fields(read_history()) == [("Kite", 0, None, "UNKNOWN")]


def test_apple_music_events_are_joined_into_plays(import_contents, read_history):
    events = [
        (TIDE, START_TIME, 0, "", "PLAY_START"),
        (TIDE, START_TIME, 60, "PLAYBACK_MANUALLY_PAUSED"),
        (TIDE, START_TIME + 300, 20, "SCRUB_BEGIN"),
        (TIDE, START_TIME + 280, 40, "SCRUB_END"),
        (TIDE, START_TIME + 320, 80),
        (TIDE, START_TIME + 320, 80),
        (TIDE, START_TIME + 400, 5, "TRACK_SKIPPED_FORWARDS"),
        (SALT, START_TIME + 405, 9, "PLAYBACK_MANUALLY_PAUSED"),
        (SALT, START_TIME + 90_000, 0, "FAILED_TO_LOAD"),
    ]
    report = import_contents(histories.make_apple_music_export(events[::-1]))
    assert get_play_fields(read_history()) == [
        (TIDE[1], 0, 160, "FINISHED"),
        (TIDE[1], 400, 5, "SKIPPED"),
        (SALT[1], 405, 9, "STOPPED"),
        (SALT[1], 90_000, 0, "ERROR"),
    ]
    assert report.skipped_rows == {"not a play": 2, "repeated in the file": 1}


def test_apple_music_export_without_artists_matches_by_album(import_contents, track_ids):
    row = histories.make_apple_music_row(TIDE, START_TIME) | {"Event Start Timestamp": ""}
    del row["Artist Name"]
    assert import_contents(histories.make_table([row])).matched_play_count == 1


def test_only_youtube_music_plays_are_imported(import_contents, track_ids, read_history):
    video = {"title": "Watched Glass Otters - Salt, Smoke (Official Video)"}
    rows = [
        histories.make_youtube_row(TIDE, START_TIME + 10),
        histories.make_youtube_row(SALT, START_TIME, **video, subtitles=[{"name": "Label"}]),
        *(
            histories.make_youtube_row(BRUME, START_TIME + 500, **fields)
            for fields in (
                {"header": "YouTube"},
                {"details": [{"name": "From Google Ads"}]},
                {"title": "Liked Été"},
                {"titleUrl": "https://www.youtube.com/results?search_query=a"},
                {"subtitles": None},
            )
        ),
    ]
    report = import_contents(json.dumps(rows))
    assert get_play_fields(read_history()) == [
        (SALT[1], 0, 10, "SKIPPED"),
        (TIDE[1], 10, None, "UNKNOWN"),
    ]
    assert report.skipped_rows == {"not music": 2, "not a play": 2, "without a title": 1}


@pytest.mark.parametrize("title", ["Low Tide angesehen", "Vous avez regardé\xa0Low Tide"])
def test_translated_youtube_titles_are_read(title, import_contents, track_ids):
    row = histories.make_youtube_row(TIDE, START_TIME, title=title, header="YouTube\xa0Music")
    assert import_contents(json.dumps([row], ensure_ascii=False)).matched_play_count == 1


@pytest.mark.parametrize("offsets", [(200, 205, 305), (0, 200, 205)], ids=["end", "start"])
def test_rockbox_start_and_end_times_are_distinguished(offsets, import_contents, read_history):
    entries = zip(("A\t1\t200\tL", "B\t2\t240\tS", "C\t3\t100\tL"), offsets, strict=True)
    import_contents(
        "#AUDIOSCROBBLER/1.1\n#TZ/UTC\n#ARTIST\t#ALBUM\t#TITLE\n"
        + "".join(f"Ash\t\t{cells}\t{START_TIME + offset}\t\n" for cells, offset in entries)
    )
    assert get_play_fields(read_history()) == [
        ("A", 0, None, "UNKNOWN"),
        ("B", 200, 5, "SKIPPED"),
        ("C", 205, None, "UNKNOWN"),
    ]


def test_rockbox_track_resumed_after_a_boot_is_not_counted_twice(import_contents, read_history):
    import_contents(
        histories.make_playback_log_export([(SALT, START_TIME - 5, 5), (TIDE, START_TIME, 120)])
        + histories.make_playback_log_export([(TIDE, START_TIME + 1000 - 120)])
    )
    assert get_play_fields(read_history()) == [
        (SALT[1], -5, 5, "UNKNOWN"),
        (TIDE[1], 0, 120, "STOPPED"),
        (TIDE[1], 1000, 80, "FINISHED"),
    ]


def test_long_spotify_rows_are_podcasts_unless_in_the_library(
    import_contents, track_ids, dump_database
):
    episode = ("Talk Show", "Episode 12", "")
    plays = [(episode, 0, 3600), (episode, 4000, 90), (TIDE, 5000, 3600), (BRUME, 9000, 200)]
    export = histories.make_spotify_basic_export(
        [(song, START_TIME + offset, played) for song, offset, played in plays]
    )
    report = import_contents(export)
    assert (report.play_count, report.skipped_rows) == (2, {"not music": 2})
    assert "episode" not in str(dump_database()).lower()
    only_podcast = histories.make_spotify_basic_export([(episode, START_TIME, 3600)])
    assert import_contents(only_podcast).skipped_rows == {"not music": 1}


@pytest.mark.parametrize("word", ["Unknown", "Unbekannt", "Inconnu", "Неизвестно", "不明"])
def test_rhythmbox_placeholder_for_a_missing_tag_is_not_a_name(word, import_contents):
    report = import_contents(histories.make_rhythmbox_export({(word, "Kite", word): 3}))
    assert report.unmatched_songs == ["Kite"]


def test_unmatched_play_is_linked_when_its_track_is_added(engine, import_contents, read_history):
    import_contents(histories.make_lastfm_export(PLAYS))
    (track,) = add_tracks(engine, [Tags("ete (Remastered 2011)", "CAFE BRUME feat. Somebody")])
    assert read_history()[1].track.id == track


def test_spotify_provides_end_reasons_and_durations(import_contents, read_history):
    reasons = ["trackdone", "fwdbtn", "endplay", "logout", "trackerror", "novel"]
    rows = [
        make_spotify_row(BRUME, START_TIME + 500 * n, 20 if n else 80, reason_end=reason)
        for n, reason in enumerate(reasons)
    ]
    rows[0]["reason_start"] = "clickrow"
    import_contents(json.dumps(rows))
    expected_reasons = ["FINISHED", "SKIPPED", "SKIPPED", "STOPPED", "ERROR", "UNKNOWN"]
    assert [entry.ended.name for entry in read_history()] == expected_reasons
    assert [entry.interest for entry in read_history()[:2]] == [1, 0.25]
    assert [entry.chosen_by for entry in read_history()[:2]] == [
        SelectionSource.LISTENER,
        SelectionSource.UNKNOWN,
    ]


def test_private_podcast_and_duplicate_rows_are_skipped_and_counted(import_contents, dump_database):
    private = make_spotify_row(("Hush", "Hush", ""), START_TIME, incognito_mode=True)
    podcast = make_spotify_row((None, None, None), START_TIME, episode_name="Talk")
    report = import_contents(
        json.dumps(
            [
                private,
                podcast,
                make_spotify_row(TIDE, START_TIME),
                make_spotify_row(TIDE, START_TIME),
            ]
        )
    )
    assert report.play_count == 1
    assert report.skipped_rows == {"private": 1, "not music": 1, "repeated in the file": 1}
    assert "hush" not in str(dump_database()).lower()


@pytest.mark.parametrize("unit", [1, 1000])
def test_offline_plays_use_the_offline_timestamp(unit, import_contents, read_history):
    import_contents(
        json.dumps(
            [
                make_spotify_row(
                    TIDE, START_TIME + 9000, offline=True, offline_timestamp=START_TIME * unit
                )
            ]
        )
    )
    assert read_history()[0].started_at == START_TIME


def test_plays_that_end_in_one_minute_keep_their_order(import_contents, read_history):
    plays = [
        (TIDE, START_TIME, 5),
        (SALT, START_TIME + 5, 30),
        (TIDE, START_TIME + 35, 5),
        (BRUME, START_TIME + 40, 70),
    ]
    import_contents(histories.make_spotify_basic_export(plays))
    assert [(entry.started_at, entry.played) for entry in read_history()] == [
        (start - 5, played) for _, start, played in plays
    ]


def test_scrobbles_without_a_valid_date_are_skipped(import_contents):
    text = histories.make_lastfm_with_header_export(
        [(TIDE, 1), (TIDE, 40_000), (SALT, START_TIME), (TIDE, 2**33)]
    )
    report = import_contents(text + ",,Glass Otters,,,,Now Playing,\n")
    assert (report.play_count, report.skipped_rows) == (1, {"without a true date": 4})


@pytest.mark.parametrize(
    "date_text",
    [
        *("2024-03-25T18:04:00Z", "2024-03-25 20:04+02:00", "25/03/2024 18:04", "25.03.24 18:04"),
        *("3/25/2024 6:04 PM", "March 25, 2024 at 6:04pm", "2024/03/25 18:04:00 UTC"),
        *("25. 3. 2024 18:04", "25.3.2024 18.04.00"),
        *("1711389840", "1711389840000", "45376.752778"),
    ],
)
def test_spreadsheet_date_formats_are_parsed(date_text, import_contents, read_history):
    import_contents(f"My scrobbles\n\nARTIST;Title;Date\nGlass Otters;Low Tide;{date_text}\n")
    assert read_history()[0].started_at == START_TIME + 20 * 86400


@pytest.mark.parametrize("day", ["{}. 3. 2024", "{} 03 2024", "{} / 3 / 2024"])
def test_day_first_order_is_detected_from_the_whole_column(day, import_contents, read_history):
    import_contents("".join(f"Glass Otters,,Low Tide,{day.format(n)} 18:04\n" for n in (5, 25)))
    assert [play.started_at for play in read_history()] == [START_TIME, START_TIME + 20 * 86400]


def test_tab_separated_table_with_an_unnamed_first_column(import_contents):
    assert (
        import_contents(
            histories.make_lastfm_numbered_export(PLAYS[:2]).replace(",", "\t"), suffix=".csv"
        ).play_count
        == 2
    )


def test_nul_padded_names_match(import_contents, track_ids):
    padded = [
        (("Glass Otters\0", " Low Tide\0\0", ""), START_TIME),
        (("A\0", "B\0", ""), START_TIME),
    ]
    report = import_contents(histories.make_listenbrainz_export(padded))
    assert (report.matched_play_count, report.unmatched_songs) == (1, ["A - B"])


def test_rockbox_local_times_and_skips_are_converted(import_contents, read_history, set_time_zone):
    plays = [
        (TIDE, START_TIME, "S"),
        (SALT, START_TIME + 10),
        (TIDE, START_TIME + 900, "S"),
        (TIDE, 0),
    ]
    set_time_zone("EET-2")
    report = import_contents(histories.make_rockbox_export(plays, "UNKNOWN"))
    assert [entry.started_at + 7200 - START_TIME for entry in read_history()] == [0, 10, 900]
    assert [entry.interest for entry in read_history()] == [0.05, 1, 0.25]
    assert report.skipped_rows == {"without a true date": 1}


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    "make_export",
    [
        histories.make_itunes_export,
        histories.make_rhythmbox_export,
        histories.make_strawberry_export,
        histories.make_clementine_export,
    ],
)
def test_imported_counts_create_no_plays(
    make_export, is_zipped, engine, import_contents, track_ids
):
    report = import_contents(
        make_zip({"library.db": make_export(COUNTS)}) if is_zipped else make_export(COUNTS)
    )
    assert (
        report.counts_row_count,
        report.matched_counts_row_count,
        engine.history.count_plays(),
    ) == (3, 2, 0)
    with engine.store.read_transaction() as db:
        rows = db.execute("SELECT track_id, plays, rating, last_played FROM totals").fetchall()
    assert rows[:2] == [(track_ids[0], 12, 4, START_TIME), (track_ids[1], 3, 4, START_TIME)]
    assert sorted(
        song.play_count for song in engine.history.statistics.get_song_stats().values()
    ) == [3, 7, 12]


def test_a_database_in_wal_mode_is_read_from_a_zip(import_contents, tmp_path):
    path = tmp_path / "strawberry.db"
    path.write_bytes(histories.make_strawberry_export(COUNTS))
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    assert import_contents(make_zip({path.name: path.read_bytes()})).counts_row_count == 3


@pytest.mark.parametrize(
    "make_export",
    [
        histories.make_itunes_export,
        histories.make_strawberry_export,
        histories.make_clementine_export,
    ],
)
def test_player_playlists_are_imported(make_export, engine, import_contents, track_ids):
    import_contents(make_export(COUNTS, PLAYLISTS))
    (playlist,) = engine.playlists.list_playlists()
    assert (playlist.name, playlist.track_ids) == ("Rain", track_ids[::-1])
    assert playlist.entries[1].title == "Été"


def test_different_playlists_with_the_same_name_are_both_kept(engine, import_contents, track_ids):
    export = histories.make_itunes_export(COUNTS, [("Rain", [TIDE]), ("Rain", [SALT])])
    import_contents(export, export)
    assert [playlist.entries for playlist in engine.playlists.list_playlists()] == [
        track_ids[:1],
        track_ids[1:],
    ]


def test_rhythmbox_playlists_resolve_by_path(engine, import_contents):
    uri = "file:///music/Low%20Tide.ogg"
    ids = engine.tracks.save_tracks({uri: Tags("Anything")}, Origin.FILE)
    import_contents(
        f"""<rhythmdb-playlists><playlist name="Top" type="automatic"/>
        <playlist name="Rain" type="static"><location>{uri}</location></playlist>
        </rhythmdb-playlists>"""
    )
    assert [
        (playlist.name, playlist.entries) for playlist in engine.playlists.list_playlists()
    ] == [("Rain", [ids[uri]])]


def test_table_without_timestamps_is_a_playlist(engine, import_contents, track_ids):
    report = import_contents(
        "Artist,Title,Date,Time\nGlass Otters,Low Tide,2011,3:20\n", suffix=".csv"
    )
    assert (report.play_count, engine.playlists.list_playlists()[0].entries) == (0, track_ids[:1])


def test_tab_separated_text_file_is_a_playlist(engine, import_contents, track_ids):
    text = "Name\tArtist\tTime\tLast Played\rLow Tide\tGlass Otters\t200\t3/5/24, 6:04 PM\r"
    report = import_contents(text.encode("utf-16"), suffix=".txt")
    assert (report.play_count, engine.playlists.list_playlists()[0].entries) == (0, track_ids[:1])


def test_zip_and_its_unpacked_directory_import_the_same_data(
    engine, import_contents, track_ids, tmp_path
):
    track = {"trackName": "Low Tide", "artistName": "Glass Otters"}
    members = {
        "MyData/StreamingHistory_music_0.json": histories.make_spotify_basic_export(PLAYS),
        "MyData/StreamingHistory_podcast_0.json": '[{"endTime": "", "msPlayed": 1}]',
        "MyData/Playlist1.json": json.dumps(
            {"playlists": [{"name": "R", "items": [{"track": track}]}]}
        ),
        "MyData/Userdata.json": '{"username": "secret-name"}',
        "MyData/Inferences.csv": "a,b\n1,2\n",
        "MyData/Notes.txt": "Read\tme\n",
        "MyData/._Playlist1.json": "\0\5",
        "MyData/Read Me First.pdf": "%PDF",
    }
    first = import_contents(make_zip(members))
    assert (first.play_count, first.playlist_count, len(first.skipped_files)) == (3, 1, 3)
    directory = tmp_path / "MyData"
    directory.mkdir()
    for name, content in members.items():
        (tmp_path / name).write_text(content)
    second = engine.importer.import_paths([directory])
    assert (second.play_count, second.duplicate_count, len(engine.playlists.list_playlists())) == (
        0,
        3,
        1,
    )
    assert engine.importer.is_export_directory(directory)
    (directory / "song.FLAC").touch()
    assert not engine.importer.is_export_directory(directory)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_exported_history_round_trips(name, engine, read_history, tmp_path):
    names = [Tags("=1+1", "'=Ash", 'A "b",\nc', duration=100.5), Tags("-", "Ёж; Elm"), Tags("Bare")]
    first, second, third = add_tracks(engine, names)
    repeated_play = Play(
        first, START_TIME + 0.25, 3.5, EndReason.SKIPPED, SelectionSource.SEGUE, "mpd"
    )
    engine.history.add_plays(
        [
            repeated_play,
            repeated_play,
            Play(second, START_TIME + 9),
            Play(third, START_TIME + 500, 0.0),
        ]
    )

    def get_fields(entries):
        return [
            (
                entry.track.tags,
                entry.started_at,
                entry.played,
                entry.ended,
                entry.chosen_by,
                entry.source,
            )
            for entry in entries
        ]

    before = get_fields(read_history())
    engine.history.export_plays(tmp_path / name)
    assert name != "log.csv" or ",=" not in (tmp_path / name).read_text()
    assert engine.importer.import_paths([tmp_path / name]).duplicate_count == 4
    other_engine = type(engine)(tmp_path / "elsewhere")
    other_engine.importer.import_paths([tmp_path / name])
    assert get_fields(next(other_engine.history.iter_batches())) == before
    other_engine.close()
