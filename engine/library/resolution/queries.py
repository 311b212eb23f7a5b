"""The SQL of identity resolution. `since_revision` selects the tracks that changed."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from engine.library.credits import list_mentions
from engine.library.resolution.albums import AlbumTrack
from engine.library.resolution.songs import SongTrack
from engine.library.track import Tags
from engine.store.database import IN_JSON_ARRAY, TRACKS_BY_URIS, insert_rows

# The table of keys that each resolved column of `tracks` refers to.
_KEY_TABLES = {
    "artist_id": "artists",
    "album_artist_id": "artists",
    "album_id": "albums",
    "song_id": "songs",
    "version_id": "songs",
}
# A namesake's key is the name's key, a tab and its MusicBrainz id.
_NAMESAKES_JOIN = """json_each(?) CROSS JOIN artists
    ON artists.key >= value || char(9) AND artists.key < value || char(10)"""
_ARTISTS_JOIN = """json_each(?) CROSS JOIN artists
    ON artists.key >= value AND artists.key < value || char(10)"""


def _select_key(table: str, column: str) -> str:
    return f"ifnull((SELECT key FROM {table} WHERE id = {column}), '')"


class ArtistTrack(NamedTuple):
    id: int
    artist_key: str
    album_artist_key: str
    base_album_id: int
    directory_uri: str
    artist: str
    title: str
    artist_mbids: str


_ARTIST_TRACKS_QUERY = f"""SELECT id, {_select_key("artists", "artist_id")},
    {_select_key("artists", "album_artist_id")}, base_album_id,
    {_select_key("directories", "directory_id")}, artist, title, artist_mbids FROM tracks"""


def intern_keys(db: sqlite3.Connection, table: str, keys: Sequence[str]) -> list[int]:
    """Return the id of each of `keys` in `table`, inserting new ones. An empty key has id 0."""
    unique_keys = [key for key in dict.fromkeys(keys) if key]
    parameters = (json.dumps(unique_keys),)
    db.execute(f"INSERT OR IGNORE INTO {table} (key) SELECT value FROM json_each(?)", parameters)
    # One row with all ids is read much faster than a row for each.
    query = f"""SELECT json_group_array({table}.id)
        FROM json_each(?) CROSS JOIN {table} ON {table}.key = value"""
    unique_ids = json.loads(db.execute(query, parameters).fetchone()[0])
    ids = dict(zip(unique_keys, unique_ids, strict=True)) | {"": 0}
    return [ids[key] for key in keys]


def has_plays(db: sqlite3.Connection, track_ids: Iterable[int]) -> bool:
    """Whether any of the tracks has a play or an imported play count."""
    query = """WITH ids AS (SELECT value FROM json_each(?))
        SELECT 1 FROM totals WHERE track_id IN ids
        UNION ALL SELECT 1 FROM plays WHERE track_id IN ids"""
    return db.execute(query, _encode_json_array(track_ids)).fetchone() is not None


def set_keys(
    db: sqlite3.Connection,
    columns: Sequence[str],
    rows: Sequence[tuple[int, tuple[str, ...]]],
    read_revision: int,
    revision: int,
) -> None:
    """Apply `(track_id, keys)` rows to `columns`, except for tracks saved after `read_revision`."""
    id_columns = [
        intern_keys(db, _KEY_TABLES[column], [keys[index] for _, keys in rows])
        for index, column in enumerate(columns)
    ]
    db.executemany(
        f"""UPDATE tracks SET {", ".join(f"{column} = ?" for column in columns)}, revision = ?
        WHERE id = ? AND revision <= ?""",
        (
            (*ids, revision, track_id, read_revision)
            for (track_id, _), *ids in zip(rows, *id_columns, strict=True)
        ),
    )


# Artists


def save_mentions(
    db: sqlite3.Connection, tracks: Mapping[str, Tags], stored_ids: Collection[int]
) -> None:
    """Replace the mentions of `tracks`, which are keyed by URI. `stored_ids` may have old ones."""
    mentions = {uri: rows for uri, tags in tracks.items() if (rows := list_mentions(tags))}
    db.execute(
        f"DELETE FROM artist_mentions WHERE track_id {IN_JSON_ARRAY}",
        _encode_json_array(stored_ids),
    )
    query = f"SELECT uri, tracks.id FROM {TRACKS_BY_URIS}"
    track_ids = db.execute(query, _encode_json_array(mentions)).fetchall()
    values = ((track_id, *row) for uri, track_id in track_ids for row in mentions[uri])
    insert_rows(db, "INSERT INTO artist_mentions VALUES {}", values)


def find_changed_names(db: sqlite3.Connection, since_revision: int) -> set[str]:
    query = """SELECT key FROM artists WHERE id IN (
            SELECT artist_id FROM tracks INDEXED BY tracks_by_revision WHERE revision >= ?1)
        UNION SELECT name FROM tracks INDEXED BY tracks_by_revision
            CROSS JOIN artist_mentions ON track_id = id WHERE revision >= ?1"""
    return {key.partition("\t")[0] for (key,) in db.execute(query, (since_revision,))}


def get_mbids_by_name(db: sqlite3.Connection, names: Iterable[str]) -> dict[str, list[str]]:
    """Return the MusicBrainz ids of each of `names` that has any, in order of first use."""
    query = f"""SELECT name, mbid FROM artist_mentions WHERE name {IN_JSON_ARRAY} AND mbid != ''
        GROUP BY name, mbid ORDER BY min(track_id)"""
    mbids = defaultdict(list)
    for name, mbid in db.execute(query, _encode_json_array(names)):
        mbids[name].append(mbid)
    return dict(mbids)


def find_split_names(db: sqlite3.Connection, names: Iterable[str]) -> set[str]:
    """Return those of `names` that have been resolved to several artists."""
    return {
        name
        for (name,) in db.execute(f"SELECT value FROM {_NAMESAKES_JOIN}", _encode_json_array(names))
    }


def get_mentioned_mbids(db: sqlite3.Connection, names: Iterable[str]) -> dict[tuple[int, str], str]:
    """Return the MusicBrainz id that each track gives to each of `names`, by track id and name."""
    query = f"""SELECT track_id, name, mbid FROM artist_mentions
        WHERE name {IN_JSON_ARRAY} AND mbid != ''"""
    return {(row[0], row[1]): row[2] for row in db.execute(query, _encode_json_array(names))}


def get_tracks_by_names(db: sqlite3.Connection, names: Iterable[str]) -> list[ArtistTrack]:
    """Return the tracks whose lead artist or album artist has one of `names`."""
    query = f"""WITH named AS (SELECT artists.id FROM {_ARTISTS_JOIN})
        {_ARTIST_TRACKS_QUERY} WHERE artist_id IN named OR album_artist_id IN named"""
    return [ArtistTrack(*row) for row in db.execute(query, _encode_json_array(names))]


def get_compound_tracks(
    db: sqlite3.Connection, names: Iterable[str], since_revision: int
) -> list[ArtistTrack]:
    """Return the tracks that may credit one of `names`, and changed tracks that have credits."""
    query = f"""{_ARTIST_TRACKS_QUERY} WHERE id IN (
        SELECT track_id FROM artist_mentions WHERE name {IN_JSON_ARRAY} AND is_compound
        UNION SELECT id FROM tracks INDEXED BY tracks_by_revision
            CROSS JOIN credits ON track_id = id WHERE revision >= ?)"""
    return [
        ArtistTrack(*row) for row in db.execute(query, (*_encode_json_array(names), since_revision))
    ]


def find_lead_albums(db: sqlite3.Connection, names: Iterable[str]) -> list[tuple[str, int]]:
    """Return `(name, base_album_id)` for the tracks whose lead artist has one of `names`."""
    query = f"""SELECT DISTINCT value, base_album_id FROM {_ARTISTS_JOIN}
        CROSS JOIN tracks ON artist_id = artists.id WHERE origin != 'placeholder'"""
    return db.execute(query, _encode_json_array(names)).fetchall()


def get_credits(db: sqlite3.Connection, track_ids: Iterable[int]) -> dict[int, set[str]]:
    query = f"""SELECT track_id, key FROM credits CROSS JOIN artists ON id = artist_id
        WHERE track_id {IN_JSON_ARRAY}"""
    artist_keys = defaultdict(set)
    for track_id, key in db.execute(query, _encode_json_array(track_ids)):
        artist_keys[track_id].add(key)
    return artist_keys


def set_credits(db: sqlite3.Connection, rows: Sequence[tuple[int, set[str]]]) -> None:
    """Replace the credits of each `(track_id, artist_keys)` row."""
    db.execute(
        f"DELETE FROM credits WHERE track_id {IN_JSON_ARRAY}", _encode_json_array(dict(rows))
    )
    pairs = [(track_id, key) for track_id, keys in rows for key in sorted(keys)]
    artist_ids = intern_keys(db, "artists", [key for _, key in pairs])
    db.executemany(
        "INSERT INTO credits SELECT id, ? FROM tracks WHERE id = ?",
        zip(artist_ids, (track_id for track_id, _ in pairs), strict=True),
    )


# Albums and songs


def get_ambiguous_albums(db: sqlite3.Connection, since_revision: int) -> list[AlbumTrack]:
    """Return the tracks of each changed base album whose tracks disagree or were separated."""
    owner_id = "iif(album_artist_id, album_artist_id, artist_id)"
    disagreements = " OR ".join(
        f"min({column}) != max({column})"
        for column in ("directory_id", "album_mbid", "year", owner_id)
    )
    query = f"""
        SELECT tracks.id, {_select_key("albums", "base_album_id")},
            {_select_key("albums", "album_id")}, {_select_key("directories", "directory_id")},
            album_mbid, year, {owner_id}, artist_id, ifnull(disc, 1), number,
            substr(key, 1, instr(key, char(9)))
        FROM tracks CROSS JOIN songs ON songs.id = base_song_id WHERE base_album_id IN (
            SELECT base_album_id FROM tracks WHERE base_album_id IN (
                SELECT base_album_id FROM tracks INDEXED BY tracks_by_revision
                WHERE revision >= ? AND base_album_id)
            GROUP BY base_album_id HAVING {disagreements} OR max(album_id != base_album_id))
        ORDER BY tracks.id"""
    return [AlbumTrack(*row) for row in db.execute(query, (since_revision,))]


def get_ambiguous_songs(db: sqlite3.Connection, since_revision: int) -> list[SongTrack]:
    """Return the changed tracks that may have copies or namesakes, and all tracks linked to them.

    Tracks are linked by a base key, a current song or a recording id.
    """
    query = """
        SELECT id FROM tracks AS changed INDEXED BY tracks_by_revision WHERE revision >= ? AND (
            song_id != base_song_id
            OR EXISTS (SELECT 1 FROM tracks
                WHERE base_song_id = changed.base_song_id AND id != changed.id)
            OR EXISTS (SELECT 1 FROM tracks WHERE song_id = changed.song_id AND id != changed.id)
            OR recording_mbid != '' AND EXISTS (SELECT 1 FROM tracks WHERE id != changed.id
                AND recording_mbid = changed.recording_mbid AND recording_mbid != '')
            OR artist_id IN (SELECT id FROM artists WHERE instr(key, char(9)))
            OR version_id != base_song_id)"""
    new_ids = {track_id for (track_id,) in db.execute(query, (since_revision,))}
    track_ids: set[int] = set()
    query = f"""
        WITH new AS MATERIALIZED (
                SELECT base_song_id, song_id, recording_mbid FROM tracks WHERE id {IN_JSON_ARRAY}),
            song_ids AS (SELECT base_song_id FROM new UNION SELECT song_id FROM new)
        SELECT id FROM tracks WHERE base_song_id IN song_ids
        UNION ALL SELECT id FROM tracks WHERE song_id IN song_ids
        UNION ALL SELECT id FROM tracks
            WHERE recording_mbid IN (SELECT recording_mbid FROM new) AND recording_mbid != ''"""
    while new_ids:
        track_ids |= new_ids
        new_ids = {
            track_id for (track_id,) in db.execute(query, _encode_json_array(new_ids))
        } - track_ids
    query = f"""
        SELECT id, {_select_key("songs", "base_song_id")}, {_select_key("songs", "song_id")},
            {_select_key("songs", "version_id")}, {_select_key("artists", "artist_id")}, album_id,
            {_select_key("directories", "directory_id")}, uri, artist, title, album, work,
            disc, number, ifnull(duration, 0), recording_mbid,
            origin = 'placeholder' AND fingerprint IS NULL
        FROM tracks WHERE id {IN_JSON_ARRAY} ORDER BY id"""
    return [SongTrack(*row) for row in db.execute(query, _encode_json_array(track_ids))]


def _encode_json_array(values: Iterable[object]) -> tuple[str]:
    """Return the parameters of a query whose only parameter is a JSON array."""
    return (json.dumps(list(values)),)
