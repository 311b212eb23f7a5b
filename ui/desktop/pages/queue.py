"""The Queue page: the queue of the selected player."""

from collections.abc import Callable, Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu

from engine.formatting import format_count
from player_ext.state import Capability, QueueEntry
from ui.desktop.pages.page import TablePage
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.columns import (
    ARTIST,
    DURATION,
    RECOMMENDED_ICON,
    ROW_NUMBER,
    create_title_column,
)
from ui.desktop.tracks.model import Cell, Column, Row
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button
from ui.desktop.widgets.text import join_with_dots


def _get_selection_source_cell(row: Row) -> Cell:
    entry: QueueEntry = row.payload
    if not entry.is_recommendation:
        return Cell("You")
    tooltip = f"Segue's pick. {entry.reason}"
    return Cell(entry.reason or "Segue", icon_name=RECOMMENDED_ICON, tooltip=tooltip)


class QueuePage(TablePage):
    def __init__(
        self,
        *,
        notifier: Notifier,
        track_cache: TrackCache,
        playback: PlaybackService,
        track_actions: TrackActions,
    ) -> None:
        def is_playing(row: Row) -> bool:
            current_entry = playback.state.current
            return bool(current_entry and current_entry.key == row.payload.key)

        source_column = Column("Chosen by", _get_selection_source_cell, stretch=5, hide_order=3)
        super().__init__(
            "Queue",
            [ROW_NUMBER, create_title_column(is_playing), ARTIST, DURATION, source_column],
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self._notifier = notifier
        self._entries: Sequence[QueueEntry] = ()

        self.empty_state = EmptyState(self.table)
        self._buttons = (
            create_button("Continue", track_actions.continue_queue),
            create_button("Clear", self.clear_queue),
        )
        self.build_layout(self.table, *self._buttons)

        self.table.setAcceptDrops(True)
        self.table.row_activated.connect(self._jump_to_row)
        self.table.reordered.connect(self._move_rows)
        self.table.delete_pressed.connect(self._remove_selected)
        playback.changed.connect(self._show_queue)
        self._show_queue()

    def extend_context_menu(self, menu: QMenu) -> None:
        menu.addAction("Remove from the queue\tDel", self._remove_selected)

    def clear_queue(self) -> None:
        state = self._playback.state
        self._playback.send_command(lambda player: player.clear_queue())
        retained_entry = state.current if state.is_active else None
        # Auto-queue replaces its own entries, so undo restores only those that the user added.
        entries = [
            entry
            for entry in self._entries
            if entry is retained_entry or not entry.is_recommendation
        ]
        self._offer_undo("Cleared the queue.", entries, lambda entry: entry is not retained_entry)

    def showEvent(self, event: QShowEvent) -> None:
        self._scroll_to_current()

    def _scroll_to_current(self) -> None:
        if (current_entry := self._playback.state.current) in self._entries:
            top_row = max(self._entries.index(current_entry) - 2, 0)
            top_index = self.table.track_model.index(top_row, 0)
            self.table.scrollTo(top_index, self.table.ScrollHint.PositionAtTop)

    def _show_queue(self) -> None:
        state = self._playback.state
        player_name = self._playback.player_name
        if state.queue is not self._entries:
            self._set_entries(state.queue)
        track_count = format_count(len(state.queue), "track")
        upcoming_count = f"{len(state.upcoming):,} to come" if state.upcoming else ""
        self.subtitle.setText(join_with_dots(player_name, track_count, upcoming_count))
        for button in self._buttons:
            button.setEnabled(bool(state.queue))
        if state.queue:
            self.empty_state.hide()
        elif Capability.EDIT_QUEUE in state.capabilities:
            advice = "Play a track, and auto-queue carries on from it."
            self.empty_state.show_message("The queue is empty", advice)
        else:
            heading = f"{player_name} does not show its queue"
            self.empty_state.show_message(heading, "Look for it in the player.")

    def _set_entries(self, entries: Sequence[QueueEntry]) -> None:
        """Replace the rows, keeping the same entries selected."""
        selected_keys = set(self._get_entry_keys(self.table.get_selected_rows()))
        was_empty = not self._entries
        self._entries = entries
        self.table.set_rows([entry.track.id if entry.track else None for entry in entries], entries)
        if was_empty:
            self._scroll_to_current()
        if selected_keys:
            self.table.select_rows(
                [row for row, entry in enumerate(entries) if entry.key in selected_keys]
            )

    def _get_entry_keys(self, rows: Sequence[int]) -> list[int]:
        return [self._entries[row].key for row in rows]

    def _jump_to_row(self, row: int) -> None:
        key = self._entries[row].key
        self._playback.send_command(lambda player: player.jump_to_entry(key))

    def _move_rows(self, rows: Sequence[int], before_index: int) -> None:
        keys = self._get_entry_keys(rows)
        moved_rows = set(rows)
        later_rows = range(before_index, len(self._entries))
        before_key = next(
            (self._entries[row].key for row in later_rows if row not in moved_rows), None
        )
        self._playback.send_command(lambda player: player.move_entries(keys, before_key))

    def _remove_selected(self) -> None:
        if keys := set(self._get_entry_keys(self.table.get_selected_rows())):
            self._playback.send_command(lambda player: player.remove_entries(keys))
            message = f"Removed {format_count(len(keys), 'track')} from the queue."
            self._offer_undo(message, self._entries, lambda entry: entry.key in keys)

    def _offer_undo(
        self, message: str, entries: Sequence[QueueEntry], is_removed: Callable[[QueueEntry], bool]
    ) -> None:
        """Offer to reinsert, at their former positions, the `entries` that satisfy `is_removed`."""
        # Each run of removed track ids, by the key of the next remaining entry (None at the end).
        removed_runs: dict[int | None, list[int]] = {}
        current_run: list[int] = []
        for entry in entries:
            if is_removed(entry):
                if entry.track:
                    current_run.append(entry.track.id)
            elif current_run:
                removed_runs[entry.key] = current_run
                current_run = []
        if current_run:
            removed_runs[None] = current_run

        def restore_entries() -> None:
            for before_key, track_ids in removed_runs.items():
                self._playback.insert_tracks(track_ids, before_key)

        if removed_runs:
            self._notifier.notify_undoable(message, restore_entries)
