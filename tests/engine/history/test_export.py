import csv
import json

import msgspec
import pytest

from engine.history import queries
from engine.history.play import EndReason, Play, SelectionSource
from engine.library.track import Tags
from tests.support.histories import START_TIME
from tests.support.library import add_tracks


@pytest.fixture
def expected_rows(engine, read_history):
    """Add more than one batch of plays, and return them as `to_exported_plays` converts them."""
    tags = [Tags('null, "x"', "Ёж", "A\nB", duration=100.5), Tags("Bare"), Tags("Late")]
    first, second, third = add_tracks(engine, tags)
    plays = [
        Play(first, START_TIME + 0.25, 3.5, EndReason.SKIPPED, SelectionSource.SEGUE, "a,b"),
        *[Play(second, START_TIME + 9)] * queries._BATCH_SIZE,
        Play(third, START_TIME + 500, 0.0),
    ]
    engine.history.add_plays(plays)
    return msgspec.to_builtins(engine.history.to_exported_plays(read_history()))


def test_json_exports_have_every_field(engine, expected_rows, tmp_path):
    engine.history.export_plays(tmp_path / "log.jsonl")
    lines = (tmp_path / "log.jsonl").read_bytes().splitlines()
    assert list(map(json.loads, lines)) == expected_rows
    assert json.loads(b"".join(engine.history.iter_json_chunks())) == expected_rows


def test_csv_export_has_every_field(engine, expected_rows, tmp_path):
    engine.history.export_plays(tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    start_times = [row.pop("started_at") for row in rows]
    assert start_times[:2] == ["2024-03-05T18:04:00.250000+00:00", "2024-03-05T18:04:09+00:00"]
    assert rows == [
        {key: "" if row[key] is None else str(row[key]) for key in rows[0]} for row in expected_rows
    ]


def test_play_beyond_the_year_9999_is_exported(engine, track_ids, tmp_path):
    engine.history.add_plays([Play(track_ids[0], 1e12)])
    engine.history.export_plays(tmp_path / "log.csv")
    assert "\n33658-09-27T01:46:40" in (tmp_path / "log.csv").read_text()


def test_empty_history_is_an_empty_json_array(engine):
    assert b"".join(engine.history.iter_json_chunks()) == b"[]"
