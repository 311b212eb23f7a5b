import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import BadInputError
from engine.parsing.uris import TimeRange
from engine.scanning.cue import compute_time_ranges, parse_cue_sheet

SHEET = """REM COMMENT "a ripper"
PERFORMER "Ash"
TITLE "Harbour"
FILE "my rip.wav" WAVE
  TRACK 01 AUDIO
    TITLE "The "Low" Tide"
    INDEX 00 00:00:00
    INDEX 01 00:00:32
  TRACK 02 AUDIO
    TITLE "Gull"
    PERFORMER "Elm"
    INDEX 00 03:08:00
    INDEX 01 03:10:00
    INDEX 02 04:00:00
  TRACK 03 MODE1/2352
    INDEX 01 101:00:74
"""


def test_pregaps_and_data_tracks_are_not_tracks():
    ranges = compute_time_ranges(parse_cue_sheet(SHEET), 7000)
    assert [(track.tags["title"], track.tags["artist"], each) for track, each in ranges] == [
        ('The "Low" Tide', "Ash", TimeRange(0.426, 190)),
        ("Gull", "Elm", TimeRange(190, 6060.986)),
    ]
    assert compute_time_ranges(parse_cue_sheet(SHEET), 400)[-1][1] == TimeRange(190)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n\r\n"),
        ("\n", " \r"),
        ("INDEX 01 ", "index\t1\t"),
        ('"my rip.wav" WAVE', "my rip.wav FLAC"),
        ('"my rip.wav" WAVE', '"my rip.wav"'),
        ('"Gull"', "Gull"),
        ('"Gull"', "“Gull”"),
        ('"Gull"', '"Gull'),
        ('"Gull"', '"Gull"\nREM TITLE "Old"\nREM INDEX 01 00:00:01'),
        ("03:10:00", "3:10"),
    ],
)
def test_spelling_does_not_change_the_tracks(old, new):
    assert parse_cue_sheet(SHEET.replace(old, new)) == parse_cue_sheet(SHEET)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("03:10:00", "soon", "line 13: INDEX '01 soon'"),
        ("03:10:00", "00:00:01", "track 2 does not start after"),
        ("INDEX 01 101:00:74", "", "track 3 has no INDEX 01"),
        ("TRACK 02", "TRACK two", "line 9: TRACK 'two AUDIO'"),
        (SHEET, "<html>", "no TRACK line"),
        (SHEET, "TRACK 1\n" * 1000, "limit of 999 tracks"),
    ],
    ids=range(6),
)
def test_error_names_its_cause(old, new, message):
    with pytest.raises(BadInputError, match=message):
        parse_cue_sheet(SHEET.replace(old, new))


@given(st.lists(st.sampled_from(SHEET.splitlines()) | st.text(max_size=5), max_size=30))
def test_any_sheet_gives_nonempty_ranges_or_an_error(lines):
    try:
        ranges = compute_time_ranges(parse_cue_sheet("\n".join(lines)), 7000)
    except BadInputError:
        return
    assert all(end is None or start < end for _, (start, end) in ranges)
