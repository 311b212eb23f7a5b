"""The History page: plays, newest first."""

import time
from collections.abc import Callable

from PySide6.QtCore import QDate, QDateTime, QLocale
from PySide6.QtWidgets import QDateTimeEdit, QFormLayout, QMenu

from engine.engine import Engine
from engine.formatting import format_count, format_duration
from engine.history.play import EndReason, SelectionSource
from engine.history.types import HistoryEntry
from ui.desktop.actions.imports import ImportActions
from ui.desktop.pages.page import TablePage
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.services.track_cache import HISTORY_TOPICS, TrackCache
from ui.desktop.tracks.columns import ARTIST, RECOMMENDED_ICON, create_title_column
from ui.desktop.tracks.model import Cell, Column, Row
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, create_label
from ui.desktop.widgets.prompts import ask_confirmation, open_dialog

PAGE_SIZE = 300
_END_REASON_LABELS = {
    EndReason.SKIPPED: "Skipped",
    EndReason.STOPPED: "Stopped",
    EndReason.ERROR: "Failed",
}
_RELATIVE_DAY_LABELS = {0: "Today", 1: "Yesterday"}
_ERASE_WARNING = "Segue's picks will forget them too. This cannot be undone."


def _get_start_time_cell(row: Row) -> Cell:
    entry: HistoryEntry = row.payload
    started_at = QDateTime.fromSecsSinceEpoch(int(entry.started_at))
    locale = QLocale()
    days_ago = started_at.date().daysTo(QDate.currentDate())
    day = _RELATIVE_DAY_LABELS.get(days_ago) or locale.toString(started_at, "d MMM yyyy")
    return Cell(f"{day}, {started_at.toString('HH:mm')}", tooltip=locale.toString(started_at))


def _get_played_time_cell(row: Row) -> Cell:
    entry: HistoryEntry = row.payload
    tooltip = f"Heard {entry.interest:.0%}"
    return Cell(format_duration(entry.played), level=entry.interest, tooltip=tooltip)


def _get_end_reason_cell(row: Row) -> Cell:
    entry: HistoryEntry = row.payload
    text = _END_REASON_LABELS.get(entry.ended, "")
    if entry.chosen_by is SelectionSource.SEGUE:
        return Cell(text, icon_name=RECOMMENDED_ICON, tooltip=f"Segue's pick. {text}")
    return Cell(text)


_COLUMNS = (
    Column("When", _get_start_time_cell, width_digits=17),
    create_title_column(is_playing=lambda row: False),
    ARTIST,
    Column("Heard", _get_played_time_cell, width_digits=14, hide_order=2),
    Column("", _get_end_reason_cell, width_digits=11, hide_order=1),
)


def _create_time_field(timestamp: int) -> QDateTimeEdit:
    """Return a date and time editor set to `timestamp`, rounded down to the minute."""
    initial_time = QDateTime.fromSecsSinceEpoch(timestamp - timestamp % 60)
    field = QDateTimeEdit(initial_time, calendarPopup=True)
    field.setDisplayFormat("d MMM yyyy, HH:mm")
    return field


class HistoryPage(TablePage):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        store_writer: StoreWriter,
        notifier: Notifier,
        track_cache: TrackCache,
        playback: PlaybackService,
        track_actions: TrackActions,
        import_actions: ImportActions,
    ) -> None:
        super().__init__(
            "History",
            _COLUMNS,
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self._history = engine.history
        self._task_runner = task_runner
        self._store_writer = store_writer
        self._notifier = notifier
        self._entries: list[HistoryEntry] = []

        import_button = create_button("Import history…", import_actions.choose_import_files)
        self.empty_state = EmptyState(self.table, import_button)
        self.build_layout(self.table, create_button("Forget a period…", self.forget_period))

        self.table.row_activated.connect(self.play_row)
        self.table.delete_pressed.connect(self._forget_selected)
        self.table.verticalScrollBar().valueChanged.connect(self._load_more_if_near_end)
        revision_poller.subscribe_to_topics(HISTORY_TOPICS, self._reload_entries, self)

    def extend_context_menu(self, menu: QMenu) -> None:
        menu.addAction("Forget…\tDel", self._forget_selected)

    def forget_period(self) -> None:
        """Ask for a time range, then for confirmation, and erase the plays in that range."""
        now = int(time.time())
        start_field = _create_time_field(now - 3600)
        end_field = _create_time_field(now + 60)
        form = QFormLayout()
        form.addRow("From", start_field)
        form.addRow("Until", end_field)
        form.addRow(create_label("You will see how many plays that is before they go.", "dim"))

        def accept_period() -> None:
            self._confirm_period(
                start_field.dateTime().toSecsSinceEpoch(), end_field.dateTime().toSecsSinceEpoch()
            )

        open_dialog(self, "Forget a period", form, "Next", accept_period)

    def _confirm_period(self, start: int, end: int) -> None:
        history = self._history

        def count_plays() -> tuple[int, bool]:
            return history.count_plays(start, end), history.has_backed_up_plays(start, end)

        def confirm_count(result: tuple[int, bool]) -> None:
            play_count, has_backed_up_plays = result
            if play_count or has_backed_up_plays:
                self._confirm_erasure(play_count, lambda: history.erase_period(start, end))
            else:
                self._notifier.notify_user("Nothing was played in that period.")

        self._task_runner.submit_task(count_plays, confirm_count)

    def _forget_selected(self) -> None:
        if play_ids := [self._entries[row].id for row in self.table.get_selected_rows()]:
            self._confirm_erasure(len(play_ids), lambda: self._history.erase_plays(play_ids))

    def _confirm_erasure(self, play_count: int, erase_plays: Callable[[], int]) -> None:
        """Run `erase_plays` if the user agrees. `play_count` is 0 if only backups hold plays."""

        def report_erased(erased_count: int) -> None:
            self._notifier.notify_user(
                f"Forgot {format_count(erased_count, 'play')}." if play_count else "Forgotten."
            )

        if play_count:
            subject = format_count(play_count, "play")
        else:
            subject = "the plays that only backups hold"
        ask_confirmation(
            self,
            f"Forget {subject}? {_ERASE_WARNING}",
            "Forget",
            lambda: self._store_writer.submit_write(erase_plays, report_erased),
        )

    def _reload_entries(self) -> None:
        self._load_entries(0, max(len(self._entries), PAGE_SIZE))

    def _load_more_if_near_end(self, scroll_position: int) -> None:
        if scroll_position > self.table.verticalScrollBar().maximum() - self.table.height():
            self._load_entries(len(self._entries), PAGE_SIZE)

    def _load_entries(self, offset: int, limit: int) -> None:
        """Replace the entries from `offset` on with at most `limit` from the store."""

        def read_page() -> tuple[int, list[HistoryEntry]]:
            return self._history.count_plays(), self._history.get_page(offset, limit)

        def show_page(result: tuple[int, list[HistoryEntry]]) -> None:
            total_count, entries = result
            self._entries = self._entries[:offset] + entries
            self.table.set_rows([entry.track.id for entry in self._entries], self._entries)
            self.subtitle.setText(format_count(total_count, "play"))
            if total_count:
                self.empty_state.hide()
            else:
                advice = "Play something, or import from Spotify, Last.fm or your old player."
                self.empty_state.show_message("Nothing played yet", advice)

        self._task_runner.submit_task(read_page, show_page, key=(self, offset))
