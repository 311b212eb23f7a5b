"""The mapping from MPD's song paths to tracks. A song that is also a scanned file is one track.

A path may end in a time range, as a track's URI does. Several paths may have one track.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import batched
from typing import Any

from msgspec.structs import replace

from engine.library.local_files import LocalFileMatcher
from engine.library.move_queries import find_moved_tracks
from engine.library.repository import TrackRepository
from engine.library.track import Origin, Tags
from engine.parsing.uris import TimeRange, mpd_path_to_uri, split_time_range
from engine.store.database import IN_JSON_ARRAY, Store, insert_rows

_BATCH_SIZE = 2000
_RANGE_TOLERANCE_SECONDS = 0.05  # MPD rounds a range that a client sets.
_MOVE_TOLERANCE_SECONDS = 0.1


class MpdSongRepository:
    """Create one for each pass of saving or merging, because it caches scanned files."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tracks = TrackRepository(store)
        self._local_files = LocalFileMatcher()

    def get_ids_by_path(self, paths: Iterable[str]) -> dict[str, int]:
        paths = list(paths)
        track_ids = dict(self._select_rows("path, track_id", "path", paths))
        for path in paths:
            if path not in track_ids and (track_id := self._find_rounded_range(path)):
                track_ids[path] = track_id
        return track_ids

    def get_paths_by_id(self, track_ids: Iterable[int]) -> dict[int, str]:
        """Of a track's paths, prefer one without a range, and then a relative one."""
        rows = self._select_rows("track_id, path", "track_id", track_ids)
        return dict(sorted(rows, key=lambda row: ("#t=" not in row[1], row[1][0] != "/")))

    def get_all_paths(self) -> set[str]:
        with self._store.read_transaction() as db:
            return {row[0] for row in db.execute("SELECT path FROM mpd_songs")}

    def get_all_track_ids(self) -> frozenset[int]:
        with self._store.read_transaction() as db:
            return frozenset(row[0] for row in db.execute("SELECT track_id FROM mpd_songs"))

    def save_songs(
        self, songs: Mapping[str, Tags], aliases: Mapping[str, str] | None = None
    ) -> dict[str, int]:
        """Add or update `songs`, and return the track id of every path that was saved.

        `aliases` maps other paths of the same songs to keys of `songs`. A file that only Segue has
        a cue sheet for is also saved as the ranges of that sheet.
        """
        with self._store.write_transaction() as db:
            durations = {path: tags.duration for path, tags in songs.items()}
            track_ids = self._local_files.match_paths(db, durations)
            divided_paths = {split_time_range(path)[0] for path in track_ids if path not in songs}
            uris = {path: mpd_path_to_uri(path) for path in songs if path not in track_ids}
            mpd_only = {
                uri: replace(songs[path], whole_album=True)
                if path in divided_paths
                else songs[path]
                for path, uri in uris.items()
            }
            mpd_ids = self._tracks.save_tracks(mpd_only, Origin.MPD)
            track_ids |= {path: mpd_ids[uri] for path, uri in uris.items()}
            track_ids |= {alias: track_ids[path] for alias, path in (aliases or {}).items()}
            # A path whose track has another URI may have had a track of its own until now.
            target_ids = {
                mpd_path_to_uri(path): track_ids[path] for path in track_ids if path not in uris
            }
            duplicate_ids = self._tracks.get_ids_by_uri(target_ids)
            self._tracks.merge_tracks({old: target_ids[uri] for uri, old in duplicate_ids.items()})
            insert_rows(db, "REPLACE INTO mpd_songs VALUES {}", track_ids.items())
            self._touch_unavailable_tracks(track_ids.values())
        return track_ids

    def retain_songs(self, paths: Collection[str]) -> None:
        """Remove every song not in `paths`. Its plays are kept, and follow it if it was moved.

        An absolute path is kept, because it is outside the database that `paths` lists.
        """
        with self._store.write_transaction() as db:
            rows = db.execute("SELECT path, track_id FROM mpd_songs")
            removed = {
                path: track_id for path, track_id in rows if path not in paths and path[0] != "/"
            }
            db.executemany("DELETE FROM mpd_songs WHERE path = ?", zip(removed))
            self._touch_unavailable_tracks(removed.values())
            retained_ids = self.get_paths_by_id(removed.values()).keys()
            tracks = self._tracks.get_tracks(set(removed.values()) - retained_ids).values()
            mpd_only_ids = [track.id for track in tracks if track.origin is Origin.MPD]
            self._tracks.mark_unavailable(mpd_only_ids)
            moved_ids = find_moved_tracks(db, mpd_only_ids, "mpd_songs", _MOVE_TOLERANCE_SECONDS)
            self._tracks.merge_tracks(moved_ids)

    def merge_with_scanned_files(self) -> None:
        """Merge each MPD-only track into its scanned file, if it has one. Call it after a scan."""
        target_ids: dict[int, int] = {}
        range_ids: dict[str, int] = {}
        with self._store.read_transaction() as db:
            rows = db.execute(
                """SELECT path, id, duration FROM mpd_songs CROSS JOIN tracks ON id = track_id
                WHERE origin = 'mpd'"""
            ).fetchall()
            for batch in batched(rows, _BATCH_SIZE, strict=False):
                durations = {path: duration for path, _, duration in batch}
                file_ids = self._local_files.match_paths(db, durations)
                target_ids |= {
                    track_id: file_ids[path] for path, track_id, _ in batch if path in file_ids
                }
                range_ids |= {path: file_ids[path] for path in file_ids.keys() - durations.keys()}
        self._tracks.merge_tracks(target_ids)
        if range_ids:  # A scan has found the cue sheets of files that MPD lists whole.
            file_paths = {split_time_range(path)[0] for path in range_ids}
            ids_by_path = self.get_ids_by_path(file_paths)
            tracks = self._tracks.get_tracks(ids_by_path.values())
            self.save_songs({path: tracks[track_id].tags for path, track_id in ids_by_path.items()})

    def _find_rounded_range(self, path: str) -> int | None:
        file_path, time_range = split_time_range(path)
        if time_range is None:
            return None
        with self._store.read_transaction() as db:
            query = "SELECT path, track_id FROM mpd_songs WHERE path > ? AND path < ?"
            rows = db.execute(query, (f"{file_path}#t=", f"{file_path}#t>")).fetchall()
        for stored_path, track_id in rows:
            stored_range = split_time_range(stored_path)[1] or TimeRange(0)
            if all(
                abs((stored or 0) - (requested or 0)) <= _RANGE_TOLERANCE_SECONDS
                for stored, requested in zip(stored_range, time_range, strict=True)
            ):
                return int(track_id)
        return None

    def _touch_unavailable_tracks(self, track_ids: Iterable[int]) -> None:
        """Update the revision of the unavailable tracks among `track_ids`.

        A missing scanned file can be recommended only while MPD has it, so readers must reload it.
        """
        condition = f"id {IN_JSON_ARRAY} AND NOT available"
        id_array = json.dumps(list(track_ids))
        with self._store.write_transaction() as db:
            if db.execute(f"SELECT 1 FROM tracks WHERE {condition}", (id_array,)).fetchone():
                revision = self._tracks.increment_revision()
                db.execute(
                    f"UPDATE tracks SET revision = ? WHERE {condition}", (revision, id_array)
                )

    def _select_rows(self, columns: str, key_column: str, keys: Iterable[object]) -> list[Any]:
        with self._store.read_transaction() as db:
            query = f"SELECT {columns} FROM mpd_songs WHERE {key_column} {IN_JSON_ARRAY}"
            return db.execute(query, (json.dumps(list(keys)),)).fetchall()
