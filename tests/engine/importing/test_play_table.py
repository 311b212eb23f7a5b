"""A table is a history, a playlist or an error, depending on its headings and its values."""

import pytest

from engine.errors import BadInputError
from tests.support.histories import START_TIME, make_zip

SONG = "Glass Otters,Low Tide"


@pytest.mark.parametrize(
    "text",
    [
        f"Track,Artist,Title,Timestamp\n1,{SONG},2024-03-05 18:04",
        f"Track,Artist,Name,Listened On\n1/12,{SONG},2024-03-05 18:04",
        f"Artist,Song,Date Added,Time Played\n{SONG},2020-01-01 10:00,2024-03-05 18:04",
        f"Artist,Title,Date,Time\n{SONG},2024-03-05,18:04\nTotal,1,,",
        f'Artist,Title,Day,Time\n{SONG},"March 5, 2024",6:04 PM',
        f"Artist,Title,Date,Time\n{SONG},45356,18:04",
        f'Artist,Title,Date\n,,[ms]\n{SONG},"{START_TIME * 1000:,}"',
        f"uts,utc_time,artist,track\n{START_TIME}.0,2024-03-05 18:05,{SONG}",
        f'started_at,artist,title,duration\n{START_TIME},{SONG},"1,200.5"\nTotal,,,1200.5',
        f"Artist,Title,Track ID,ts\n{SONG},1500000000,{START_TIME}",
        f"artist,track,timeHuman,timeMs,event\n{SONG},2024-03-05 19:04,{START_TIME}000,scrobble\n"
        f"{SONG},2024-03-05 19:05,{START_TIME + 60}000,love",
        f"artistName,trackName,endTime,msPlayed\n{SONG},2024-03-05 18:07,180000",
        f"Исполнитель,Название,Время\n{SONG},05.03.2024 18:04",
        f"Path,Played At\n/Music/Glass Otters/Harbour/01 Low Tide.mp3,{START_TIME}",
        f"{START_TIME}\tLow Tide\tGlass Otters\tHarbour\t\t\t",
        "Ash,,Now Playing,\nGlass Otters,,Low Tide,05 Mar 2024 18:04",
    ],
)
def test_table_with_play_times_is_a_history(text, engine, import_contents, track_ids, read_history):
    import_contents(text, suffix=".csv")
    assert [(play.track.id, play.started_at) for play in read_history()] == [
        (track_ids[0], START_TIME)
    ]
    assert engine.playlists.list_playlists() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Artist,Title,Played At\n{SONG},2024-03-05 18:04", ("table of plays", "table")),
        (f"uts,artist,track\n{START_TIME},{SONG}", ("Last.fm", "lastfm")),
        (f"Artist,Track,Date#name\n{SONG},{START_TIME}000", ("Last.fm", "lastfm")),
        ("Glass Otters,,Low Tide,05 Mar 2024 18:04", ("Last.fm", "lastfm")),
    ],
)
def test_only_a_lastfm_table_is_reported_as_lastfm(text, expected, import_contents, read_history):
    (format_name,) = import_contents(text, suffix=".csv").files.values()
    assert (format_name, read_history()[0].source) == expected


def test_consecutive_morning_times_are_not_durations(import_contents):
    rows = "".join(f"{SONG},2024-03-05,8:{minute}\n" for minute in (10, 14, 18))
    assert import_contents(f"Artist,Title,Date,Time\n{rows}", suffix=".csv").play_count == 3


@pytest.mark.parametrize(
    ("header", "first_cells", "second_cells"),
    [
        ("Date,Time", "2019-05-03,3:45", "2021-11-20,4:10"),
        ("Date,Time", "2019-05-03,03:45:00", "2021-11-20,04:10:00"),
        ("Date,Time", "2019-05-03,3:45", "2019-05-03,4:10"),
        ("Date,Time", "1973-03-01,23:31", "1975-09-12,13:32"),
        ("Date,Length", "2019-05-03,18:45", "2021-11-20,14:10"),
        ("Date", "2019-05-03T00:00:00Z", "2021-11-20T00:00:00Z"),
        ("Added At", "2024-03-05T18:04:00Z", "2024-03-05T18:09:00Z"),
        ("Zuletzt gespielt", "05.03.24 18:04", "05.03.24 18:09"),
        ("Apple ID,Size", "1440857781,1200000000", "1440857782,1200000001"),
        ("Time,Comment", "215.306122,live at 20:30", "198.112233,cut at 3:10"),
    ],
)
def test_other_dates_and_times_leave_a_playlist(header, first_cells, second_cells, import_contents):
    text = f"Artist,Title,{header}\n{SONG},{first_cells}\nAsh,Kite,{second_cells}\n"
    report = import_contents(text, suffix=".csv")
    assert (report.play_count, report.entry_count) == (0, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"Artist,Title,Moment\n{SONG},2024-03-05 18:04", "not recognized: 'Moment'"),
        (f"Artist,Title,X\n{SONG},{START_TIME}", "not recognized: 'X'"),
        (f"Band,Tune,Played At\n{SONG},2024-03-05 18:04", "not recognized: 'Band', 'Tune'"),
        (f"Band,Tune,Disc,When\n{SONG},,2024-03-05 18:04", "'Band', 'Tune', 'Disc'"),
        ("Artist,Track,Date\nAsh,1,2024-03-05 18:04", "not recognized: 'Track'"),
        (f"2024-03-05 18:04,{SONG}", "not recognized: 1, 2, 3"),
        (f"Artist,Title,Date Played\n{SONG},20240305", "'Date Played'.*time of day"),
        (f"Artist,Title,Date,Time\n{SONG},2024-03-05,08:04", "'Time' may be a time of day"),
        (f"Artist,Title,Played At\n{SONG},18:04", "'Played At'.*its date"),
        (f'Artist,Title,When\n{SONG},"March 5, 6:04 PM"', "line 2.*not a date"),
        (f"Artist,Title,When\n{SONG},18:04 25/03/2024", "line 2.*not a date"),
        (f"Artist,Title,Date\n{SONG},1.70966E+12", "line 2.*not a date"),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ""])
def test_unidentified_columns_are_named(text, cause, suffix, import_contents, dump_database):
    before = dump_database()
    with pytest.raises(BadInputError, match=cause):
        import_contents(text, suffix=suffix)
    assert dump_database() == before


def test_zip_with_only_an_unreadable_table_names_its_columns(import_contents):
    with pytest.raises(BadInputError, match=r"a\.csv: .*'Band', 'Tune'"):
        import_contents(make_zip({"a.csv": f"Band,Tune,When\n{SONG},2024-03-05 18:04"}))


def test_history_cannot_be_opened_as_a_playlist(engine, tmp_path):
    (tmp_path / "plays.csv").write_text(f"Artist,Title,Played At\n{SONG},2024-03-05 18:04")
    with pytest.raises(BadInputError, match="it is a history"):
        engine.playlists.read_playlist_file(tmp_path / "plays.csv")


@pytest.mark.parametrize(
    ("last_row", "entry_count"),
    [
        *(("Total,,3:20", 1), (",TOTAL:,3:20", 1), ("Summe,1 Titel,3:20", 1)),
        *(("Ash,Total,3:20", 2), ("Total,Kite,3:20", 2), ("Sum 41,Kite,3:20", 2)),
    ],
)
def test_total_row_is_not_a_playlist_entry(last_row, entry_count, import_contents):
    text = f"Artist,Title,Length\n{SONG},3:20\n{last_row}\n"
    assert import_contents(text, suffix=".csv").entry_count == entry_count
