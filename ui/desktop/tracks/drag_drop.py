"""Drag and drop of tracks: within a table to reorder it, or from one view to another."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QItemSelection, QMimeData, Qt, Signal
from PySide6.QtGui import QDrag, QDragLeaveEvent, QDragMoveEvent, QDropEvent, QPainter, QPaintEvent

from engine.parsing.uris import uri_to_path
from ui.desktop.tracks.table import TrackTable
from ui.desktop.widgets.icons import get_icon
from ui.desktop.widgets.theme import get_color

MAX_DRAGGED_ROWS = 1000
_MIME_TYPE = "application/x-segue-tracks"


def encode_track_ids(track_ids: Sequence[int]) -> QMimeData:
    mime_data = QMimeData()
    mime_data.setData(_MIME_TYPE, " ".join(map(str, track_ids)).encode())
    return mime_data


def decode_track_ids(mime_data: QMimeData) -> list[int]:
    return [int(token) for token in bytes(mime_data.data(_MIME_TYPE).data()).split()]


def has_track_ids(mime_data: QMimeData) -> bool:
    return mime_data.hasFormat(_MIME_TYPE)


def get_dropped_paths(mime_data: QMimeData) -> list[Path]:
    """Return the local paths in a drag from another application."""
    paths = (uri_to_path(bytes(url.toEncoded().data()).decode()) for url in mime_data.urls())
    return [path for path in paths if path]


def move_items[T](items: Sequence[T], indices: Sequence[int], before_index: int) -> list[T]:
    """Return `items` with those at `indices` moved, as one block, in front of `before_index`."""
    moved_indices = set(indices)
    remaining = [index for index in range(len(items)) if index not in moved_indices]
    head = [index for index in remaining if index < before_index]
    tail = remaining[len(head) :]
    return [items[index] for index in (*head, *indices, *tail)]


class DraggableTrackTable(TrackTable):
    """A table whose rows can be dragged out and, after `setAcceptDrops(True)`, reordered."""

    reordered = Signal(list, int)  # The moved row indices, and the index to insert them before.
    _drop_index: int | None = None

    def move_selection(self, direction: int) -> None:
        """Move the selected rows by one: up if `direction` is negative, otherwise down."""
        if rows := self.get_selected_rows():
            before_index = rows[0] - 1 if direction < 0 else rows[-1] + 2
            if 0 <= before_index <= len(self.track_model.track_ids):
                self.reordered.emit(rows, before_index)

    def select_moved_rows(self, rows: Sequence[int], before_index: int) -> None:
        """Select the new positions of `rows` after they were moved in front of `before_index`."""
        first_row = before_index - sum(row < before_index for row in rows)
        self.select_rows(range(first_row, first_row + len(rows)))

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        # Qt enumerates every selected cell whenever a drag might begin.
        self.setDragEnabled(len(self.get_selected_rows()) <= MAX_DRAGGED_ROWS)

    def startDrag(self, actions: Qt.DropAction) -> None:
        drag = QDrag(self)
        drag.setMimeData(encode_track_ids(self.get_selected_ids()))
        drag.setPixmap(get_icon("music-2-fill", "accent").pixmap(24))
        drag.exec(Qt.DropAction.CopyAction)

    def dragEnterEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(has_track_ids(event.mimeData()))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        super().dragMoveEvent(event)  # Auto-scrolls near the edges.
        self._set_drop_indicator(self._get_drop_index(event))
        event.accept()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(event)
        self._set_drop_indicator(None)

    def dropEvent(self, event: QDropEvent) -> None:
        self.dragLeaveEvent(QDragLeaveEvent())
        self.reordered.emit(self.get_selected_rows(), self._get_drop_index(event))
        event.accept()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._drop_index is not None:
            y = self._drop_index * self.row_height - self.verticalOffset()
            with QPainter(self.viewport()) as painter:
                painter.fillRect(0, max(y - 1, 0), self.width(), 2, get_color("accent"))

    def _get_drop_index(self, event: QDropEvent) -> int:
        index = round((event.position().y() + self.verticalOffset()) / self.row_height)
        return min(index, len(self.track_model.track_ids))

    def _set_drop_indicator(self, drop_index: int | None) -> None:
        self._drop_index = drop_index
        self.viewport().update()
