"""Reading, saving and merging tracks. Every source of tracks writes through `TrackRepository`."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import batched
from operator import itemgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from engine.errors import BadInputError
from engine.library.identity import compute_file_key, compute_track_keys
from engine.library.matching.matcher import TrackMatcher
from engine.library.placeholders import describe_placeholder
from engine.library.positions import infer_position
from engine.library.track import Origin, Tags, Track
from engine.library.track_reference import TrackReference
from engine.parsing.normalization import normalize_text
from engine.parsing.uris import get_location
from engine.store.database import IN_JSON_ARRAY, TRACKS_BY_URIS, Store, insert_rows
from engine.store.placeholder_cleanup import TRACK_FOREIGN_KEYS_QUERY, delete_unused_placeholders
from engine.store.types import Topic

_TAG_COLUMNS = Tags.__struct_fields__
# A column that `resolve_identities` refines keeps its value unless one of its sources changes.
_RESOLVED_COLUMN_SOURCES = {
    "song_id": ("base_song_id",),
    "version_id": ("base_song_id", "title"),
    "artist_id": ("artist",),
    "album_id": ("base_album_id",),
    "album_artist_id": ("album_artist",),
}
_ID_COLUMNS = (
    "base_song_id",
    "base_album_id",
    "genre_id",
    "directory_id",
    *_RESOLVED_COLUMN_SOURCES,
)
_COLUMNS = ("origin", "available", "folded", "file_key", *_TAG_COLUMNS, *_ID_COLUMNS)
_COLUMN_LIST = ", ".join(_COLUMNS)
_PARAMETER_LIST = ", ".join("?" * len(_COLUMNS))
_DURATION_INDEX = _COLUMNS.index("duration")
_RESOLVED_INDEX_SOURCES = {
    _COLUMNS.index(column): itemgetter(*map(_COLUMNS.index, sources))
    for column, sources in _RESOLVED_COLUMN_SOURCES.items()
}
# If one of these columns changes for a played track, data derived from the history is stale.
_get_history_columns = itemgetter(
    *map(_COLUMNS.index, ("song_id", "artist_id", "album_id", "duration"))
)
_UPGRADE_BATCH_SIZE = 5000
_ORIGINS_BY_VALUE = {origin.value: origin for origin in Origin}
_MERGE_TOPICS = (
    Topic.LIBRARY,
    Topic.GENERATION,
    Topic.PLAYS,
    Topic.TOTALS,
    Topic.PLAYLISTS,
    Topic.FEEDBACK,
    Topic.RATINGS,
    Topic.SOUND,
)

_SELECT_QUERY = f"SELECT id, uri, origin, available, song_id, {', '.join(_TAG_COLUMNS)} FROM tracks"
_INSERT_QUERY = (
    f"INSERT INTO tracks ({_COLUMN_LIST}, revision, uri, fingerprint, found_in) VALUES {{}}"
)
_UPDATE_QUERY = (
    f"UPDATE tracks SET ({_COLUMN_LIST}, revision) = ({_PARAMETER_LIST}, ?) WHERE id = ?"
)
_TITLE_KEY = "substr(songs.key, 1, instr(songs.key, char(9)))"
# Only a placeholder that shares a title or a file name with a new track can match it.
_MATCHABLE_PLACEHOLDERS_QUERY = f"""
    WITH new AS MATERIALIZED (
        SELECT {_TITLE_KEY} AS title, file_key FROM tracks JOIN songs ON songs.id = base_song_id
        WHERE revision >= ? AND origin != 'placeholder'
    )
    SELECT tracks.id, uri, artist, title, album, duration
    FROM tracks INDEXED BY tracks_unavailable JOIN songs ON songs.id = base_song_id
    WHERE NOT available AND origin = 'placeholder' AND NOT whole_album
        AND ({_TITLE_KEY} IN (SELECT title FROM new) OR file_key IN (SELECT file_key FROM new))
"""

_REFERENCE_DECODER = msgspec.json.Decoder(TrackReference)


class TrackRepository:
    """The `tracks` table, and the updates that keep references to tracks valid in other tables."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get_tracks(self, track_ids: Iterable[int]) -> dict[int, Track]:
        """Return the tracks by id, omitting unknown ids."""
        tracks = self._select_tracks(f"id {IN_JSON_ARRAY}", json.dumps(list(track_ids)))
        return {track.id: track for track in tracks}

    def get_all_tracks(self) -> list[Track]:
        """Return every track except placeholders, including unavailable ones."""
        return self._select_tracks("origin != ?", Origin.PLACEHOLDER.value)

    def has_tracks(self) -> bool:
        """Return whether any track is available."""
        with self._store.read_transaction() as db:
            return bool(db.execute("SELECT 1 FROM tracks WHERE available LIMIT 1").fetchone())

    def partition_file_ids(self) -> tuple[frozenset[int], frozenset[int]]:
        """Return the ids of the available scanned tracks: whole files, and ranges of files."""
        with self._store.read_transaction() as db:
            query = "SELECT id, instr(uri, '#t=') FROM tracks WHERE available AND origin = 'file'"
            rows = db.execute(query).fetchall()
        range_ids = frozenset(track_id for track_id, is_range in rows if is_range)
        return frozenset(track_id for track_id, _ in rows) - range_ids, range_ids

    def get_ids_by_uri(self, uris: Iterable[str]) -> dict[str, int]:
        """Return the track ids by URI, omitting unknown URIs."""
        with self._store.read_transaction() as db:
            query = f"SELECT uri, tracks.id FROM {TRACKS_BY_URIS}"
            return dict(db.execute(query, (json.dumps(list(uris)),)))

    def resolve_merged_ids(self, track_ids: Iterable[int]) -> list[int]:
        """Return `track_ids` with each merged id replaced by the id of its merge target."""
        with self._store.read_transaction() as db:
            query = """SELECT coalesce(track_id, value) FROM json_each(?)
                LEFT JOIN merged ON old_id = value ORDER BY key"""
            return [row[0] for row in db.execute(query, (json.dumps(list(track_ids)),))]

    def get_current_tracks(self, track_ids: Collection[int]) -> dict[int, Track]:
        """Return the track of each of `track_ids`, following merges and omitting deleted ones."""
        current_ids = self.resolve_merged_ids(track_ids)
        tracks = self.get_tracks(current_ids)
        return {
            track_id: tracks[current_id]
            for track_id, current_id in zip(track_ids, current_ids, strict=True)
            if current_id in tracks
        }

    def save_tracks(self, tracks: Mapping[str, Tags], origin: Origin) -> dict[str, int]:
        """Add or update `tracks`, resolve pending references, and return the ids by URI."""
        with self._store.write_transaction():
            revision = self.upsert_tracks(tracks, origin)
            if revision and origin != Origin.PLACEHOLDER:
                self.resolve_identities(revision)
                self.resolve_pending_references(revision)
            return self.get_ids_by_uri(tracks)

    def upsert_tracks(
        self,
        tracks: Mapping[str, Tags],
        origin: Origin,
        scan_columns: Mapping[str, tuple[int, int]] = {},
    ) -> int | None:
        """Add or update `tracks` by URI. Return the new library revision, or None if unchanged.

        `scan_columns` has the `fingerprint` and `found_in` of the new tracks that are files.
        """
        # `engine.library.resolution` is imported on first use, to keep start-up fast.
        from engine.library.resolution.queries import has_plays, save_mentions

        if not tracks:
            return None
        if "\0" in "".join(tracks):  # SQLite's JSON functions would truncate it.
            raise BadInputError("A track's uri cannot hold a NUL character")
        tracks = {uri: infer_position(uri, tags) for uri, tags in tracks.items()}
        state = (origin.value, int(origin != Origin.PLACEHOLDER))
        with self._store.write_transaction() as db:
            new_rows = {uri: state + row for uri, row in _build_rows(db, tracks).items()}
            updates = {}
            retagged_ids = []
            query = f"SELECT tracks.id, uri, {_COLUMN_LIST} FROM {TRACKS_BY_URIS}"
            for stored in db.execute(query, (json.dumps(list(tracks)),)):
                track_id, uri = stored[:2]
                old_row = stored[2:]
                row = _keep_resolved_ids(old_row, new_rows.pop(uri))
                if row != old_row and _may_overwrite(old_row, row):
                    updates[track_id] = (uri, row)
                    if _get_history_columns(row) != _get_history_columns(old_row):
                        retagged_ids.append(track_id)
            if not (new_rows or updates):
                return None
            revision = self.increment_revision()
            insert_rows(
                db,
                _INSERT_QUERY,
                (
                    (*row, revision, uri, *scan_columns.get(uri, (None, None)))
                    for uri, row in new_rows.items()
                ),
            )
            db.executemany(
                _UPDATE_QUERY,
                ((*row, revision, track_id) for track_id, (_, row) in updates.items()),
            )
            if origin != Origin.PLACEHOLDER:
                saved_uris = [*new_rows, *(uri for uri, _ in updates.values())]
                save_mentions(db, {uri: tracks[uri] for uri in saved_uris}, updates)
            if retagged_ids and has_plays(db, retagged_ids):
                self._store.increment_revisions(Topic.GENERATION)
            return revision

    def upgrade_identities(self) -> None:
        """Compute all ids again from the stored tags, if a migration has requested it.

        Plays, ratings and feedback refer to tracks, so each follows its track to the new song.
        """
        query = "SELECT 1 FROM pending_identity_upgrades"
        with self._store.read_transaction() as db:
            if not db.execute(query).fetchone():
                return
        from engine.library.resolution.queries import save_mentions

        with self._store.write_transaction(Topic.GENERATION) as db:
            if not db.execute("DELETE FROM pending_identity_upgrades").rowcount:
                return  # Another process has just done it.
            revision = self.increment_revision()
            for batch in batched(
                self._select_tracks("id > ?", 0), _UPGRADE_BATCH_SIZE, strict=False
            ):
                tags_by_uri = {track.uri: infer_position(track.uri, track.tags) for track in batch}
                rows = _build_rows(db, tags_by_uri)
                db.executemany(
                    _UPDATE_QUERY,
                    (
                        (track.origin.value, track.available, *rows[track.uri], revision, track.id)
                        for track in batch
                    ),
                )
                save_mentions(db, tags_by_uri, [track.id for track in batch])
            self.resolve_identities(revision)

    def resolve_identities(self, since_revision: int) -> None:
        """Refine the song, album and artist ids of the tracks saved since `since_revision`."""
        from engine.library.resolution.resolver import resolve_identities

        resolve_identities(self._store, since_revision)

    def increment_revision(self) -> int:
        """Increment and return the library revision. Call it in the transaction of the change."""
        self._store.increment_revisions(Topic.LIBRARY)
        return self._store.get_revisions()[Topic.LIBRARY]

    def mark_unavailable(self, track_ids: Iterable[int]) -> None:
        if id_list := list(track_ids):
            with self._store.write_transaction() as db:
                db.execute(
                    f"""UPDATE tracks SET available = 0, revision = ?
                    WHERE id {IN_JSON_ARRAY} AND available""",
                    (self.increment_revision(), json.dumps(id_list)),
                )

    def merge_tracks(self, target_ids: Mapping[int, int]) -> None:
        """Move all rows that refer to each key of `target_ids` to its value, and delete the key.

        If a table allows one row per track and both tracks have one, the target's row is kept.
        """
        final_ids = {source: _find_final_target(target_ids, source) for source in target_ids}
        merges = [(source, target) for source, target in final_ids.items() if source != target]
        for batch in self._store.iterate_batches(merges):
            self._apply_merges(batch)

    def _apply_merges(self, merges: Sequence[tuple[int, int]]) -> None:
        with self._store.write_transaction(*_MERGE_TOPICS) as db:
            db.execute(
                "CREATE TEMP TABLE IF NOT EXISTS merging (old INTEGER PRIMARY KEY, new INTEGER)"
            )
            # Another process may already have merged either track.
            db.executemany(
                """INSERT INTO merging SELECT old.id, new.id FROM tracks AS old, tracks AS new
                WHERE old.id = ? AND new.id = ?""",
                merges,
            )
            in_sources = "IN (SELECT old FROM merging)"
            for table, column in db.execute(TRACK_FOREIGN_KEYS_QUERY).fetchall():
                target = f"(SELECT new FROM merging WHERE old = {table}.{column})"
                db.execute(
                    f"UPDATE OR IGNORE {table} SET {column} = {target} WHERE {column} {in_sources}"
                )
                db.execute(f"DELETE FROM {table} WHERE {column} {in_sources}")
            db.execute(f"DELETE FROM tracks WHERE id {in_sources}")
            db.execute("INSERT INTO merged SELECT old, new FROM merging")
            db.execute("DELETE FROM merging")

    def describe_placeholder(self, reference: TrackReference) -> tuple[str, Tags]:
        """Return the URI and tags that `create_placeholders` would save for `reference`."""
        return describe_placeholder(reference)

    def create_placeholders(
        self, references: Iterable[TrackReference]
    ) -> dict[TrackReference, int]:
        """Save a placeholder for each unmatched reference, and return the track ids."""
        placeholders = {
            reference: describe_placeholder(reference) for reference in dict.fromkeys(references)
        }
        # Of the references to one song, the first that has a duration supplies the tags.
        preferred_first = sorted(placeholders.values(), key=lambda item: not item[1].duration)
        track_ids = self.save_tracks(dict(reversed(preferred_first)), Origin.PLACEHOLDER)
        return {reference: track_ids[uri] for reference, (uri, _) in placeholders.items()}

    def delete_unused_placeholders(self, track_ids: Iterable[int]) -> None:
        """Delete the unreferenced placeholders among `track_ids`.

        Others are kept, because a placeholder that is playing has no play until it ends.
        """
        with self._store.write_transaction(Topic.LIBRARY, Topic.GENERATION) as db:
            delete_unused_placeholders(db, track_ids)

    def resolve_pending_references(self, since_revision: int) -> None:
        """Match placeholders and unresolved playlist entries after tracks were saved.

        `since_revision` is the first library revision of those tracks.
        """
        self._merge_placeholders(since_revision)
        self._resolve_playlist_entries()

    def _merge_placeholders(self, since_revision: int) -> None:
        with self._store.read_transaction() as db:
            query = "SELECT 1 FROM tracks WHERE NOT available AND origin = 'placeholder' LIMIT 1"
            if not db.execute(query).fetchone():
                return
            rows = db.execute(_MATCHABLE_PLACEHOLDERS_QUERY, (since_revision,))
            references = {
                track_id: TrackReference(artist, title, album, get_location(uri), duration)
                for track_id, uri, artist, title, album, duration in rows
            }
        matches = TrackMatcher(self._store).find_track_ids(references.values())
        self.merge_tracks(
            {
                placeholder_id: matches[reference]
                for placeholder_id, reference in references.items()
                if reference in matches
            }
        )

    def _resolve_playlist_entries(self) -> None:
        with self._store.read_transaction() as db:
            rows = db.execute(
                "SELECT playlist_id, position, mention FROM playlist_entries WHERE track_id IS NULL"
            )
            references = {row: _REFERENCE_DECODER.decode(row[2]) for row in rows}
        matches = TrackMatcher(self._store).find_track_ids(references.values())
        updates = [
            (matches[reference], *row)
            for row, reference in references.items()
            if reference in matches
        ]
        for batch in self._store.iterate_batches(updates):
            with self._store.write_transaction(Topic.PLAYLISTS) as db:
                db.executemany(
                    """UPDATE playlist_entries SET track_id = ?1, mention = NULL
                    WHERE playlist_id = ?2 AND position = ?3 AND mention = ?4
                        AND EXISTS (SELECT 1 FROM tracks WHERE id = ?1)""",
                    batch,
                )

    def _select_tracks(self, condition: str, parameter: object) -> list[Track]:
        with self._store.read_transaction() as db:
            rows = db.execute(f"{_SELECT_QUERY} WHERE {condition}", (parameter,))
            return [
                Track(
                    row[0], row[1], _ORIGINS_BY_VALUE[row[2]], bool(row[3]), row[4], Tags(*row[5:])
                )
                for row in rows
            ]


def _build_rows(db: sqlite3.Connection, tracks: Mapping[str, Tags]) -> dict[str, tuple[Any, ...]]:
    """Return the values of `_COLUMNS` after `available`, by URI. Resolved ids equal base ids."""
    from engine.library.resolution.queries import intern_keys

    # One pass, because these share cached results.
    track_keys, search_texts = zip(
        *(
            (compute_track_keys(uri, tags), _build_search_text(tags))
            for uri, tags in tracks.items()
        ),
        strict=True,
    )
    songs, versions, artists, albums, album_artists, genres, directories = zip(
        *track_keys, strict=True
    )
    song_ids = intern_keys(db, "songs", songs + versions)
    album_ids = _intern_album_keys(db, albums)
    id_rows = zip(
        song_ids[: len(songs)],
        album_ids,
        intern_keys(db, "genres", genres),
        intern_keys(db, "directories", directories),
        song_ids[: len(songs)],
        song_ids[len(songs) :],
        intern_keys(db, "artists", artists),
        album_ids,
        intern_keys(db, "artists", album_artists),
        strict=True,
    )
    return {
        uri: (text, compute_file_key(get_location(uri)), *astuple(tags), *ids)
        for (uri, tags), text, ids in zip(tracks.items(), search_texts, id_rows, strict=True)
    }


def _keep_resolved_ids(old_row: tuple[Any, ...], new_row: tuple[Any, ...]) -> tuple[Any, ...]:
    row = list(new_row)
    for index, get_sources in _RESOLVED_INDEX_SOURCES.items():
        if get_sources(old_row) == get_sources(new_row):
            row[index] = old_row[index]
    return tuple(row)


def _build_search_text(tags: Tags) -> str:
    names = (tags.title, tags.artist, tags.album, tags.album_artist, tags.genre)
    return "\t".join(map(normalize_text, names))


def _may_overwrite(old_row: tuple[Any, ...], new_row: tuple[Any, ...]) -> bool:
    """Apply the precedence of origins: an available file, then a player, then a placeholder."""
    if new_row[0] == Origin.PLACEHOLDER:
        adds_duration = new_row[_DURATION_INDEX] and not old_row[_DURATION_INDEX]
        return bool(old_row[0] == Origin.PLACEHOLDER and adds_duration)
    return bool(new_row[0] == Origin.FILE or old_row[:2] != (Origin.FILE, True))


def _intern_album_keys(db: sqlite3.Connection, albums: Sequence[tuple[str, ...]]) -> list[int]:
    """Return the id of each album's first known key. Its new keys become aliases of that id."""
    album_ids = dict.fromkeys(albums, 0)
    query = f"SELECT key, coalesce(same_as, id) FROM albums WHERE key {IN_JSON_ARRAY}"
    all_keys = [key for keys in album_ids for key in keys]
    ids_by_key = dict(db.execute(query, (json.dumps(all_keys),)))
    for keys in album_ids:
        album_id = next((ids_by_key[key] for key in keys if key in ids_by_key), None)
        for key in keys:
            if key not in ids_by_key:
                cursor = db.execute(
                    "INSERT INTO albums (key, same_as) VALUES (?, ?)", (key, album_id)
                )
                album_id = album_id or cursor.lastrowid
                ids_by_key[key] = album_id
        album_ids[keys] = album_id or 0
    return [album_ids[keys] for keys in albums]


def _find_final_target(target_ids: Mapping[int, int], track_id: int) -> int:
    """Follow a chain of merges to its end. A track in a cycle resolves to itself."""
    visited = set()
    while track_id in target_ids and track_id not in visited:
        visited.add(track_id)
        track_id = target_ids[track_id]
    return track_id
