"""The table view for a `TrackModel`."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QToolTip

from ui.desktop.tracks.model import Cell, Column, TrackModel
from ui.desktop.widgets.icons import RADIO_ICON, draw_icon
from ui.desktop.widgets.paint import ALIGN_LEFT, ALIGN_RIGHT, draw_rounded_rect, draw_text
from ui.desktop.widgets.theme import get_color

METER_WIDTH = 44
CELL_PADDING = 8
MIN_STRETCH_UNIT = 31  # pixels for each unit of `Column.stretch`
RADIO_BUTTON_WIDTH = 26
STAR_COUNT = 5


class TrackTable(QTableView):
    row_activated = Signal(int)  # A double click or Enter, with the row index.
    delete_pressed = Signal()
    radio_clicked = Signal(int)  # The track id.
    stars_clicked = Signal(int, int)  # The track id and the number of stars.
    _hovered_row = -1

    def __init__(self, name: str, model: TrackModel) -> None:
        super().__init__()
        self.track_model = model
        self.setModel(model)
        self.setAccessibleName(name)
        self._title_index = [column.title for column in model.columns].index("Title")
        self._layout_key: object = None
        self.setMouseTracking(True)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 13)
        header = self.horizontalHeader()
        header.setDefaultAlignment(ALIGN_LEFT)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionsClickable(False)
        # A header that shares the table's selection model queries every row on each repaint.
        header.setSelectionModel(QItemSelectionModel(model, header))
        self.doubleClicked.connect(lambda index: self.row_activated.emit(index.row()))
        self.verticalScrollBar().valueChanged.connect(lambda: model.prefetch_around(self.rowAt(0)))

    @property
    def row_height(self) -> int:
        return self.verticalHeader().defaultSectionSize()

    def set_rows(self, track_ids: Sequence[int | None], payloads: Sequence[Any] = ()) -> None:
        """Replace the rows, preserving the scroll position."""
        scroll_position = self.verticalScrollBar().value()
        self.track_model.set_rows(track_ids, payloads)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scroll_position)
        self.viewport().update()

    def get_selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        spans = [selection.at(index) for index in range(selection.count())]
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def get_selected_ids(self) -> list[int]:
        track_ids = self.track_model.track_ids
        return [track_id for row in self.get_selected_rows() if (track_id := track_ids[row])]

    def get_ids_from(self, first_row: int) -> list[int]:
        """Return the track ids from `first_row` to the end, omitting rows without a track."""
        return list(filter(None, self.track_model.track_ids[first_row:]))

    def select_rows(self, rows: Sequence[int]) -> None:
        selection = QItemSelection()
        for row in rows:
            index = self.track_model.index(row, 0)
            selection.select(index, index)
        flag = QItemSelectionModel.SelectionFlag
        self.selectionModel().select(selection, flag.ClearAndSelect | flag.Rows)

    def update_columns(self) -> None:
        """Show the enabled columns that fit, and divide the width among them."""
        columns = self.track_model.columns
        enabled = [column for column in columns if column.is_enabled()]
        available_width = self.viewport().width()
        layout_key = (available_width, [column.title for column in enabled])
        if layout_key == self._layout_key:
            return
        self._layout_key = layout_key
        digit_width = self.fontMetrics().horizontalAdvance("0")

        def get_fixed_width(column: Column) -> int:
            return column.width_digits and column.width_digits * digit_width + 2 * CELL_PADDING

        def compute_stretch_unit() -> float:
            remaining_width = available_width - sum(map(get_fixed_width, shown))
            return remaining_width / sum(column.stretch for column in shown)

        shown = [column for column in enabled if not column.hide_order]
        for column in sorted(enabled, key=lambda column: -column.hide_order):
            if column.hide_order:
                shown.append(column)
                if compute_stretch_unit() < MIN_STRETCH_UNIT:
                    shown.pop()
        stretch_unit = compute_stretch_unit()
        for index, column in enumerate(columns):
            self.setColumnHidden(index, column not in shown)
            if column in shown:
                width = get_fixed_width(column) or int(column.stretch * stretch_unit)
                self.setColumnWidth(index, width)

    def get_radio_rect(self, row_index: int) -> QRect:
        """Return the bounds of the radio button, which the hovered row shows after its title."""
        rect = self.visualRect(self.track_model.index(row_index, self._title_index))
        rect.setLeft(rect.right() - RADIO_BUTTON_WIDTH)
        return rect

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_plain_click = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        handle_click = self._find_click_handler(event.position().toPoint())
        if is_plain_click and handle_click:
            handle_click()
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._find_click_handler(event.position().toPoint()):
            super().mouseDoubleClickEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._is_on_radio_button(event.pos()):
            QToolTip.showText(event.globalPos(), "Start radio", self)
            return True
        if isinstance(event, QMouseEvent):
            self._set_hovered_row(self.rowAt(round(event.position().y())))
        elif event.type() in (QEvent.Type.Leave, QEvent.Type.Wheel):
            self._set_hovered_row(-1)
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        # A delegate would release the GIL six times per cell (see `widgets.paint`).
        model = self.track_model
        row_height = self.row_height
        scroll_offset = self.verticalOffset()
        exposed_rect = event.rect()
        first_row = (exposed_rect.top() + scroll_offset) // row_height
        last_row = (exposed_rect.bottom() + scroll_offset) // row_height
        column_spans = [
            (
                column,
                self.columnViewportPosition(index) + CELL_PADDING,
                self.columnWidth(index) - 2 * CELL_PADDING,
            )
            for index, column in enumerate(model.columns)
            if not self.isColumnHidden(index)
        ]
        is_selected = self.selectionModel().rowIntersectsSelection
        cell_rect = QRect()
        with QPainter(self.viewport()) as painter:
            for row_index in range(max(first_row, 0), min(last_row + 1, len(model.track_ids))):
                row = model.get_row(row_index)
                top = row_index * row_height - scroll_offset
                is_hovered = row_index == self._hovered_row and row.track is not None
                if is_selected(row_index):
                    painter.fillRect(0, top, self.width(), row_height, get_color("selected"))
                elif is_hovered:
                    painter.fillRect(0, top, self.width(), row_height, get_color("frame"))
                for column, left, width in column_spans:
                    cell_rect.setRect(left, top, width, row_height)
                    if is_hovered and column is model.columns[self._title_index]:
                        radio_rect = self.get_radio_rect(row_index)
                        draw_icon(painter, radio_rect, RADIO_ICON, get_color("accent"), 16)
                        cell_rect.setRight(radio_rect.left())
                    cell = column.get_cell(row)
                    if cell.stars is None:
                        _draw_cell(painter, cell_rect, cell, column.align_right)
                    elif cell.stars or is_hovered:
                        _draw_stars(painter, cell_rect, cell.stars)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.row_activated.emit(self.currentIndex().row())
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_pressed.emit()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Do nothing. Qt's type-ahead search would load every row."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.update_columns()
        super().resizeEvent(event)

    def _set_hovered_row(self, row_index: int) -> None:
        if row_index != self._hovered_row:
            self._hovered_row = row_index
            self.viewport().update()

    def _is_on_radio_button(self, position: QPoint) -> bool:
        row_index = self.rowAt(position.y())
        return row_index >= 0 and self.get_radio_rect(row_index).contains(position)

    def _find_click_handler(self, position: QPoint) -> Callable[[], None] | None:
        """Return the handler of the radio button or the star at `position`, if there is one."""
        index = self.indexAt(position)
        track = self.track_model.get_row(index.row()).track if index.isValid() else None
        if not track:
            return None
        if self._is_on_radio_button(position):
            return lambda: self.radio_clicked.emit(track.id)
        if self.track_model.get_cell(index).stars is None:
            return None
        rect = self.visualRect(index).adjusted(CELL_PADDING, 0, -CELL_PADDING, 0)
        stars = (position.x() - rect.left()) // (rect.width() // STAR_COUNT) + 1
        return lambda: self.stars_clicked.emit(track.id, min(max(stars, 1), STAR_COUNT))


def _draw_stars(painter: QPainter, rect: QRect, stars: float) -> None:
    """Draw `stars` of `STAR_COUNT`, rounded to the nearest half. Modifies `rect`."""
    rect.setWidth(rect.width() // STAR_COUNT)
    half_count = round(2 * stars)
    for index in range(STAR_COUNT):
        icon_name = "star-half-line" if half_count == 2 * index + 1 else "star-fill"
        color = get_color("accent" if half_count > 2 * index else "line")
        draw_icon(painter, rect, icon_name, color, 13)
        rect.translate(rect.width(), 0)


def _draw_cell(painter: QPainter, rect: QRect, cell: Cell, align_right: bool) -> None:
    """Draw `cell` in `rect`. Modifies `rect`, to avoid creating temporary Qt objects."""
    left = rect.left()
    top = rect.top()
    width = rect.width()
    height = rect.height()
    used_width = 0
    if cell.icon_name:
        rect.setRect(left + width - 15 if align_right else left, top, 16, height)
        draw_icon(painter, rect, cell.icon_name, get_color(cell.color_name), 14)
        used_width += 20
    if cell.level is not None:
        filled_width = round(METER_WIDTH * cell.level)
        for bar_width, color_name in ((METER_WIDTH, "line"), (filled_width, "accent")):
            rect.setRect(left + used_width, top + height // 2 - 2, max(bar_width, 3), 4)
            draw_rounded_rect(painter, rect, color_name, 2)
        used_width += METER_WIDTH + 8
    if cell.text:
        rect.setRect(left + used_width, top, width - used_width, height)
        alignment = ALIGN_RIGHT if align_right else ALIGN_LEFT
        draw_text(painter, rect, cell.text, cell.color_name, alignment=alignment)
