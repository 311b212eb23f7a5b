"""Writes the results of one scan to the database and counts the changes."""

from collections.abc import Iterable, Mapping, Sequence

from engine.library.mpd_song_repository import MpdSongRepository
from engine.library.repository import TrackRepository
from engine.library.subsonic_repository import SubsonicRepository
from engine.library.track import Origin
from engine.parsing.uris import path_to_uri
from engine.scanning.cue_tracks import expand_cue_tracks, reassign_ranges, replace_whole_files
from engine.scanning.messages import FileMetadata, ReadFailure
from engine.scanning.move_detection import (
    apply_file_moves,
    find_replacements,
    upgrade_legacy_hashes,
)
from engine.scanning.repository import ScanRepository
from engine.scanning.types import ScanReport
from engine.store.database import Store
from engine.store.types import Topic

_RETRY_SIGNATURE = 0  # matches no file, so the next scan reads the file again


class ScanWriter:
    def __init__(self, store: Store, signatures: Mapping[bytes, int]) -> None:
        """`signatures` has the current signature of every file on disk, by path."""
        self._store = store
        self._signatures = signatures
        self._repository = ScanRepository(store)
        self._tracks = TrackRepository(store)
        self._start_revision = store.get_revisions()[Topic.LIBRARY] + 1
        self._report = ScanReport()
        self._missing_ids: set[int] = set()
        self.moved_uris: dict[str, str] = {}  # the new URI, by old URI

    def compare_signatures(self) -> tuple[list[bytes], list[bytes]]:
        """Return the paths that are new or changed, and the stored paths that are missing."""
        stored = self._repository.get_signatures()
        if stored == self._signatures:
            return [], []
        changed_paths = [
            path
            for path, signature in self._signatures.items()
            if stored.pop(path, None) != signature
        ]
        return changed_paths, list(stored)

    def begin_scan(self, missing_paths: Sequence[bytes]) -> None:
        """Record `missing_paths`, and that `finish_scan` is due even if the scan is interrupted."""
        self._tracks.upgrade_identities()  # due if an older backup was restored while running
        self._repository.add_unfinished_scan(self._start_revision)
        for batch in self._store.iterate_batches(missing_paths):
            with self._store.write_transaction():
                self._repository.delete_files(batch)
                self._mark_unavailable(batch)

    def save_signatures(
        self, paths: Iterable[bytes], failures: Mapping[bytes, ReadFailure] = {}
    ) -> None:
        rows: list[tuple[bytes, int, str | None]] = []
        for path in paths:
            if failure := failures.get(path):
                signature = self._signatures[path] if failure.is_permanent else _RETRY_SIGNATURE
                rows.append((path, signature, failure.reason))
            else:
                rows.append((path, self._signatures[path], None))
        if rows:
            self._repository.save_files(rows)

    def save_batch(self, results: Mapping[bytes, FileMetadata | ReadFailure]) -> None:
        whole_files: dict[str, FileMetadata] = {}
        failures: dict[bytes, ReadFailure] = {}
        cue_failures: dict[bytes, ReadFailure] = {}
        for path, result in results.items():
            if isinstance(result, FileMetadata):
                whole_files[path_to_uri(path)] = result
                if result.problem:
                    cue_failures[path] = ReadFailure(result.problem)
            else:
                failures[path] = result
        files = expand_cue_tracks(whole_files)
        with self._store.write_transaction():
            self._mark_unavailable(failures)
            self._mark_tracks_unavailable(reassign_ranges(self._store, whole_files))
            upgrade_legacy_hashes(self._repository, files.values())
            moves = apply_file_moves(self._repository, files)
            revision = self._tracks.increment_revision()
            hashes_by_uri = {uri: file.content_hash for uri, file in files.items()}
            self._tracks.upsert_tracks(
                {uri: file.tags for uri, file in files.items()},
                Origin.FILE,
                {uri: (hashes_by_uri.pop(uri), self._start_revision) for uri in moves.added_uris},
            )
            self._repository.save_content_hashes(hashes_by_uri, self._start_revision, revision)
            self._repository.set_revision(moves.displaced_ids, revision)
            replace_whole_files(self._store, whole_files)
            self.save_signatures(results, failures | cue_failures)
        self._missing_ids.update(moves.displaced_ids)
        self.moved_uris |= moves.moved_uris
        self._report.added += len(moves.added_uris)
        self._report.moved += len(moves.moved_uris)
        self._report.updated += len(files) - len(moves.added_uris) - len(moves.moved_uris)

    def finish_scan(self, offline_directories: Sequence[bytes]) -> None:
        """Merge replaced tracks and resolve pending references. Requires all files to be saved."""
        start_revision = self._repository.get_oldest_unfinished_scan()
        if start_revision is None:
            return
        offline_prefixes = tuple(
            path_to_uri(directory.rstrip(b"/") + b"/") for directory in offline_directories
        )
        # Each step is idempotent and commits in batches, so that plays can be logged meanwhile.
        self._tracks.resolve_identities(start_revision)
        deleted_ids = [
            track_id
            for track_id, uri in self._repository.get_unavailable_uris().items()
            if not uri.startswith(offline_prefixes)
        ]
        self._tracks.merge_tracks(find_replacements(*self._repository.get_copies(deleted_ids)))
        MpdSongRepository(self._store).merge_with_scanned_files()
        SubsonicRepository(self._store).merge_with_scanned_files(start_revision)
        self._tracks.resolve_pending_references(start_revision)
        self._repository.clear_unfinished_scans()

    def build_report(self) -> ScanReport:
        self._report.tracks = self._repository.count_available_tracks()
        tracks = self._tracks.get_tracks(self._missing_ids).values()
        self._report.missing = sum(not track.available for track in tracks)
        return self._report

    def _mark_unavailable(self, paths: Iterable[bytes]) -> None:
        uris = [path_to_uri(path) for path in paths]
        range_ids = (track.id for track in self._repository.find_range_tracks(uris))
        self._mark_tracks_unavailable([*self._tracks.get_ids_by_uri(uris).values(), *range_ids])

    def _mark_tracks_unavailable(self, candidate_ids: Iterable[int]) -> None:
        tracks = self._tracks.get_tracks(candidate_ids).values()
        track_ids = [track.id for track in tracks if track.available]
        self._tracks.mark_unavailable(track_ids)
        self._missing_ids.update(track_ids)
