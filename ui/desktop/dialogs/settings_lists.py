"""The lists of the settings dialog: music directories, feedback entries and imports."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QPushButton, QWidget

from engine.engine import Engine
from engine.formatting import format_count
from engine.importing.types import ImportSummary
from engine.parsing.uris import display_path
from engine.recommend.types import FeedbackEntry
from engine.store.types import Topic
from ui.desktop.actions.imports import ImportActions
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, set_accessible_name
from ui.desktop.widgets.layout import STRETCH, create_column, create_row
from ui.desktop.widgets.prompts import ask_confirmation
from ui.desktop.widgets.text import join_with_dots


class RemovableList(QWidget):
    """A list of stored items with a button that removes the selected one.

    `read_items` returns `(text, key)` pairs, and runs on a worker thread whenever one of `topics`
    changes. `on_remove` receives the selected item's key.
    """

    def __init__(
        self,
        name: str,
        *extra_buttons: QPushButton,
        empty_advice: str,
        read_items: Callable[[], Sequence[tuple[str, Any]]],
        topics: Sequence[Topic],
        remove_text: str,
        on_remove: Callable[[Any], object],
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
    ) -> None:
        super().__init__()
        self._name = name
        self._empty_advice = empty_advice
        self._read_items = read_items
        self._task_runner = task_runner
        self._keys: list[Any] = []
        self.list_widget = set_accessible_name(QListWidget(), name)
        self.list_widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._empty_state = EmptyState(self.list_widget)
        self.remove_button = create_button(
            remove_text, lambda: on_remove(self._keys[self.list_widget.currentRow()])
        )
        self.remove_button.setEnabled(False)
        self.list_widget.currentRowChanged.connect(
            lambda row: self.remove_button.setEnabled(row >= 0)
        )
        button_row = create_row(*extra_buttons, self.remove_button, STRETCH)
        self.setLayout(create_column(self.list_widget, button_row))
        revision_poller.subscribe_to_topics(topics, self._reload_items, self)

    def _reload_items(self) -> None:
        self._task_runner.submit_task(self._read_items, self._show_items, key=self)

    def _show_items(self, items: Sequence[tuple[str, Any]]) -> None:
        keys = [key for _, key in items]
        if keys != self._keys:
            self.list_widget.clear()
            self._keys = keys
            self.list_widget.addItems([text for text, _ in items])
        if items:
            self._empty_state.hide()
        else:
            self._empty_state.show_message(f"No {self._name}", self._empty_advice)


def create_directory_list(
    *,
    engine: Engine,
    task_runner: TaskRunner,
    revision_poller: RevisionPoller,
    notifier: Notifier,
    job_runner: JobRunner,
    import_actions: ImportActions,
) -> RemovableList:
    def read_directories() -> list[tuple[str, Path]]:
        return [(display_path(path), path) for path in engine.scanner.list_directories()]

    def remove_directory(directory: Path) -> None:
        message = f"Removed {display_path(directory)}. Its history is kept."
        job_runner.submit_job(
            "Removing",
            lambda progress: engine.scanner.remove_directory(directory),
            lambda _: notifier.notify_undoable(
                message, lambda: import_actions.scan_directories([directory])
            ),
        )

    return RemovableList(
        "folders",
        create_button("Add…", import_actions.choose_music_directory),
        empty_advice="Add the one that holds your music.",
        read_items=read_directories,
        topics=(Topic.LIBRARY, Topic.PLAYLISTS),
        remove_text="Remove",
        on_remove=remove_directory,
        task_runner=task_runner,
        revision_poller=revision_poller,
    )


def create_feedback_list(
    *,
    engine: Engine,
    task_runner: TaskRunner,
    revision_poller: RevisionPoller,
    store_writer: StoreWriter,
    playlist_model: PlaylistModel,
) -> RemovableList:
    feedback = engine.feedback

    def describe_entry(entry: FeedbackEntry) -> str:
        playlist = playlist_model.playlists.get(entry.playlist_id) if entry.playlist_id else None
        label = f"Not for “{playlist.name}”" if playlist else entry.kind.label
        return f"{label}: {entry.subject}"

    def remove_entry(entry_id: int) -> None:
        store_writer.submit_write(lambda: feedback.remove_entry(entry_id))

    return RemovableList(
        "feedback",
        empty_advice="Right-click a track to ask for more like it, or never to hear it.",
        read_items=lambda: [(describe_entry(entry), entry.id) for entry in feedback.list_entries()],
        topics=(Topic.FEEDBACK,),
        remove_text="Take back",
        on_remove=remove_entry,
        task_runner=task_runner,
        revision_poller=revision_poller,
    )


def create_import_list(
    parent: QWidget,
    *,
    engine: Engine,
    task_runner: TaskRunner,
    revision_poller: RevisionPoller,
    store_writer: StoreWriter,
    import_actions: ImportActions,
) -> RemovableList:
    def read_imports() -> list[tuple[str, int]]:
        summaries = reversed(engine.importer.list_imports())
        return [(_describe_import(summary), summary.id) for summary in summaries]

    def confirm_undo(import_id: int) -> None:
        ask_confirmation(
            parent,
            "Remove everything that only this import brought?",
            "Remove",
            lambda: store_writer.submit_write(lambda: engine.importer.undo_import(import_id)),
        )

    return RemovableList(
        "imports",
        create_button("Import…", import_actions.choose_import_files),
        empty_advice="Drop an export from another player or service on the window.",
        read_items=read_imports,
        topics=(Topic.PLAYS, Topic.PLAYLISTS, Topic.TOTALS, Topic.GENERATION),
        remove_text="Undo this import…",
        on_remove=confirm_undo,
        task_runner=task_runner,
        revision_poller=revision_poller,
    )


def _describe_import(summary: ImportSummary) -> str:
    counts = {
        "play": summary.play_count,
        "count": summary.counts_row_count,
        "playlist": summary.playlist_count,
    }
    amounts = (format_count(count, noun) for noun, count in counts.items() if count)
    return join_with_dots(date.fromtimestamp(summary.imported_at), summary.name, *amounts)
