"""Actions that write playlists, the play history and backups to files."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.engine import Engine
from engine.formatting import format_count
from engine.parsing.uris import display_path
from engine.playlists.playlist import Playlist
from engine.playlists.types import CopyReport
from engine.progress import ProgressCallback
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.notifications import Notifier
from ui.desktop.widgets.prompts import ask_directory, ask_save_path


class ExportActions:
    def __init__(
        self, parent: QWidget, *, engine: Engine, job_runner: JobRunner, notifier: Notifier
    ) -> None:
        self._parent = parent
        self._engine = engine
        self._job_runner = job_runner
        self._notifier = notifier

    def export_playlist(self, playlist: Playlist, relative: bool = False) -> None:
        def write_playlist(path: Path) -> str | None:
            return self._engine.exporter.write_playlist(
                playlist.entries, path, playlist.name, relative=relative, overwrite=True
            )

        self._save_file(
            "Export the playlist", playlist.name, ("m3u8", "xspf", "csv"), write_playlist
        )

    def export_history(self) -> None:
        self._save_file(
            "Export the history",
            "Listening history",
            ("csv", "jsonl"),
            lambda path: self._engine.history.export_plays(path),
        )

    def create_backup(self) -> None:
        self._save_file(
            "Back up",
            f"Segue {date.today()}",
            ("segue",),
            lambda path: self._engine.backups.write_backup(path),
        )

    def copy_to_directory(self, playlist: Playlist) -> None:
        def start_job(output_directory: Path) -> None:
            def copy_playlist(progress: ProgressCallback) -> CopyReport:
                return self._engine.exporter.copy_to_directory(
                    playlist.entries, output_directory, playlist.name, progress
                )

            self._job_runner.submit_job("Copying", copy_playlist, self._show_copy_report)

        ask_directory(self._parent, "Copy the playlist and its music to", start_job)

    def _save_file(
        self,
        title: str,
        default_name: str,
        suffixes: Sequence[str],
        write_file: Callable[[Path], object],
    ) -> None:
        """Ask for an output path, then call `write_file` with it in a background job.

        If `write_file` returns a string, it is shown as a warning.
        """

        def start_job(path: Path) -> None:
            def show_result(result: object) -> None:
                warning = f". {result}." if isinstance(result, str) else ""
                self._notifier.notify_user(f"Wrote {display_path(path)}{warning}")

            self._job_runner.submit_job("Writing", lambda progress: write_file(path), show_result)

        ask_save_path(self._parent, title, default_name, suffixes, start_job)

    def _show_copy_report(self, report: CopyReport) -> None:
        tracks_text = format_count(report.copied_count + report.existing_count, "track")
        output_directory = display_path(report.playlist_path.parent)
        message = f"{tracks_text} and the playlist are in {output_directory}."
        if report.skipped_entries:
            message += f" Left out {len(report.skipped_entries)} with no file here."
        self._notifier.notify_user(message)
