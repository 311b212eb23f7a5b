"""The mapping from a Subsonic server's songs to tracks, and the playlists that Segue made there.

A song that is also a scanned file is one track.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple
from urllib.parse import quote

from engine.library.local_files import LocalFileMatcher
from engine.library.matching.candidates import DURATION_TOLERANCE_SECONDS
from engine.library.move_queries import find_moved_tracks
from engine.library.name_keys import compute_album_key, compute_possible_artist_keys
from engine.library.repository import TrackRepository
from engine.library.track import Origin, Tags
from engine.library.types import PublishedPlaylist, RemoteCounts, RemoteSong
from engine.parsing.normalization import normalize_text
from engine.store.database import IN_JSON_ARRAY, Store
from engine.store.types import Topic

URI_SCHEME = "subsonic:"  # followed by the percent-encoded id
TOTALS_SOURCE = "subsonic"

_RECORDING_COLUMNS = "title, artist, album, disc, number, duration"
_TOTALS_QUERY = f"""SELECT track_id, '{TOTALS_SOURCE}', sum(play_count), 0, max(rating),
        max(played_at)
    FROM subsonic_songs WHERE play_count OR rating GROUP BY track_id"""
_TOTALS_COLUMNS = "track_id, source, plays, skips, rating, last_played"
_IS_SERVER_TOTAL = f"source = '{TOTALS_SOURCE}' AND import_id IS NULL"


type _FileKey = tuple[str, str, str | None]  # title, artist, and album if the file has one


class _Recording(NamedTuple):
    """The tags that identify a recording."""

    title: str
    artist: str
    album: str
    disc: int | None
    number: int | None
    duration: float | None

    @classmethod
    def from_tags(cls, tags: Tags) -> _Recording:
        return cls(tags.title, tags.artist, tags.album, tags.disc, tags.number, tags.duration)


class _FileMatcher:
    """Matches songs to the scanned files that changed at or after `since_revision`."""

    def __init__(self, db: sqlite3.Connection, since_revision: int = 0) -> None:
        self._path_matcher = LocalFileMatcher()
        # Thousands of files may be titled "Intro" or "Track 01", so the title alone is no key.
        self._files_by_key: dict[_FileKey, list[tuple[int, bool, _Recording]]] = defaultdict(list)
        query = f"""SELECT id, available, {_RECORDING_COLUMNS} FROM tracks
            WHERE origin = '{Origin.FILE}' AND revision >= ?"""
        self._has_files = False
        for track_id, is_available, *columns in db.execute(query, (since_revision,)):
            self._has_files = True
            file = _Recording(*columns)
            album_key = compute_album_key(file.album) if file.album else None
            for key in _build_file_keys(file, [album_key]):
                self._files_by_key[key].append((track_id, is_available, file))

    def match_songs(
        self, db: sqlite3.Connection, songs: Mapping[str, tuple[str, _Recording]]
    ) -> dict[str, int]:
        """Return the file's track id by remote id. `songs` has each song's path and tags."""
        if not self._has_files:
            return {}
        track_ids = {}
        for remote_id, (_, song) in songs.items():
            scores = [
                (bool(file.album), file.number == song.number, is_available, -track_id)
                for key in _build_file_keys(song, [compute_album_key(song.album), None])
                for track_id, is_available, file in self._files_by_key.get(key, ())
                if _is_same_file(file, song)
            ]
            if scores:
                track_ids[remote_id] = -max(scores)[-1]
        # Servers and Segue invent different tags for an untagged file, but its path still matches.
        # A path such as "CD1/01.flac" is too common to overrule the tags of other songs.
        unmatched = {key: (path, song) for key, (path, song) in songs.items() if not song.artist}
        durations = {path: song.duration for path, song in unmatched.values() if path}
        ids_by_path = self._path_matcher.match_paths(db, durations)
        return track_ids | {
            key: ids_by_path[path] for key, (path, _) in unmatched.items() if path in ids_by_path
        }


class SubsonicRepository:
    """Create one for each sync, because `save_songs` caches the scanned files."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tracks = TrackRepository(store)
        self._file_matcher: _FileMatcher | None = None

    # Songs

    def get_track_ids(self, remote_ids: Iterable[str]) -> dict[str, int]:
        return dict(self._select_songs("remote_id, track_id", "remote_id", remote_ids))

    def get_remote_ids(self, track_ids: Iterable[int]) -> dict[int, str]:
        return dict(self._select_songs("track_id, remote_id", "track_id", track_ids))

    def find_remote_copies(self, track_ids: Collection[int]) -> dict[int, str]:
        """Like `get_remote_ids`, but also accept another copy of a track's song."""
        query = f"""SELECT own.id, remote_id FROM tracks AS own
            CROSS JOIN tracks AS copy USING (song_id)
            CROSS JOIN subsonic_songs ON track_id = copy.id WHERE own.id {IN_JSON_ARRAY}"""
        with self._store.read_transaction() as db:
            copies = dict(db.execute(query, (json.dumps(list(track_ids)),)))
            return copies | self.get_remote_ids(track_ids)

    def get_digests(self, remote_ids: Iterable[str]) -> dict[str, bytes]:
        return dict(self._select_songs("remote_id, digest", "remote_id", remote_ids))

    def get_all_track_ids(self) -> dict[str, int]:
        """Return the track id of every song, by remote id."""
        with self._store.read_transaction() as db:
            return dict(db.execute("SELECT remote_id, track_id FROM subsonic_songs"))

    def save_songs(self, songs: Sequence[RemoteSong]) -> None:
        """Add or update `songs`. Only a new song takes its `counts`: see `update_counts`."""
        if not songs:
            return
        with self._store.read_transaction() as db:
            self._file_matcher = self._file_matcher or _FileMatcher(db)
            file_ids = self._file_matcher.match_songs(
                db, {song.remote_id: (song.path, _Recording.from_tags(song.tags)) for song in songs}
            )
        with self._store.write_transaction() as db:
            # A scan may have merged a file's track since it was cached.
            merged_ids = self._tracks.resolve_merged_ids(file_ids.values())
            file_ids = self._detach_reused_ids(db, songs) | dict(
                zip(file_ids, merged_ids, strict=True)
            )
            uris = {song.remote_id: _build_uri(song.remote_id) for song in songs}
            duplicate_ids = self._tracks.get_ids_by_uri(uris[key] for key in file_ids)
            self._tracks.merge_tracks(
                {
                    duplicate_ids[uris[remote_id]]: file_id
                    for remote_id, file_id in file_ids.items()
                    if uris[remote_id] in duplicate_ids
                }
            )
            server_only = {
                uris[song.remote_id]: song.tags for song in songs if song.remote_id not in file_ids
            }
            ids_by_uri = self._tracks.save_tracks(server_only, Origin.SUBSONIC)
            db.executemany(
                """INSERT INTO subsonic_songs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET track_id = excluded.track_id, path = excluded.path, digest = excluded.digest""",
                [
                    (
                        song.remote_id,
                        file_ids.get(song.remote_id) or ids_by_uri[uris[song.remote_id]],
                        song.path,
                        song.digest,
                        *song.counts,
                    )
                    for song in songs
                ],
            )
            self._touch_unavailable_tracks(file_ids.values())

    def remove_songs(self, remote_ids: Collection[str]) -> None:
        """Make the server-only tracks of `remote_ids` unavailable. Their plays are kept."""
        with self._store.write_transaction() as db:
            query = f"DELETE FROM subsonic_songs WHERE remote_id {IN_JSON_ARRAY} RETURNING track_id"
            track_ids = {row[0] for row in db.execute(query, (json.dumps(list(remote_ids)),))}
            track_ids -= self.get_remote_ids(track_ids).keys()
            self._touch_unavailable_tracks(track_ids)
            tracks = self._tracks.get_tracks(track_ids).values()
            self._tracks.mark_unavailable(
                track.id for track in tracks if track.origin is Origin.SUBSONIC
            )

    def merge_moved_songs(self) -> None:
        """Move the history of each removed song to the same recording under another id."""
        query = f"SELECT id FROM tracks WHERE NOT available AND origin = '{Origin.SUBSONIC}'"
        with self._store.read_transaction() as db:
            removed_ids = [row[0] for row in db.execute(query)]
            target_ids = find_moved_tracks(
                db, removed_ids, "subsonic_songs", DURATION_TOLERANCE_SECONDS
            )
        self._tracks.merge_tracks(target_ids)

    def merge_with_scanned_files(self, since_revision: int) -> None:
        """Merge server-only tracks into the files that a scan saved from `since_revision` on."""
        query = f"""SELECT remote_id, id, path, {_RECORDING_COLUMNS}
            FROM subsonic_songs CROSS JOIN tracks ON id = track_id
            WHERE origin = '{Origin.SUBSONIC}'"""
        with self._store.read_transaction() as db:
            if not (rows := db.execute(query).fetchall()):
                return
            songs = {row[0]: (row[2], _Recording(*row[3:])) for row in rows}
            file_ids = _FileMatcher(db, since_revision).match_songs(db, songs)
        self._tracks.merge_tracks({row[1]: file_ids[row[0]] for row in rows if row[0] in file_ids})

    # Play counts and ratings

    def update_counts(self, counts: Mapping[str, RemoteCounts]) -> dict[str, int]:
        """Store `counts`, and return the track id of each song that was played since last time.

        Each play is returned once, even if responses are processed out of order.
        """
        columns = "remote_id, track_id, play_count, played_at, rating"
        played_ids = {}
        with self._store.write_transaction() as db:
            for remote_id, track_id, *row in self._select_songs(columns, "remote_id", counts):
                old = RemoteCounts(*row)
                new = counts[remote_id]
                if new.played_at and new.played_at < (old.played_at or 0):
                    new = old._replace(rating=new.rating)  # a stale response
                if new.play_count > old.play_count and (new.played_at or 0) > (old.played_at or 0):
                    played_ids[remote_id] = track_id
                if new != old:
                    db.execute(
                        """UPDATE subsonic_songs SET play_count = ?, played_at = ?, rating = ?
                        WHERE remote_id = ?""",
                        (*new, remote_id),
                    )
        return played_ids

    def update_totals(self) -> None:
        """Copy the counts and ratings to `totals`, where the recommender reads them."""
        with self._store.write_transaction() as db:
            stored = db.execute(f"SELECT {_TOTALS_COLUMNS} FROM totals WHERE {_IS_SERVER_TOTAL}")
            if set(stored) != set(db.execute(_TOTALS_QUERY)):
                self._store.increment_revisions(Topic.TOTALS)
                db.execute(f"DELETE FROM totals WHERE {_IS_SERVER_TOTAL}")
                db.execute(f"INSERT INTO totals ({_TOTALS_COLUMNS}) {_TOTALS_QUERY}")

    def has_other_play(self, track_id: int, start: float, end: float, source: str) -> bool:
        """Whether a source other than `source` has a play of the song from `start` to `end`."""
        query = """SELECT 1 FROM plays CROSS JOIN tracks ON tracks.id = track_id
            WHERE started_at BETWEEN ? AND ? AND source != ?
                AND song_id = (SELECT song_id FROM tracks WHERE id = ?)"""
        with self._store.read_transaction() as db:
            return db.execute(query, (start, end, source, track_id)).fetchone() is not None

    # Playlists that Segue created

    def get_published_playlists(self) -> dict[str, PublishedPlaylist]:
        with self._store.read_transaction() as db:
            rows = db.execute("SELECT key, remote_id, name, digest FROM subsonic_playlists")
            return {row[0]: PublishedPlaylist(*row[1:]) for row in rows}

    def save_published_playlist(self, key: str, playlist: PublishedPlaylist) -> None:
        with self._store.write_transaction() as db:
            db.execute("REPLACE INTO subsonic_playlists VALUES (?, ?, ?, ?)", (key, *playlist))

    def delete_published_playlist(self, key: str) -> None:
        with self._store.write_transaction() as db:
            db.execute("DELETE FROM subsonic_playlists WHERE key = ?", (key,))

    def _detach_reused_ids(
        self, db: sqlite3.Connection, songs: Sequence[RemoteSong]
    ) -> dict[str, int]:
        """Detach the tracks whose id now denotes another recording, as after a database rebuild.

        Return the track ids of the songs that remain attached to a file, by remote id.
        """
        by_uri = {_build_uri(song.remote_id): song for song in songs}
        ids_by_uri = self._tracks.get_ids_by_uri(by_uri)
        track_ids = {by_uri[uri].remote_id: track_id for uri, track_id in ids_by_uri.items()}
        track_ids |= self.get_track_ids(song.remote_id for song in songs)
        tracks = self._tracks.get_tracks(track_ids.values())
        file_ids = {}
        reused_ids = []
        for song in songs:
            if not (track := tracks.get(track_ids.get(song.remote_id, 0))):
                continue
            if not _is_retagged_copy(track.tags, song.tags):
                reused_ids.append(song.remote_id)
                if track.origin is Origin.SUBSONIC:
                    query = "UPDATE tracks SET uri = uri || '#' || id, revision = ? WHERE id = ?"
                    db.execute(query, (self._tracks.increment_revision(), track.id))
            elif track.origin is Origin.FILE:
                file_ids[song.remote_id] = track.id
        self.remove_songs(reused_ids)
        return file_ids

    def _touch_unavailable_tracks(self, track_ids: Iterable[int]) -> None:
        """Make readers reload missing files, which are playable only while the server has them."""
        condition = f"id {IN_JSON_ARRAY} AND NOT available"
        id_array = json.dumps(list(track_ids))
        with self._store.write_transaction() as db:
            if db.execute(f"SELECT 1 FROM tracks WHERE {condition}", (id_array,)).fetchone():
                query = f"UPDATE tracks SET revision = ? WHERE {condition}"
                db.execute(query, (self._tracks.increment_revision(), id_array))

    def _select_songs(self, columns: str, key_column: str, keys: Iterable[object]) -> list[Any]:
        with self._store.read_transaction() as db:
            query = f"SELECT {columns} FROM subsonic_songs WHERE {key_column} {IN_JSON_ARRAY}"
            return db.execute(query, (json.dumps(list(keys)),)).fetchall()


def _build_uri(remote_id: str) -> str:
    return URI_SCHEME + quote(remote_id, safe="")


def _has_same_duration(first: float | None, second: float | None) -> bool:
    return abs((first or 0.0) - (second or 0.0)) <= DURATION_TOLERANCE_SECONDS


def _build_file_keys(recording: _Recording, album_keys: list[str | None]) -> Iterable[_FileKey]:
    artist_keys = compute_possible_artist_keys(recording.artist)
    return product([normalize_text(recording.title)], artist_keys, album_keys)


def _is_same_file(file: _Recording, song: _Recording) -> bool:
    """Compare recordings that share a key. Servers invent values for the tags that `file` lacks."""
    return (
        _has_same_duration(file.duration, song.duration)
        and (not (file.number and song.number) or file.number == song.number)
        and (not (file.disc and song.disc) or file.disc == song.disc)
    )


def _is_retagged_copy(old: Tags, new: Tags) -> bool:
    """Whether two of the title, the duration and the album's position agree."""
    agreements = (
        normalize_text(old.title) == normalize_text(new.title),
        _has_same_duration(old.duration, new.duration),
        (old.album, old.number or 1) == (new.album, new.number or 1),
    )
    return sum(agreements) >= 2
