"""A list view of recommendations with per-row buttons, and the delegate that draws its rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, QStringListModel, Qt
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
)

from engine.library.track import Track
from engine.recommend.types import Recommendation
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.tracks.model import ModelIndex
from ui.desktop.widgets.icons import draw_icon
from ui.desktop.widgets.paint import (
    ALIGN_CENTER,
    draw_rounded_rect,
    draw_text,
    get_line_height,
    measure_text,
    split_first_line,
)
from ui.desktop.widgets.text import escape_tooltip, join_with_dots
from ui.desktop.widgets.theme import get_color

BUTTON_SIZE = 24
MIN_ARTIST_FRACTION = 0.42  # of the first line, if the artist needs it
_TEXT_GAP = 8
_ROW_PADDING = 16
ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class RowButton(NamedTuple):
    name: str
    icon_name: str
    keys: tuple[Qt.Key, ...]
    on_click: Callable[[Recommendation], object]


def preserve_positions(
    old: Sequence[Recommendation], new: Sequence[Recommendation]
) -> list[Recommendation]:
    """Return `new`, reordered so that each track that is also in `old` stays in its row."""
    new_by_id = {item.track.id: item for item in new}
    old_ids = {item.track.id for item in old}
    added = (item for item in new if item.track.id not in old_ids)
    rows = [new_by_id.get(item.track.id) or next(added, None) for item in old]
    return [*filter(None, rows), *added]


class RecommendationList(QListView):
    """Rows do not move while the pointer is over the list, which prevents misdirected clicks."""

    def __init__(
        self, name: str, artwork_cache: ArtworkCache, buttons: Sequence[RowButton]
    ) -> None:
        super().__init__()
        self.buttons = buttons
        self.recommendations: Sequence[Recommendation] = []
        self.wrapped_rows: set[int] = set()  # those whose reason has a second line
        self.pointer_position: QPoint | None = None
        self.badges: Mapping[int, str] = {}
        self.hidden_track_ids: set[int] = set()
        self._deferred_recommendations: Sequence[Recommendation] | None = None
        # The delegate draws from `recommendations`. The model's strings are for screen readers.
        self._text_model = QStringListModel(self)
        self.setModel(self._text_model)
        self.delegate = RecommendationDelegate(self, artwork_cache)
        self.setItemDelegate(self.delegate)
        self.setObjectName("plain")
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        artwork_cache.loaded.connect(self.viewport().update)

    def set_recommendations(
        self, recommendations: Sequence[Recommendation], user_initiated: bool
    ) -> None:
        """Show `recommendations`, or defer them until the pointer leaves the list.

        Under the pointer, an update that is `user_initiated` or that can replace a hidden row is
        applied immediately, without moving the rows that remain.
        """
        is_hovered = self.pointer_position is not None
        self._deferred_recommendations = recommendations if is_hovered else None
        if not is_hovered or not self.recommendations:
            self.hidden_track_ids.clear()
            self._update_rows(recommendations)
        elif user_initiated or self.hidden_track_ids:
            self.hidden_track_ids &= {item.track.id for item in recommendations}
            self._update_rows(preserve_positions(self.recommendations, recommendations))

    def hide_recommendation(self, recommendation: Recommendation) -> None:
        """Blank the row of `recommendation` until an update replaces it."""
        self.hidden_track_ids.add(recommendation.track.id)
        self.viewport().update()

    def set_badges(self, badges: Mapping[int, str]) -> None:
        """Set the short labels that are drawn on covers, keyed by track id."""
        self.badges = badges
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_row_heights()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        recommendation, button = self._hit_test(event.position().toPoint())
        if recommendation and button and event.button() == Qt.MouseButton.LeftButton:
            button.on_click(recommendation)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # Ignored on a button: the second click would act on the row that replaced the first.
        recommendation, button = self._hit_test(event.position().toPoint())
        if recommendation and not button:
            self.buttons[0].on_click(recommendation)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        button = next((button for button in self.buttons if event.key() in button.keys), None)
        if button and self.currentIndex().isValid():
            button.on_click(self.recommendations[self.currentIndex().row()])
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            tooltip = self._get_tooltip(event.pos())
            QToolTip.showText(event.globalPos(), escape_tooltip(tooltip), self)
            return True
        if isinstance(event, QMouseEvent):
            self.pointer_position = event.position().toPoint()
            self.viewport().update()
        elif event.type() in (QEvent.Type.Leave, QEvent.Type.Hide):
            self.pointer_position = None
            deferred = self._deferred_recommendations
            latest = self.recommendations if deferred is None else deferred
            self.set_recommendations(latest, user_initiated=False)
        return super().viewportEvent(event)

    def _update_rows(self, recommendations: Sequence[Recommendation]) -> None:
        self.recommendations = recommendations
        model = self._text_model
        row_count_change = len(recommendations) - model.rowCount()
        if row_count_change > 0:
            model.insertRows(model.rowCount(), row_count_change)
        elif row_count_change < 0:
            model.removeRows(len(recommendations), -row_count_change)
        for row, recommendation in enumerate(recommendations):
            model.setData(model.index(row), _describe_recommendation(recommendation, ". "))
        if self.pointer_position is None:
            self._update_row_heights()
        self.viewport().update()

    def _update_row_heights(self) -> None:
        """Give a second line to each reason that needs one."""
        # Always allow for the scroll bar, whose visibility depends on the row height.
        row_width = self.width() - self.verticalScrollBar().sizeHint().width()
        text_width = row_width - _get_text_offset() - _TEXT_GAP
        wrapped_rows = {
            row
            for row, recommendation in enumerate(self.recommendations)
            if measure_text(recommendation.reason) > text_width
        }
        if wrapped_rows != self.wrapped_rows:
            self.wrapped_rows = wrapped_rows
            self.scheduleDelayedItemsLayout()

    def _get_tooltip(self, position: QPoint) -> str:
        recommendation, button = self._hit_test(position)
        if button:
            return button.name
        return _describe_recommendation(recommendation, "\n") if recommendation else ""

    def _hit_test(self, position: QPoint) -> tuple[Recommendation | None, RowButton | None]:
        """Return the visible recommendation at `position`, and the button there, if any."""
        index = self.indexAt(position)
        if not index.isValid():
            return None, None
        recommendation = self.recommendations[index.row()]
        if recommendation.track.id in self.hidden_track_ids:
            return None, None
        row_rect = self.visualRect(index)
        for button_index, button in enumerate(self.buttons):
            if self.delegate.get_button_rect(row_rect, button_index).contains(position):
                return recommendation, button
        return recommendation, None


def _get_cover_size() -> int:
    return 2 * get_line_height() + 6


def _get_text_offset() -> int:
    return _get_cover_size() + 16


def divide_title_line(width: int, artist: str) -> int:
    """Return the part of `width` for the title, such that a long title leaves room for `artist`."""
    artist_width = min(measure_text(artist), round(MIN_ARTIST_FRACTION * width))
    return width - artist_width - _TEXT_GAP if artist else width


class RecommendationDelegate(QStyledItemDelegate):
    """Draws a row: the cover, the title and artist above the reason and, if active, buttons."""

    def __init__(self, view: RecommendationList, artwork_cache: ArtworkCache) -> None:
        super().__init__(view)
        self._view = view
        self._artwork_cache = artwork_cache

    def get_button_rect(self, row_rect: QRect, button_index: int) -> QRect:
        """Return a button's bounds. Button 0 overlays the cover; the rest are right-aligned."""
        if button_index == 0:
            cover_size = _get_cover_size()
            return QRect(row_rect.left() + 6, row_rect.top() + 5, cover_size, cover_size)
        left = row_rect.right() - 2 - (len(self._view.buttons) - button_index) * BUTTON_SIZE
        return QRect(left, row_rect.top() + 3, BUTTON_SIZE, BUTTON_SIZE)

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        line_count = 3 if index.row() in self._view.wrapped_rows else 2
        return QSize(100, line_count * get_line_height() + _ROW_PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        recommendation = self._view.recommendations[index.row()]
        if recommendation.track.id in self._view.hidden_track_ids:
            return
        row_rect = option.rect
        is_hovered = self._contains_pointer(row_rect)
        has_focus = bool(option.state & QStyle.StateFlag.State_HasFocus)
        if has_focus:
            draw_rounded_rect(painter, row_rect, "selected")
        elif is_hovered:
            draw_rounded_rect(painter, row_rect, "raised")
        cover_rect = self.get_button_rect(row_rect, 0)
        self._draw_cover(painter, cover_rect, recommendation.track, is_hovered)
        if is_hovered or has_focus:
            self._draw_buttons(painter, row_rect)
        self._draw_labels(painter, row_rect, recommendation, is_hovered or has_focus)

    def _contains_pointer(self, rect: QRect) -> bool:
        position = self._view.pointer_position
        return position is not None and rect.contains(position)

    def _draw_cover(self, painter: QPainter, rect: QRect, track: Track, is_hovered: bool) -> None:
        self._artwork_cache.draw_cover(painter, rect, track)
        if is_hovered:
            painter.setBrush(QColor(0, 0, 0, 130))
            painter.drawRoundedRect(rect, 4, 4)
            draw_icon(painter, rect, self._view.buttons[0].icon_name, QColor("white"), 22)
        elif badge := self._view.badges.get(track.id):
            badge_rect = QRect(rect.right() - 13, rect.bottom() - 13, 17, 17)
            draw_rounded_rect(painter, badge_rect, "accent", 8.5)
            draw_text(painter, badge_rect, badge, "on_accent", "caption", ALIGN_CENTER)

    def _draw_buttons(self, painter: QPainter, row_rect: QRect) -> None:
        color = get_color("text")
        for button_index, button in enumerate(self._view.buttons[1:], 1):
            button_rect = self.get_button_rect(row_rect, button_index)
            if self._contains_pointer(button_rect):
                draw_rounded_rect(painter, button_rect, "line")
            draw_icon(painter, button_rect, button.icon_name, color, 17)

    def _draw_labels(
        self, painter: QPainter, row_rect: QRect, recommendation: Recommendation, has_buttons: bool
    ) -> None:
        tags = recommendation.track.tags
        artist = tags.artist or tags.album
        left = row_rect.left() + _get_text_offset()
        top = row_rect.top() + 7
        width = row_rect.right() - left - 4
        line_height = get_line_height()
        rect = QRect(left, top + line_height + 2, width, line_height)
        reason = recommendation.reason
        is_wrapped = row_rect.height() > 2 * line_height + _ROW_PADDING
        for line in split_first_line(reason, width) if is_wrapped else (reason,):
            draw_text(painter, rect, line, "dim")
            rect.translate(0, line_height)
        if has_buttons:
            width = self.get_button_rect(row_rect, 1).left() - left - 2
        rect.setRect(left, top, divide_title_line(width, artist), line_height)
        artist_offset = draw_text(painter, rect, tags.title, "text", "strong") + _TEXT_GAP
        rect.setRect(left + artist_offset, top, width - artist_offset, line_height)
        draw_text(painter, rect, artist, "text")


def _describe_recommendation(recommendation: Recommendation, separator: str) -> str:
    tags = recommendation.track.tags
    parts = (tags.title, join_with_dots(tags.artist, tags.album), recommendation.reason)
    return separator.join(filter(None, parts))
