"""Grids of tiles for albums, artists, directories, genres, decades and mixes."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, QPoint, QRect, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QFrame,
    QListView,
    QScrollArea,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QWidget,
)

from engine.formatting import format_count
from engine.library.track import Track
from engine.library.types import Grouping, LibraryGroup
from engine.recommend.types import Mix, MixKind
from ui.desktop.services.artwork import ArtworkCache, get_name_brush
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.model import ModelIndex
from ui.desktop.widgets.factories import create_label
from ui.desktop.widgets.icons import RADIO_ICON, draw_icon
from ui.desktop.widgets.layout import STRETCH, create_column, create_row, wrap_layout
from ui.desktop.widgets.paint import (
    ALIGN_CENTER,
    ALIGN_LEFT,
    draw_rounded_rect,
    draw_text,
    get_line_height,
    measure_text,
    split_first_line,
)
from ui.desktop.widgets.text import escape_tooltip, join_with_dots
from ui.desktop.widgets.theme import get_color

type Tile = LibraryGroup | Mix

MIN_TILE_WIDTH = 118
MAX_TILE_WIDTH = 170
TILE_WIDTH_FRACTION = 0.2  # of the grid's width, between those limits
COVER_SIZE_STEP = 4  # Each size is a separate entry in the artwork cache.
PADDING = 8
BUTTON_SIZE = 28
MOSAIC_COVER_COUNT = 4
_LABEL_GROUPINGS = (Grouping.GENRE, Grouping.DECADE)  # drawn as a colored card, without a cover
_MIX_KIND_LABELS = {MixKind.DAILY: "Daily mix", MixKind.SAVED: "Saved mix"}


class _TileButton(NamedTuple):
    name: str
    icon_name: str


PLAY_BUTTON = _TileButton("Play", "play-fill")
RADIO_BUTTON = _TileButton("Start radio", RADIO_ICON)


def describe_mix_kind(mix: Mix) -> str:
    return _MIX_KIND_LABELS.get(mix.kind, "")


def _is_label_tile(tile: Tile) -> bool:
    return isinstance(tile, LibraryGroup) and tile.grouping in _LABEL_GROUPINGS


def _get_captions(tile: Tile, width: int) -> tuple[str, str]:
    """Return the two lines under a cover that is `width` pixels wide."""
    if isinstance(tile, LibraryGroup):
        details = join_with_dots(tile.artist, tile.year)
        if tile.artist and measure_text(details) > width:
            details = tile.artist
        return tile.name, details or format_count(tile.track_count, "track")
    details = format_count(len(tile.recommendations), "track")
    if tile.kind is MixKind.DAILY:  # named "genre: artists"
        genre, _, artists = tile.name.partition(": ")
        return genre, artists or details
    return tile.name, join_with_dots("Saved" if tile.kind is MixKind.SAVED else "", details)


def _describe_tile(tile: Tile) -> str:
    if isinstance(tile, Mix):
        return join_with_dots(tile.name, describe_mix_kind(tile), tile.message)
    return join_with_dots(
        tile.name, tile.artist, tile.year, format_count(tile.track_count, "track")
    )


def _list_buttons(tile: Tile) -> tuple[_TileButton, ...]:
    """Return the buttons that `tile` shows while hovered, from right to left."""
    if isinstance(tile, Mix):
        return (PLAY_BUTTON,) if tile.recommendations else ()
    return (RADIO_BUTTON, PLAY_BUTTON) if tile.grouping is Grouping.ALBUM else (RADIO_BUTTON,)


def _select_cover_tracks(mix: Mix) -> list[Track]:
    """Return tracks of `MOSAIC_COVER_COUNT` different albums or, failing that, at most one."""
    tracks_by_album: dict[str, Track] = {}
    for recommendation in mix.recommendations:
        track = recommendation.track
        tracks_by_album.setdefault(track.tags.album or track.tags.artist, track)
        if len(tracks_by_album) == MOSAIC_COVER_COUNT:
            return list(tracks_by_album.values())
    return list(tracks_by_album.values())[:1]


def _reserve_scroll_bar(area: QAbstractScrollArea) -> None:
    """Keep the bar's space, because the tile size depends on the width. Disabled, it is blank."""
    scroll_bar = area.verticalScrollBar()
    scroll_bar.setEnabled(False)
    scroll_bar.rangeChanged.connect(
        lambda minimum, maximum: scroll_bar.setEnabled(maximum > minimum)
    )
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)


class CoverGrid(QListView):
    """All tiles of one grid have covers, or none has."""

    tile_opened = Signal(object)
    play_clicked = Signal(object)
    radio_clicked = Signal(object)
    menu_requested = Signal(object, QPoint)  # the tile and a global position

    def __init__(self, name: str, track_cache: TrackCache, artwork_cache: ArtworkCache) -> None:
        super().__init__()
        self.tiles: Sequence[Tile] = []
        self.column_count = 1
        # Layout queries the model for every item, so the model is a native one, not Python.
        self._name_model = QStringListModel(self)
        self.setModel(self._name_model)
        self.setItemDelegate(_TileDelegate(self, track_cache, artwork_cache))
        self.setObjectName("plain")
        self.setAccessibleName(name)
        self.setFlow(self.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        _reserve_scroll_bar(self)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.verticalScrollBar().setSingleStep(24)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(lambda index: self.tile_opened.emit(self.tiles[index.row()]))
        self.customContextMenuRequested.connect(self._request_menu)
        for signal in (track_cache.changed, artwork_cache.loaded):
            signal.connect(self.viewport().update)

    def set_tiles(self, tiles: Sequence[Tile]) -> None:
        """Replace the tiles, preserving the scroll position."""
        scroll_position = self.verticalScrollBar().value()
        self.tiles = tiles
        self._name_model.setStringList([tile.name for tile in tiles])
        self.update_grid_size()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)

    def update_grid_size(self) -> None:
        """Divide the width into equal columns."""
        width = self.viewport().width() - 2
        min_width = min(max(round(TILE_WIDTH_FRACTION * width), MIN_TILE_WIDTH), MAX_TILE_WIDTH)
        self.column_count = max(width // min_width, 1)
        tile_width = max(width // self.column_count, MIN_TILE_WIDTH)
        tile_width -= tile_width % COVER_SIZE_STEP
        has_covers = not (self.tiles and _is_label_tile(self.tiles[0]))
        height = 2 * get_line_height() + 8 + (tile_width if has_covers else 42)
        if self.gridSize() != QSize(tile_width, height):
            self.setGridSize(QSize(tile_width, height))

    def get_button_rect(self, tile_rect: QRect, button_index: int) -> QRect:
        """Return the bounds of a button in the bottom right corner of the cover or card."""
        offset = PADDING + 3 + BUTTON_SIZE
        bottom = tile_rect.top() + min(tile_rect.width(), tile_rect.height())
        left = tile_rect.right() - offset - button_index * (BUTTON_SIZE + 4)
        return QRect(left, bottom - offset, BUTTON_SIZE, BUTTON_SIZE)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.update_grid_size()
        super().resizeEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tile, button = self._hit_test(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if button:
            (self.play_clicked if button is PLAY_BUTTON else self.radio_clicked).emit(tile)
        else:
            super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.clicked.emit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            # Show the full name, because two albums may differ only in the elided part.
            tile, button = self._hit_test(event.pos())
            tooltip = button.name if button else _describe_tile(tile) if tile else ""
            QToolTip.showText(event.globalPos(), escape_tooltip(tooltip), self)
            return True
        return super().viewportEvent(event)

    def _hit_test(self, position: QPoint) -> tuple[Tile | None, _TileButton | None]:
        index = self.indexAt(position)
        if not index.isValid():
            return None, None
        tile = self.tiles[index.row()]
        for button_index, button in enumerate(_list_buttons(tile)):
            if self.get_button_rect(self.visualRect(index), button_index).contains(position):
                return tile, button
        return tile, None

    def _request_menu(self, position: QPoint) -> None:
        if tile := self._hit_test(position)[0]:
            self.menu_requested.emit(tile, self.viewport().mapToGlobal(position))


class SectionGrid(CoverGrid):
    """A grid that is as tall as its tiles, or as `max_rows` of them, and does not scroll."""

    max_rows: int | None = None

    def update_grid_size(self) -> None:
        super().update_grid_size()
        row_count = -(-len(self.tiles) // self.column_count)
        self.setFixedHeight(min(row_count, self.max_rows or row_count) * self.gridSize().height())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TileSections(QScrollArea):
    """A scrolling column of titled grids. A section without tiles is hidden."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.grids: dict[str, SectionGrid] = {}
        self._sections: dict[str, QWidget] = {}
        self._layout = create_column(STRETCH, spacing=10, margins=(0, 4, 0, 8))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        _reserve_scroll_bar(self)
        self.setWidget(wrap_layout(self._layout, "sheet"))

    def add_section(self, grid: SectionGrid, max_rows: int | None = None) -> None:
        """Append `grid`, with its accessible name as the title."""
        title = grid.accessibleName()
        grid.max_rows = max_rows
        grid.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        def scroll_to_tile(index: QModelIndex) -> None:
            rect = grid.visualRect(index)
            center = grid.mapTo(self.widget() or self, rect.center())
            if not grid.underMouse():  # scrolling between press and release would lose the click
                self.ensureVisible(center.x(), center.y(), 0, rect.height() // 2)

        grid.selectionModel().currentChanged.connect(scroll_to_tile)
        heading = create_row(create_label(title, "heading"), margins=(PADDING, 0))
        section = wrap_layout(create_column(heading, grid, spacing=2))
        section.hide()
        self.grids[title] = grid
        self._sections[title] = section
        self.add_widget(section)

    def add_widget(self, widget: QWidget) -> None:
        self._layout.insertWidget(self._layout.count() - 1, widget)

    def set_tiles(self, title: str, tiles: Sequence[Tile]) -> None:
        if tiles != self.grids[title].tiles:
            self.grids[title].set_tiles(tiles)
        self._sections[title].setVisible(bool(tiles))

    def clear_tiles(self) -> None:
        for title in self.grids:
            self.set_tiles(title, [])


class _TileDelegate(QStyledItemDelegate):
    def __init__(
        self, grid: CoverGrid, track_cache: TrackCache, artwork_cache: ArtworkCache
    ) -> None:
        super().__init__(grid)
        self._grid = grid
        self._track_cache = track_cache
        self._artwork_cache = artwork_cache

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return self._grid.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        tile = self._grid.tiles[index.row()]
        tile_rect = option.rect
        is_hovered = option.state & QStyle.StateFlag.State_MouseOver
        if is_hovered or option.state & QStyle.StateFlag.State_HasFocus:
            draw_rounded_rect(painter, tile_rect, "raised", 10)
        rect = tile_rect.adjusted(PADDING, PADDING, -PADDING, -PADDING)
        if _is_label_tile(tile):
            _draw_label_tile(painter, rect, tile)
        else:
            self._draw_cover_tile(painter, rect, tile)
        for button_index, button in enumerate(_list_buttons(tile) if is_hovered else ()):
            rect = self._grid.get_button_rect(tile_rect, button_index)
            draw_rounded_rect(painter, rect, "accent", BUTTON_SIZE / 2)
            draw_icon(painter, rect, button.icon_name, get_color("on_accent"), 18)

    def _draw_cover_tile(self, painter: QPainter, rect: QRect, tile: Tile) -> None:
        size = rect.width()
        rect.setHeight(size)
        is_artist = isinstance(tile, LibraryGroup) and tile.grouping is Grouping.ARTIST
        if isinstance(tile, Mix):
            self._draw_mosaic(painter, QRect(rect), _select_cover_tracks(tile))
        else:
            first_track = self._track_cache.get_track(tile.first_track_id)
            self._artwork_cache.draw_cover(painter, rect, first_track, circular=is_artist)
            if tile.grouping is Grouping.DIRECTORY:
                badge_rect = QRect(rect.left() + 6, rect.top() + 6, 26, 26)
                draw_rounded_rect(painter, badge_rect, "page", 6)
                draw_icon(painter, badge_rect, "folder-3-fill", get_color("dim"), 16)
        alignment = ALIGN_CENTER if is_artist else ALIGN_LEFT
        title, details = _get_captions(tile, size)
        title_rest = ""
        if isinstance(tile, Mix):  # only its name tells a mix from the others
            title, title_rest = split_first_line(title, size, "strong")
        rect.setRect(rect.left(), rect.bottom() + 7, size, get_line_height())
        draw_text(painter, rect, title, "text", "strong", alignment)
        rect.translate(0, rect.height())
        if title_rest:
            draw_text(painter, rect, title_rest, "text", "strong")
        else:
            draw_text(painter, rect, details, "dim", alignment=alignment)

    def _draw_mosaic(self, painter: QPainter, rect: QRect, tracks: Sequence[Track]) -> None:
        if not tracks:
            draw_rounded_rect(painter, rect, "frame")
            draw_text(painter, rect, "Nothing yet", "dim", alignment=ALIGN_CENTER)
            return
        if len(tracks) < MOSAIC_COVER_COUNT:
            self._artwork_cache.draw_cover(painter, rect, tracks[0])
            return
        left = rect.left()
        top = rect.top()
        stride = rect.width() // 2 + 1
        for index, track in enumerate(tracks):
            row, column = divmod(index, 2)
            rect.setRect(left + column * stride, top + row * stride, stride - 2, stride - 2)
            self._artwork_cache.draw_cover(painter, rect, track)


def _draw_label_tile(painter: QPainter, rect: QRect, tile: Tile) -> None:
    title, details = _get_captions(tile, rect.width())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(get_name_brush(title))
    painter.drawRoundedRect(rect, 8, 8)
    line_height = get_line_height()
    details_top = rect.bottom() - line_height - 5
    rect.setRect(rect.left() + 9, rect.top() + 6, rect.width() - 14, line_height)
    for line in split_first_line(title, rect.width(), "strong"):
        draw_text(painter, rect, line, "on_artwork", "strong")
        rect.translate(0, line_height)
    rect.moveTop(details_top)
    draw_text(painter, rect, details, "on_artwork")
