"""Reader for the database of Strawberry or its predecessor Clementine, opened read-only."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from engine.errors import BadInputError
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ExportTime, ImportedCounts, Record
from engine.library.track_reference import TrackReference
from engine.paths import build_sqlite_uri
from engine.playlists.format_utils import parse_duration
from engine.playlists.playlist import Playlist, PlaylistEntry

# The schema varies between versions, so a field is a space-separated list of alternative columns.
_SONG_FIELDS = ("artist", "title", "album", "url filename", "length", "cue_path")
_COUNT_FIELDS = ("playcount", "skipcount", "rating", "lastplayed")
_PLAYLIST_ITEM_FIELDS = ("playlist", "collection_id library_id")


def is_player_database(file: InputFile) -> bool:
    if not file.head.startswith("SQLite format 3"):
        return False
    with _open_database(file) as db:
        return "playcount" in _get_columns(db, "songs")


def read_library(file: InputFile) -> Iterator[Record]:
    with _open_database(file) as db:
        yield from _read_records(db)


def _read_records(db: sqlite3.Connection) -> Iterator[Record]:
    source = "strawberry" if "url" in _get_columns(db, "songs") else "clementine"
    songs = {}
    export_time = 0.0
    song_rows = _select_rows(db, "songs", _SONG_FIELDS, _COUNT_FIELDS)
    for song_id, *fields, play_count, skip_count, rating, last_played in song_rows:
        song = songs[song_id] = _build_reference(*fields)
        export_time = max(export_time, last_played)
        yield ImportedCounts(song, source, play_count, skip_count, rating * 5, last_played)
    yield ExportTime(export_time)
    entries: dict[float, list[PlaylistEntry]] = defaultdict(list)
    item_rows = _select_rows(db, "playlist_items", _SONG_FIELDS, _PLAYLIST_ITEM_FIELDS)
    for _, *fields, playlist_id, song_id in item_rows:
        if (song := songs.get(song_id) or _build_reference(*fields)).display_text:
            entries[playlist_id].append(song)
    for playlist_id, name in _select_rows(db, "playlists", ("name",), ()):
        if playlist_id in entries:
            yield Playlist(name, entries[playlist_id], source=f"{source}:{name}")


def _build_reference(
    artist: str, title: str, album: str, url: str, nanoseconds: str, cue_path: str
) -> TrackReference:
    # For a cue sheet's track, `url` is the file of the whole album, so it must not be matched.
    location = "" if cue_path else url
    return TrackReference(artist, title, album, location, parse_duration(nanoseconds, 1e-9))


@contextmanager
def _open_database(file: InputFile) -> Iterator[sqlite3.Connection]:
    uri = ":memory:" if file.is_zip_member else build_sqlite_uri(file.path, "ro")
    try:
        with closing(sqlite3.connect(uri, uri=True)) as db:
            if file.is_zip_member:
                image = bytearray(file.read_bytes())
                image[18:20] = b"\1\1"  # Clear the WAL flags: in-memory databases reject WAL mode.
                db.deserialize(image)
            db.text_factory = lambda raw: raw.decode(errors="replace")
            yield db
    # SQLite's error message quotes the corrupt schema, which may not be valid UTF-8.
    except (sqlite3.Error, UnicodeError) as error:
        raise BadInputError(f"the database cannot be read ({error})") from error


def _get_columns(db: sqlite3.Connection, table: str) -> set[str]:
    query = """SELECT lower(columns.name) FROM sqlite_master tables, pragma_table_info(?1) columns
        WHERE tables.type = 'table' AND tables.name = ?1"""
    return {name for (name,) in db.execute(query, (table,))}


def _select_rows(
    db: sqlite3.Connection, table: str, text_fields: tuple[str, ...], number_fields: tuple[str, ...]
) -> Iterator[Any]:
    """Yield `(rowid, *text_fields, *number_fields)` by rowid. A missing column gives "" or 0."""
    if columns := _get_columns(db, table):
        expressions = []
        for field in (*text_fields, *number_fields):
            column = next((name for name in field.split() if name in columns), "NULL")
            sql_type = "TEXT" if field in text_fields else "REAL"
            expressions.append(f"CAST(ifnull({column}, '') AS {sql_type})")
        yield from db.execute(f"SELECT rowid, {', '.join(expressions)} FROM {table} ORDER BY rowid")
