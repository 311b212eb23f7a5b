"""Deleting unreferenced placeholder tracks, in the database or in a copy with an older schema."""

import json
import sqlite3
from collections.abc import Iterable

from engine.store.database import IN_JSON_ARRAY

# Each table and column that stores a track id. `plays.track_id` has no declared foreign key.
TRACK_FOREIGN_KEYS_QUERY = """
    SELECT tables.name, keys."from"
    FROM sqlite_schema AS tables, pragma_foreign_key_list(tables.name) AS keys
    WHERE tables.type = 'table' AND keys."table" = 'tracks'
    UNION SELECT 'plays', 'track_id'
"""
_HAS_COLUMN_QUERY = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?"
# Rows of these tables do not keep a placeholder alive: they are deleted with it.
_DEPENDENT_TABLES = ("merged", "sounds")
# Each table of normalized names, with the tables and columns that refer to it.
_NAME_COLUMNS = {
    "songs": (("tracks", "song_id"), ("tracks", "base_song_id"), ("tracks", "version_id")),
    "artists": (("tracks", "artist_id"), ("tracks", "album_artist_id"), ("credits", "artist_id")),
    "albums": (("tracks", "album_id"), ("tracks", "base_album_id")),
    "genres": (("tracks", "genre_id"),),
    "directories": (("tracks", "directory_id"),),
}


def delete_unused_placeholders(db: sqlite3.Connection, track_ids: Iterable[int]) -> None:
    """Delete the unreferenced placeholders among `track_ids`, then the names that no track has.

    A remaining name would reveal an erased play.
    """
    foreign_keys = db.execute(TRACK_FOREIGN_KEYS_QUERY).fetchall()
    in_track_ids = IN_JSON_ARRAY.replace("?", "?1")
    is_unreferenced = " AND ".join(
        f'id NOT IN (SELECT "{column}" FROM "{table}" WHERE "{column}" {in_track_ids})'
        for table, column in foreign_keys
        if table not in _DEPENDENT_TABLES
    )
    query = f"SELECT id FROM tracks WHERE id {in_track_ids} AND origin = 'placeholder'"
    rows = db.execute(f"{query} AND {is_unreferenced}", (json.dumps(list(track_ids)),))
    unused_ids = (json.dumps([track_id for (track_id,) in rows]),)
    for table, column in foreign_keys:
        if table in _DEPENDENT_TABLES:
            db.execute(f"DELETE FROM {table} WHERE {column} {IN_JSON_ARRAY}", unused_ids)
    db.execute(f"DELETE FROM tracks WHERE id {IN_JSON_ARRAY}", unused_ids)
    for table, columns in _NAME_COLUMNS.items():
        name_id = "coalesce(same_as, id)" if table == "albums" else "id"
        conditions = [
            f"{name_id} NOT IN (SELECT {column} FROM {source})"
            for source, column in columns
            if db.execute(_HAS_COLUMN_QUERY, (source, column)).fetchone()
        ]
        db.execute(f"DELETE FROM {table} WHERE {' AND '.join(conditions)}")
