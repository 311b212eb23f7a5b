"""The SQL of scanning: root directories, file signatures and the tracks' content hashes.

A content hash is stored in the column `tracks.fingerprint`, and a file signature in `files.stamp`.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import msgspec

from engine.errors import BadInputError
from engine.library.repository import TrackRepository
from engine.parsing.uris import display_path, path_to_uri
from engine.store.database import IN_JSON_ARRAY, TRACKS_BY_URIS, Store, insert_rows
from engine.store.types import Topic

_SELECT_TRACKS = "SELECT id, uri, fingerprint, artist, title, album, duration FROM tracks"


class TrackFile(msgspec.Struct, frozen=True, gc=False):
    """The columns of a track that move detection compares."""

    id: int
    uri: str
    content_hash: int | None
    artist: str
    title: str
    album: str
    duration: float | None


class TrackCopy(msgspec.Struct, frozen=True, gc=False):
    """The columns that show whether one file replaces another."""

    id: int
    song_id: int
    base_song_id: int
    content_hash: int | None
    found_in: int
    album: str
    duration: float | None


class ScanRepository:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tracks = TrackRepository(store)

    # Root directories

    def list_roots(self) -> list[bytes]:
        with self._store.read_transaction() as db:
            return [path for (path,) in db.execute("SELECT path FROM folders ORDER BY path")]

    def add_root(self, root: bytes, replaced_roots: Iterable[bytes]) -> None:
        with self._store.write_transaction(Topic.LIBRARY) as db:
            db.executemany("DELETE FROM folders WHERE path = ?", zip(replaced_roots))
            db.execute("INSERT INTO folders VALUES (?)", (root,))

    def remove_root(self, root: bytes) -> int:
        """Delete `root`, turn its tracks into placeholders, and return their count."""
        # "0" is the character after "/", so these ranges contain every path under `root`.
        path_range = (root.rstrip(b"/") + b"/", root.rstrip(b"/") + b"0")
        uri_range = [path_to_uri(path) for path in path_range]
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            if not db.execute("DELETE FROM folders WHERE path = ?", (root,)).rowcount:
                raise BadInputError(f"{display_path(root)} is not one of the library's folders")
            db.execute("DELETE FROM files WHERE path > ? AND path < ?", path_range)
            query = "DELETE FROM playlists WHERE source > ? AND source < ? AND NOT edited"
            db.execute(query, uri_range)
            return db.execute(
                """UPDATE tracks SET origin = 'placeholder', available = 0, revision = ?
                WHERE uri > ? AND uri < ? AND origin = 'file'""",
                (self._tracks.increment_revision(), *uri_range),
            ).rowcount

    # Files

    def get_signatures(self) -> dict[bytes, int]:
        with self._store.read_transaction() as db:
            return dict(db.execute("SELECT path, stamp FROM files"))

    def get_problems(self) -> dict[bytes, str]:
        with self._store.read_transaction() as db:
            return dict(db.execute("SELECT path, problem FROM files WHERE problem IS NOT NULL"))

    def has_file(self, path: bytes) -> bool:
        return self._has_row("SELECT 1 FROM files WHERE path = ?", path)

    def save_files(self, rows: Iterable[tuple[bytes, int, str | None]]) -> None:
        """Store `(path, signature, problem)` rows."""
        with self._store.write_transaction() as db:
            insert_rows(db, "REPLACE INTO files VALUES {}", rows)

    def delete_files(self, paths: Iterable[bytes]) -> None:
        with self._store.write_transaction() as db:
            db.executemany("DELETE FROM files WHERE path = ?", zip(paths))

    def invalidate_signatures(self, paths: Collection[bytes]) -> None:
        """Make the next scan read `paths`, unless this one does."""
        if paths:
            with self._store.write_transaction() as db:
                db.executemany("UPDATE files SET stamp = 0 WHERE path = ?", zip(paths))

    def has_playlist_signature(self, path: bytes, signature: int) -> bool:
        query = "SELECT 1 FROM playlist_files WHERE path = ? AND stamp = ?"
        return self._has_row(query, path, signature)

    def save_playlist_signature(self, path: bytes, signature: int) -> None:
        """Store the signature of a playlist file that is outside the root directories."""
        with self._store.write_transaction() as db:
            db.execute("REPLACE INTO playlist_files VALUES (?, ?)", (path, signature))

    # Unfinished scans, each identified by the library revision at which it started

    def add_unfinished_scan(self, start_revision: int) -> None:
        with self._store.write_transaction() as db:
            db.execute("REPLACE INTO unsettled_scans VALUES (?)", (start_revision,))

    def get_oldest_unfinished_scan(self) -> int | None:
        with self._store.read_transaction() as db:
            query = "SELECT min(since) FROM unsettled_scans"
            start_revision: int | None = db.execute(query).fetchone()[0]
        return start_revision

    def clear_unfinished_scans(self) -> None:
        with self._store.write_transaction() as db:
            db.execute("DELETE FROM unsettled_scans")

    # Tracks

    def count_available_tracks(self) -> int:
        with self._store.read_transaction() as db:
            query = "SELECT count(*) FROM tracks WHERE available AND origin = 'file'"
            return int(db.execute(query).fetchone()[0])

    def count_tracks_in(self, directory: Path) -> int:
        with self._store.read_transaction() as db:
            query = "SELECT count(*) FROM tracks WHERE uri > ?1 || '/' AND uri < ?1 || '0'"
            return int(db.execute(query, (path_to_uri(directory),)).fetchone()[0])

    def get_tracks_by_uri(self, uris: Iterable[str]) -> dict[str, TrackFile]:
        tracks = self._select_tracks(f"id IN (SELECT tracks.id FROM {TRACKS_BY_URIS})", uris)
        return {track.uri: track for track in tracks}

    def find_unavailable_tracks(self, content_hashes: Iterable[int]) -> list[TrackFile]:
        return self._select_tracks(f"NOT available AND fingerprint {IN_JSON_ARRAY}", content_hashes)

    def get_unavailable_uris(self) -> dict[int, str]:
        """Return the URI, by id, of each unavailable track that has a content hash."""
        with self._store.read_transaction() as db:
            query = "SELECT id, uri FROM tracks WHERE NOT available AND fingerprint IS NOT NULL"
            return dict(db.execute(query))

    def get_copies(self, track_ids: list[int]) -> tuple[list[TrackCopy], list[TrackCopy]]:
        """Return the unavailable tracks of `track_ids`, and the files that may replace them."""
        select = """SELECT id, song_id, base_song_id, fingerprint, ifnull(found_in, 0), album,
            duration FROM tracks"""
        with self._store.read_transaction() as db:
            query = f"{select} WHERE id {IN_JSON_ARRAY} AND NOT available"
            missing = [TrackCopy(*row) for row in db.execute(query, (json.dumps(track_ids),))]
            query = " UNION ".join(
                f"{select} WHERE {column} {IN_JSON_ARRAY} AND available AND origin = 'file'"
                for column in ("song_id", "base_song_id", "fingerprint")
            )
            values = [
                json.dumps(list({getattr(track, field) for track in missing}))
                for field in ("song_id", "base_song_id", "content_hash")
            ]
            return missing, [TrackCopy(*row) for row in db.execute(f"{query} ORDER BY id", values)]

    def set_uris(self, uris_by_id: Mapping[int, str]) -> None:
        with self._store.write_transaction() as db:
            db.executemany("UPDATE tracks SET uri = ?2 WHERE id = ?1", uris_by_id.items())

    def set_revision(self, track_ids: Iterable[int], revision: int) -> None:
        rows = ((revision, track_id) for track_id in track_ids)
        with self._store.write_transaction() as db:
            db.executemany("UPDATE tracks SET revision = ? WHERE id = ?", rows)

    def release_uris(self, track_ids: Iterable[int]) -> None:
        """Turn the tracks into placeholders, so that other tracks can use their URIs."""
        query = """UPDATE tracks SET uri = 'placeholder:' || id, origin = 'placeholder',
            available = 0, file_key = NULL WHERE id = ?"""
        with self._store.write_transaction() as db:
            db.executemany(query, zip(track_ids))

    def hide_unavailable_tracks(self) -> int:
        """Turn unavailable files into placeholders, and return their count."""
        query = """UPDATE tracks SET origin = 'placeholder', revision = ?
            WHERE NOT available AND origin = 'file'"""
        with self._store.write_transaction() as db:
            return db.execute(query, (self._tracks.increment_revision(),)).rowcount

    # Cue sheet tracks

    def find_range_tracks(self, file_uris: Iterable[str]) -> list[TrackFile]:
        """Return the tracks that are ranges of these files, including unavailable ones."""
        condition = """id IN (SELECT part.id FROM json_each(?) CROSS JOIN tracks AS part
            ON part.uri > value || '#t=' AND part.uri < value || '#t>')"""
        return self._select_tracks(condition, file_uris)

    def set_range(self, track_id: int, uri: str, content_hash: int) -> None:
        with self._store.write_transaction() as db:
            query = "UPDATE tracks SET uri = ?, fingerprint = ? WHERE id = ?"
            db.execute(query, (uri, content_hash, track_id))

    def hide_whole_files(self, uris: Iterable[str]) -> dict[str, int]:
        """Turn the tracks at `uris` into placeholders, and return their ids by URI."""
        query = f"""UPDATE tracks SET origin = 'placeholder', available = 0, whole_album = 1,
            revision = ? WHERE uri {IN_JSON_ARRAY} AND origin = 'file' RETURNING uri, id"""
        with self._store.write_transaction() as db:
            parameters = (self._tracks.increment_revision(), json.dumps(list(uris)))
            return dict(db.execute(query, parameters).fetchall())

    # Content hashes

    def has_any_content_hash(self) -> bool:
        return self._has_row("SELECT 1 FROM tracks WHERE fingerprint IS NOT NULL")

    def has_content_hash(self, content_hash: int) -> bool:
        # Each half uses one of the two partial indexes on fingerprint.
        query = """SELECT 1 FROM tracks WHERE fingerprint = ?1 AND available AND origin = 'file'
            UNION ALL SELECT 1 FROM tracks WHERE fingerprint = ?1 AND NOT available"""
        return self._has_row(query, content_hash)

    def save_content_hashes(
        self, hashes_by_uri: Mapping[str, int], start_revision: int, revision: int
    ) -> None:
        """Store the hashes. `start_revision` identifies the scan that first found a track."""
        query = """UPDATE tracks SET fingerprint = ?, found_in = coalesce(found_in, ?), revision = ?
            WHERE uri = ?"""
        rows = (
            (content_hash, start_revision, revision, uri)
            for uri, content_hash in hashes_by_uri.items()
        )
        with self._store.write_transaction() as db:
            db.executemany(query, rows)

    def replace_content_hashes(self, new_hashes: Mapping[int, int]) -> None:
        """Replace each stored hash that is a key of `new_hashes` with that key's value."""
        # Each half uses one of the two partial indexes on fingerprint.
        select = "SELECT id, fingerprint FROM tracks WHERE fingerprint IN old_hashes"
        query = f"""WITH old_hashes AS (SELECT value FROM json_each(?))
            {select} AND available AND origin = 'file' UNION ALL {select} AND NOT available"""
        with self._store.write_transaction() as db:
            for track_id, old_hash in db.execute(query, (json.dumps(list(new_hashes)),)).fetchall():
                new_hash = new_hashes[old_hash]
                db.execute("UPDATE tracks SET fingerprint = ? WHERE id = ?", (new_hash, track_id))
                # The key of an audio analysis contains the hash, and the analysis is still valid.
                db.execute(
                    "UPDATE sounds SET audio = replace(audio, ?, ?) WHERE track_id = ?",
                    (f" {old_hash} ", f" {new_hash} ", track_id),
                )

    def _has_row(self, query: str, *parameters: object) -> bool:
        with self._store.read_transaction() as db:
            return db.execute(query, parameters).fetchone() is not None

    def _select_tracks(self, condition: str, values: Iterable[object]) -> list[TrackFile]:
        with self._store.read_transaction() as db:
            rows = db.execute(f"{_SELECT_TRACKS} WHERE {condition}", (json.dumps(list(values)),))
            return [TrackFile(*row) for row in rows]
