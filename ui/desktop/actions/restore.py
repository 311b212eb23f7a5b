"""Actions that restore a backup.

A backup has its own track ids, so nothing that holds the current ids may be running. The window
therefore closes, and a new process restores the backup before it opens another window.
"""

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QWidget

from engine.engine import Engine, restore_backup, validate_backup
from engine.errors import SegueError
from engine.formatting import format_count
from engine.parsing.uris import display_path
from engine.processes import build_worker_command
from engine.progress import ProgressCallback
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.prompts import ask_confirmation, ask_files
from ui.desktop.widgets.report_dialog import show_report


def choose_backup(
    parent: QWidget, task_runner: TaskRunner, on_confirm: Callable[[Path], object]
) -> None:
    """Ask for a backup file. It is validated first, so an invalid file does not stop playback."""

    def validate_selection(paths: list[Path]) -> None:
        backup_path = paths[0]
        question = (
            "Replace your history, playlists and settings with those in "
            f"{display_path(backup_path.name)}? "
            "The present ones are set aside, not deleted. The queue and any unsaved playlist are "
            "cleared. Segue will close and open again."
        )
        task_runner.submit_task(
            lambda: validate_backup(backup_path),
            lambda _: ask_confirmation(
                parent, question, "Restore", lambda: on_confirm(backup_path)
            ),
            executor=Executor.WRITE,
        )

    ask_files(parent, "Restore a backup", validate_selection, multiple=False)


def restart_with_backup(backup_path: Path) -> None:
    """Replace this process with one that restores `backup_path` and opens the window."""
    command = build_worker_command("ui.desktop", str(backup_path))
    os.execv(command[0], command)


def apply_backup(
    backup_path: Path,
    *,
    engine: Engine,
    job_runner: JobRunner,
    notifier: Notifier,
    playlist_model: PlaylistModel,
    ui_settings: QSettings,
) -> Callable[[QWidget], None]:
    """Restore `backup_path`. Call this before the window is created.

    Returns a function to call with the window, which relinks the library and reports the result.
    """
    from player_ext.builtin.queue_persistence import clear_saved_queue

    try:
        result = restore_backup(engine.paths, backup_path, replace=True)
    except (SegueError, OSError) as error:
        restore_error = error  # `error` is unbound when the except block ends
        return lambda parent: notifier.report_error(restore_error)
    clear_saved_queue(engine.paths)
    playlist_model.discard_draft()
    ui_settings.remove("playlist")

    def relink_library(progress: ProgressCallback) -> list[str]:
        missing_directories = engine.relink_library(result.music_directories, progress)
        lines = [f"Restored {format_count(engine.history.count_plays(), 'play')}."]
        if result.previous_database_path:
            previous_path = display_path(result.previous_database_path)
            lines.append(f"What it replaced is in {previous_path}, which you can restore.")
        lines += [
            f"{display_path(directory)} is not here. If it has moved, add it."
            for directory in missing_directories
        ]
        return lines

    return lambda parent: job_runner.submit_job(
        "Finding the music", relink_library, lambda lines: show_report(parent, "Restore", lines)
    )
