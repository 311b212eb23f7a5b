"""Adds, removes, scans and watches the user's music directories."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import BadInputError, CancelledError
from engine.parsing.uris import display_path
from engine.progress import ProgressCallback, ignore_progress
from engine.scanning.file_walker import is_inside
from engine.scanning.repository import ScanRepository
from engine.scanning.scan import run_scan
from engine.scanning.types import ScanReport
from engine.store.database import Store


class LibraryScanner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._repository = ScanRepository(store)

    def list_directories(self) -> list[Path]:
        return [Path(os.fsdecode(root)) for root in self._repository.list_roots()]

    def scan_directories(
        self, directories: Iterable[Path | str] = (), progress: ProgressCallback = ignore_progress
    ) -> ScanReport:
        """Add `directories`, then scan all directories, since files may move between them."""
        new_roots = [_encode_absolute_path(directory) for directory in directories]
        for root in new_roots:
            if not os.path.isdir(root) and root not in self._repository.list_roots():
                cause = "it is not a folder" if os.path.exists(root) else "there is no such folder"
                raise BadInputError(f"{display_path(root)}: {cause}")
        with self._acquire_scan_lock(progress):
            for root in new_roots:
                self._add_root(root)
            return run_scan(self._store, self._repository.list_roots(), progress)

    def remove_directory(self, directory: Path | str) -> int:
        """Hide the tracks in `directory`, keeping their history, and return their count."""
        with self._acquire_scan_lock():
            return self._repository.remove_root(_encode_absolute_path(directory))

    def hide_missing_tracks(self) -> int:
        """Hide unavailable tracks until their files reappear, and return their count."""
        with self._acquire_scan_lock():
            return self._repository.hide_unavailable_tracks()

    def relink_directories(
        self, directories: Sequence[Path], progress: ProgressCallback = ignore_progress
    ) -> list[Path]:
        """Scan `directories` to match a restored database with the files on this machine.

        Tracks are matched by content hash. Returns the stored directories that are still missing.
        """
        track_counts = {
            directory: self._repository.count_tracks_in(directory)
            for directory in self.list_directories()
            if not directory.is_dir()
        }
        self.scan_directories([path for path in directories if path.is_dir()], progress)
        missing_directories = []
        for directory, previous_count in track_counts.items():
            # If tracks were found elsewhere, the directory moved. Otherwise it may be unmounted.
            if self._repository.count_tracks_in(directory) < previous_count:
                self.remove_directory(directory)
            else:
                missing_directories.append(directory)
        return missing_directories

    def watch_directories(self, stop: threading.Event) -> None:
        """Scan now and after each change in the directories, until `stop` is set."""
        from engine.scanning.watcher import generate_scan_triggers

        def raise_if_stopped(stage: str, completed_count: int, total: int | None, /) -> None:
            if stop.is_set():
                raise CancelledError

        with suppress(CancelledError):
            for _ in generate_scan_triggers(self._repository.list_roots, stop):
                self.scan_directories(progress=raise_if_stopped)

    def _add_root(self, directory: bytes) -> None:
        """Add `directory` unless a root contains it. It replaces the roots that it contains."""
        roots = self._repository.list_roots()
        real_path = os.path.realpath(directory)
        for root in roots:
            if is_inside(directory, root) or is_inside(real_path, os.path.realpath(root)):
                return
        nested_roots = [root for root in roots if is_inside(root, directory)]
        self._repository.add_root(directory, nested_roots)

    @contextmanager
    def _acquire_scan_lock(self, progress: ProgressCallback = ignore_progress) -> Iterator[None]:
        """Allow one scan at a time across all threads and processes."""
        lock = FileLock(self._store.path.with_name("scan.lock"), timeout=0.2)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                progress("Waiting for another scan", 0, None)
        try:
            yield
        finally:
            lock.release()


def _encode_absolute_path(path: Path | str) -> bytes:
    return os.fsencode(os.path.abspath(os.path.expanduser(path)))
