"""The SQL of track matching. Each `find_` function omits placeholders and keys with no track."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from engine.library.matching.candidates import Candidate

type CandidatesByKey = dict[str, list[Candidate]]

_FILE_KEY_JOIN = "tracks ON file_key = requested.value"


def find_by_uri(db: sqlite3.Connection, uris: Iterable[str]) -> CandidatesByKey:
    return _find_candidates(db, "tracks ON uri = requested.value", uris)


def find_ranges_by_file_uri(db: sqlite3.Connection, uris: Iterable[str]) -> CandidatesByKey:
    """Return the cue sheet tracks of each file."""
    join = "tracks ON uri > requested.value || '#t=' AND uri < requested.value || '#t>'"
    return _find_candidates(db, join, uris)


def select_range_ids(db: sqlite3.Connection, track_ids: Iterable[int]) -> set[int]:
    """Return those of `track_ids` that are cue sheet tracks."""
    query = """SELECT tracks.id FROM json_each(?) CROSS JOIN tracks ON tracks.id = value
        WHERE instr(uri, '#t=')"""
    return {track_id for (track_id,) in db.execute(query, (json.dumps(list(track_ids)),))}


def find_by_file_key(db: sqlite3.Connection, file_keys: Iterable[str]) -> CandidatesByKey:
    return _find_candidates(db, _FILE_KEY_JOIN, file_keys)


def has_scanned_files(db: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM tracks WHERE uri > 'file:' AND uri < 'file;' AND origin = 'file' LIMIT 1"
    return bool(db.execute(query).fetchone())


def find_scanned_by_file_key(db: sqlite3.Connection, file_keys: Iterable[str]) -> CandidatesByKey:
    return _find_candidates(db, f"{_FILE_KEY_JOIN} AND origin = 'file'", file_keys)


def find_by_file_key_in_directories(
    db: sqlite3.Connection, file_keys: Iterable[str], directory_ids: Iterable[int]
) -> CandidatesByKey:
    join = f"{_FILE_KEY_JOIN} AND directory_id IN ({', '.join(map(str, directory_ids))})"
    return _find_candidates(db, join, file_keys)


def find_by_song_key(db: sqlite3.Connection, song_keys: Iterable[str]) -> CandidatesByKey:
    join = "songs ON songs.key = requested.value CROSS JOIN tracks ON base_song_id = songs.id"
    return _find_candidates(db, join, song_keys)


def find_by_title_key(db: sqlite3.Connection, title_keys: Iterable[str]) -> CandidatesByKey:
    # A song key starts with its title key and a tab.
    join = """songs ON songs.key >= requested.value || char(9)
        AND songs.key < requested.value || char(10) CROSS JOIN tracks ON base_song_id = songs.id"""
    return _find_candidates(db, join, title_keys)


def list_music_directories(db: sqlite3.Connection) -> list[str]:
    return [os.fsdecode(path) for (path,) in db.execute("SELECT path FROM folders")]


def list_track_directories(db: sqlite3.Connection) -> list[tuple[int, str]]:
    """Return the id and URI of each directory that contains tracks."""
    return db.execute("SELECT id, key FROM directories").fetchall()


def _find_candidates(db: sqlite3.Connection, join: str, keys: Iterable[str]) -> CandidatesByKey:
    candidates = defaultdict(list)
    for row in db.execute(
        f"""SELECT requested.value, tracks.id, song_id, available * (1 + (origin = 'file')), uri,
            artist, title, album, album_artist, duration
        FROM json_each(?) AS requested CROSS JOIN {join} WHERE origin != 'placeholder'""",
        (json.dumps(sorted(set(keys))),),
    ):
        candidates[row[0]].append(Candidate(*row[1:]))
    return candidates
