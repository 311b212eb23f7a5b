"""One scan: compare the files on disk with the stored signatures, and read those that differ."""

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from engine.progress import ProgressCallback
from engine.scanning.cue import CueTrack
from engine.scanning.file_walker import (
    CUE_EXTENSIONS,
    PLAYLIST_EXTENSIONS,
    READ_EXTENSIONS,
    FileWalker,
    get_extension,
    is_inside,
)
from engine.scanning.messages import FileMetadata, ReadFailure, ReadRequest
from engine.scanning.move_detection import apply_directory_moves
from engine.scanning.playlist_files import refresh_playlists
from engine.scanning.repository import ScanRepository
from engine.scanning.scan_writer import ScanWriter
from engine.scanning.types import ScanProblem, ScanReport
from engine.store.database import Store
from engine.store.types import compute_bulk_batch_size

# A batch is committed at either limit, so that the window shows tracks during the scan.
_FIRST_BATCH_SIZE = 1000
_MAX_BATCH_SECONDS = 1.0


class _CueSheets(NamedTuple):
    sheet_paths: set[bytes]  # the sheets that were read
    affected_paths: set[bytes]  # the audio files that a changed or deleted sheet may describe
    tracks_by_path: dict[bytes, list[CueTrack]]
    failures: dict[bytes, ReadFailure]


def run_scan(store: Store, roots: Sequence[bytes], progress: ProgressCallback) -> ScanReport:
    """Scan `roots`. If it is cancelled or killed, the next scan resumes after the last batch."""
    repository = ScanRepository(store)
    walker = FileWalker(roots, progress)
    writer = ScanWriter(store, walker.signatures)
    changed_paths, missing_paths = writer.compare_signatures()
    # An empty root is more likely an unmounted drive than a deleted library.
    offline_directories = [*filter(walker.is_empty, roots), *walker.problems]
    deleted_paths = [
        path
        for path in missing_paths
        if not any(is_inside(path, directory) for directory in offline_directories)
    ]

    if changed_paths or missing_paths:
        audio_paths = set(_filter_by_extension(changed_paths, READ_EXTENSIONS))
        cues = _read_cue_sheets(changed_paths, deleted_paths, walker.signatures)
        # If the scan is interrupted, nothing else would show that these files are still due.
        repository.invalidate_signatures(cues.affected_paths - audio_paths)
        writer.begin_scan(missing_paths)
        requests = _build_requests(
            sorted(audio_paths | cues.affected_paths),
            roots,
            cues.tracks_by_path,
            repository.has_any_content_hash(),
        )
        _read_and_save(writer, requests, progress)
        writer.save_signatures(cues.sheet_paths, cues.failures)
    writer.finish_scan(offline_directories)
    if writer.moved_uris:
        apply_directory_moves(store, writer.moved_uris, walker.signatures.keys() - changed_paths)

    report = writer.build_report()
    changed_playlists = _filter_by_extension(changed_paths, PLAYLIST_EXTENSIONS)
    deleted_playlists = _filter_by_extension(deleted_paths, PLAYLIST_EXTENSIONS)
    report.playlists, failures = refresh_playlists(
        store, changed_playlists, deleted_playlists, progress
    )
    writer.save_signatures(changed_playlists, failures)
    problems = repository.get_problems() | walker.problems
    report.problems = [
        ScanProblem(Path(os.fsdecode(path)), reason) for path, reason in sorted(problems.items())
    ]
    return report


def _filter_by_extension(paths: Iterable[bytes], extensions: Collection[bytes]) -> list[bytes]:
    return [path for path in paths if get_extension(path) in extensions]


def _read_cue_sheets(
    changed_paths: Sequence[bytes], deleted_paths: Sequence[bytes], all_paths: Iterable[bytes]
) -> _CueSheets:
    """Read the sheets that changed, and those that may describe a file that must be read."""
    paths = [*changed_paths, *deleted_paths]
    if not any(path[-4:].lower() == b".cue" for path in chain(all_paths, deleted_paths)):
        return _CueSheets(set(), set(), {}, {})
    # Imported lazily: few libraries have cue sheets.
    from engine.scanning.cue_files import CueSheetIndex

    index = CueSheetIndex(all_paths)
    affected_paths = set(index.list_nearby_audio(_filter_by_extension(paths, CUE_EXTENSIONS)))
    sheet_paths = set(index.list_nearby_sheets([*paths, *affected_paths]))
    return _CueSheets(sheet_paths, affected_paths, *index.read_sheets(sheet_paths))


def _build_requests(
    paths: Sequence[bytes],
    roots: Sequence[bytes],
    cue_tracks: Mapping[bytes, list[CueTrack]],
    include_legacy_hashes: bool,
) -> list[ReadRequest]:
    root_lengths = {
        directory: next(len(root.rstrip(b"/")) + 1 for root in roots if is_inside(directory, root))
        for directory in {path.rpartition(b"/")[0] for path in paths}
    }
    return [
        ReadRequest(
            path,
            root_lengths[path.rpartition(b"/")[0]],
            cue_tracks.get(path),
            include_legacy_hashes,
        )
        for path in paths
    ]


def _read_and_save(
    writer: ScanWriter, requests: Sequence[ReadRequest], progress: ProgressCallback
) -> None:
    from engine.scanning.workers import read_files

    batch: dict[bytes, FileMetadata | ReadFailure] = {}
    batch_size = _FIRST_BATCH_SIZE
    deadline = time.monotonic() + _MAX_BATCH_SECONDS
    with closing(read_files(requests)) as results:
        for read_count, (request, result) in enumerate(zip(requests, results, strict=True), 1):
            batch[request.path] = result
            is_last = read_count == len(requests)
            if is_last or len(batch) == batch_size or time.monotonic() > deadline:
                writer.save_batch(batch)
                batch = {}
                batch_size = compute_bulk_batch_size(read_count, _FIRST_BATCH_SIZE)
                deadline = time.monotonic() + _MAX_BATCH_SECONDS
            progress("Reading tags", read_count, len(requests))
