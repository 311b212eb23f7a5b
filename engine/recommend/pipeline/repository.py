"""The queries for what the filters need beyond the dataset."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import numpy as np

from engine.library.works import WorkTrack, group_movements
from engine.recommend.arrays import Array, Ints

FEEDBACK_DTYPE = np.dtype([("kind", "O"), ("track", "i4"), ("given_at", "f8"), ("playlist", "i8")])


def read_feedback(connection: sqlite3.Connection, track_count: int) -> Array:
    """Return the feedback on track ids below `track_count`, oldest first."""
    query = """SELECT kind, track_id, given_at, ifnull(playlist_id, 0) FROM feedback
        WHERE track_id < ? ORDER BY given_at, id"""
    return np.array(connection.execute(query, (track_count,)).fetchall(), FEEDBACK_DTYPE)


def read_works(connection: sqlite3.Connection, track_count: int) -> Ints:
    """Return a work number for each track id, or 0."""
    works = np.zeros(track_count, np.int32)
    # Picard gives every song a work, so those that cannot be a movement are not even loaded.
    query = """SELECT iif(album_id, album_id, -artist_id), id, song_id, title, work FROM tracks
        WHERE work != '' AND (work != title OR work GLOB '*[-:.–—：]*') AND +id < ?"""
    tracks_by_album = defaultdict(list)
    for album_id, *fields in connection.execute(query, (track_count,)):
        tracks_by_album[album_id].append(WorkTrack(*fields))
    groups = chain.from_iterable(map(group_movements, tracks_by_album.values()))
    for number, track_ids in enumerate(groups, 1):
        works[track_ids] = number
    return works


def read_directory_uris(connection: sqlite3.Connection) -> list[tuple[int, str]]:
    return connection.execute("SELECT id, key FROM directories").fetchall()


def read_library_roots(connection: sqlite3.Connection) -> list[bytes]:
    return [path for (path,) in connection.execute("SELECT path FROM folders")]


def read_album_names(connection: sqlite3.Connection) -> Iterable[tuple[int, str]]:
    """Return each album's id and the name part of its key."""
    return connection.execute("SELECT id, substr(key, instr(key, char(9)) + 1) FROM albums")


def read_audiobook_tracks(connection: sqlite3.Connection) -> list[int]:
    return [row[0] for row in connection.execute("SELECT id FROM tracks WHERE uri LIKE '%.m4b'")]


def read_songs_by_title(connection: sqlite3.Connection, title_keys: list[str]) -> list[int]:
    query = """SELECT songs.id FROM json_each(?) CROSS JOIN songs
        ON songs.key >= value || char(9) AND songs.key < value || char(10)"""
    return [row[0] for row in connection.execute(query, (json.dumps(title_keys),))]
