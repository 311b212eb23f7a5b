"""Actions that add music, playlists and play history to the library."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from PySide6.QtWidgets import QWidget

from engine.engine import Engine
from engine.errors import CancelledError
from engine.formatting import format_count
from engine.parsing.uris import display_path
from engine.playlists.playlist import Playlist, PlaylistEntry
from engine.progress import ProgressCallback
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.widgets.prompts import ask_directory, ask_files
from ui.desktop.widgets.report_dialog import show_report

if TYPE_CHECKING:
    from engine.importing.types import ImportReport
    from engine.scanning.types import ScanReport

_SCAN_CANCELLED_MESSAGE = (
    "Stopped. Segue still reads new music in the background, until its folder is removed in"
    " Settings."
)


@dataclass(frozen=True, eq=False)
class ImportActions:
    parent: QWidget  # of the dialogs that the actions open
    _: KW_ONLY
    engine: Engine
    task_runner: TaskRunner
    job_runner: JobRunner
    store_writer: StoreWriter
    notifier: Notifier
    playback: PlaybackService
    playlist_model: PlaylistModel
    track_cache: TrackCache

    def with_parent(self, parent: QWidget) -> Self:
        """Return a copy whose dialogs open over `parent`."""
        return replace(self, parent=parent)

    def choose_music_directory(self) -> None:
        ask_directory(
            self.parent, "Add a music folder", lambda directory: self.scan_directories([directory])
        )

    def scan_directories(self, directories: Sequence[Path] = ()) -> None:
        """Add `directories` to the library. If there are none, rescan the whole library."""

        def run_scan(progress: ProgressCallback) -> ScanReport:
            try:
                return self.engine.scanner.scan_directories(directories, progress)
            except CancelledError as error:
                raise CancelledError(_SCAN_CANCELLED_MESSAGE) from error

        self.job_runner.submit_job("Scanning", run_scan, self._show_scan_report)

    def hide_missing_tracks(self) -> None:
        def show_result(hidden_count: int) -> None:
            if hidden_count:
                self.notifier.notify_user(
                    f"Hid {format_count(hidden_count, 'track')}."
                    " Each returns, with its history, if its file does."
                )
            else:
                self.notifier.notify_user("Every track has its file.")

        self.job_runner.submit_job(
            "Hiding", lambda progress: self.engine.scanner.hide_missing_tracks(), show_result
        )

    def choose_import_files(self) -> None:
        ask_files(self.parent, "Import history or playlists", self.import_files)

    def import_files(self, paths: Sequence[Path]) -> None:
        self.job_runner.submit_job(
            "Importing",
            lambda progress: self.engine.importer.import_paths(paths, progress),
            self._show_import_report,
        )

    def handle_dropped_paths(self, paths: Sequence[Path]) -> None:
        """Scan the music directories in `paths`, queue the library tracks and import the rest."""

        def classify_paths() -> tuple[list[Path], dict[Path, list[int]]]:
            is_export = self.engine.importer.is_export_directory
            music_directories = [path for path in paths if path.is_dir() and not is_export(path)]
            return music_directories, self.engine.matcher.find_file_tracks(paths)

        def dispatch_paths(classification: tuple[list[Path], dict[Path, list[int]]]) -> None:
            music_directories, ids_by_path = classification
            if music_directories:
                self.scan_directories(music_directories)
            if ids_by_path:
                self.playback.enqueue_tracks(
                    [track_id for path in paths for track_id in ids_by_path.get(path, ())]
                )
            other_paths = [
                path for path in paths if path not in music_directories and path not in ids_by_path
            ]
            if other_paths:
                self.import_files(other_paths)

        self.task_runner.submit_task(classify_paths, dispatch_paths, executor=Executor.JOBS)

    def continue_files(self, paths: Sequence[Path]) -> None:
        """Start a draft from playlist files, or from music files that are in the library."""

        def read_playlist() -> Playlist:
            ids_by_path = self.engine.matcher.find_file_tracks(paths)
            entries: list[PlaylistEntry] = []
            for path in paths:
                if track_ids := ids_by_path.get(path):
                    entries += track_ids
                else:
                    entries += self.engine.playlists.read_playlist_file(path).entries
            return Playlist(display_path(paths[0].stem), entries)

        self.task_runner.submit_task(
            read_playlist,
            lambda playlist: self.playlist_model.start_draft(playlist.name, playlist.entries),
        )

    def _show_scan_report(self, report: ScanReport) -> None:
        def show_problems() -> None:
            lines = [
                f"{display_path(problem.path)}: {problem.reason}" for problem in report.problems
            ]
            show_report(self.parent, f"{format_count(len(lines), 'file')} could not be read", lines)

        if report.problems:
            self.notifier.notify_user(report.summary, "Show", show_problems)
        elif report.missing:
            self.notifier.notify_user(report.summary, "Hide them", self.hide_missing_tracks)
        else:
            action_label = "" if self.track_cache.song_stats else "Import history…"
            self.notifier.notify_user(report.summary, action_label, self.choose_import_files)

    def _show_import_report(self, report: ImportReport) -> None:
        def undo_import() -> None:
            self.store_writer.submit_write(
                lambda: self.engine.importer.undo_import(report.import_id or 0),
                lambda _: self.notifier.notify_user("The import was undone."),
            )

        on_undo = undo_import if report.import_id else None
        show_report(self.parent, "Import", report.format_lines(), on_undo)
