"""The queries that load the dataset's arrays. The caller holds the read transaction."""

import json
import sqlite3

import numpy as np

from engine.library.track import Origin
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.arrays import Array
from engine.recommend.data.catalog import CREDIT_DTYPE, ORIGINS, TRACK_DTYPE, Catalog
from engine.recommend.data.dataset import IMPORTED_COUNTS_DTYPE, OWN_RATING_DTYPE
from engine.recommend.data.genre_model import GenreModel
from engine.recommend.data.genre_profiles import LibraryLabels
from engine.recommend.data.interactions import PLAY_DTYPE
from engine.recommend.data.item_lists import PlaylistArrays
from engine.recommend.random_walk import NO_OWNER

_ORIGIN_CASES = " ".join(f"WHEN '{origin}' THEN {index}" for index, origin in enumerate(ORIGINS))
# A missing file that a Subsonic server has is playable wherever that server's tracks are.
_IS_STREAMED = "(NOT available AND id IN (SELECT track_id FROM subsonic_songs))"
_ORIGIN = f"iif({_IS_STREAMED}, '{Origin.SUBSONIC}', origin)"
# The SQL expression for each field of `TRACK_DTYPE`.
_TRACK_EXPRESSIONS = {
    "song": "song_id",
    "version": "version_id",
    "artist": "artist_id",
    "album": "album_id",
    "album_artist": "album_artist_id",
    "genre": "genre_id",
    "directory": "directory_id",
    "year": "ifnull(year, 0)",
    "disc": "ifnull(disc, 0)",
    "number": "ifnull(number, 0)",
    "duration": "ifnull(duration, 0)",
    "rating": "ifnull(rating, 0)",
    "available": f"available OR {_IS_STREAMED} OR id IN (SELECT track_id FROM mpd_songs)",
    "file_missing": f"NOT available AND NOT {_IS_STREAMED}",
    "whole_album": "whole_album",
    "origin": f"CASE {_ORIGIN} {_ORIGIN_CASES} END",
}


def read_changed_tracks(connection: sqlite3.Connection, after_revision: int) -> Array:
    """Return `id` and the `TRACK_DTYPE` fields of the tracks changed after `after_revision`."""
    query = f"SELECT id, {', '.join(_TRACK_EXPRESSIONS.values())} FROM tracks WHERE revision > ?"
    fields = [("id", "i4"), *((name, TRACK_DTYPE[name]) for name in _TRACK_EXPRESSIONS)]
    return np.fromiter(connection.execute(query, (after_revision,)), fields)


def read_credits(connection: sqlite3.Connection) -> Array:
    """Return `CREDIT_DTYPE` rows for the credited artists other than each track's lead artist."""
    return np.fromiter(connection.execute("SELECT track_id, artist_id FROM credits"), CREDIT_DTYPE)


def read_labels(
    connection: sqlite3.Connection, catalog: Catalog, genre_model: GenreModel
) -> LibraryLabels:
    tags = {"": 0}
    first_genres = connection.execute("SELECT id, key FROM genres").fetchall()
    tag_of_genre = np.zeros(max((row[0] for row in first_genres), default=0) + 1, np.int32)
    for genre_id, key in first_genres:
        tag_of_genre[genre_id] = tags.setdefault(key, len(tags))
    tag_of_track = tag_of_genre[catalog.tracks["genre"]]
    # `genre_id` names only the first value of a tag. A partial index covers the other tracks.
    query = """SELECT genre, json_group_array(id) FROM tracks
        WHERE genre GLOB '*[;,/|]*' GROUP BY genre"""
    for tag, track_ids in connection.execute(query):
        tag_of_track[json.loads(track_ids)] = tags.setdefault(tag, len(tags))
    artist_rows = np.zeros(catalog.artist_count, np.int32)
    query = "SELECT id, key FROM artists WHERE id < ?"
    for artist_id, key in connection.execute(query, (catalog.artist_count,)):
        # The key of a namesake continues with a tab and its MusicBrainz id.
        if row := genre_model.artist_rows.get(key.partition("\t")[0]):
            artist_rows[artist_id] = row
    return LibraryLabels(genre_model, list(tags), tag_of_track, artist_rows)


def read_earliest_start(connection: sqlite3.Connection, after_id: int) -> float | None:
    """Return the earliest start time among the plays whose id exceeds `after_id`."""
    query = "SELECT min(+started_at) FROM plays WHERE id > ?"  # "+" avoids scanning the time index
    start_time: float | None = connection.execute(query, (after_id,)).fetchone()[0]
    return start_time


def read_plays(connection: sqlite3.Connection, after_id: int) -> Array:
    """Return the plays whose id exceeds `after_id`, in insertion order."""
    query = """SELECT id, started_at, track_id, played, ended, chosen_by FROM plays
        WHERE id > ? ORDER BY id"""
    return np.fromiter(connection.execute(query, (after_id,)), PLAY_DTYPE)


def read_imported_counts(connection: sqlite3.Connection) -> Array:
    """Return a row for each song and import source, under one of the song's track ids."""
    query = """SELECT track_id, sum(plays), sum(skips), ifnull(max(totals.rating), 0)
        FROM totals JOIN tracks ON tracks.id = track_id GROUP BY song_id, source"""
    return np.fromiter(connection.execute(query), IMPORTED_COUNTS_DTYPE)


def read_own_ratings(connection: sqlite3.Connection) -> Array:
    """Return the ratings that the user gave in Segue, newest first."""
    query = "SELECT track_id, stars FROM ratings ORDER BY rowid DESC"
    return np.fromiter(connection.execute(query), OWN_RATING_DTYPE)


def read_playlists(connection: sqlite3.Connection) -> PlaylistArrays:
    query = "SELECT id, owner, changed_at, name FROM playlists ORDER BY id"
    rows = connection.execute(query).fetchall()
    users = {LOCAL_USER: 0}
    owners = [
        NO_OWNER if owner is None else users.setdefault(owner, len(users)) for _, owner, *_ in rows
    ]
    query = """SELECT playlist_id, track_id FROM playlist_entries
        WHERE track_id IS NOT NULL ORDER BY playlist_id, position"""
    playlist_ids, track_ids = np.fromiter(connection.execute(query), np.dtype((np.int32, 2))).T
    return PlaylistArrays(
        playlist=np.searchsorted([row[0] for row in rows], playlist_ids),
        track=track_ids,
        owner=np.array(owners, np.int32),
        users=users,
        changed_at=np.array([row[2] for row in rows]),
        names=[row[3] for row in rows],
    )
