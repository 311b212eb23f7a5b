"""The sidebar: the list of pages and playlists, and the progress of the running job."""

from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QDragMoveEvent, QDropEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QListView, QProgressBar, QWidget

from engine.library.types import Grouping, LibraryGroup
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.navigator import HOME_PAGE, Location, MixLocation
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import DRAFT_ID, PlaylistModel
from ui.desktop.tracks.drag_drop import decode_track_ids, has_track_ids
from ui.desktop.widgets.factories import (
    ElidedLabel,
    create_font,
    create_tool_button,
    set_accessible_name,
)
from ui.desktop.widgets.icons import get_icon
from ui.desktop.widgets.layout import create_column, create_row
from ui.desktop.widgets.text import escape_tooltip


class PageEntry(NamedTuple):
    icon_name: str
    shortcut: str


PAGES = {
    "Home": PageEntry("home-5-line", "Ctrl+0"),
    "Tracks": PageEntry("music-2-line", "Ctrl+1"),
    "Albums": PageEntry("album-line", "Ctrl+2"),
    "Artists": PageEntry("user-3-line", "Ctrl+3"),
    "Genres": PageEntry("price-tag-3-line", "Ctrl+7"),
    "Folders": PageEntry("folder-3-line", "Ctrl+8"),
    "Recently added": PageEntry("inbox-archive-line", "Ctrl+9"),
    "Queue": PageEntry("list-ordered", "Ctrl+4"),
    "History": PageEntry("history-line", "Ctrl+5"),
    "Insights": PageEntry("bar-chart-2-line", "Ctrl+6"),
}
# The entry that is highlighted while the page of a group is open.
_GROUP_PAGES = {
    Grouping.ALBUM: "Albums",
    Grouping.ARTIST: "Artists",
    Grouping.GENRE: "Genres",
    Grouping.DECADE: "Genres",
    Grouping.DIRECTORY: "Folders",
}
_FIRST_PLAYLIST_ROW = len(PAGES) + 1  # after the pages and the "Playlists" caption
_LOCATION_ROLE = Qt.ItemDataRole.UserRole
_PROGRESS_STEPS = 1000


class Sidebar(QListView):
    location_selected = Signal(object)

    def __init__(self, playback: PlaybackService, playlist_model: PlaylistModel) -> None:
        super().__init__()
        self._playback = playback
        self._playlist_model = playlist_model
        self._item_model = QStandardItemModel(self)
        self._listed_playlists: list[tuple[int, str]] = []
        self._current_location: Location = ""
        self._is_updating = False  # while True, a selection change is not the user's
        self.setModel(self._item_model)
        self.setObjectName("sidebar")
        self.setAccessibleName("Pages and playlists")
        self.setIconSize(QSize(17, 17))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAcceptDrops(True)
        for page_name, entry in PAGES.items():
            self._add_item(page_name, entry.icon_name, page_name)
        caption = QStandardItem("Playlists")
        caption.setFlags(Qt.ItemFlag.NoItemFlags)
        caption.setFont(create_font("caption"))
        caption.setSizeHint(QSize(0, 38))
        caption.setTextAlignment(Qt.AlignmentFlag.AlignBottom)
        self._item_model.appendRow(caption)
        self.selectionModel().currentChanged.connect(self._handle_selection)
        self.clicked.connect(self._handle_selection)
        playlist_model.changed.connect(self._update_playlists)

    def set_current_location(self, location: Location) -> None:
        """Highlight `location` without emitting `location_selected`."""
        if isinstance(location, LibraryGroup):
            location = _GROUP_PAGES[location.grouping]
        elif isinstance(location, MixLocation):
            location = HOME_PAGE
        self._current_location = location
        self._is_updating = True
        matches = self._item_model.match(
            self._item_model.index(0, 0), _LOCATION_ROLE, location, 1, Qt.MatchFlag.MatchExactly
        )
        self.setCurrentIndex(matches[0] if matches else QModelIndex())
        self._is_updating = False

    def dragEnterEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(has_track_ids(event.mimeData()))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        super().dragMoveEvent(event)
        location = self.indexAt(event.position().toPoint()).data(_LOCATION_ROLE)
        event.setAccepted(location == "Queue" or isinstance(location, int))

    def dropEvent(self, event: QDropEvent) -> None:
        location = self.indexAt(event.position().toPoint()).data(_LOCATION_ROLE)
        track_ids = decode_track_ids(event.mimeData())
        if location == "Queue":
            self._playback.enqueue_tracks(track_ids)
        elif isinstance(location, int):
            self._playlist_model.append_tracks(location, track_ids)

    def _handle_selection(self, index: QModelIndex) -> None:
        location = index.data(_LOCATION_ROLE)
        if not self._is_updating and location is not None:
            self.location_selected.emit(location)

    def _add_item(self, name: str, icon_name: str, location: Location) -> None:
        item = QStandardItem(get_icon(icon_name, "dim"), " ".join(name.split()))
        item.setData(location, _LOCATION_ROLE)
        item.setToolTip(escape_tooltip(name) if isinstance(location, int) else "")
        self._item_model.appendRow(item)

    def _update_playlists(self) -> None:
        playlists = [
            (playlist.id, playlist.name) for playlist in self._playlist_model.playlists.values()
        ]
        if playlists == self._listed_playlists:
            return
        self._is_updating = True
        self._item_model.removeRows(_FIRST_PLAYLIST_ROW, len(self._listed_playlists))
        self._listed_playlists = playlists
        for playlist_id, name in playlists:
            icon_name = "edit-line" if playlist_id == DRAFT_ID else "play-list-2-line"
            self._add_item(name, icon_name, playlist_id)
        self.set_current_location(self._current_location)


class JobProgress(QWidget):
    def __init__(self, job_runner: JobRunner) -> None:
        super().__init__()
        self._stage_label = ElidedLabel()
        self._count_label = ElidedLabel(style="dim")
        self._progress_bar = set_accessible_name(QProgressBar(textVisible=False), "Progress")
        cancel_button = create_tool_button("Cancel", "close-line", job_runner.cancel_jobs)
        labels = create_column(self._stage_label, self._count_label, spacing=0)
        header = create_row(labels, cancel_button)
        self.setLayout(create_column(header, self._progress_bar, spacing=4, margins=(8, 6, 4, 6)))
        job_runner.progressed.connect(self._show_progress)
        job_runner.ended.connect(self.hide)
        self.hide()

    def _show_progress(self, stage: str, completed_count: int, total_count: int) -> None:
        self._stage_label.setText(stage)
        if total_count:
            self._count_label.setText(f"{completed_count:,} of {total_count:,}")
        else:
            self._count_label.setText(f"{completed_count:,}" if completed_count else "")
        self._progress_bar.setRange(0, _PROGRESS_STEPS if total_count else 0)
        self._progress_bar.setValue(_PROGRESS_STEPS * completed_count // max(total_count, 1))
        self.show()
