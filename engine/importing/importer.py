"""Importing history, play counts and playlists from other programs, and undoing an import."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.errors import BadInputError
from engine.importing.batch import ImportBatch
from engine.importing.formats.detection import detect_format
from engine.importing.formats.input_files import iter_input_files
from engine.importing.formats.records import SkipReason
from engine.importing.repository import ImportRepository
from engine.importing.track_resolver import TrackResolver
from engine.importing.types import ImportReport, ImportSummary
from engine.library.audio_extensions import AUDIO_EXTENSIONS, VIDEO_EXTENSIONS
from engine.parsing.uris import display_path
from engine.progress import ProgressCallback, ignore_progress
from engine.store.database import Store


class Importer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._repository = ImportRepository(store)

    def import_paths(
        self, paths: Sequence[Path], progress: ProgressCallback = ignore_progress
    ) -> ImportReport:
        """Import files, directories and zips in one transaction: on any error, nothing changes."""
        batch = ImportBatch(paths, progress, self._store.path)
        report = ImportReport(
            files=batch.formats_by_file,
            skipped_files=batch.skipped_files,
            skipped_rows={reason.value: count for reason, count in batch.skipped_rows.items()},
        )
        if batch.song_indices or batch.playlists_by_source:
            with self._store.write_transaction():
                name = ", ".join(display_path(path.absolute().name) for path in paths)
                report.import_id = self._repository.create_import(name)
                self._store_batch(batch, report.import_id, report, progress)
                progress("Finishing", 0, None)
        return report

    def is_export_directory(self, directory: Path) -> bool:
        """Return whether `directory` has files to import and no audio files to scan."""
        names = (name for *_, files in os.walk(os.fsencode(directory)) for name in files)
        extensions = AUDIO_EXTENSIONS - VIDEO_EXTENSIONS
        if any(name.rpartition(b".")[2].lower() in extensions for name in names):
            return False
        try:
            return any(map(detect_format, iter_input_files(directory, self._store.path)))
        except BadInputError:
            return True  # `import_paths` will report the error.

    def list_imports(self) -> list[ImportSummary]:
        """Return all imports, oldest first."""
        return self._repository.list_imports()

    def undo_import(self, import_id: int) -> int:
        """Delete the data that only `import_id` provided. Return the number of plays deleted."""
        return self._repository.delete_import(import_id)

    def _store_batch(
        self, batch: ImportBatch, import_id: int, report: ImportReport, progress: ProgressCallback
    ) -> None:
        """Store `batch`, and fill in the counts of `report`."""
        resolver = TrackResolver(self._store, batch, progress)
        library_ids = resolver.library_track_ids
        if resolver.podcast_count:
            reason = SkipReason.NOT_MUSIC.value
            report.skipped_rows[reason] = (
                report.skipped_rows.get(reason, 0) + resolver.podcast_count
            )
        if plays_by_file := list(filter(len, map(resolver.resolve_plays, batch.plays_by_file))):
            sources = [*batch.source_indices]
            new_plays = self._repository.add_plays(import_id, plays_by_file, sources, progress)
            report.play_count = len(new_plays)
            report.duplicate_count = sum(map(len, plays_by_file)) - len(new_plays)
            report.matched_play_count = int(np.isin(new_plays["track"], [*library_ids]).sum())
        if batch.counts_by_file:
            counts_by_file = [
                [(resolver.get_track_id(counts.song), counts) for counts in file_counts]
                for file_counts in batch.counts_by_file
            ]
            self._repository.add_counts(import_id, counts_by_file)
            track_ids = [track_id for file_counts in counts_by_file for track_id, _ in file_counts]
            report.counts_row_count = len(track_ids)
            report.matched_counts_row_count = sum(track_id in library_ids for track_id in track_ids)
        unmatched_songs = resolver.list_unmatched_songs()
        for playlist in self._repository.add_playlists(import_id, batch.playlists_by_source):
            report.playlist_count += 1
            report.entry_count += len(playlist.entries)
            report.matched_entry_count += len(playlist.track_ids)
            unmatched_songs += [song.display_name or song.display_text for song in playlist.missing]
        report.unmatched_songs = list(dict.fromkeys(unmatched_songs))
