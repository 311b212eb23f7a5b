"""Base classes for pages: `Page` has a header, and `TablePage` adds a track table."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QPushButton, QToolButton, QWidget

from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.drag_drop import DraggableTrackTable
from ui.desktop.tracks.model import Column, TrackModel
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import (
    Callback,
    ElidedLabel,
    create_button,
    create_popup_menu,
    create_tool_button,
)
from ui.desktop.widgets.icons import RADIO_ICON
from ui.desktop.widgets.layout import LayoutItem, create_column, create_row


def create_back_button(on_click: Callback) -> QToolButton:
    return create_tool_button("Back", "arrow-left-line", on_click)


def create_radio_button(on_click: Callback) -> QPushButton:
    button = create_button("Radio", on_click, icon_name=RADIO_ICON)
    button.setToolTip("Play music like this until you leave the radio")
    return button


class Page(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = ElidedLabel(title, "title")
        self.subtitle = ElidedLabel(style="dim")

    def build_layout(
        self,
        body: QWidget,
        *trailing: QWidget,
        leading: Sequence[QWidget] = (),
        toolbar: Sequence[LayoutItem] = (),
    ) -> None:
        """Lay out `body` below a header of the `leading` widgets, the titles and `trailing`.

        `toolbar` is a second row of the header.
        """
        self.setFocusProxy(body)
        titles = create_column(self.title, self.subtitle, spacing=0)
        header = create_row(*leading, titles, *trailing, spacing=10, margins=(8, 0))
        header.setStretchFactor(titles, 1)
        rows = [header, create_row(*toolbar, margins=(8, 0))] if toolbar else [header]
        self.setLayout(create_column(*rows, body, spacing=8, margins=(12, 12, 8, 0)))


class TablePage(Page):
    def __init__(
        self,
        title: str,
        columns: Sequence[Column],
        *,
        track_cache: TrackCache,
        playback: PlaybackService,
        track_actions: TrackActions,
    ) -> None:
        super().__init__(title)
        self._playback = playback
        self._track_actions = track_actions
        self.table = DraggableTrackTable(title, TrackModel(track_cache, columns))
        self.table.customContextMenuRequested.connect(self._show_context_menu)
        self.table.radio_clicked.connect(lambda track_id: track_actions.start_radio([track_id]))
        self.table.stars_clicked.connect(track_actions.toggle_rating)
        track_cache.changed.connect(self.table.update_columns)
        for signal in (track_cache.changed, playback.changed):
            signal.connect(self.table.viewport().update)

    def offer_columns(self, column_settings: ColumnSettings) -> None:
        """Follow `column_settings`, and list its actions in the header's context menu."""
        header = self.table.horizontalHeader()

        def show_menu(position: QPoint) -> None:
            menu = create_popup_menu(self)
            menu.addActions(list(column_settings.actions.values()))
            menu.popup(header.mapToGlobal(position))

        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(show_menu)
        column_settings.changed.connect(self.table.update_columns)

    def get_selected_ids(self) -> list[int]:
        return self.table.get_selected_ids() if self.table.isVisibleTo(self) else []

    def create_play_button(self) -> QPushButton:
        return create_button("Play", lambda: self.play_from_row(0), "primary", "play-fill")

    def play_row(self, row: int) -> None:
        """Play the track in `row`, keeping the queue."""
        self._playback.play_now(self.table.get_ids_from(row)[:1])

    def play_from_row(self, first_row: int) -> None:
        """Replace the queue with the tracks from `first_row` to the end."""
        self._playback.replace_queue(self.table.get_ids_from(first_row))

    def extend_context_menu(self, menu: QMenu) -> None:
        """Override to add page-specific actions on the selected rows."""

    def _show_context_menu(self, position: QPoint) -> None:
        if self.table.get_selected_rows():
            menu = self._track_actions.create_context_menu(self.get_selected_ids(), self)
            menu.addSeparator()
            self.extend_context_menu(menu)
            menu.popup(self.table.viewport().mapToGlobal(position))
