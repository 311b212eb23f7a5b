"""The menu bar, which has an entry for every command of the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QAbstractButton, QMainWindow, QMenu, QMenuBar

from engine.paths import DataPaths
from ui.desktop.actions.exports import ExportActions
from ui.desktop.actions.imports import ImportActions
from ui.desktop.panels.continuation import ContinuationPanel
from ui.desktop.panels.next_up import NextUpPanel
from ui.desktop.panels.panel import RecommendationPanel
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.navigator import Navigator
from ui.desktop.services.radio import RadioService
from ui.desktop.shell.playback_actions import PlaybackActions
from ui.desktop.shell.playlist_actions import PlaylistActions
from ui.desktop.shell.sidebar import PAGES
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import Callback, create_action
from ui.desktop.widgets.prompts import ask_files
from ui.desktop.widgets.report_dialog import show_report

_SEPARATOR = None


class MenuBarBuilder:
    """Each `add_*_menu` method appends one menu to the menu bar of `window`."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window

    def add_file_menu(
        self,
        import_actions: ImportActions,
        export_actions: ExportActions,
        *,
        on_restore: Callback,
        on_settings: Callback,
        on_quit: Callback,
    ) -> None:
        self._add_menu(
            "&File",
            create_action("Add a music folder…", import_actions.choose_music_directory, "Ctrl+O"),
            create_action("Rescan the library", import_actions.scan_directories, "Ctrl+Shift+R"),
            create_action("Hide tracks whose files are gone", import_actions.hide_missing_tracks),
            create_action(
                "Import history or playlists…", import_actions.choose_import_files, "Ctrl+I"
            ),
            _SEPARATOR,
            create_action("Export the history…", export_actions.export_history),
            create_action("Back up…", export_actions.create_backup),
            create_action("Restore a backup…", on_restore),
            _SEPARATOR,
            create_action("Settings…", on_settings, "Ctrl+,"),
            create_action("Quit", on_quit, "Ctrl+Q"),
        )

    def add_edit_menu(
        self,
        track_actions: TrackActions,
        *,
        get_selected_ids: Callable[[], list[int]],
        on_undo: Callback,
        on_search: Callback,
        on_move: Callable[[int], object],
    ) -> None:
        menu = self._add_menu(
            "&Edit",
            create_action("Undo", on_undo, "Ctrl+Z"),
            create_action("Search", on_search, "Ctrl+F"),
            _SEPARATOR,
            create_action("Move up", partial(on_move, -1), "Alt+Up"),
            create_action("Move down", partial(on_move, 1), "Alt+Down"),
            _SEPARATOR,
        )
        track_actions.populate_menu(menu, get_selected_ids)

    def add_play_menu(self, actions: PlaybackActions, player_menu: QMenu) -> None:
        self._add_menu(
            "&Play",
            actions.play_pause,
            actions.stop,
            actions.previous,
            actions.next,
            _SEPARATOR,
            actions.seek_backward,
            actions.seek_forward,
            actions.volume_up,
            actions.volume_down,
            _SEPARATOR,
            actions.shuffle,
            actions.repeat,
            actions.private_listening,
            _SEPARATOR,
            player_menu,
        )

    def add_recommendations_menu(
        self, panel: NextUpPanel, mix_actions: MixActions, radio: RadioService
    ) -> None:
        controls = panel.controls
        leave_action = create_action("Leave the radio", radio.leave_radio, "Ctrl+Shift+G")
        leave_action.setEnabled(False)
        radio.changed.connect(lambda: leave_action.setEnabled(radio.is_on))
        self._add_menu(
            "Pic&ks",
            create_action("Go to Next up", partial(_focus_panel, panel), "Ctrl+J"),
            create_action("Other picks", panel.show_alternatives, "Ctrl+R"),
            _create_toggle_action("Auto-queue", controls.auto_queue_switch, "Ctrl+U"),
            _create_toggle_action("Whole albums", controls.albums_switch, "Ctrl+B"),
            create_action(
                "More familiar", partial(controls.discovery_slider.step_by, -1), "Ctrl+["
            ),
            create_action(
                "More discovery", partial(controls.discovery_slider.step_by, 1), "Ctrl+]"
            ),
            _SEPARATOR,
            *mix_actions.menu_actions,
            leave_action,
        )

    def add_playlist_menu(
        self,
        panel: ContinuationPanel,
        playlist_actions: PlaylistActions,
        track_actions: TrackActions,
        import_actions: ImportActions,
    ) -> None:
        choose_playlist_file = partial(
            ask_files, self._window, "Continue a playlist", import_actions.continue_files
        )
        self._add_menu(
            "P&laylist",
            create_action("New playlist…", track_actions.create_playlist, "Ctrl+N"),
            create_action("Continue the queue", track_actions.continue_queue, "Ctrl+Shift+K"),
            create_action("Continue a playlist file…", choose_playlist_file),
            _SEPARATOR,
            *playlist_actions.continuation_actions,
            create_action("Go to its picks", partial(_focus_panel, panel), "Ctrl+Shift+J"),
            _SEPARATOR,
            *playlist_actions.management_actions,
        )

    def add_view_menu(
        self,
        compact_action: QAction,
        column_settings: ColumnSettings,
        navigator: Navigator,
    ) -> None:
        page_actions = [
            create_action(page_name, partial(navigator.open_location, page_name), entry.shortcut)
            for page_name, entry in PAGES.items()
        ]
        column_menu = QMenu("Columns", self._window.menuBar())
        column_menu.addActions(list(column_settings.actions.values()))
        self._add_menu(
            "&View",
            create_action("Back", navigator.go_back, "Alt+Left"),
            _SEPARATOR,
            *page_actions,
            _SEPARATOR,
            column_menu,
            compact_action,
        )

    def add_help_menu(self, paths: DataPaths) -> None:
        log_url = QUrl.fromLocalFile(str(paths.log_path))
        self._add_menu(
            "&Help",
            create_action("Keyboard shortcuts", partial(_show_shortcuts, self._window), "F1"),
            create_action("Open the log file", lambda: QDesktopServices.openUrl(log_url)),
            create_action("About Segue", partial(_show_about, self._window, paths)),
        )

    def _add_menu(self, title: str, *items: QAction | QMenu | None) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        for item in items:
            if item is _SEPARATOR:
                menu.addSeparator()
            elif isinstance(item, QMenu):
                menu.addMenu(item)
            else:
                item.setParent(self._window)
                menu.addAction(item)
        return menu


def list_shortcuts(menu_bar: QMenuBar) -> list[tuple[str, str]]:
    """Return `(key sequence, action text)` for each action in `menu_bar` that has a shortcut."""
    return [
        (key_sequence, action.text().rstrip("…"))
        for menu in menu_bar.findChildren(QMenu)
        for action in menu.actions()
        if (key_sequence := action.shortcut().toString())
    ]


def _create_toggle_action(text: str, button: QAbstractButton, shortcut: str) -> QAction:
    """Return a checkable action that clicks `button` and mirrors its checked state."""
    action = create_action(text, button.click, shortcut, checkable=True)
    button.toggled.connect(action.setChecked)
    return action


def _focus_panel(panel: RecommendationPanel) -> None:
    panel.list_view.setFocus(Qt.FocusReason.ShortcutFocusReason)


def _show_shortcuts(window: QMainWindow) -> None:
    menu_lines = [f"{keys}\t{text}" for keys, text in list_shortcuts(window.menuBar())]
    panel_lines = [
        "",
        "In a panel:",
        "Enter\tPlay or listen",
        "A\tAdd",
        "R\tStart radio",
        "Del\tDismiss",
    ]
    show_report(window, "Keyboard shortcuts", menu_lines + panel_lines)


def _show_about(window: QMainWindow, paths: DataPaths) -> None:
    from importlib.metadata import version

    lines = (
        f"Segue {version('segue')}",
        f"Your history and models are in {paths.data_directory}",
        "Built with Qt for Python. The icons are Remix Icon, under the Apache License 2.0.",
    )
    show_report(window, "About Segue", lines)
