"""A Qt table model over a list of track ids. Tracks are loaded on demand."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from engine.library.track import Track
from engine.library.types import SortKey
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.widgets.text import escape_tooltip

type ModelIndex = QModelIndex | QPersistentModelIndex

PREFETCH_ROWS = 60
_ROOT_INDEX = QModelIndex()
_Role = Qt.ItemDataRole
_ITEM_FLAGS = (
    Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled
)


class Cell(NamedTuple):
    text: str = ""
    color_name: str = "dim"
    icon_name: str = ""
    level: float | None = None  # In [0, 1]; drawn as a meter.
    tooltip: str = ""
    stars: float | None = None  # In [0, 5]; drawn as stars.


class Row(NamedTuple):
    row_index: int
    track: Track | None  # None while the track is loading, and for an entry that has no track.
    payload: Any  # The page's own data for the row, such as a queue entry or a history entry.


class Column(NamedTuple):
    title: str
    get_cell: Callable[[Row], Cell]
    width_digits: int = 0  # A fixed width, in multiples of a digit's width.
    stretch: int = 0  # Without a fixed width, the column's relative share of the remaining space.
    align_right: bool = False
    # If the table is too narrow, columns with a positive `hide_order` are hidden, lowest first.
    hide_order: int = 0
    is_enabled: Callable[[], bool] = lambda: True
    sort_key: SortKey | None = None


class TrackModel(QAbstractTableModel):
    def __init__(self, track_cache: TrackCache, columns: Sequence[Column]) -> None:
        super().__init__()
        self._track_cache = track_cache
        self.columns = columns
        self.track_ids: Sequence[int | None] = []
        self.payloads: Sequence[Any] = []
        self._header_titles = [column.title for column in columns]

    def set_rows(self, track_ids: Sequence[int | None], payloads: Sequence[Any] = ()) -> None:
        """Replace the rows. The selection is preserved if `track_ids` only appends rows."""
        old_count = len(self.track_ids)
        if track_ids[:old_count] != self.track_ids:
            self.beginResetModel()
            self.track_ids = track_ids
            self.payloads = payloads
            self.endResetModel()
        elif len(track_ids) > old_count:
            self.beginInsertRows(_ROOT_INDEX, old_count, len(track_ids) - 1)
            self.track_ids = track_ids
            self.payloads = payloads
            self.endInsertRows()
        else:
            self.payloads = payloads

    def set_sort_indicator(self, column_index: int | None, descending: bool) -> None:
        self._header_titles = [column.title for column in self.columns]
        if column_index is not None:
            self._header_titles[column_index] += " ↓" if descending else " ↑"
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.columns) - 1)

    def get_row(self, row_index: int) -> Row:
        track_id = self.track_ids[row_index]
        track = self._track_cache.get_track(track_id) if track_id else None
        if track_id and not track:
            self.prefetch_around(row_index)
        return Row(row_index, track, self.payloads[row_index] if self.payloads else None)

    def get_cell(self, index: ModelIndex) -> Cell:
        return self.columns[index.column()].get_cell(self.get_row(index.row()))

    def prefetch_around(self, row_index: int) -> None:
        first_row = max(row_index - PREFETCH_ROWS, 0)
        self._track_cache.prefetch_tracks(self.track_ids[first_row : row_index + PREFETCH_ROWS])

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.track_ids)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.columns)

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return _ITEM_FLAGS

    def data(self, index: ModelIndex, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            return self.get_cell(index).text
        if role in (_Role.ToolTipRole, _Role.AccessibleTextRole):
            cell = self.get_cell(index)
            text = cell.tooltip or cell.text
            return escape_tooltip(text) if role == _Role.ToolTipRole else text
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == _Role.TextAlignmentRole and self.columns[section].align_right:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return self._header_titles[section] if role == _Role.DisplayRole else None
