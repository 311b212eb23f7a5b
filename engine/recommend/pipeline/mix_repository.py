"""The queries that resolve the seeds and the scope of a mix. The caller holds the transaction."""

import json
import sqlite3

from engine.library.name_keys import compute_artist_key, compute_release_key


def read_genre_tags(connection: sqlite3.Connection) -> list[tuple[str, list[int]]]:
    """Return each distinct genre tag with its track ids."""
    query = "SELECT genre, json_group_array(id) FROM tracks WHERE genre != '' GROUP BY genre"
    return [(tag, json.loads(track_ids)) for tag, track_ids in connection.execute(query)]


def find_artist_ids(connection: sqlite3.Connection, name: str) -> list[int]:
    """Return the artists with this name. A namesake's key continues after a tab."""
    query = """SELECT id FROM artists
        WHERE key = ?1 OR (key >= ?1 || char(9) AND key < ?1 || char(10))"""
    return [row[0] for row in connection.execute(query, (compute_artist_key(name),))]


def find_album_ids(connection: sqlite3.Connection, name: str) -> list[int]:
    """Return the albums whose names start like `name` without its edition."""
    query = "SELECT DISTINCT coalesce(same_as, id) FROM albums WHERE instr(key, char(9) || ?)"
    key = compute_release_key(name)
    return [row[0] for row in connection.execute(query, (key,))] if key else []


def read_imported_since(connection: sqlite3.Connection, start_time: float) -> list[int]:
    """Return the tracks that another player reports as played after `start_time`."""
    query = "SELECT track_id FROM totals WHERE last_played > ?"
    return [row[0] for row in connection.execute(query, (start_time,))]
