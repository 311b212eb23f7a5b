"""The main window: creates its parts, passes them their services and navigates between pages."""

from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QMainWindow, QSplitter, QWidget

from ui.desktop.actions.exports import ExportActions
from ui.desktop.actions.imports import ImportActions
from ui.desktop.actions.player_menu import PlayerMenu
from ui.desktop.actions.restore import choose_backup
from ui.desktop.actions.subsonic import SubsonicActions
from ui.desktop.panels.continuation import ContinuationPanel
from ui.desktop.panels.next_up import NextUpPanel
from ui.desktop.services.app_context import AppContext
from ui.desktop.services.navigator import HOME_PAGE, Location
from ui.desktop.shell.menus import MenuBarBuilder
from ui.desktop.shell.now_playing import NowPlayingBar
from ui.desktop.shell.page_stack import PageStack
from ui.desktop.shell.playback_actions import PlaybackActions
from ui.desktop.shell.playlist_actions import PlaylistActions
from ui.desktop.shell.sidebar import JobProgress, Sidebar
from ui.desktop.shell.toast import Toast
from ui.desktop.shell.tray import TrayIcon, raise_window
from ui.desktop.shell.window_state import WindowState
from ui.desktop.tracks.drag_drop import get_dropped_paths
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import create_action, create_button, create_popup_menu
from ui.desktop.widgets.layout import create_column, wrap_layout

_SEARCHABLE_PAGES = ("Albums", "Artists", "Genres", "Folders")


class MainWindow(QMainWindow):
    finished = Signal()

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.setWindowTitle("Segue")
        self.setAcceptDrops(True)
        self.context = context
        self.location: Location = ""
        self.backup_to_restore: Path | None = None
        self._create_actions()
        self._create_widgets()
        self._create_layout()
        self._create_menus()
        self._create_tray_icon()

        self.sidebar.location_selected.connect(self.navigate_to)
        self.sidebar.customContextMenuRequested.connect(self._show_playlist_menu)
        context.navigator.location_requested.connect(self.navigate_to)
        context.playlist_model.open_requested.connect(self.show_location)
        context.playlist_model.changed.connect(self._leave_deleted_playlist)
        context.playback.raise_requested.connect(lambda: raise_window(self))
        context.playback.quit_requested.connect(self.request_quit)
        self.playback_actions.empty_queue_play_requested.connect(self.next_up.play_first)

    def navigate_to(self, location: Location) -> None:
        """Show `location`, leaving compact mode, in which pages are hidden."""
        if self.window_state.is_compact:
            self.compact_action.trigger()
        self.show_location(location)

    def show_location(self, location: Location) -> None:
        if isinstance(location, int) and location not in self.context.playlist_model.playlists:
            location = HOME_PAGE  # Back can lead to a playlist that has since been deleted
        self.location = location
        self.context.navigator.record_visit(location)
        self.pages.show_location(location)
        if not self.sidebar.hasFocus():
            self._reset_focus()
        self.sidebar.set_current_location(location)
        if isinstance(location, int):
            self.continuation.open_playlist(location)

    def focus_search(self) -> None:
        self.navigate_to(self.location if self.location in _SEARCHABLE_PAGES else "Tracks")
        search_field = self.pages.get_page(str(self.location)).search_field
        search_field.setFocus()
        search_field.selectAll()

    def get_selected_ids(self) -> list[int]:
        """Return the selection of the focused panel or of the page, or else the current track."""
        panels = (self.next_up, self.continuation)
        focused_panels = (panel for panel in panels if panel.list_view.hasFocus())
        selected_ids = next(focused_panels, self.pages).get_selected_ids()
        current_track = self.context.playback.current_track
        return selected_ids or ([current_track.id] if current_track else [])

    def open_settings(self, section_name: str = "Library") -> None:
        from ui.desktop.dialogs.settings import SettingsDialog

        context = self.context
        # The dialog is not deleted on close, because its pending tasks still call back into it.
        self.settings_dialog = SettingsDialog(
            self,
            section_name,
            engine=context.engine,
            task_runner=context.task_runner,
            revision_poller=context.revision_poller,
            store_writer=context.store_writer,
            notifier=context.notifier,
            job_runner=context.job_runner,
            playback=context.playback,
            playlist_model=context.playlist_model,
            ui_settings=context.ui_settings,
            import_actions=self.import_actions,
        )
        self.settings_dialog.open()

    def request_quit(self) -> None:
        self.finished.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        close_to_tray = self.context.ui_settings.value("close_to_tray", False, bool)
        if not (close_to_tray and self.tray.isSystemTrayAvailable()):
            self.request_quit()

    def event(self, event: QEvent) -> bool:
        # Space toggles playback, unless it should press a button that has the keyboard focus.
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and event.text() == " "
            and isinstance(self.focusWidget(), QAbstractButton)
        ):
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(get_dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.import_actions.handle_dropped_paths(get_dropped_paths(event.mimeData()))

    def _create_actions(self) -> None:
        context = self.context
        self.playback_actions = PlaybackActions(
            engine=context.engine,
            task_runner=context.task_runner,
            revision_poller=context.revision_poller,
            store_writer=context.store_writer,
            notifier=context.notifier,
            playback=context.playback,
        )
        self.mix_actions = MixActions(
            self,
            engine=context.engine,
            task_runner=context.task_runner,
            notifier=context.notifier,
            playback=context.playback,
            playlist_model=context.playlist_model,
            mix_model=context.mix_model,
            navigator=context.navigator,
            on_destinations=lambda: self.open_settings("Mixes"),
        )
        self.track_actions = TrackActions(
            self,
            engine=context.engine,
            store_writer=context.store_writer,
            notifier=context.notifier,
            playback=context.playback,
            playlist_model=context.playlist_model,
            track_cache=context.track_cache,
            task_runner=context.task_runner,
            navigator=context.navigator,
            radio=context.radio,
            mix_actions=self.mix_actions,
        )
        self.import_actions = ImportActions(
            self,
            engine=context.engine,
            task_runner=context.task_runner,
            job_runner=context.job_runner,
            store_writer=context.store_writer,
            notifier=context.notifier,
            playback=context.playback,
            playlist_model=context.playlist_model,
            track_cache=context.track_cache,
        )
        self.export_actions = ExportActions(
            self, engine=context.engine, job_runner=context.job_runner, notifier=context.notifier
        )
        self.compact_action = create_action(
            "Compact mode", self._apply_compact_mode, "Ctrl+M", checkable=True
        )

    def _create_widgets(self) -> None:
        context = self.context
        self.next_up = NextUpPanel(
            engine=context.engine,
            task_runner=context.task_runner,
            revision_poller=context.revision_poller,
            store_writer=context.store_writer,
            notifier=context.notifier,
            playback=context.playback,
            artwork_cache=context.artwork_cache,
            track_actions=self.track_actions,
            radio=context.radio,
        )
        self.continuation = ContinuationPanel(
            engine=context.engine,
            task_runner=context.task_runner,
            revision_poller=context.revision_poller,
            notifier=context.notifier,
            playback=context.playback,
            playlist_model=context.playlist_model,
            artwork_cache=context.artwork_cache,
            track_actions=self.track_actions,
            import_actions=self.import_actions,
        )
        self.playlist_actions = PlaylistActions(
            self.continuation,
            playback=context.playback,
            playlist_model=context.playlist_model,
            export_actions=self.export_actions,
            mix_actions=self.mix_actions,
            radio=context.radio,
            notifier=context.notifier,
            subsonic_actions=SubsonicActions(
                self,
                engine=context.engine,
                task_runner=context.task_runner,
                revision_poller=context.revision_poller,
                notifier=context.notifier,
            ),
        )
        self.pages = PageStack(
            context,
            track_actions=self.track_actions,
            import_actions=self.import_actions,
            export_actions=self.export_actions,
            playlist_actions=self.playlist_actions,
            mix_actions=self.mix_actions,
        )
        self.sidebar = Sidebar(context.playback, context.playlist_model)
        self.job_progress = JobProgress(context.job_runner)
        self.now_playing = NowPlayingBar(
            playback=context.playback,
            artwork_cache=context.artwork_cache,
            playback_actions=self.playback_actions,
            track_cache=context.track_cache,
            track_actions=self.track_actions,
            player_menu=self._create_player_menu(),
        )

    def _create_layout(self) -> None:
        new_playlist_button = create_button(
            "New playlist", self.track_actions.create_playlist, "quiet", "add-line"
        )
        left_column = create_column(
            self.sidebar, self.job_progress, new_playlist_button, margins=(8, 10, 8, 8)
        )
        panel_splitter = _create_splitter(Qt.Orientation.Vertical, self.next_up, self.continuation)
        body_splitter = _create_splitter(
            Qt.Orientation.Horizontal, wrap_layout(left_column), self.pages, panel_splitter
        )
        body = wrap_layout(create_column(body_splitter))
        central_layout = create_column(body, self.now_playing, spacing=0)
        central_layout.setStretch(0, 1)
        self.setCentralWidget(wrap_layout(central_layout))
        self.toast = Toast(self.context.notifier, body)
        self.window_state = WindowState(
            self, self.context.ui_settings, body_splitter, panel_splitter, self.now_playing
        )
        self.compact_action.setChecked(self.window_state.is_compact)

    def _create_menus(self) -> None:
        builder = MenuBarBuilder(self)
        builder.add_file_menu(
            self.import_actions,
            self.export_actions,
            on_restore=lambda: choose_backup(self, self.context.task_runner, self._quit_to_restore),
            on_settings=self.open_settings,
            on_quit=self.request_quit,
        )
        builder.add_edit_menu(
            self.track_actions,
            get_selected_ids=self.get_selected_ids,
            on_undo=self.context.notifier.undo_last_action,
            on_search=self.focus_search,
            on_move=self.pages.move_selection,
        )
        builder.add_play_menu(self.playback_actions, self._create_player_menu())
        builder.add_recommendations_menu(self.next_up, self.mix_actions, self.context.radio)
        builder.add_playlist_menu(
            self.continuation, self.playlist_actions, self.track_actions, self.import_actions
        )
        builder.add_view_menu(
            self.compact_action, self.context.column_settings, self.context.navigator
        )
        builder.add_help_menu(self.context.engine.paths)

    def _create_tray_icon(self) -> None:
        quit_action = create_action("Quit", self.request_quit)
        quit_action.setParent(self)
        tray_actions = (
            self.playback_actions.play_pause,
            self.playback_actions.next,
            self.playback_actions.previous,
            self.playback_actions.private_listening,
            quit_action,
        )
        self.tray = TrayIcon(self, self.context.playback, tray_actions)

    def _create_player_menu(self) -> PlayerMenu:
        context = self.context
        return PlayerMenu(context.engine, context.task_runner, context.playback, self)

    def _quit_to_restore(self, backup_path: Path) -> None:
        self.backup_to_restore = backup_path
        self.request_quit()

    def _apply_compact_mode(self) -> None:
        self.window_state.set_compact(self.compact_action.isChecked())
        self._reset_focus()

    def _reset_focus(self) -> None:
        """Focus the page. Otherwise Qt would focus some button, which Space would then press."""
        page = None if self.window_state.is_compact else self.pages.currentWidget()
        (page or self).setFocus()

    def _leave_deleted_playlist(self) -> None:
        playlists = self.context.playlist_model.playlists
        if isinstance(self.location, int) and self.location not in playlists:
            self.show_location("Tracks")

    def _show_playlist_menu(self, point: QPoint) -> None:
        if (
            isinstance(self.location, int)
            and self.sidebar.indexAt(point) == self.sidebar.currentIndex()
        ):
            menu = create_popup_menu(self)
            menu.addActions(self.playlist_actions.management_actions)
            menu.popup(self.sidebar.viewport().mapToGlobal(point))


def _create_splitter(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for widget in widgets:
        splitter.addWidget(widget)
    return splitter
