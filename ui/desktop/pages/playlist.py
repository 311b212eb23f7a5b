"""The page that plays, edits and exports one playlist."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from engine.engine import Engine
from engine.formatting import format_count
from engine.playlists.playlist import Playlist
from ui.desktop.pages.page import TablePage, create_radio_button
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import DRAFT_ID, PlaylistModel
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.columns import ROW_NUMBER, create_default_columns
from ui.desktop.tracks.drag_drop import move_items
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, create_tool_button
from ui.desktop.widgets.layout import STRETCH
from ui.desktop.widgets.text import format_total_duration, join_with_dots


class PlaylistPage(TablePage):
    def __init__(
        self,
        name_action: QAction,
        export_action: QAction,
        radio_action: QAction,
        reorder_action: QAction,
        menu_actions: Sequence[QAction],
        *,
        engine: Engine,
        task_runner: TaskRunner,
        playlist_model: PlaylistModel,
        track_cache: TrackCache,
        playback: PlaybackService,
        column_settings: ColumnSettings,
        track_actions: TrackActions,
    ) -> None:
        super().__init__(
            "Playlist",
            [ROW_NUMBER, *create_default_columns(track_cache, playback, column_settings)],
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self.offer_columns(column_settings)
        self._search = engine.search
        self._task_runner = task_runner
        self._playlist_model = playlist_model
        self.playlist = Playlist("", [], id=-1)

        self.empty_state = EmptyState(self.table)
        self._play_button = self.create_play_button()
        self._save_button = create_button("Save…", name_action.trigger)
        export_button = create_button("Export…", export_action.trigger)
        more_menu = QMenu(self)
        more_menu.addActions(menu_actions)
        more_button = create_tool_button("More", "more-2-fill", more_menu)
        reorder_button = create_button("Reorder", reorder_action.trigger)
        reorder_button.setToolTip("Put the tracks in an order with smooth transitions")
        toolbar = (
            self._play_button,
            create_radio_button(radio_action.trigger),
            reorder_button,
            export_button,
            STRETCH,
        )
        self.build_layout(self.table, self._save_button, more_button, toolbar=toolbar)

        self.table.setAcceptDrops(True)
        self.table.row_activated.connect(self.play_from_row)
        self.table.reordered.connect(self._move_rows)
        self.table.delete_pressed.connect(self._remove_selected)
        playlist_model.changed.connect(lambda: self.open_playlist(self.playlist.id))

    def open_playlist(self, playlist_id: int) -> None:
        previous = self.playlist
        playlist = self._playlist_model.playlists.get(playlist_id)
        if playlist is None or playlist == previous:
            return
        self.playlist = playlist
        self.title.setText(playlist.name)
        self._save_button.setVisible(playlist.id == DRAFT_ID)
        self._play_button.setEnabled(bool(playlist.track_ids))
        track_ids = [entry if isinstance(entry, int) else None for entry in playlist.entries]
        self.table.set_rows(track_ids, playlist.entries)
        if playlist.id != previous.id:
            self.table.scrollToTop()
        elif len(playlist.entries) > len(previous.entries):
            self.table.scrollToBottom()
        if playlist.entries:
            self.empty_state.hide()
        else:
            advice = "Drag tracks from the library onto its name."
            self.empty_state.show_message("An empty playlist", advice)
        self._update_subtitle(playlist)

    def extend_context_menu(self, menu: QMenu) -> None:
        menu.addAction("Remove from this playlist\tDel", self._remove_selected)

    def _update_subtitle(self, playlist: Playlist) -> None:
        def show_subtitle(total_seconds: float) -> None:
            subtitle = join_with_dots(
                "Not saved" if playlist.id == DRAFT_ID else "",
                format_count(len(playlist.track_ids), "track"),
                format_total_duration(total_seconds),
                f"{len(playlist.missing)} missing" if playlist.missing else "",
            )
            self.subtitle.setText(subtitle)

        self._task_runner.submit_task(
            lambda: self._search.get_total_duration(playlist.track_ids), show_subtitle, key=self
        )

    def _move_rows(self, rows: Sequence[int], before_index: int) -> None:
        entries = move_items(self.playlist.entries, rows, before_index)
        if entries != self.playlist.entries:
            message = f"Moved {format_count(len(rows), 'track')}."
            self._playlist_model.replace_entries(self.playlist.id, entries, message)
            self.table.select_moved_rows(rows, before_index)

    def _remove_selected(self) -> None:
        if rows := set(self.table.get_selected_rows()):
            entries = [entry for row, entry in enumerate(self.playlist.entries) if row not in rows]
            message = f"Removed {format_count(len(rows), 'track')}."
            self._playlist_model.replace_entries(self.playlist.id, entries, message)
