import json
import os
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import BadInputError, CancelledError
from engine.importing import batch
from engine.importing.formats import input_files
from tests.support import histories
from tests.support.histories import (
    HISTORY_BUILDERS,
    SALT,
    START_TIME,
    TIDE,
    make_spotify_export,
    make_spotify_row,
    make_zip,
)

PLAYS = [(TIDE, START_TIME), (SALT, START_TIME + 300)]
COUNTS = {TIDE: 2, SALT: 3}
ENTITIES = '<?xml version="1.0"?><!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'
SEGUE_CSV = "started_at,artist,title,played,ended,source\n2024-03-05T18:04:00,A,B,3.5,skipped,mpd\n"
INVALID_FILES = {
    "empty": (b"", "empty"),
    "empty array": ("[]", "empty"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a listening history"),
    "other JSON": ('{"name": "x"}', "not a listening history"),
    "truncated JSON": (make_spotify_export(PLAYS)[:-40], "cut short"),
    "truncated lines": (histories.make_listenbrainz_export(PLAYS)[:-20], "line 2"),
    "truncated table": (histories.make_lastfm_export(PLAYS)[:-9], "line 2"),
    "truncated log": (histories.make_rockbox_export(PLAYS)[:-15], "line 5"),
    "truncated plist": (histories.make_itunes_export(COUNTS)[:-50], "truncated"),
    "truncated XML": (histories.make_rhythmbox_export(COUNTS)[:-50], "cut short"),
    "truncated database": (histories.make_strawberry_export(COUNTS)[:5000], "cannot be read"),
    "truncated zip": (make_zip({"a.json": make_spotify_export(PLAYS)})[:-30], "truncated"),
    "truncated file in a zip": (make_zip({"a.json": make_spotify_export(PLAYS)[:-40]}), "a.json"),
    "zip without history": (make_zip({"a.json": "{}"}), "no history"),
    "wrong type": (json.dumps([make_spotify_row(TIDE, START_TIME, ms_played="long")]), "ms_played"),
    "deep JSON": (make_spotify_export(PLAYS)[:-2] + ', "x":' + "[" * 100_000, "nested"),
    "deep plist": ("<plist><key>Tracks</key>" + "<array>" * 1000, "nested"),
    "XML entities": (ENTITIES + "<rhythmdb>&b;</rhythmdb>", "entities"),
    "plist entities": (ENTITIES + "<plist><key>Tracks</key>&b;</plist>", "entities"),
    "day or month": ("A,B,C,05/03/2024 18:04\n", "day or its month"),
    "no such day": ("A,B,C,31 Feb 2024 18:04\n", "not a date"),
    "named zone": ("Artist,Title,Date\nA,B,2024-03-05 18:04 CET\n", "line 2.*YYYY-MM-DD HH:MM"),
    "year last": ("Artist,Title,Date\nA,B,Tue Mar 5 18:04:00 2024\n", "line 2.*not a date"),
    "truncated playback log": (histories.make_playback_log_export(PLAYS) + "170:20", "line 4"),
    "truncated pages": (histories.make_lastfm_json_export(PLAYS)[:-9], "cut short"),
    "played time": (histories.make_apple_music_export(PLAYS).replace("0,Low", "x,Low"), "line 2"),
    "Takeout language": (histories.make_youtube_export(PLAYS).replace("Watched", "X"), "language"),
    "Takeout HTML": ("<html><head><style>.mdl-grid {}</style>", "select JSON"),
    "NaN seconds": (SEGUE_CSV.replace("3.5", "nan"), "line 2"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_error_names_file_and_cause_and_changes_nothing(
    name, import_contents, dump_database
):
    content, cause = INVALID_FILES[name]
    before = dump_database()
    with pytest.raises(BadInputError, match=f"export-1.*{cause}") as error:
        import_contents(make_spotify_export(PLAYS), content)
    assert "\n" not in str(error.value)
    assert dump_database() == before


def test_spreadsheet_error_suggests_csv(import_contents):
    with pytest.raises(BadInputError, match="save it as CSV"):
        import_contents(make_zip({"xl/workbook.xml": "<workbook/>"}), suffix=".xlsx")


def test_paths_that_are_not_exports_are_rejected(engine, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "absent", tmp_path / "pipe", tmp_path, engine.paths.database_path):
        with pytest.raises(BadInputError, match=path.name):
            engine.importer.import_paths([path])


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (input_files, "MAX_UNPACKED_BYTES"),
        (input_files, "MAX_FILE_COUNT"),
        (batch, "MAX_ROW_COUNT"),
    ],
)
def test_limits_are_enforced(module, limit, import_contents, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(BadInputError, match="limit"):
        import_contents(make_zip({"a.json": make_spotify_export(PLAYS), "b.json": "[]"}))


def test_oversized_file_is_rejected_without_reading_it(engine, tmp_path):
    with (tmp_path / "huge").open("w") as file:
        file.write(make_spotify_export(PLAYS))
        file.truncate(input_files.MAX_FILE_BYTES + 1)
    with pytest.raises(BadInputError, match="limit of 512 MB"):
        engine.importer.import_paths([tmp_path / "huge"])


def test_cancelling_at_any_step_changes_nothing(import_contents, dump_database):
    before = dump_database()
    for step_count in count():

        def cancel_after_steps(*_, remaining_steps=iter(range(step_count))):  # noqa: B008
            if next(remaining_steps, None) is None:
                raise CancelledError

        try:
            import_contents(
                make_spotify_export(PLAYS),
                histories.make_itunes_export(COUNTS),
                progress=cancel_after_steps,
            )
            break
        except CancelledError:
            assert dump_database() == before
    assert step_count >= 5


SAMPLES = [
    *(make_export(PLAYS).encode() for make_export in HISTORY_BUILDERS),
    *(
        histories.make_itunes_export(COUNTS, [("Rain", [TIDE])]),
        histories.make_rhythmbox_export(COUNTS).encode(),
    ),
    *(
        histories.make_strawberry_export(COUNTS, [("Rain", [TIDE])]),
        make_zip({"a.json": make_spotify_export(PLAYS)}),
    ),
    SEGUE_CSV.encode(),
]
SPLICES = [b"9" * 30, b"-", b"e999", b"\\u0000", b"\\ud800", b"null", b'"', b"\n", b",", b"nan"]


@pytest.mark.parametrize("sample_index", range(len(SAMPLES)))
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_mutated_file_is_imported_or_raises_bad_input_error(
    sample_index, data, engine, import_contents
):
    content = bytearray(SAMPLES[sample_index])
    random = data.draw(st.randoms(use_true_random=True))
    offsets = [offset for offset, byte in enumerate(content) if byte]
    for splice in data.draw(st.lists(st.sampled_from(SPLICES) | st.binary(max_size=2), max_size=3)):
        offset = random.choice(offsets)
        content[offset : offset + random.choice([0, len(splice)])] = splice
    before = engine.history.count_plays()
    try:
        added_count = import_contents(bytes(content)).play_count
    except BadInputError:
        added_count = 0
    assert engine.history.count_plays() == before + added_count
