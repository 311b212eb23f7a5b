"""The newest export of a player's counts is used, in any import order."""

import plistlib
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import permutations

import pytest

# Each export is a list of (title, play count, stars, last played).
OLD = [("Tide", 3, 2, 1_500_000_000)]
MIDDLE = [("Tide", 20, 3, 1_600_000_000)]
NEW = [("Tide", 40, 5, 1_720_000_000)]


def build_rhythmbox(rows):
    entries = "".join(
        f'<entry type="song"><title>{title}</title><artist>Otters</artist>'
        f"<play-count>{plays}</play-count><rating>{stars}</rating>"
        f"<last-played>{last_played}</last-played></entry>"
        for title, plays, stars, last_played in rows
    )
    return f'<?xml version="1.0"?><rhythmdb version="2.0">{entries}</rhythmdb>'


def build_itunes(rows):
    tracks = {}
    for track_id, (title, plays, stars, last_played) in enumerate(rows, 1):
        track = {"Name": title, "Artist": "Otters", "Play Count": plays, "Rating": stars * 20}
        if last_played:
            track["Play Date UTC"] = datetime.fromtimestamp(last_played, UTC).replace(tzinfo=None)
        tracks[str(track_id)] = track | {"Track ID": track_id}
    return plistlib.dumps({"Major Version": 1, "Tracks": tracks})


def build_strawberry(rows, location_column="url"):
    with closing(sqlite3.connect(":memory:")) as db:
        columns = f"title, playcount, rating, lastplayed, artist, {location_column}"
        db.execute(f"CREATE TABLE songs ({columns})")
        db.executemany("INSERT INTO songs VALUES (?, ?, ? / 5.0, ?, 'Otters', '')", rows)
        db.commit()
        return db.serialize()


def build_clementine(rows):
    return build_strawberry(rows, "filename")


def get_imported_counts(engine):
    with engine.store.read_transaction() as db:
        query = """SELECT plays, totals.rating FROM totals JOIN tracks ON tracks.id = track_id
            WHERE title = 'Tide' ORDER BY plays"""
        return db.execute(query).fetchall()


@pytest.mark.parametrize(
    "build_export", [build_rhythmbox, build_itunes, build_strawberry, build_clementine]
)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("command_count", [1, 2])
@pytest.mark.parametrize(
    "exports",
    [
        pytest.param((OLD, NEW), id="played-since"),
        pytest.param(([("Tide", 3, 2, 0)], [("Tide", 40, 5, 0)]), id="undated"),
        pytest.param(([("Tide", 90, 2, 1_500_000_000)], NEW), id="count-reset"),
        pytest.param(
            ([("Tide", 40, 2, 1_720_000_000)], [*NEW, ("Salt", 1, 1, 1_730_000_000)]),
            id="rating-changed",
        ),
    ],
)
def test_newest_export_is_used(engine, import_contents, build_export, step, command_count, exports):
    files = [build_export(rows) for rows in exports[::step]]
    if command_count == 1:
        import_contents(*files)
    else:
        for file in files:
            import_contents(file)
    assert get_imported_counts(engine) == [(40, 5)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_undo_selects_newest_remaining_export(engine, import_contents, order):
    exports = [OLD, MIDDLE, NEW]
    import_ids = {
        index: import_contents(build_rhythmbox(exports[index])).import_id for index in order
    }
    for index, expected in ((2, [(20, 3)]), (0, [(20, 3)]), (1, [])):
        engine.importer.undo_import(import_ids[index])
        assert get_imported_counts(engine) == expected


def test_duplicate_entries_of_one_export_are_all_kept(engine, import_contents):
    import_contents(build_rhythmbox(OLD + NEW))
    import_contents(build_rhythmbox(MIDDLE))
    assert get_imported_counts(engine) == [(3, 2), (40, 5)]
